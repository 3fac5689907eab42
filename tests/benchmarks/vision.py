"""Calibrates the cameras and the cube of many simulated robots, then tracks the cube on each."""

import argparse
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

os.environ.update(MUJOCO_GL="egl", OMP_NUM_THREADS="1", LP_NUM_THREADS="0")
sys.path.insert(0, str(Path(__file__).parents[1]))

import cv2
import numpy as np
import pyapriltags
from scipy.spatial.transform import Rotation

from armada.calibration.cameras import calibrate_cameras
from armada.calibration.cube import calibrate_cube
from armada.calibration.vision_results import load_placement
from armada.drivers.camera import Frame
from armada.evaluation.vision import VisionRobot
from armada.geometry import pose_error
from armada.perception.solve import change_between
from armada.perception.tracker import CubeTracker
from mujoco_images import MujocoImages
from posed_robot import PosedRobot
from staged_cameras import CONFIG, on_table, qpos_of, reach

FRAMES_PER_MOVE = 50
COMPARED_EVERY = 16  # Frames. The library on whole images is slow.
LATENCY_S = 0.035
FLIP_RAD = np.radians(10)
CHI_SQUARED_95 = 12.59


def detectors():
    return {"default": pyapriltags.Detector(), "fine": pyapriltags.Detector(quad_decimate=1)}


class Feed:
    def __init__(self, name, intrinsics):
        self.name, self.intrinsics, self.frame = name, intrinsics, None

    def read(self):
        frame, self.frame = self.frame, None
        return frame


def draw_move(rng):
    """The cube and the arm beside it over time. Up to 0.3 m/s and 3 rad/s, a third in the air."""
    x_m, y_m, yaw_rad = rng.uniform([0.22, 0.02, -np.pi], [0.38, 0.24, np.pi])
    heading = np.array([np.cos(way := rng.uniform(0, 2 * np.pi)), np.sin(way), 0])
    pace_rad_s, airborne = rng.uniform(0, 5), rng.random() < 1 / 3
    start = on_table(x_m, y_m, yaw_rad)
    start[2, 3] += 0.04 * airborne
    spin = Rotation.random(rng=rng).apply([0, 0, 1]) if airborne else np.array([0, 0, 1])
    spin = spin * rng.uniform(-3, 3)
    ends_rad = [reach(start[:3, 3] + [0, 0, 0.03] + heading * (0.06 * s - 0.085)) for s in (-1, 1)]

    def at(time_s):
        share = np.sin(pace_rad_s * time_s)
        pose = start.copy()
        pose[:3, :3] = Rotation.from_rotvec(spin * time_s).as_matrix() @ start[:3, :3]
        pose[:3, 3] += 0.06 * share * heading
        return pose, ends_rad[0] + (ends_rad[1] - ends_rad[0]) * (share + 1) / 2

    return at


def single_tags(library, image, lens, base_from_camera, tags, cube):
    """For each tag of the cube: its area, and the errors of the cube's pose from that tag alone."""
    middle_px = lens.project(np.linalg.solve(base_from_camera, cube)[:3, 3])
    left, top = np.maximum(middle_px - 170, 0).astype(int)
    centre_px = np.add(lens.centre_px, 0.5) - [left, top]  # The library's pixel origin.
    crop, by_id = image[top : top + 340, left : left + 340], {tag.id: tag for tag in tags}
    for found in library.detect(crop, True, (*lens.focal_px, *centre_px), tags[0].size_m):
        if found.tag_id in by_id:
            pose = np.vstack([np.hstack([found.pose_R, found.pose_t]), [0, 0, 0, 1]])
            pose = base_from_camera @ pose @ np.linalg.inv(by_id[found.tag_id].object_from_tag)
            yield cv2.contourArea(found.corners.astype(np.float32)), *pose_error(pose, cube)


def track(robot, frames, libraries, log):
    rng, truth, renderers = np.random.default_rng(robot.seed), robot.placement, robot.renderers()
    placements = {"true poses": truth, "end to end": load_placement(robot.store, CONFIG)}
    feeds = {kind: {n: Feed(n, lens) for n, lens in robot.lenses.items()} for kind in placements}
    trackers = {k: CubeTracker(CONFIG, list(feeds[k].values()), p) for k, p in placements.items()}
    names = list(robot.lenses)
    for move in range(frames // FRAMES_PER_MOVE):
        at, phase_s, singles = draw_move(rng), rng.uniform(0.002, 0.031), []
        for number in range(FRAMES_PER_MOVE):
            name, time_s = names[number % 2], number // 2 / 30 + number % 2 * phase_s
            (cube, joints_rad), stamp_s = at(time_s), 1.2 * move + time_s
            travel_m = (at(time_s + CONFIG.cameras[name].exposure_s)[0] - cube)[:3, 3]
            image = renderers[name].render(qpos_of(cube, joints_rad), travel_m)
            for kind, tracker in trackers.items():
                feeds[kind][name].frame = Frame(image, stamp_s, number)
                start_s = time.thread_time()
                sighting = tracker.poll()
                log["tracker_s"].append(time.thread_time() - start_s)
                log["alarms"].append(tracker.health[name].problem(stamp_s) is not None)
                if sighting is not None:
                    then = at(sighting.captured_at_s - 1.2 * move)[0]
                    error = change_between(sighting.base_from_cube, then)
                    log[kind].append(pose_error(sighting.base_from_cube, then))
                    log[kind, "chi"].append(error @ np.linalg.solve(sighting.covariance, error))
                    if kind == "true poses":
                        ahead, later = tracker.predict(stamp_s + LATENCY_S), at(time_s + LATENCY_S)
                        log["35 ms late"].append(pose_error(sighting.base_from_cube, later[0]))
                        log["35 ms ahead"].append(pose_error(ahead.base_from_cube, later[0]))
            if number % COMPARED_EVERY >= COMPARED_EVERY - 2:
                view = robot.lenses[name], truth.base_from_camera[name], truth.cube_tags, cube
                singles += single_tags(libraries["fine"], image, *view)
                start_s = time.thread_time()
                libraries["default"].detect(image)
                log["library_s"].append(time.thread_time() - start_s)
            elif singles:
                log["largest tag"].append(max(singles)[1:])
                log["luckiest tag"].append(min(singles, key=lambda s: s[1] + 0.045 * s[2])[1:])
                singles = []
    log["frames"].append(frames)


def report(log):
    print(f"{'':16}{'count':>7}{'median':>22}{'95th percentile':>22}{'worst':>22}")
    kinds = "cameras", "cube tags", "true poses", "end to end", "largest tag", "luckiest tag"
    for kind in (*kinds, "35 ms late", "35 ms ahead"):
        if log[kind]:
            rows = np.percentile(log[kind], [50, 95, 100], axis=0) * [1e3, 180 / np.pi]
            print(f"{kind:16}{len(log[kind]):7}", *(f"{m:8.2f} mm{d:6.3f} deg" for m, d in rows))
    print(f"Calibrations refused: {sum(log['refused'])}")
    if log["true poses"]:
        flips = sum(rad > FLIP_RAD for k in ("true poses", "end to end") for _, rad in log[k])
        covered = np.mean(np.less(log["end to end", "chi"], CHI_SQUARED_95))
        print(f"Frames: {sum(log['frames'])}. Flips: {flips}. False alarms: {sum(log['alarms'])}")
        print(f"End-to-end errors inside the covariance's 95 % region: {100 * covered:.1f} %")
        ratio = np.mean(log["tracker_s"]) / np.mean(log["library_s"])
        print(f"CPU time of tracking, over pyapriltags' on whole frames: {ratio:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--frames", type=int, default=500, help="tracked for each seed")
    parser.add_argument("--mujoco", action="store_true", help="render with OpenGL; needs EGL")
    parser.add_argument("--drive", action="store_true", help="drive the arms through the servo")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    bases = (MujocoImages,) * args.mujoco + (VisionRobot if args.drive else PosedRobot,)
    make_robot, log = type("Robot", bases, {"say": lambda *_: None}), defaultdict(list)
    libraries = detectors()
    steps = ("cameras", "cameras", calibrate_cameras), ("cube", "cube tags", calibrate_cube)
    with tempfile.TemporaryDirectory() as os.environ["XDG_CONFIG_HOME"]:
        for seed in range(args.first_seed, args.first_seed + args.seeds):
            for name, label, procedure in steps:
                robot = make_robot(CONFIG, seed, name)
                fit = procedure(robot)
                robot.store.save(name, fit.result)
                error_m, error_deg = robot.true_errors(fit.result).values()
                log[label].append((error_m, np.radians(error_deg)))
                log["refused"].append(bool(fit.objection))
            track(robot, args.frames, libraries, log)
    report(log)


if __name__ == "__main__":
    main()
