import io
import os
import pickle
import sys
import zipfile

import numpy as np
import onnx
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from armada.errors import ConfigError
from armada.policy.folder import SEAL_KEY, Policy
from armada.policy.importing.pickles import read_vec_normalize
from armada.robot.model import ArmModel
from policy.exports import (
    ANSWERS,
    CONFIG,
    JOINTS,
    START_RAD,
    armada_policy,
    imported,
    record,
    write_linear,
)

WEIGHTS = np.random.default_rng(1).normal(0, 0.1, (18, 6))
SPREAD = (0.1, 0.5)
SWAPPED = [JOINTS[1], JOINTS[0], *JOINTS[2:]]
MJLAB = {
    "joint_names": ",".join(JOINTS),
    "joint_stiffness": "20.000,20.000,20.000,20.000,2.000,2.000",
    "joint_damping": "1.000,1.000,1.000,1.000,0.100,0.100",
    "default_joint_pos": ",".join(f"{angle:.3f}" for angle in START_RAD),
    "observation_names": "joint_pos,joint_vel,actions",
    "action_scale": "0.25",
}
LEFT_TO_MJLAB = dict.fromkeys(("joints", "start_rad", "stiffness", "damping", "action_scale_rad"))


@pytest.fixture
def export(tmp_path):
    record(tmp_path, write_linear(tmp_path, WEIGHTS, spread=SPREAD))
    return tmp_path


def test_a_full_recording_confirms_everything(export):
    policy = Policy(imported(export))
    assert SEAL_KEY in policy.infer.metadata
    assert policy.manifest.unconfirmed is None and not policy.senses


def test_without_a_recording_the_folder_says_what_is_unconfirmed(export):
    policy = Policy(imported(export, recording="none"))
    claims = ("actions", "rate", "joint order", "observation terms", "action mapping")
    assert policy.manifest.unconfirmed == claims


def test_a_start_pose_in_degrees_writes_no_folder(export):
    with pytest.raises(ConfigError, match="Check the joint order and the units"):
        imported(export, recording="none", start_rad=np.degrees(START_RAD).tolist())
    assert not (export / "policy").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"joints": SWAPPED}, f"joint order is given as .* sees {', '.join(JOINTS)}"),
        ({"rate_hz": 20}, "rate is given as 20 Hz.* 0.02 to 0.02 s apart"),
        ({"action_scale_rad": 0.33}, "Check the action's scale"),
        ({"terms": ["joint_position", "joint_velocity", "previous_action"]}, "offset and scale"),
        ({"terms": "joint_position"}, "make 6 inputs .* takes 18 .* another robot's model"),
        ({"joints": [f"panda_joint{n}" for n in range(1, 8)]}, "another robot"),
        ({"start_rad": [0.0] * 5}, "do not fit together"),
        ({"recording": "policy.onnx"}, "Cannot use the recording"),
    ],
)
def test_a_wrong_answer_is_refused_and_nothing_is_written(export, changes, message):
    with pytest.raises(ConfigError, match=message):
        imported(export, **changes)
    assert not (export / "policy").exists()


@pytest.mark.parametrize(
    ("answer", "message"), [("inside", "normaliser is missing from"), ("none", "differs.*missing")]
)
def test_a_lost_normaliser_is_refused(export, answer, message):
    write_linear(export, WEIGHTS)
    with pytest.raises(ConfigError, match=message):
        imported(export, normaliser=answer)


@pytest.mark.parametrize("file", ["policy.onnx", "weights.data"])
def test_external_weights_are_taken_in_unless_a_file_is_cut_short(export, file):
    path = export / "policy.onnx"
    external = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0}
    onnx.save(onnx.load(path), path, **external)
    folder = imported(export)
    (export / file).write_bytes((export / file).read_bytes()[:-10])
    assert Policy(folder).infer.input_size == 18
    with pytest.raises(ConfigError, match="cut short"):
        imported(export)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(joints=SWAPPED), "another joint order"),
        (lambda m: m.update(rate_hz=10), "another rate .* rate_hz is 10.0, and the model's is 50"),
        (lambda m: m["observation"]["terms"][1].update(scale=2), r"observation\.terms\.1\.scale"),
        (lambda m: m["action"].update(scale_rad=[0.33] * 6), "another action mapping"),
    ],
)
def test_an_edit_after_the_import_is_refused(export, edit, message):
    path = imported(export) / "manifest.yaml"
    edit(manifest := yaml.safe_load(path.read_text()))
    path.write_text(yaml.safe_dump(manifest))
    with pytest.raises(ConfigError, match=message):
        Policy(path.parent)
    report = armada_policy("check", path.parent)
    assert not report.ok and report.data["checks"][0]["level"] == "failed"


def test_the_recording_settles_the_quaternion_order_and_the_trainers_names(tmp_path):
    act, model = write_linear(tmp_path, WEIGHTS[:7]), ArmModel(CONFIG)
    model.locate(np.r_[START_RAD, np.zeros(6)])
    tool = model._data.body("left_tool")
    observation = np.r_[tool.xpos, tool.xquat * np.sign(tool.xquat[0])][None]
    names = [f"joint{number}" for number in range(1, 7)]
    steps = {"observation": observation, "action": act(observation), "joint_position": [START_RAD]}
    np.savez(tmp_path / "steps.npz", joint_names=names, **steps)
    answers = {"terms": "tool_pose", "normaliser": "none", "joints": names}
    answers["rename"] = dict(zip(names, JOINTS, strict=True))
    with pytest.raises(ConfigError, match="--quaternion"):
        imported(tmp_path, **answers)
    with pytest.raises(ConfigError, match="quaternion order"):
        imported(tmp_path, quaternion="xyzw", **answers)
    assert Policy(imported(tmp_path, quaternion="wxyz", **answers)).side_in(CONFIG) == "left"


def test_mjlab_metadata_answers_for_itself_and_refutes_others(export):
    write_linear(export, WEIGHTS, spread=SPREAD, **MJLAB)
    assert Policy(imported(export, **LEFT_TO_MJLAB)).manifest.action.scale_rad == (0.25,) * 6
    with pytest.raises(ConfigError, match="metadata gives the joint order"):
        imported(export, joints=SWAPPED, recording="none")
    write_linear(export, WEIGHTS, spread=SPREAD, **MJLAB | {"joint_names": "FL_hip,FR_hip"})
    with pytest.raises(ConfigError, match=r"FL_hip.*another robot"):
        imported(export, **LEFT_TO_MJLAB)


def test_mjlab_scales_clips_and_histories_are_read(tmp_path):
    terms = {"scale": "1.000,0.050,1.000", "clip": "-inf;inf,-3.000;3.000,-inf;inf"}
    terms["history_length"] = "0.000,2.000,0.000"
    metadata = {f"observation_terms_{key}": text for key, text in terms.items()}
    write_linear(tmp_path, np.ones((24, 6)), spread=SPREAD, **MJLAB, **metadata)
    speed = Policy(imported(tmp_path, recording="none")).manifest.observation.terms[1]
    assert (speed.scale, speed.clip, speed.history) == (0.05, (-3, 3), 2)


@pytest.mark.parametrize("sim", ["dt: 0.005", "mujoco: {timestep: 0.005}"])
def test_the_runs_own_settings_give_the_rate(export, sim):
    (export / "params").mkdir()
    settings_text = f"decimation: 4\nsim:\n  {sim}\n  gravity: !!python/tuple [0, 0, -9.81]\n"
    (export / "params" / "env.yaml").write_text(settings_text)
    assert Policy(imported(export, rate_hz=None)).manifest.rate_hz == 50
    with pytest.raises(ConfigError, match=r"env\.yaml gives the rate as 50"):
        imported(export, rate_hz=10, recording="none")


def test_without_a_terminal_all_that_is_missing_is_listed(export):
    with pytest.raises(ConfigError, match=r"(?s)not guessed.*--rate-hz.*--joints.*--normaliser"):
        imported(export, rate_hz=None, joints=None, normaliser=None)
    flags = ("--rate-hz", "50", "--joints", ",".join(JOINTS))
    assert Policy(imported(export, *flags, rate_hz=None, joints=None)).manifest.rate_hz == 50


def test_a_terminal_is_asked_until_the_answer_is_valid_and_answers_are_kept(export, monkeypatch):
    typed = io.StringIO(
        "fast\n\n50\n{name: joint_position, offset: start}, joint_velocity, previous_action\n"
    )
    typed.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", typed)
    first = imported(export, rate_hz=None, terms=None)
    again = export / "again"
    armada_policy("import", export / "policy.onnx", again, "--answers", first / "import.yaml")
    assert Policy(again).manifest == Policy(first).manifest
    assert Policy(again).manifest.rate_hz == ANSWERS["rate_hz"]


def test_a_hostile_pickle_is_refused_and_never_runs(export):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(export / "ran"),)

    (export / "stats.pkl").write_bytes(pickle.dumps(Hostile()))
    with zipfile.ZipFile(export / "last.pth", "w") as archive:
        archive.writestr("last/data.pkl", pickle.dumps({"post": Hostile()}, 2))
    for changes in ({"normaliser": "stats.pkl"}, {"source": "armada", "model": "last.pth"}):
        with pytest.raises(ConfigError, match=r"would run posix\.mkdir"):
            imported(export, **changes)
    assert not (export / "ran").exists()


def test_a_librarys_own_function_in_a_pickle_is_not_called(export):
    class Hostile:
        def __reduce__(self):
            return np.save, (str(export / "ran.npy"), 1)

    (export / "stats.pkl").write_bytes(pickle.dumps(Hostile()))
    with pytest.raises(ConfigError, match="not what VecNormalize"):
        read_vec_normalize(export / "stats.pkl")
    assert not (export / "ran.npy").exists()


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.binary(max_size=40))
def test_any_bytes_as_a_normaliser_give_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.pkl"
    path.write_bytes(content)
    with pytest.raises(ConfigError, match=r"any\.pkl"):
        read_vec_normalize(path)
