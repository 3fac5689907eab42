"""Many copies of the arm with an item in its gripper, each a little different."""

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from armada.arrays import Flags, Floats
from armada.control.commands import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY
from armada.robot.config import RobotConfig
from armada.robot.stations import ITEM
from armada_learn.physics import arm_spec, vary_arm

_VARIANTS = 32
_LATER_SHARE = 0.25  # Of episodes, those whose commands are a further tick late.
_CONTROLS = mujoco.mjtState.mjSTATE_CTRL.value | mujoco.mjtState.mjSTATE_QFRC_APPLIED.value


class HeldArm:
    """One physics step a tick. Readings are from before it, and so a tick old, as on the robot.

    Skills keep within boxes that are free of obstacles, so there are no contacts.
    """

    def __init__(self, config: RobotConfig, profile: str, count: int, rng: np.random.Generator):
        spec = arm_spec(config, profile)
        spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        for kind in (mujoco.mjtSensor.mjSENS_FRAMEPOS, mujoco.mjtSensor.mjSENS_FRAMEZAXIS):
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=ITEM)
        variants = [vary_arm(spec.compile(), rng, 0.4) for _ in range(min(count, _VARIANTS))]
        self._models = [variants[row % len(variants)] for row in range(count)]
        self._rng, self._data, self._rollout = rng, mujoco.MjData(variants[0]), Rollout(nthread=0)
        self._state = np.zeros((count, 13))  # Time, positions and velocities.
        self._is_later, self._waiting = np.zeros((count, 1), bool), np.zeros((count, 18))
        self.position_rad, self.velocity_rad_s = np.zeros((2, count, 6))
        self.point_m, self.up = np.zeros((2, count, 3))

    def place(self, rows: Flags, position_rad: Floats, point_m: Floats, up: Floats) -> None:
        self._state[rows] = self._waiting[rows] = self.velocity_rad_s[rows] = 0
        self._state[rows, 1:7] = self.position_rad[rows] = position_rad
        self.point_m[rows], self.up[rows] = point_m, up
        self._is_later[rows, 0] = self._rng.random(len(up)) < _LATER_SHARE

    def step(self, command: Floats, load_nm: Floats) -> None:
        stiffness, damping = command[:, STIFFNESS], command[:, DAMPING]
        drive_nm = stiffness * command[:, POSITION] + damping * command[:, VELOCITY]
        sent = np.hstack([drive_nm + command[:, EFFORT], stiffness, damping])
        controls = np.hstack([np.where(self._is_later, self._waiting, sent), load_nm])
        before, self._waiting = self._state, sent
        state, sensors = np.empty((len(sent), 1, 13)), np.empty((len(sent), 1, 6))
        self._rollout.rollout(
            self._models,
            [self._data],
            before,
            controls[:, None],
            control_spec=_CONTROLS,
            skip_checks=True,
            nstep=1,
            state=state,
            sensordata=sensors,
        )
        self._state, self.point_m, self.up = state[:, 0], sensors[:, 0, :3], sensors[:, 0, 3:]
        self.position_rad, self.velocity_rad_s = before[:, 1:7], before[:, 7:]
