"""What a policy sees. Written over leading batch axes, for the trainer and the robot alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from armada.arrays import Floats, Ints
from armada.documents import Section
from armada.errors import RefusedError
from armada.robot.scene import CUBE_SIZE_M

# A manifest cannot name any other module, so loading a stranger's policy runs none of their code.
USER_TERMS_MODULE = "armada_terms"
# Corner i is negative in x, y or z where bit 0, 1 or 2 of i is set. One homogeneous point a column.
CUBE_CORNERS = np.array(
    [[CUBE_SIZE_M * (0.5 - (corner >> bit & 1)) for corner in range(8)] for bit in range(3)]
    + [[1.0] * 8]
)


@dataclass(frozen=True, slots=True)
class Senses:
    """Joint arrays follow the manifest's `joints`."""

    position_rad: Floats
    velocity_rad_s: Floats
    base_from_tool: Floats
    base_from_cube: Floats
    base_from_goal: Floats
    previous_action: Floats
    skill: dict[str, Floats] = field(default_factory=dict)  # Of `SKILL_TERMS`, the task's own.

    @staticmethod
    def placeholder(start_rad: Floats, action_size: int) -> "Senses":
        pose, skill = np.eye(4), {name: np.zeros(size) for name, size in SKILL_TERMS.items()}
        return Senses(start_rad, start_rad, pose, pose, pose, np.zeros(action_size), skill)


Row = tuple[float, float, float, float]


class PinholeCamera(Section):
    """The camera that a policy was trained with. It need not exist on the robot."""

    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: tuple[float, float]
    camera_from_base: tuple[Row, Row, Row]

    def pixels_of(self, pose_of: "Reader") -> "Reader":
        """u and v of each corner. Their numerators and denominators are linear in the pose."""
        x, y, depth = np.moveaxis(np.array(self.camera_from_base) @ _CELLS @ CUBE_CORNERS, 1, 0)
        scaled = np.stack([x, y], axis=-1) * self.focal_px + depth[..., None] * self.centre_px
        weights = np.hstack([scaled.reshape(16, 16), depth.repeat(2, axis=1)])

        def pixels(senses: Senses) -> Floats:
            values = _flat(pose_of(senses)).dot(weights)
            return values[..., :16] / values[..., 16:]

        return pixels


Reader = Callable[[Senses], Floats]
# One matrix for each cell of a pose. A linear function of these is its own table of weights.
_CELLS = np.eye(16).reshape(16, 4, 4)


def _flat(pose: Floats) -> Floats:
    return pose.reshape((*pose.shape[:-2], 16))


def _pose_weights() -> Floats:
    """To the position and a multiple of the quaternion, ten times sooner than SciPy gives it.

    4 q q^T is linear in the rotation. Its last column is q times 4 w, and a trace of the other
    columns keeps it from vanishing at half a turn, where w is 0.
    """
    turn, one = _CELLS[:, :3, :3], _CELLS[:, 3, 3]
    trace = np.trace(turn, axis1=1, axis2=2)
    outer = np.zeros((16, 4, 4))
    outer[:, :3, :3] = turn + turn.mT + (one - trace)[:, None, None] * np.eye(3)
    outer[:, :3, 3] = outer[:, 3, :3] = (turn - turn.mT)[:, (2, 0, 1), (1, 2, 0)]
    outer[:, 3, 3] = one + trace
    return np.hstack([_CELLS[:, :3, 3], outer @ [np.pi * 1e-7, np.e * 1e-7, 1e-7, 1]])


_POSE_WEIGHTS = _pose_weights()


def _position(pose: Floats) -> Floats:
    return pose[..., :3, 3]


def _axes(pose: Floats) -> Floats:
    return np.concatenate([pose[..., :3, 0], pose[..., :3, 1]], axis=-1)


def _pose(pose: Floats) -> Floats:
    values = _flat(pose).dot(_POSE_WEIGHTS)
    quat_xyzw = values[..., 3:]
    quat_xyzw /= np.hypot.reduce(quat_xyzw, -1, keepdims=True)
    return values


def _goal_turn(senses: Senses) -> Floats:
    """The axis of the turn from cube to goal, times the sine of its angle."""
    turn = senses.base_from_goal[..., :3, :3] @ senses.base_from_cube[..., :3, :3].mT
    return (turn[..., (2, 0, 1), (1, 2, 0)] - turn[..., (1, 2, 0), (2, 0, 1)]) / 2


def _from_skill(name: str) -> Reader:
    return lambda senses: senses.skill[name]


# What the skills work out, and how many values each has.
SKILL_TERMS = {
    **dict.fromkeys(("clock", "amount", "goal_amount", "puck_nearest"), 1),
    **dict.fromkeys(("item_tilt", "item_tilt_rate", "mallet_to_puck"), 2),
    **dict.fromkeys(("puck_position", "puck_velocity", "puck_goal"), 2),
    **dict.fromkeys(("item_position", "item_velocity", "item_goal", "item_to_goal"), 3),
    **dict.fromkeys(("item_to_plan", "felt_acceleration", "scoop_recent"), 3),
    "slosh": 4,
    "planned_acceleration": 6,
    "mallet": 8,
    "scoop_set_point": 8,
    "correction": 10,
}
TERMS: dict[str, Reader] = {
    "joint_position": lambda s: s.position_rad,
    "joint_velocity": lambda s: s.velocity_rad_s,
    "tool_pose": lambda s: _pose(s.base_from_tool),
    "tool_position": lambda s: _position(s.base_from_tool),
    "tool_axes": lambda s: _axes(s.base_from_tool),
    "cube_pose": lambda s: _pose(s.base_from_cube),
    "cube_position": lambda s: _position(s.base_from_cube),
    "cube_axes": lambda s: _axes(s.base_from_cube),
    "goal_pose": lambda s: _pose(s.base_from_goal),
    "goal_position": lambda s: _position(s.base_from_goal),
    "tool_to_goal": lambda s: _position(s.base_from_goal) - _position(s.base_from_tool),
    "goal_offset": lambda s: _position(s.base_from_goal) - _position(s.base_from_cube),
    "goal_turn": _goal_turn,
    "tool_to_cube": lambda s: _position(s.base_from_cube) - _position(s.base_from_tool),
    "previous_action": lambda s: s.previous_action,
    **{name: _from_skill(name) for name in SKILL_TERMS},
}
PIXEL_TERMS: dict[str, Reader] = {
    "cube_pixels": lambda s: s.base_from_cube,
    "goal_pixels": lambda s: s.base_from_goal,
}
QUATERNION_TERMS = ("tool_pose", "cube_pose", "goal_pose")

Numbers = float | tuple[float, ...]
Steps = Annotated[int, Field(ge=1, le=1000)]


class Term(Section):
    """In turn: less `offset`, within `clip`, times `scale`, `low` and `high` to -1 and 1, tanh."""

    name: str
    low: Numbers = -1.0
    high: Numbers = 1.0
    tanh: bool = False
    offset: Numbers | Literal["start"] | None = None
    clip: tuple[float, float] | None = None
    scale: Numbers | None = None
    history: Steps | None = None

    @model_validator(mode="after")
    def _check_name(self) -> Self:
        if self.name not in TERMS | PIXEL_TERMS:
            _user_term(self.name)
        return self


class ObservationSpec(Section):
    """`history` stacks whole observations, and a term's own stacks that term. Oldest first."""

    terms: tuple[Term, ...]
    clip: PositiveFloat | None = None
    camera: PinholeCamera | None = None
    quaternion: Literal["xyzw", "wxyz"] | None = None
    history: Steps | None = None
    history_fill: Literal["first", "zeros"] | None = None

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if not self.terms:
            raise ValueError("terms is empty. List what the policy sees.")
        if self.camera is None and any(term.name in PIXEL_TERMS for term in self.terms):
            raise ValueError("pixel terms need the training camera. Add `camera`.")
        depths = [(depth or 1) > 1 for depth in (self.history, *(t.history for t in self.terms))]
        if depths[0] and any(depths[1:]):
            raise ValueError("both a term and the whole observation have a history. Keep one.")
        if any(depths) and not self.history_fill:
            raise ValueError("a history needs history_fill. Use first or zeros.")
        return self


class Observer:
    """One step's values, before any history. Raises ValueError if a term's numbers do not fit.

    A 20 Hz loop finds the caches cold, and then each numpy call costs some 10 microseconds. So all
    that can be is worked out here, once.
    """

    def __init__(self, spec: ObservationSpec, start_rad: Floats, action_size: int) -> None:
        self._readers = [_reader(spec, term.name) for term in spec.terms]
        senses = Senses.placeholder(start_rad, action_size)
        sizes = [
            _size(term.name, read, senses)
            for term, read in zip(spec.terms, self._readers, strict=True)
        ]
        self.size = sum(sizes)
        self.columns: list[Ints] = np.split(np.arange(self.size), np.cumsum(sizes)[:-1])
        self.labels = [
            f"{term.name}[{index}]"
            for term, size in zip(spec.terms, sizes, strict=True)
            for index in range(size)
        ]
        rows = [_scaling(*each, start_rad) for each in zip(spec.terms, sizes, strict=True)]
        self._centre, self.scale, *bounds = np.concatenate(rows, axis=1)
        squashed = np.repeat([term.tanh for term in spec.terms], sizes)
        self._squashed = squashed if squashed.any() else None
        clip = spec.clip or np.inf
        self._low, self._high = np.where(squashed, np.tanh(bounds), bounds).clip(-clip, clip)

    def __call__(self, senses: Senses) -> Floats:
        values = np.concatenate([read(senses) for read in self._readers], -1)
        values = (values - self._centre) * self.scale
        if self._squashed is not None:
            np.tanh(values, out=values, where=self._squashed)
        return np.minimum(np.maximum(values, self._low), self._high)


def _user_term(name: str) -> Reader:
    try:
        function = getattr(import_module(USER_TERMS_MODULE), name)
    except Exception as error:  # The user's module may raise anything.
        raise ValueError(
            f"there is no term {name!r}. Use {', '.join(TERMS | PIXEL_TERMS)}, or define it in "
            f"{USER_TERMS_MODULE}.py on PYTHONPATH ({error})."
        ) from None

    def read(senses: Senses) -> Floats:
        try:
            return np.asarray(function(senses), float)
        except Exception as error:
            raise RefusedError(f"The term {name} raised {error!r}.") from None

    return read


def _reader(spec: ObservationSpec, name: str) -> Reader:
    if spec.camera and name in PIXEL_TERMS:
        return spec.camera.pixels_of(PIXEL_TERMS[name])
    if spec.quaternion == "wxyz" and name in QUATERNION_TERMS:
        return lambda senses: TERMS[name](senses)[..., (0, 1, 2, 6, 3, 4, 5)]
    return TERMS.get(name) or _user_term(name)


def _size(name: str, read: Reader, senses: Senses) -> int:
    try:
        with np.errstate(all="ignore"):
            (size,) = read(senses).shape
    except (RefusedError, ValueError) as error:
        raise ValueError(f"{name} must return one row of values for one robot ({error}).") from None
    return size


def _scaling(term: Term, size: int, start_rad: Floats) -> Floats:
    """Four rows: what to subtract, the factor after that, and the bounds of the result."""
    given = {
        "low": term.low,
        "high": term.high,
        "offset": start_rad if term.offset == "start" else term.offset or 0.0,
        "scale": 1.0 if term.scale is None else term.scale,
    }
    for key, numbers in given.items():
        if np.size(numbers) not in (1, size):
            raise ValueError(f"{term.name} has {size} values. Give 1 or {size} for {key}.")
    low, high, offset, scale = (np.broadcast_to(numbers, size) for numbers in given.values())
    least, most = term.clip or (-np.inf, np.inf)
    if (low >= high).any() or least >= most:
        raise ValueError(f"{term.name} has a low that is not below its high. Correct them.")
    if not scale.all():
        raise ValueError(f"{term.name} has a scale of 0. Correct it.")
    middle, factor = (high + low) / 2 / scale, 2 / (high - low) * scale
    bounds = np.sort([(least - middle) * factor, (most - middle) * factor], axis=0)
    return np.array([offset + middle, factor, *bounds])
