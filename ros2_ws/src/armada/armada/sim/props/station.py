"""A station's prop, attached to the simulated robot's physical scene."""

from typing import Any

import mujoco
import numpy as np

from armada.arrays import Floats
from armada.robot.config import RobotConfig, StationName
from armada.robot.scene import CUBE
from armada.robot.stations import (
    HANDLE_WIDTH_M,
    HOLDING_SIDE,
    ITEM,
    PUCK_HEIGHT_M,
    RINK,
    rink_height_m,
)
from armada.sim.props.cup import Cup
from armada.sim.props.prop import Prop
from armada.sim.props.puck import Puck
from armada.sim.props.water import Water
from armada.tasks.held import SCOOP_TASKS

RESTOCK_WAIT_S = 0.5  # Until pushes begin or the puck is let go. The tracker needs a moment.
_THE_ROBOT = np.ones(1, bool)
_PUT_AWAY_M = (0.0, 0.0, -1.0)


def prop_of(station: StationName, count: int, step_s: float) -> Prop:
    vessels = {task.station: task.vessel for task in SCOOP_TASKS.values()}
    if station in vessels:
        return Water(count, step_s, vessels[station])
    return (Cup if station == "cup" else Puck)(count, step_s)


def lay_out(spec: mujoco.MjSpec, config: RobotConfig) -> None:
    """The jaws stall on the item's handle, and the cube's body is left for the prop to move."""
    jaw = spec.joint(config.arms[HOLDING_SIDE].gripper.joint)
    jaw.range[0] = HANDLE_WIDTH_M
    spec.add_exclude(bodyname1=jaw.parent.name, bodyname2=ITEM)
    spec.body(CUBE).gravcomp = 1
    spec.geom(CUBE).contype = spec.geom(CUBE).conaffinity = 0


class SimulatedStation:
    def __init__(self, config: RobotConfig, data: mujoco.MjData, step_s: float) -> None:
        assert config.station
        self.prop = prop_of(config.station, 1, step_s)
        self._item, self._cube = data.body(ITEM), data.joint(CUBE)
        self._jaw = data.actuator(config.arms[HOLDING_SIDE].gripper.joint)

    def restock(self, rng: np.random.Generator, wait_s: float) -> None:
        self.prop.restock(_THE_ROBOT, rng, *self._placing(), wait_s)
        self._cube.qpos[:3] = _PUT_AWAY_M
        if isinstance(self.prop, Puck):
            half_rad = rng.uniform(0, np.pi)
            slope = np.array([np.cos(RINK.roll_rad / 2), np.sin(RINK.roll_rad / 2), 0, 0])
            yaw = np.array([np.cos(half_rad), 0, 0, np.sin(half_rad)])
            mujoco.mju_mulQuat(self._cube.qpos[3:], slope, yaw)

    def outcome(self) -> dict[str, Any]:
        return {name: values[0].item() for name, values in self.prop.outcome().items()}

    def step(self) -> None:
        self._item.xfrc_applied[:3] = self.prop.step(*self._placing(), -self._jaw.force)[0]
        if isinstance(self.prop, Puck):
            ((x_m, y_m),) = self.prop.puck_m
            self._cube.qpos[:3] = x_m, y_m, rink_height_m(y_m) + PUCK_HEIGHT_M / 2

    def _placing(self) -> tuple[Floats, Floats]:
        return self._item.xpos[None], self._item.xmat[None, 2::3]
