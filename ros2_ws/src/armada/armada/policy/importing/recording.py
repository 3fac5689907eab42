"""Steps recorded in the trainer: the only witness to what its numbers meant."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from armada.arrays import Floats
from armada.errors import ConfigError, RefusedError
from armada.policy.action import ActionMap
from armada.policy.folder import EXAMPLE_TOLERANCE, UNKNOWN_POSE, side_of
from armada.policy.history import History
from armada.policy.manifest import Contract
from armada.policy.network import Network
from armada.policy.observation import QUATERNION_TERMS, Senses
from armada.robot.config import RobotConfig
from armada.robot.model import ArmModel

CLAIMS = ("actions", "rate", "joint order", "observation terms", "action mapping")
_PER_JOINT = ("joint_position", "joint_velocity", "joint_target")
_KEYS = ("observation", "action", "time_s", "joint_names", *_PER_JOINT)
# In a term's own units. It allows for another model of the same arm.
_TERM_TOLERANCE = 0.01
_TARGET_TOLERANCE_RAD = 0.005
_RATE_TOLERANCE = 0.01


class Recording:
    """Consecutive steps from a reset. Arrays with a column per joint are put in `joints` order."""

    def __init__(self, path: Path, joints: tuple[str, ...], rename: dict[str, str]) -> None:
        self._path, self._arrays = path, _read(path)
        names = [rename.get(name, name) for name in self._arrays.pop("joint_names", joints)]
        if lacking := [name for name in joints if name not in names]:
            raise ConfigError(
                f"{path} has no {lacking[0]} among its joints ({', '.join(names)}). Give `rename`, "
                "or else it is another robot's."
            )
        for key in self._arrays.keys() & _PER_JOINT:
            if self._arrays[key].shape[1] != len(names):
                raise ConfigError(f"{key} in {path} needs a column for each of joint_names.")
            self._arrays[key] = self._arrays[key][:, [names.index(name) for name in joints]]
        self.observations: Floats = self._arrays["observation"]
        self.actions: Floats = self._arrays["action"]

    def confirm(self, contract: Contract, network: Network, config: RobotConfig) -> set[str]:
        """Those of `CLAIMS` that it bears out. Raises if it contradicts one."""
        self._check_actions(network)
        outcomes = (
            True,
            self._check_rate(contract),
            self._check_terms(contract, config),
            "joint_position" in self._arrays,
            self._check_targets(contract),
        )
        return {claim for claim, confirmed in zip(CLAIMS, outcomes, strict=True) if confirmed}

    def _check_actions(self, network: Network) -> None:
        sizes = (network.input_size, int(np.prod(network.output_shape)))
        if (found := (self.observations.shape[1], self.actions.shape[1])) != sizes:
            raise ConfigError(
                f"{self._path} has {found[0]} observed values and {found[1]} actions a step, and "
                f"the model {sizes[0]} and {sizes[1]}. It is another model's recording."
            )
        errors = np.abs([network(row) for row in self.observations] - self.actions).max(axis=1)
        if not (fits := errors <= EXAMPLE_TOLERANCE).all():
            raise ConfigError(
                f"The model's action differs from step {fits.argmin()} of {self._path} by "
                f"{errors[fits.argmin()]:.2g}. Its normaliser is missing or applied twice, its "
                "action bounds are wrong, or it is another model. Record from a reset, without "
                "sampling or TF32, and take observations before any normaliser."
            )

    def _check_rate(self, contract: Contract) -> bool:
        if not len(periods_s := np.diff(self._arrays.get("time_s", np.zeros(1)).ravel())):
            return False
        if np.abs(periods_s * contract.rate_hz - 1).max() > _RATE_TOLERANCE:
            raise ConfigError(
                f"The rate is given as {contract.rate_hz:g} Hz, a step every "
                f"{1 / contract.rate_hz:.4g} s, but those in {self._path} are "
                f"{periods_s.min():.4g} to {periods_s.max():.4g} s apart. Correct rate_hz."
            )
        return True

    def _check_terms(self, contract: Contract, config: RobotConfig) -> bool:
        """Build each observation again. What the recording lacks is NaN, and passes."""
        if (position_rad := self._arrays.get("joint_position")) is None:
            return False
        observe, targets = contract.observer(), ActionMap(contract.action)
        previous = np.full((len(position_rad), targets.size), np.nan)
        if not contract.action.chunk_steps:
            previous[0], previous[1:] = 0, targets.clipped(self.actions[:-1])
        velocity_rad_s = self._arrays.get("joint_velocity", position_rad * np.nan)
        tools, unknown = _tool_poses(contract, config, position_rad), UNKNOWN_POSE
        history = History(contract.observation, observe)
        try:
            rebuilt = [
                history.push(observe(Senses(angles, speeds, tool, unknown, unknown, action)))
                for angles, speeds, tool, action in zip(
                    position_rad, velocity_rad_s, tools, previous, strict=True
                )
            ]
        except RefusedError:  # A user's term cannot do without what is unknown here.
            return False
        scale = np.abs(observe.scale[history.columns])
        wrong = np.argwhere(np.abs(rebuilt - self.observations) > _TERM_TOLERANCE * scale)
        labels = [observe.labels[column] for column in history.columns]
        angles = [
            index
            for index, label in enumerate(labels)
            if label.startswith("joint_position[") and history.ages[index] == 0
        ][: len(contract.joints)]
        if len(wrong):
            step, index = wrong[0]
            moved_rad = self.observations[:, angles] / observe.scale[history.columns[angles]]
            raise ConfigError(
                _swap(contract.joints, moved_rad, position_rad)
                or f"At step {step} of {self._path}, input {index} is "
                f"{self.observations[step, index]:.4g}, but as {labels[index]} it would be "
                f"{rebuilt[step][index]:.4g}. {_suspects(labels[index])}"
            )
        # Joints that stood at equal angles throughout could still be swapped.
        apart_rad = np.abs(position_rad[:, :, None] - position_rad[:, None]).max(axis=0)
        alike = np.count_nonzero(apart_rad <= 2 * _TERM_TOLERANCE) > len(contract.joints)
        return bool(angles) and not alike

    def _check_targets(self, contract: Contract) -> bool:
        arrays, spec = self._arrays, contract.action
        if spec.chunk_steps or not {"joint_position", "joint_target"} <= arrays.keys():
            return False
        ours_rad = ActionMap(spec)(self.actions, arrays["joint_position"]).position_rad
        theirs_rad = arrays["joint_target"].clip(spec.target_rad.low, spec.target_rad.high)
        if len(wrong := np.argwhere(np.abs(ours_rad - theirs_rad) > _TARGET_TOLERANCE_RAD)):
            step, joint = wrong[0]
            raise ConfigError(
                f"At step {step} of {self._path}, the target of {contract.joints[joint]} is "
                f"{theirs_rad[step, joint]:.3f} rad, and here it would be "
                f"{ours_rad[step, joint]:.3f}. Check the action's scale, offset and clip, and the "
                "joint order."
            )
        return True


def _read(path: Path) -> dict[str, Any]:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        if unknown := arrays.keys() - set(_KEYS):
            raise ValueError(f"{min(unknown)} is none of {', '.join(_KEYS)}")
        if arrays.keys() & _PER_JOINT and "joint_names" not in arrays:
            raise ValueError("joint_names is missing")
        for key in {"observation", "action"} | arrays.keys() - {"joint_names"}:
            arrays[key] = arrays[key].astype(float).reshape(len(arrays[key]), -1)
            if len(arrays[key]) != len(arrays["observation"]) or not np.isfinite(arrays[key]).all():
                raise ValueError(f"{key} needs finite values, and a row for each observation")
        if "joint_names" in arrays:
            arrays["joint_names"] = arrays["joint_names"].astype(str).ravel().tolist()
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise ConfigError(
            f"Cannot use the recording {path} ({error!s:.160}). Write it with numpy.savez, with "
            "at least the arrays observation and action."
        ) from None
    return arrays


def _tool_poses(contract: Contract, config: RobotConfig, position_rad: Floats) -> list[Floats]:
    model, arm = ArmModel(config), config.arm_index(side_of(contract.joints, config))
    columns = [config.joint_names.index(name) for name in contract.joints]
    all_rad, poses = model.rest_rad.copy(), []
    for row_rad in position_rad:
        all_rad[columns] = row_rad
        model.locate(all_rad)
        poses.append(model.base_from_tool[arm].copy())
    return poses


def _swap(joints: tuple[str, ...], observed_rad: Floats, position_rad: Floats) -> str | None:
    """If each observed angle moves as one named joint does, that is the network's true order."""
    if not observed_rad.size:
        return None
    fits = np.ptp(observed_rad[:, :, None] - position_rad[:, None], axis=0) < _TERM_TOLERANCE / 10
    order = tuple(joints[column] for column in fits.argmax(axis=1))
    if (fits.sum(axis=1) != 1).any() or order == joints:
        return None
    return (
        f"The joint order is given as {', '.join(joints)}, but in the recording the network sees "
        f"{', '.join(order)}. Put joints, and every list of six, in that order."
    )


def _suspects(label: str) -> str:
    name = label.partition("[")[0]
    more = ""
    if name in QUATERNION_TERMS:
        more = " Check the quaternion order too; here w is never negative."
    if name.startswith("tool"):
        more += " If all that is right, it was trained on another robot or in another frame."
    return (
        f"Check the joint order, the terms' order, offset and scale, and that noise was off.{more}"
    )
