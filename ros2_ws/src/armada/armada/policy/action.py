"""From a network's output to joint targets and gains, over leading batch axes."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    WrapSerializer,
    model_validator,
)

from armada.arrays import Flags, Floats
from armada.documents import Section


class Range(Section):
    """One value per joint."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if len(self.low) != len(self.high) or np.greater(self.low, self.high).any():
            raise ValueError("low and high need one value per joint, with low not above high.")
        return self


def _from_fixed(given: Any) -> Any:
    return {"low": given, "high": given} if isinstance(given, list | tuple) else given


# Written as a plain list where they are fixed.
Gains = Annotated[
    Range,
    BeforeValidator(_from_fixed),
    WrapSerializer(lambda gains, dump: list(gains.low) if gains.low == gains.high else dump(gains)),
]


class CarrySpec(Section):
    """A straight minimum-jerk line to the goal. Gains are along x, y and z."""

    duration_s: Annotated[float, Field(ge=0.8, le=2.2)]
    stiffness_n_m: Gains
    damping_ratio: Gains
    shaping_hz: Annotated[float, Field(ge=2)] | None = None
    lean: Annotated[float, Field(ge=0, le=1.5)] = 0.0  # 1 points the cup along what it feels.
    offset_m: Annotated[float, Field(ge=0, le=0.05)] = 0.0
    tilt_rad: Annotated[float, Field(ge=0, le=0.5)] = 0.0

    @property
    def outputs(self) -> Flags:
        """Which a network gives, of 3 offsets, 2 tilts, 3 stiffnesses and 3 damping ratios."""
        varied = [gains.low != gains.high for gains in (self.stiffness_n_m, self.damping_ratio)]
        return np.repeat([self.offset_m > 0, self.tilt_rad > 0, *varied], [3, 2, 3, 3])

    @model_validator(mode="after")
    def _check_gains(self) -> Self:
        for gains in (self.stiffness_n_m, self.damping_ratio):
            if len(gains.low) != 3 or min(gains.low) <= 0:
                raise ValueError("stiffness_n_m and damping_ratio need three values above 0.")
        if max(self.stiffness_n_m.high) > 400:
            raise ValueError("a spring this late oscillates above 400 N/m. Lower stiffness_n_m.")
        return self


class JogSpec(Range):
    """Each output sets the speed of one coordinate, which stays between `low` and `high`."""

    top_speed: tuple[PositiveFloat, ...]


class ActionSpec(Section):
    """One of three forms.

    With `residual_rad`, the output is clipped to [-1, 1] and spans it, then stiffness and damping.
    With `scale_rad`, the target is `offset_rad` plus that times the output, and gains are fixed.
    With `carry` or `jog`, the output is clipped to [-1, 1] and steers a skill. Gains are fixed.
    """

    residual_rad: Range | None = None
    scale_rad: tuple[float, ...] | None = None
    offset_rad: tuple[float, ...] | Literal["measured"] | None = None
    clip: PositiveFloat | None = None
    stiffness: Gains
    damping: Gains
    target_rad: Range
    chunk_steps: PositiveInt | None = None  # How many of a chunk's actions are played.
    carry: CarrySpec | None = None
    jog: JogSpec | None = None

    @property
    def size(self) -> int:
        """Of one step's output."""
        if self.carry:
            return int(self.carry.outputs.sum())
        if self.jog:
            return len(self.jog.top_speed)
        return len(self.target_rad.low) * (1 if self.scale_rad else 3)

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        gains = (self.stiffness, self.damping)
        lists = [each.low for each in (self.residual_rad, *gains, self.target_rad) if each]
        lists += [each for each in (self.scale_rad, self.offset_rad) if isinstance(each, tuple)]
        if len(set(map(len, lists))) > 1:
            raise ValueError("the lists differ in length. Give each one value per joint.")
        if min(self.stiffness.low + self.damping.low, default=0) < 0:
            raise ValueError("a gain is negative. Use 0 or more.")
        forms = [key for key in ("residual_rad", "carry", "jog") if getattr(self, key)]
        if forms and (forms[1:] or self.scale_rad or self.offset_rad or self.clip):
            raise ValueError(f"{forms[0]} goes without scale_rad, offset_rad, clip or the like.")
        if not (forms or (self.scale_rad and self.offset_rad)):
            raise ValueError("give either residual_rad, or scale_rad and offset_rad.")
        if not self.residual_rad and any(each.low != each.high for each in gains):
            raise ValueError("without residual_rad the gains are fixed. Give each as a plain list.")
        return self


class JointTargets(NamedTuple):
    position_rad: Floats
    stiffness: Floats
    damping: Floats


class ActionMap:
    def __init__(self, spec: ActionSpec) -> None:
        self._joints = len(spec.target_rad.low)
        spans = (spec.residual_rad or spec.target_rad, spec.stiffness, spec.damping)
        low, high = np.array([(span.low, span.high) for span in spans]).swapaxes(0, 1)
        centre, factor = (high + low) / 2, (high - low) / 2
        self._is_residual = bool(spec.residual_rad) or spec.offset_rad == "measured"
        self.size, clip = spec.size, 1.0
        if spec.scale_rad:
            centre[0], factor[0] = 0 if self._is_residual else spec.offset_rad, spec.scale_rad
            clip = spec.clip or np.inf
        self._centre, self._weights = centre.ravel(), np.diag(factor.ravel())[: self.size]
        self._least, self._most = np.full(self.size, -clip), np.full(self.size, clip)
        self._target_low, self._target_high = np.array([spec.target_rad.low, spec.target_rad.high])

    def __call__(self, action: Floats, measured_rad: Floats) -> JointTargets:
        values = self.command(self.clipped(action), measured_rad)
        return JointTargets(*np.split(values, 3, axis=-1))

    def clipped(self, action: Floats) -> Floats:
        """What takes effect, and so the next `previous_action`."""
        return np.minimum(np.maximum(action, self._least), self._most)

    def command(self, clipped: Floats, measured_rad: Floats) -> Floats:
        """The targets, the stiffnesses and the dampings, in one row."""
        values = clipped.dot(self._weights) + self._centre
        target_rad = values[..., : self._joints]
        if self._is_residual:
            target_rad += measured_rad
        target_rad[...] = np.minimum(np.maximum(target_rad, self._target_low), self._target_high)
        return values
