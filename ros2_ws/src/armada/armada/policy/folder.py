"""A policy folder: model.onnx beside manifest.yaml, checked against each other at load."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from armada.documents import load_document
from armada.errors import ConfigError, RefusedError
from armada.paths import DATA_DIR
from armada.policy.action import ActionMap
from armada.policy.history import History
from armada.policy.manifest import Contract, Manifest
from armada.policy.network import Network, NoNetwork
from armada.policy.observation import Senses
from armada.robot.config import RobotConfig, Side
from armada.tasks.catalogue import TASKS
from armada.tasks.task import CUBE, GOAL

MANIFEST_FILE, MODEL_FILE = "manifest.yaml", "model.onnx"
EXAMPLE_TOLERANCE = 1e-4
SEAL_KEY = "armada_contract"
UNKNOWN_POSE = np.full((4, 4), np.nan)
_SEALED = {
    "joints": "joint order",
    "rate_hz": "rate",
    "tool": "tool",
    "start_rad": "start pose",
    "observation": "observation",
    "action": "action mapping",
    "state": "recurrent state",
}


def find_policy(name_or_path: str) -> Path:
    """A folder of the user's, or else a shipped policy of that name."""
    shipped = {
        path.parent.name: path.parent for path in DATA_DIR.glob(f"policies/*/{MANIFEST_FILE}")
    }
    if Path(name_or_path).is_dir():
        return Path(name_or_path)
    if name_or_path not in shipped:
        raise ConfigError(
            f"There is no policy folder {name_or_path}. Give a folder that holds {MANIFEST_FILE} "
            f"and {MODEL_FILE}, or one of these names: {', '.join(shipped)}."
        )
    return shipped[name_or_path]


def seal_of(contract: Contract) -> dict[str, Any]:
    """What a model's metadata repeats, so that no edit of its manifest goes unnoticed."""
    return contract.model_dump(mode="json", include=set(_SEALED), exclude_defaults=True)


def side_of(joints: tuple[str, ...], config: RobotConfig) -> Side:
    for side, arm in config.arms.items():
        if sorted(arm.joint_names) == sorted(joints):
            return side
    raise ConfigError(
        f"No arm in use has exactly the policy's joints ({', '.join(joints)}), so it is for "
        "another robot, or for more than one arm. Check --arms, and the names in robot.yaml."
    )


def check_sizes(contract: Contract, network: Network, name: str) -> None:
    inputs = History(contract.observation, contract.observer()).size
    outputs, steps = contract.action.size, contract.action.chunk_steps
    *chunk, width = network.output_shape
    length = int(np.prod(chunk))
    fits = steps <= length if steps else length == 1
    if not fits or (network.input_size, width) != (inputs, outputs):
        raise ConfigError(
            f"The terms and joints make {inputs} inputs and {f'{steps} x ' if steps else ''}"
            f"{outputs} outputs, but {name} takes {network.input_size} and gives "
            f"{list(network.output_shape)}. List what it was trained with, or else it is "
            "another robot's model."
        )


class Policy:
    """`infer` carries a recurrent network's state from call to call, until `infer.reset()`."""

    def __init__(self, folder: Path) -> None:
        self.manifest = manifest = load_document(folder / MANIFEST_FILE, Manifest)
        self.observe, self.targets = manifest.observer(), ActionMap(manifest.action)
        self.task = TASKS[manifest.task]
        self._name = str(folder / MODEL_FILE)
        self.infer: Network | NoNetwork = NoNetwork()
        if manifest.model_sha256:
            model = _read_model(folder / MODEL_FILE, manifest.model_sha256)
            self.infer = network = Network(model, manifest.state or {}, self._name)
            if SEAL_KEY in network.metadata:
                self._check_seal(network)
            check_sizes(manifest, network, self._name)
            self._check_examples(network)
        self.senses = self.task.senses | {sense for sense in (CUBE, GOAL) if self._reads(sense)}
        if GOAL in self.senses - self.task.senses:
            raise ConfigError(
                f"The policy observes a goal, and the task {manifest.task} has none. Name a task "
                "that has one, such as reach."
            )

    def side_in(self, config: RobotConfig) -> Side:
        """The arm that has this policy's joints and tool."""
        side = side_of(self.manifest.joints, config)
        if (tool := config.arms[side].tool) != self.manifest.tool:
            raise ConfigError(
                f"The policy was trained with a {self.manifest.tool}, and the {side} arm has a "
                f"{tool}. Fit that tool, and name it in robot.yaml."
            )
        return side

    def _reads(self, sense: str) -> bool:
        """Found by trial, which serves for a user's own terms too."""
        known = Senses.placeholder(np.array(self.manifest.start_rad), self.targets.size)
        with np.errstate(all="ignore"), suppress(RefusedError):
            hidden: dict[str, Any] = {sense: UNKNOWN_POSE}
            blind = self.observe(replace(known, **hidden))
            return not np.array_equal(blind, self.observe(known), equal_nan=True)
        return True

    def _check_seal(self, network: Network) -> None:
        sealed, listed = json.loads(network.metadata[SEAL_KEY]), seal_of(self.manifest)
        for key, what in _SEALED.items():
            if sealed.get(key) != listed.get(key):
                place, trained, found = _difference(key, sealed.get(key), listed.get(key))
                raise ConfigError(
                    f"The manifest has another {what} than {self._name} was made with: {place} "
                    f"is {found!s:.200}, and the model's is {trained!s:.200}. Put that back, or "
                    "import the policy again."
                )

    def _check_examples(self, network: Network) -> None:
        sizes = (network.input_size, np.prod(network.output_shape))
        for number, example in enumerate(self.manifest.examples, 1):
            if (len(example.input), len(example.output)) != sizes or not np.allclose(
                network(np.array(example.input)), example.output, 0, EXAMPLE_TOLERANCE
            ):
                raise ConfigError(
                    f"{self._name} does not reproduce example {number} of its manifest: its "
                    "normaliser is missing, or it is another model. Export it again, with any "
                    "normaliser inside the graph."
                )
        network.reset()
        if (usual := self.manifest.usual_inputs) and len(usual.low) != sizes[0]:
            raise ConfigError(f"usual_inputs needs {sizes[0]} values, one per input. Correct it.")


def _difference(place: str, one: Any, other: Any) -> tuple[str, Any, Any]:
    """The smallest part, short of a plain list, in which two unequal documents differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        key = next(key for key in one | other if one.get(key) != other.get(key))
        return _difference(f"{place}.{key}", one.get(key), other.get(key))
    if place.endswith("terms") and len(one) == len(other):
        return _difference(place, dict(enumerate(one)), dict(enumerate(other)))
    return place, one, other


def _read_model(path: Path, sha256: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"Cannot read the model {path}: {error.strerror}. Copy it in beside the manifest."
        ) from None
    if hashlib.sha256(content).hexdigest() != sha256.lower():
        raise ConfigError(
            f"{path} does not match model_sha256 in its manifest: it is cut short, or another "
            "model. Copy or export the whole folder again."
        )
    return content
