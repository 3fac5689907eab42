"""Where commands from users arrive: who owns each arm, and what its latest command is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from armada.arrays import Floats
from armada.control.commands import (
    COMMAND_TIMEOUT_S,
    DAMPING,
    EFFORT,
    POSITION,
    STIFFNESS,
    VELOCITY,
    Mode,
    commands_dtype,
    is_well_formed,
)
from armada.control.state import LATCHED, State
from armada.control.status import text_of
from armada.errors import RefusedError
from armada.ipc.shared import Record
from armada.planning.trajectory import Trajectory
from armada.robot.config import RobotConfig, Side

# Translation [N/m, N s/m], then rotation [N m/rad, N m s/rad].
CARTESIAN_STIFFNESS = (400.0, 400.0, 400.0, 5.0, 5.0, 5.0)
CARTESIAN_DAMPING = (12.0, 12.0, 12.0, 0.08, 0.08, 0.08)
MAX_TRAJECTORY_POINTS = 100_000
_MAX_START_ERROR_RAD = 0.1
# The gate may slow an arm, so a trajectory's last point stays in force until it is reached.
_ARRIVED_RAD, _CATCH_UP_S = 0.03, 3.0
_POSE_AXES = ("x", "y", "z", "the turn about x", "the turn about y", "the turn about z")
_GAIN_ROWS = {"": POSITION, "stiffness": STIFFNESS, "damping": DAMPING}


@dataclass
class _Claim:
    sender: str
    until_s: float
    # Its sender kept going through a stop, and must not set the arm moving when that is cleared.
    interrupted: bool = False
    trajectory: Trajectory | None = None
    trajectory_start_s: float = 0.0


class CommandDesk:
    """A command is taken whole, or refused with `RefusedError`. Call `update` with each status."""

    def __init__(self, config: RobotConfig, status: Record) -> None:
        self._config, self._status = config, status.copy()
        self._claims = {side: _Claim("", -np.inf) for side in config.arms}
        self.commands: Record = np.zeros((), commands_dtype(len(config.arms)))

    @property
    def state(self) -> str:
        return text_of(self._status["state"])

    def owner(self, side: Side, now_s: float) -> str | None:
        claim = self._claims[side]
        return claim.sender if now_s < claim.until_s else None

    def update(self, status: Record, now_s: float) -> None:
        enabled_again = status["enable_count"] != self._status["enable_count"]
        self._status = status.copy()
        state = self.state
        for index, (side, claim) in enumerate(self._claims.items()):
            claim.interrupted = state in LATCHED or (claim.interrupted and not enabled_again)
            if state != State.ENABLED:
                self.commands["mode"][index], claim.trajectory = Mode.HOLD, None
            if claim.trajectory:
                elapsed_s = now_s - claim.trajectory_start_s
                impedance = self._default(side)
                impedance[POSITION], impedance[VELOCITY] = claim.trajectory.sample(elapsed_s)
                self._post(side, Mode.JOINT, impedance, now_s)
                lag_rad = impedance[POSITION] - status["position_rad"][self._config.arm_slice(side)]
                patience_s = _CATCH_UP_S * (np.abs(lag_rad).max() > _ARRIVED_RAD)
                if elapsed_s > claim.trajectory.duration_s + patience_s:
                    claim.trajectory = None

    def joints(
        self,
        side: Side,
        sender: str,
        sent_s: float,
        now_s: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities_rad_s: Sequence[float] = (),
        efforts_nm: Sequence[float] = (),
    ) -> None:
        """`JOINT/stiffness` and `JOINT/damping` name gains. Joints left out keep their targets."""
        rows, columns = self._cells(side, names, len(positions))
        impedance = self._default(side)
        impedance[rows, columns] = positions
        targets = np.flatnonzero(rows == POSITION)
        for row, values in ((VELOCITY, velocities_rad_s), (EFFORT, efforts_nm)):
            if len(values) not in (0, len(targets), len(names)):
                raise RefusedError(
                    "velocity and effort must be empty, or have one value per joint."
                )
            if len(values):
                chosen = targets if len(values) == len(names) else slice(None)
                impedance[row, columns[targets]] = np.asarray(values)[chosen]
        _check(impedance, self._config.arms[side].joint_names)
        check_radians(impedance[POSITION])
        self._claim(side, sender, sent_s, now_s)
        self._post(side, Mode.JOINT, impedance, min(sent_s, now_s))

    def pose(
        self,
        side: Side,
        sender: str,
        sent_s: float,
        now_s: float,
        base_from_target: Floats,
        stiffness: Sequence[float] = CARTESIAN_STIFFNESS,
        damping: Sequence[float] = CARTESIAN_DAMPING,
    ) -> None:
        if len(stiffness) != 6 or len(damping) != 6:
            raise RefusedError("Cartesian stiffness and damping need six values each.")
        impedance = np.zeros((5, 6))
        turn = Rotation.from_matrix(base_from_target[:3, :3], assume_valid=True).as_rotvec()
        impedance[POSITION] = *base_from_target[:3, 3], *turn
        impedance[STIFFNESS], impedance[DAMPING] = stiffness, damping
        _check(impedance, _POSE_AXES)
        self._claim(side, sender, sent_s, now_s)
        self._post(side, Mode.POSE, impedance, min(sent_s, now_s))

    def trajectory(
        self,
        side: Side,
        sender: str,
        now_s: float,
        names: Sequence[str],
        times_s: Sequence[float],
        positions_rad: Sequence[Sequence[float]],
        velocities_rad_s: Sequence[Sequence[float]],
    ) -> None:
        """Starts now, from where the arm is. One with no points cancels the sender's last."""
        if not len(times_s):
            self._claim(side, sender, now_s, now_s).until_s = now_s
            self.commands["mode"][list(self._claims).index(side)] = Mode.HOLD
            return
        rows, columns = self._cells(side, names, len(positions_rad[0]))
        if (rows != POSITION).any():
            raise RefusedError("A trajectory names joints only. It runs with the default gains.")
        trajectory = _from_here(
            self._default(side)[POSITION], columns, times_s, positions_rad, velocities_rad_s
        )
        claim = self._claim(side, sender, now_s, now_s)
        claim.trajectory, claim.trajectory_start_s = trajectory, now_s

    def cancel_trajectory(self, side: Side, sender: str) -> None:
        """If `sender` has one running, it lapses as a command that stops does."""
        if self._claims[side].sender == sender:
            self._claims[side].trajectory = None

    def _cells(self, side: Side, names: Sequence[str], count: int) -> tuple[np.ndarray, np.ndarray]:
        if not 0 < count == len(names) == len(set(names)):
            raise RefusedError(
                f"The command has {len(names)} names and {count} positions. Name each joint once."
            )
        known = self._config.arms[side].joint_names
        cells = []
        for name in names:
            joint, _, gain = name.partition("/")
            if joint not in known or gain not in _GAIN_ROWS:
                raise RefusedError(
                    f"{name!r:.60} is not a joint of the {side} arm. Use {', '.join(known)}, "
                    "with /stiffness or /damping for gains."
                )
            cells.append((_GAIN_ROWS[gain], known.index(joint)))
        rows, columns = np.array(cells).T
        return rows, columns

    def _default(self, side: Side) -> Floats:
        """The target now in force, with the default gains."""
        arm, index = self._config.arm_slice(side), list(self._claims).index(side)
        impedance = np.zeros((5, 6))
        following = self.commands["expires_at_s"][index] > self._status["measured_at_s"]
        if following and self.commands["mode"][index] == Mode.JOINT.value:
            impedance[POSITION] = self.commands["impedance"][POSITION, arm]
        else:
            impedance[POSITION] = self._status["position_rad"][arm]
        impedance[STIFFNESS] = self._config.hold_gains.stiffness
        impedance[DAMPING] = self._config.hold_gains.damping
        return impedance

    def _claim(self, side: Side, sender: str, sent_s: float, now_s: float) -> _Claim:
        if abs(now_s - sent_s) > COMMAND_TIMEOUT_S:
            raise RefusedError(
                f"The command's stamp is {now_s - sent_s:.2f} s old; the limit is "
                f"{COMMAND_TIMEOUT_S} s. Stamp each one afresh, or leave the stamp at zero."
            )
        owner = self.owner(side, now_s)
        if owner not in (None, sender):
            raise RefusedError(
                f"The {side} arm is held by {owner or 'an unnamed sender'!r:.60}. Stop that first."
            )
        state = self.state
        interrupted = state in LATCHED or (owner is not None and self._claims[side].interrupted)
        self._claims[side] = claim = _Claim(sender, now_s + COMMAND_TIMEOUT_S, interrupted)
        if state != State.ENABLED:
            fix = "recover" if state in LATCHED else "enable"
            raise RefusedError(
                f"The robot's state is {state}, so commands are dropped. Call {fix}."
            )
        if interrupted:
            raise RefusedError(
                "These commands ran on through a stop. Pause them, or call enable, to carry on."
            )
        return claim

    def _post(self, side: Side, mode: Mode, impedance: Floats, sent_s: float) -> None:
        index = list(self._claims).index(side)
        self.commands["mode"][index] = mode
        self.commands["expires_at_s"][index] = sent_s + COMMAND_TIMEOUT_S
        self.commands["impedance"][:, self._config.arm_slice(side)] = impedance
        self._claims[side].until_s = sent_s + COMMAND_TIMEOUT_S


def _check(impedance: Floats, axes: Sequence[str]) -> None:
    if not is_well_formed(impedance):
        axis = next(a for a, own in zip(axes, impedance.T, strict=True) if not is_well_formed(own))
        raise RefusedError(
            f"Every value for {axis} must be finite and below a million, and no gain negative."
        )


def check_radians(positions_rad: Floats) -> None:
    if (largest := np.abs(positions_rad).max()) > 2 * np.pi:
        raise RefusedError(f"An angle of {largest:g} is over a full turn. Give radians.")


def _from_here(
    here_rad: Floats,
    columns: np.ndarray,
    times_s: Sequence[float],
    positions_rad: Sequence[Sequence[float]],
    velocities_rad_s: Sequence[Sequence[float]],
) -> Trajectory:
    if len(times_s) > MAX_TRAJECTORY_POINTS:
        raise RefusedError(
            f"A trajectory may have {MAX_TRAJECTORY_POINTS} points. Send it in parts."
        )
    velocity_counts = {len(point) for point in velocities_rad_s}
    if {len(point) for point in positions_rad} != {len(columns)} or velocity_counts not in (
        {0},
        {len(columns)},
    ):
        raise RefusedError("Give every point one position per joint, and all or none velocities.")
    times = np.array([0, *times_s])
    points = np.zeros((2, len(times), 6))
    points[0] = here_rad
    points[0, 1:][:, columns] = positions_rad
    if velocity_counts != {0}:
        points[1, 1:][:, columns] = velocities_rad_s
    if not (np.abs(points).max() < 1e6 and times[1] >= 0 and (np.diff(times[1:]) > 0).all()):
        raise RefusedError("A trajectory needs finite values, at times that rise from 0 or later.")
    check_radians(points[0])
    if times[1] == 0:
        if len(times) == 2 or np.abs(points[0, 1] - here_rad).max() > _MAX_START_ERROR_RAD:
            raise RefusedError(
                "The trajectory would have to jump to its point at time 0. Set time_from_start."
            )
        times, points = times[1:], points[:, 1:]
    return Trajectory(times, points[0], points[1] if velocity_counts != {0} else None)
