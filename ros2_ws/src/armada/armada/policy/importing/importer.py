"""Put what a trainer does around its network into the graph, check it, and write the folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from pydantic import ValidationError

from armada.errors import ConfigError
from armada.policy import graph
from armada.policy.action import Range
from armada.policy.actor import check_start_pose
from armada.policy.folder import check_sizes, side_of
from armada.policy.importing.checkpoint import read_checkpoint
from armada.policy.importing.description import QUESTIONS, Description, first_problem
from armada.policy.importing.facts import with_facts
from armada.policy.importing.pickles import read_vec_normalize
from armada.policy.importing.recording import CLAIMS, Recording
from armada.policy.manifest import Contract, Example
from armada.policy.network import Network, open_session
from armada.robot.config import RobotConfig
from armada.robot.model import ArmModel

# Given what is known and the questions still open, answers at least one or raises.
Ask = Callable[[Description, dict[str, str]], Description]
_EXAMPLES = 3
_STEPS_FOR_STATISTICS = 200


def import_policy(
    path: Path, folder: Path, told: Description, config: RobotConfig, ask: Ask
) -> None:
    if told.source is None:
        told = ask(told, {"source": QUESTIONS["source"]})
    if told.source == "armada":
        model = read_checkpoint(path)
        if told.preset is None:
            told = ask(told, {"preset": QUESTIONS["preset"]})
        # The graph is built here from the weights, so no export can have lost anything.
        found = {"normaliser": "inside" if graph.normaliser_of(model) else "none"}
        told = told.with_keys(found | {"recording": told.recording or "none"})
    else:
        model = graph.read_onnx(path)
    told = _completed(told, model, path, config, ask)
    contract = _contract(told, config)
    config.profile(contract.profile)
    check_start_pose(contract, ArmModel(config))
    # Sizes come first, since a normaliser of the wrong size would only confuse the message.
    network = Network(model.SerializeToString(), told.state or {}, str(path))
    check_sizes(contract, network, str(path))
    _refuse_sampling(network, path)
    _add_normaliser(model, str(told.normaliser), network.input_size, path)
    _add_bounds(model, told, network.output_shape[-1])
    network = Network(model.SerializeToString(), told.state or {}, str(path))
    if told.recording == "none":
        inputs = np.random.default_rng(0).uniform(-1, 1, (_EXAMPLES, network.input_size)).round(3)
        outputs, confirmed = np.array([network(row) for row in inputs]), set()
    else:
        recording = Recording(_path(str(told.recording)), contract.joints, told.rename or {})
        confirmed = recording.confirm(contract, network, config)
        inputs, outputs = recording.observations, recording.actions
    examples = [
        Example(input=taken, output=given)
        for taken, given in zip(inputs[:_EXAMPLES], outputs, strict=False)
    ]
    # Whatever the files state has been compared with the answers, or has taken their place.
    stated = with_facts(Description(), model, path)
    confirmed |= {"rate"} if stated.rate_hz else set()
    confirmed |= {"joint order"} if stated.joints else set()
    unconfirmed = [claim for claim in CLAIMS if claim not in confirmed]
    seen = inputs if len(inputs) >= _STEPS_FOR_STATISTICS else None
    graph.save_policy(folder, contract, model, examples, unconfirmed, seen)


def _completed(
    told: Description, model: onnx.ModelProto, path: Path, config: RobotConfig, ask: Ask
) -> Description:
    session = open_session(model.SerializeToString(), str(path))
    shape = tuple(n if isinstance(n, int) else 1 for n in session.get_outputs()[0].shape) or (1,)
    labels = session.get_modelmeta().custom_metadata_map.get("observation_names")
    # These are the trainer's own labels, which do not say how a term was computed.
    hints = {"terms": f". The model calls them {labels}"} if labels else {}
    while True:
        told = with_facts(told, model, path)
        if told.joints:
            _arm_joints(told, config)
        if not (missing := told.missing(len(session.get_inputs()) > 1, shape)):
            return told
        told = ask(told, {key: QUESTIONS[key] + hints.get(key, "") for key in missing})


def _arm_joints(told: Description, config: RobotConfig) -> tuple[str, ...]:
    joints = tuple((told.rename or {}).get(name, name) for name in told.joints or ())
    try:
        side_of(joints, config)
    except ConfigError as error:
        raise ConfigError(f"{error} If only the names differ, give `rename`.") from None
    return joints


def _contract(told: Description, config: RobotConfig) -> Contract:
    joints = _arm_joints(told, config)
    given = {key: value for key, value in told if value != "none" or key == "task"}

    def picked(*keys: str, prefix: str = "") -> dict[str, Any]:
        return {key: given.get(prefix + key) for key in keys}

    observation = picked("terms", "camera", "quaternion", "history", "history_fill")
    action = picked("residual_rad", "stiffness", "damping", "chunk_steps")
    action |= picked("scale_rad", "offset_rad", "clip", prefix="action_")
    action["target_rad"] = told.target_rad or _joint_range(joints, config)
    if told.action_offset_rad == "start":
        action["offset_rad"] = told.start_rad
    if isinstance(told.action_scale_rad, float):
        action["scale_rad"] = [told.action_scale_rad] * len(joints)
    try:
        return Contract.model_validate(
            picked("task", "rate_hz", "profile", "tool", "start_rad", "state", "episode_s")
            | {"joints": joints, "action": action}
            | {"observation": observation | picked("clip", prefix="observation_")}
        )
    except ValidationError as error:
        raise ConfigError(f"The answers do not fit together: {first_problem(error)}") from None


def _joint_range(joints: tuple[str, ...], config: RobotConfig) -> Range:
    model, margin_rad = ArmModel(config), config.limits.joint_margin_rad
    columns = [config.joint_names.index(name) for name in joints]
    return Range(
        low=(model.lowest_rad[columns] + margin_rad).round(3),
        high=(model.highest_rad[columns] - margin_rad).round(3),
    )


def _refuse_sampling(network: Network, path: Path) -> None:
    first = network(np.zeros(network.input_size)).copy()
    network.reset()
    if not np.array_equal(first, network(np.zeros(network.input_size)), equal_nan=True):
        raise ConfigError(
            f"{path} gives different actions for one input, so it samples. Export the mean action "
            "(in Stable-Baselines3, with deterministic=True)."
        )


def _add_normaliser(model: onnx.ModelProto, answer: str, size: int, path: Path) -> None:
    is_inside = graph.normaliser_of(model) is not None
    if answer == "inside" and not is_inside:
        raise ConfigError(
            f"The normaliser is missing from {path}: its input goes straight to the network. "
            "Export it again with the normaliser, or give the VecNormalize file."
        )
    if answer in ("inside", "none") or not (saved := read_vec_normalize(_path(answer))):
        return
    if is_inside:
        raise ConfigError(f"{path} has a normaliser already, so it would act twice. Say inside.")
    if len(saved[0]) != size:
        raise ConfigError(
            f"The normaliser {answer} has {len(saved[0])} values, and {path} takes {size}. "
            "Give the one that was saved with this model."
        )
    graph.prepend(model, graph.normalising(*saved))


def _add_bounds(model: onnx.ModelProto, told: Description, size: int) -> None:
    """What the trainer does to its network's output before the environment gets it."""
    if not told.action_bounds:
        return
    if {np.size(bound) for bound in told.action_bounds} - {1, size}:
        raise ConfigError(f"action_bounds needs 1 or {size} values for its low and for its high.")
    low, high = (np.broadcast_to(bound, size) for bound in told.action_bounds)
    if (low >= high).any():
        raise ConfigError("action_bounds has a low that is not below its high. Correct them.")
    if told.source == "sb3_ppo":
        graph.append(model, [("Max", [low]), ("Min", [high])])
    else:
        spread: list[graph.Operation] = [("Mul", [(high - low) / 2]), ("Add", [(high + low) / 2])]
        graph.append(model, [("Max", [-1]), ("Min", [1]), *spread])


def _path(text: str) -> Path:
    return Path(text).expanduser()
