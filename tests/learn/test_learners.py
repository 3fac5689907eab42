"""Whole runs on tiny tasks, and the commands that start them."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

pytest.importorskip("torch", reason="needs the learn extra: make setup-learn")

import torch

from armada.errors import ConfigError
from armada.policy.folder import Policy
from armada_learn.learners.compare import summary
from armada_learn.learners.environment import Environment
from armada_learn.learners.export import export_actor
from armada_learn.learners.features import tensor
from armada_learn.learners.run import Run, carry_out, resolve, score
from armada_learn.learners.settings import ALGORITHMS, Settings
from armada_learn.learners.trainer import Trainer
from armada_ros.cli.main import main
from learn.tiny_tasks import Reach

REACH, DENSE, OUTSIDE = "armada/TinyReach-v0", "armada/TinyDense-v0", "OutsideReach-v0"
SMALL = {
    key: Reach.training_defaults[key]
    for key in Reach.training_defaults & Settings.model_fields.keys()
}


def trainer_in(folder, env_id, algo, **options):
    settings = Settings(**SMALL | options)
    return Trainer(Environment(env_id, settings.num_envs, 0, True), algo, settings, 0, folder)


def success_of(trainer):
    policy = trainer.learner.actor.act
    return score(lambda states: policy(states, False), trainer.env.name, 100)["is_success"]


def curve_in(folder):
    rows = csv.DictReader((folder / "curve.csv").read_text().splitlines())
    return [{name: float(value) for name, value in row.items()} for row in rows]


@pytest.fixture
def armada(monkeypatch, capsys):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["armada", *map(str, words), "--json"])
        with pytest.raises(SystemExit):
            main()
        return json.loads(capsys.readouterr().out)

    return call


def in_a_fresh_process(*words):
    """Workers cannot be forked from a process that has used CUDA, as this one may have."""
    program = "import learn.tiny_tasks; from armada_ros.cli.main import main; main()"
    command = [sys.executable, "-c", program, *map(str, words), "--json"]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


@pytest.mark.parametrize("env_id", [REACH, OUTSIDE])
def test_the_tiny_tasks_are_not_solved_by_chance(env_id):
    rng = np.random.default_rng(0)
    assert score(lambda s: rng.uniform(-1, 1, (len(s), 2)), env_id, 100)["is_success"] < 0.1


@pytest.mark.parametrize(
    ("env_id", "algo", "options"),
    [
        (DENSE, "sac", {"n_step": 3, "bfloat16": True}),
        (REACH, "sac-her", {}),
        (REACH, "sac-her-universal", {}),
        (OUTSIDE, "goats", {"num_envs": 8}),
    ],
)
def test_sac_and_its_variants_solve_a_tiny_task(tmp_path, env_id, algo, options):
    trainer = trainer_in(tmp_path, env_id, algo, **options)
    trainer.train(8000)
    assert success_of(trainer) >= 0.9
    drawn = trainer.replay[trainer.replay.draw(1000)]
    values = trainer.learner.critics(
        torch.cat([trainer.features(drawn.states), tensor(drawn.actions)], 1)
    )
    if env_id != DENSE:
        assert set(drawn.rewards) == {-1, 0}
        assert -11 < values.min() < values.max() < 1  # Within 1 of [-1 / (1 - discount), 0].


@pytest.mark.parametrize("algo", ["crl", "crtr", "iwr"])
def test_contrastive_learners_solve_a_tiny_task_without_rewards(tmp_path, monkeypatch, algo):
    monkeypatch.delattr(Reach, "compute_reward")
    result = carry_out(Run(REACH, tmp_path, algo, 8000))
    assert result["score"]["is_success"] >= 0.9
    figures = curve_in(tmp_path)[-1]
    assert figures["accuracy"] > 5 / SMALL["batch"]
    gain = figures["positives_near_contact"] / figures["unweighted_near_contact"]
    assert gain > 1.15 if algo == "iwr" else gain == pytest.approx(1, abs=0.15)
    assert (tmp_path / "representation.html").read_text().count("<svg") == 3


@pytest.mark.parametrize(
    "algo", [name for name, each in ALGORITHMS.items() if each.goals != "desired"]
)
def test_stored_rewards_are_those_of_the_learners_own_goals(tmp_path, algo, monkeypatch):
    monkeypatch.setattr("armada_learn.run_folder.draw_curve", lambda folder: None)
    trainer = trainer_in(tmp_path, OUTSIDE, algo, num_envs=4)
    trainer.train(400)
    layout, stored = trainer.env.layout, trainer.replay[trainer.replay.latest(400)]
    goals = stored.states[:, layout.desired]
    assert goals.min() < 0.2  # The environment asks for 0.5 at least.
    assert np.array_equal(goals, stored.reached[:, layout.desired])
    assert np.array_equal(
        stored.rewards, trainer.env.reward(stored.reached[:, layout.achieved], goals)
    )


@pytest.mark.parametrize("env_id", [REACH, OUTSIDE])
def test_a_run_resumes_and_exports_the_trainers_own_actions(tmp_path, env_id):
    first = trainer_in(tmp_path, env_id, "goats", bfloat16=True)
    first.train(2048)
    trainer = trainer_in(tmp_path, env_id, "goats", bfloat16=True)
    env, held = trainer.env, first.replay.latest(2048)
    assert (trainer.steps, trainer.curriculum.progress) == (2048, 1)
    assert np.array_equal(trainer.replay[held].states, first.replay[held].states)
    states = first.replay[held].states
    assert np.array_equal(*(each.learner.actor.act(states, False) for each in (first, trainer)))
    trainer.train(3072)
    assert [row["steps"] for row in curve_in(tmp_path)] == [2048, 3072]
    export_actor(trainer.learner.actor, env, tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (exported,) = session.run(None, {"observation": states[:, :6]})
    actions = env.action_middle + env.action_reach * trainer.learner.actor.act(states, False)
    assert actions.std() > 0.1
    assert exported == pytest.approx(actions, abs=1e-5)
    with pytest.raises(ConfigError, match="another width"):
        trainer_in(tmp_path, env_id, "goats", width=16)
    with pytest.raises(ConfigError, match="larger --steps"):
        trainer_in(tmp_path, env_id, "goats", batch=16).train(3072)


def test_an_environment_with_a_contract_gives_a_policy_folder(tmp_path):
    trainer = trainer_in(tmp_path, "armada/Push-v0", "sac", num_envs=3)
    trainer.train(30)
    export_actor(trainer.learner.actor, trainer.env, tmp_path)
    assert Policy(tmp_path).manifest.usual_inputs


def test_settings_given_override_the_environments(tmp_path):
    algo, steps, settings = resolve(Run(REACH, tmp_path, overrides={"width": "48"}))
    assert (algo, steps, settings.width, settings.batch) == ("sac-her", 12_000, 48, 64)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["scop"], "There is no task 'scop'"),
        (["nowhere:Thing-v0"], "Cannot make the environment"),
        (["CartPole-v1"], "bounded Box"),
        (["Pendulum-v1", "--algo", "goats"], "needs goals"),
        (["Pendulum-v1", "--algo", "ppo"], "'ppo' cannot train"),
        (["Pendulum-v1", "--set", "bach=3"], "There is no setting bach"),
        (["Pendulum-v1", "--set", "discount=1"], "less than 1"),
        ([OUTSIDE, "--algo", "iwr"], "effector_column"),
        ([OUTSIDE, "--algo", "iwr", "--set", "effector_column=9"], "ends before"),
    ],
)
def test_a_run_that_cannot_work_says_why(armada, tmp_path, words, message):
    assert message in armada("train", *words, "--out", tmp_path / "run")["error"]
    assert not (tmp_path / "run").exists()


def test_a_damaged_checkpoint_is_named(armada, tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(b"PK")
    assert "checkpoint.pt is cut short" in armada("train", REACH, "--out", tmp_path)["error"]


def test_a_comparison_matches_single_runs_and_repeats_no_finished_one(armada, tmp_path):
    words = "compare", REACH, "--algos", "sac,sac-her", "--steps", 3000, "--out", tmp_path
    in_a_fresh_process(*words, "--seeds", 1)
    (tmp_path / "sac-0" / "checkpoint.pt").unlink()
    table = in_a_fresh_process(*words, "--seeds", 2)["algos"]
    assert not (tmp_path / "sac-0" / "checkpoint.pt").exists()
    single = armada("train", REACH, "--steps", 3000, "--seed", 1, "--out", tmp_path / "single")
    first, second = table["sac-her"]["return"]["seeds"]
    assert first != second == single["score"]["return"]
    assert table["sac-her"]["return"]["mean"] == pytest.approx((first + second) / 2)
    assert "| sac-her |" in (tmp_path / "table.md").read_text()
    for change in (["--steps", 2000], ["--set", "batch=32"]):
        assert "Give another --out" in armada(*words, *change)["error"]


def test_seeds_that_agree_have_no_deviation():
    result = {"algo": "sac", "score": {"is_success": 0.99}, "core_minutes": 1.0}
    assert summary([result] * 3)["sac"]["is_success"]["deviation"] == 0
