import json
import shutil

import numpy as np
import pytest
import yaml

from armada.errors import ConfigError, RefusedError
from armada.evaluation.driver import Driver
from armada.evaluation.station_episodes import StationEvaluator
from armada.geometry import pose_from
from armada.policy.folder import MANIFEST_FILE, Policy, find_policy
from armada.policy.runner import Phase, PolicyRunner
from armada.robot.config import load_config
from live_stack import LiveStack

CONFIG = load_config(arms="right")


def evaluator_of(name):
    return StationEvaluator(Policy(find_policy(name)), CONFIG, "contact")


def test_the_learned_carry_keeps_the_water_in_and_the_way_back_keeps_the_cup_upright():
    evaluator = evaluator_of("cup")
    episode = evaluator.run(0)
    assert episode["success"] and episode["peak_rise_mm"] > 1, episode
    stack, runner, cup = evaluator.stack, evaluator.runner, evaluator.station.prop
    driver = Driver(stack, runner)
    runner.reset(stack.clock.now_s(), stack.joints())
    while runner.is_busy:
        driver.tick()
    assert cup.distance_m[0] > 0.29 and not cup.is_lost[0]


def test_a_plain_controller_has_no_model_and_sloshes_more_without_leaning():
    fixed, leaning = (evaluator_of(name).run(1) for name in ("cup-fixed", "cup-leaning"))
    assert fixed["peak_tilt_deg"] < 2 < leaning["peak_tilt_deg"]
    assert fixed["peak_rise_mm"] > leaning["peak_rise_mm"] + 1
    assert not (fixed["late"] or fixed["dropped"] or leaning["late"] or leaning["dropped"])


def test_the_scoop_needs_an_amount_and_a_live_tared_scale_and_then_delivers():
    evaluator = evaluator_of("scoop")
    evaluator.approach(0)
    stack, runner, goal = evaluator.stack, evaluator.runner, pose_from([0.41, -0.1, 0.7])
    now_s, joints = stack.clock.now_s(), stack.joints()
    for amount in (None, 70, np.nan):
        with pytest.raises(RefusedError, match=r"share from 0\.3 to 0\.9"):
            runner.begin(goal, now_s, joints, amount)
    runner.begin(goal, now_s, joints, 0.5)
    runner.weigh(0.0, now_s - 1)
    runner.step(now_s, joints, None)
    assert runner.steps == 0 and "`scale`" in runner.reason
    runner.weigh(4.9, now_s)
    runner.step(now_s, joints, None)
    assert runner.phase == Phase.FAILED and "tare" in runner.reason
    episode = evaluator.play(0)
    assert episode["success"] and runner.phase == Phase.REACHED, episode


def test_the_puck_is_tracked_by_its_tags_and_struck_to_the_goal():
    evaluator = evaluator_of("puck")
    episode = evaluator.run(0)
    assert episode["success"] and evaluator.runner.phase == Phase.REACHED, episode


@pytest.mark.parametrize(("name", "station"), [("cup", None), ("scoop", "bucket"), ("puck", "cup")])
def test_a_robot_with_another_station_is_refused(name, station):
    with pytest.raises(ConfigError, match="armada policy stage"):
        PolicyRunner(
            Policy(find_policy(name)), CONFIG.model_copy(update={"station": station}), None
        )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(task="scoop"), "does not suit"),
        (lambda m: m["observation"].update(terms=[{"name": "amount"}]), "no term amount"),
        (lambda m: m["action"]["carry"].update(offset_m=0.01), "model_sha256"),
        (lambda m: m["action"]["carry"].update(stiffness_n_m=[900] * 3), "oscillates"),
        (lambda m: m.update(rate_hz=30), "divide"),
    ],
)
def test_a_skills_manifest_must_hold_together(tmp_path, edit, message):
    path = shutil.copytree(find_policy("cup-fixed"), tmp_path / "cup") / MANIFEST_FILE
    manifest = yaml.safe_load(path.read_text())
    edit(manifest)
    path.write_text(yaml.safe_dump(manifest))
    with pytest.raises(ConfigError, match=message):
        Policy(path.parent)


def test_a_running_robot_scoops_from_the_command_line():
    with LiveStack() as stack:
        config, log = stack.folder / "bowl.yaml", stack.folder / "episodes.jsonl"
        assert "station" in stack.json("policy", "stage", "scoop", config)["changed"]
        stack.up("--profile", "contact", "--config", str(config), "--arms", "right")
        stack.json("enable")
        asked = "--goal", "0.41,-0.1,0.7", "--amount", 0.6, "--log", log
        result = stack.run("policy", "run", "scoop", *asked)
        assert result.returncode == 0, result.stderr
        episode = json.loads(log.read_text())
        # A busy machine may cost precision, which the lockstep test judges.
        assert episode["goal_amount"] == 0.6 and episode["simulator"]["amount"] > 0.2
