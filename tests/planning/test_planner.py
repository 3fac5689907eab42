"""Plans, judged by the plain scene's own collision test and dynamics, and through the stack."""

import mujoco
import numpy as np
import pytest

from armada.errors import DeviceError, RefusedError
from armada.geometry import pose_error, pose_from, quat_xyzw_of
from armada.planning.planner import Planner
from armada.planning.waypoints import ToolPose
from armada.robot.config import Box, load_config
from armada.robot.model import ArmModel
from armada.robot.scene import CUBE_SIZE_M, joint_addresses, scene_spec
from armada.sim.hidden import hidden_options
from lockstep_rig import RAISED_RAD, Rig
from planned_poses import execute, free_poses_rad

CONFIG = load_config()
MODEL = ArmModel(CONFIG)
REST_RAD = MODEL.rest_rad
START_RAD = np.append(RAISED_RAD, REST_RAD[6:])
NEARBY_RAD = RAISED_RAD + np.array([-0.3, 0.1, 0, 0.2, 0.3, 0.3])
OVER_TABLE_RAD = np.array([-0.68, -0.55, 0.07, -0.24, 1.21, -1.48])
BEHIND_SUPPORT_RAD = np.array([-0.58, -0.76, 1.08, -0.48, -1.59, 0.83])
PERIOD_S = 0.01


def planner(profile="cautious", config=CONFIG):
    return Planner(config, config.profile(profile), "left")


def tool(arm_rad):
    MODEL.locate(np.append(arm_rad, REST_RAD[6:]))
    return MODEL.base_from_tool[0].copy()


def sampled(trajectory):
    times_s = np.arange(0, trajectory.duration_s + 2 * PERIOD_S, PERIOD_S)
    return np.array([trajectory.sample(time_s)[0] for time_s in times_s])


def deepest_m(path_rad, config=CONFIG, other_rad=REST_RAD[6:]):
    model = scene_spec(config).compile()
    data, qpos, depths_m = mujoco.MjData(model), joint_addresses(model, config)[0], []
    for position_rad in path_rad:
        data.qpos[qpos] = *position_rad, *other_rad
        mujoco.mj_fwdPosition(model, data)
        depths_m.append(-data.contact.dist.min(initial=0))
    return max(depths_m)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(CONFIG.profiles)))
def test_the_quickest_plan_passes_its_waypoints_within_the_profile(seed, name):
    waypoints, profile = list(free_poses_rad(CONFIG, seed, 3)), CONFIG.profile(name)
    plan = planner(name).plan(REST_RAD, waypoints, time_cost=1e9)
    for time_s, waypoint in zip(plan.arrivals_s, waypoints, strict=True):
        assert plan.trajectory.sample(time_s)[0] == pytest.approx(waypoint, abs=1e-4)
    path_rad = sampled(plan.trajectory)
    assert deepest_m(path_rad) < 0.001
    tool_m = np.array([tool(pose)[:3, 3] for pose in path_rad])
    tool_m_s = np.linalg.norm(np.diff(tool_m, axis=0), axis=1) / PERIOD_S
    assert 0.3 < tool_m_s.max() / profile.tool_speed_m_s < 0.71
    velocity = np.gradient(path_rad, PERIOD_S, axis=0)
    assert (np.abs(velocity) < 0.78 * np.array(profile.joint_speed_rad_s)).all()
    for state in zip(path_rad, velocity, np.gradient(velocity, PERIOD_S, axis=0), strict=True):
        at, speed, acceleration = np.pad(state, ((0, 0), (0, 6)))
        MODEL.update(at, speed)
        beyond_nm = (MODEL.mass @ acceleration + MODEL.bias_nm - MODEL.gravity_nm)[:6]
        assert (np.abs(beyond_nm) < 0.75 * np.array(profile.torque_beyond_gravity_nm)).all()


def test_duration_follows_the_time_cost_until_the_limits_take_over():
    plans = [
        planner().plan(START_RAD, [NEARBY_RAD], time_cost=a) for a in (0.1, 1.6, 100, 1e5, 1e9)
    ]
    slow, quicker, quick, limited, still_limited = (plan.trajectory.duration_s for plan in plans)
    distance_rad = np.linalg.norm(NEARBY_RAD - RAISED_RAD)
    assert slow == pytest.approx((18 * 100 * distance_rad**2 / 0.1) ** 0.25, rel=0.01)
    assert quicker == pytest.approx(slow / 2, rel=0.01)
    assert quicker > quick > limited == still_limited


@pytest.mark.parametrize("goal_rad", [OVER_TABLE_RAD, BEHIND_SUPPORT_RAD])
def test_a_plan_goes_round_what_blocks_the_straight_line(goal_rad):
    assert deepest_m(np.linspace(REST_RAD[:6], goal_rad, 200)) > 0.005
    assert deepest_m(sampled(planner().plan(REST_RAD, [goal_rad]).trajectory)) < 0.001


def test_a_plan_finds_the_way_out_from_behind_a_support():
    start_rad, goal_rad = [0.59, -0.13, -0.11, -0.45, 0, -0.69], [-0.4, -1.1, -0.1, 0.7, 0.8, 1.4]
    assert deepest_m(np.linspace(start_rad, goal_rad, 200)) > 0.005
    path_rad = sampled(planner().plan(np.append(start_rad, REST_RAD[6:]), [goal_rad]).trajectory)
    assert deepest_m(path_rad) < 0.001
    assert path_rad[-1] == pytest.approx(goal_rad, abs=1e-4)


def test_a_plan_avoids_a_fixture():
    goal_rad = RAISED_RAD - (1, 0, 0, 0, 0, 0)
    post = Box(centre_m=tool((RAISED_RAD + goal_rad) / 2)[:3, 3], size_m=(0.03, 0.03, 0.1))
    config = CONFIG.model_copy(update={"fixtures": {"post": post}})
    assert deepest_m(sampled(planner().plan(START_RAD, [goal_rad]).trajectory), config) > 0.005
    plan = planner(config=config).plan(START_RAD, [goal_rad])
    assert deepest_m(sampled(plan.trajectory), config) < 0.001


def test_a_plan_avoids_the_other_arm():
    other_rad = np.array([0.7, 0.6, 0.6, 0.1, -0.9, 0.8])
    start_rad, goal_rad = [-0.4, -0.2, -0.3, -0.2, -0.9, 1.3], [-0.6, -0.6, -0.5, -0.6, -0.7, 0.7]
    assert deepest_m(np.linspace(start_rad, goal_rad, 100), other_rad=other_rad) > 0.005
    plan = planner().plan(np.append(start_rad, other_rad), [goal_rad])
    assert deepest_m(sampled(plan.trajectory), other_rad=other_rad) < 0.001


def test_a_move_passes_over_a_cube_between_two_low_poses():
    low = planner().plan(START_RAD, [ToolPose([0.3, 0.25, 0.56]), ToolPose([0.3, 0.0, 0.56])])
    start_rad, goal_rad = (low.trajectory.sample(time_s)[0] for time_s in low.arrivals_s)
    move = planner().move(np.append(start_rad, REST_RAD[6:]), goal_rad, 0.15)
    tool_m = np.array([tool(pose)[:3, 3] for pose in sampled(move)])
    between = np.abs(tool_m[:, 1] - 0.125) < 0.08
    assert tool_m[between, 2].min() > CONFIG.table.top_m + CUBE_SIZE_M
    assert np.linalg.norm(np.diff(tool_m, axis=0), axis=1).max() < 0.151 * PERIOD_S


def test_tool_poses_are_met():
    goal, via_m = tool(NEARBY_RAD), [0.3, 0.2, 0.8]
    plan = planner().plan(START_RAD, [ToolPose(via_m), ToolPose(goal[:3, 3], quat_xyzw_of(goal))])
    at_via, at_goal = (tool(plan.trajectory.sample(time_s)[0]) for time_s in plan.arrivals_s)
    assert pose_error(at_via, pose_from(via_m))[0] < 0.001
    assert np.less(pose_error(at_goal, goal), (0.001, 0.01)).all()


def test_an_upright_plan_keeps_its_tilt():
    def tilt_rad(**options):
        plan = planner().plan(START_RAD, [ToolPose([0.3, 0.3, 0.75])], **options)
        up = np.array([tool(pose)[2, :3] for pose in sampled(plan.trajectory)])
        return np.arccos((up @ up[0]).min())

    assert tilt_rad(max_tilt_rad=0.03) < 0.03 < 0.15 < tilt_rad()


@pytest.mark.parametrize("waypoints", [[RAISED_RAD], [RAISED_RAD, NEARBY_RAD, NEARBY_RAD]])
def test_a_repeated_pose_costs_little_time(waypoints):
    direct_s = planner().plan(START_RAD, waypoints[-1:]).trajectory.duration_s
    assert planner().plan(START_RAD, waypoints).trajectory.duration_s < direct_s + 0.3 < 3


@pytest.mark.parametrize(
    ("waypoints", "options", "hint"),
    [
        ([[-0.5, -0.2, -0.3, 0.9, 0, 0]], {}, "the goal, table is too near"),
        ([[0, 0, 0, 1.3, 0, 0], RAISED_RAD], {}, "via-point 1, left_"),
        ([[0, -0.6, -0.6, -0.1, 0.9, 3]], {}, "left_wrist_pitch is outside its joint limits"),
        ([[0, 30, 45, 0, 0, 0]], {}, "Give radians"),
        ([[np.nan] * 6], {}, "finite"),
        ([ToolPose([2, 0, 0.7])], {}, "cannot reach the goal"),
        ([RAISED_RAD + np.eye(6)[5]], {"max_tilt_rad": 0.1}, "tilts by 1.0"),
        ([NEARBY_RAD], {"time_cost": 0}, "time cost"),
        ([NEARBY_RAD], {"speed_m_s": np.nan}, "speed"),
        ([], {}, "0 waypoints"),
        ([NEARBY_RAD] * 101, {}, "1 to 100"),
    ],
)
def test_an_impossible_plan_is_refused_with_its_cause(waypoints, options, hint):
    with pytest.raises(RefusedError, match=hint):
        planner().plan(START_RAD, waypoints, **options)


@pytest.mark.parametrize("start_rad", [START_RAD[:5], START_RAD * np.nan])
def test_a_malformed_start_is_refused(start_rad):
    with pytest.raises(RefusedError, match="start_rad"):
        planner().plan(start_rad, [START_RAD[:6]])


@pytest.mark.parametrize(("seed", "profile"), [(1, "contact"), (2, "dynamic")])
def test_a_robot_with_unknown_friction_ends_within_3_mm(seed, profile):
    rig = Rig(profile, seed=seed, **hidden_options(load_config(arms="left"), seed, ()))
    rig.enable()
    waypoints = list(free_poses_rad(CONFIG, seed, 3))
    execute(rig, profile, waypoints)
    assert rig.state == "enabled"
    assert pose_error(tool(rig.world.position_rad), tool(waypoints[-1]))[0] < 0.003


def test_a_move_that_is_held_back_ends_with_the_joints_name():
    rig = Rig(friction_nm=[0.1] * 4 + [0.5, 0.01]).raised()
    with pytest.raises(DeviceError, match="left_wrist_yaw is held back"):
        execute(rig, "cautious", [RAISED_RAD + np.eye(6)[4]])
