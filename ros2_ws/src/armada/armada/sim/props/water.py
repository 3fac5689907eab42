"""Water that flows over a scoop's rim by the weir law, in a tank that stands on a scale."""

import numpy as np

from armada.arrays import Flags, Floats
from armada.robot.config import Box
from armada.robot.stations import TANK, WATER_DEPTH_M
from armada.sim.props.prop import Prop
from armada.slosh import FELT_AT_REST_M_S2, GRAVITY_M_S2
from armada.tasks.held import SCOOP_TOLERANCE_M
from armada.vessels import WATER_KG_M3, Vessel

# Each is drawn evenly between its bounds.
DEPTH_M, DISCHARGE = (WATER_DEPTH_M - 0.008, WATER_DEPTH_M + 0.008), (0.45, 0.75)
WAVE_M, SCALE_DELAY_S = (0.0, 0.005), (0.15, 0.25)
SCALE_PERIOD_S, SCALE_NOISE_KG = 0.1, 0.0003
SUCCESS_AMOUNT = 0.05
_WAVE_LIFE_S, _FELT_LAG_S = 4.0, 0.05
# The rim is symmetric about the direction of tilt, so 16 points stand for 32.
_RIM_COSINES = np.cos(np.pi * (np.arange(16) + 0.5) / 16)


class Water(Prop):
    """`scale_kg` is what the scale shows. It was tared with the scoop empty and out of the tank."""

    def __init__(self, count: int, step_s: float, vessel: Vessel, tank: Box = TANK) -> None:
        super().__init__(count, step_s)
        self._vessel, self._capacity_m3, self._tank = vessel, vessel.capacity_m3, tank
        self._area_m2, self._floor_m = np.prod(tank.size_m[:2]), tank.top_m - tank.size_m[2]
        self.scoop_m3, self.tank_m3, self.lost_m3, self._tare_m3 = np.zeros((4, count))
        self.surface_m, self.discharge, self.wave_m, self._wave_rad = np.zeros((4, count))
        self.felt_m_s2 = np.zeros((count, 3))
        self.scale_kg, self._scale_delay_steps = np.zeros(count), np.zeros(count, int)
        self._loads_kg = np.zeros((round(SCALE_DELAY_S[1] / step_s) + 1, count))
        self._steps = 0

    @property
    def amount(self) -> Floats:
        return self.scoop_m3 / self._capacity_m3

    def fill(self, rows: Flags, depth_m: Floats | float, amount: Floats | float) -> None:
        self._tare_m3[rows], self.surface_m[rows] = self._area_m2 * depth_m, self._floor_m + depth_m
        self.scoop_m3[rows], self.lost_m3[rows] = amount * self._capacity_m3, 0
        self.tank_m3[rows] = self._tare_m3[rows] - self.scoop_m3[rows]
        self._loads_kg[:, rows] = self.scale_kg[rows] = -WATER_KG_M3 * self.scoop_m3[rows]

    def outcome(self) -> dict[str, Floats | Flags]:
        miss_m = np.linalg.norm(self.goal[:, :3] - self.point_m, axis=1)
        error = np.abs(self.amount - self.goal[:, 3])
        return {
            "success": (miss_m <= SCOOP_TOLERANCE_M) & (error <= SUCCESS_AMOUNT),
            "amount": self.amount,
            "goal_amount": self.goal[:, 3].copy(),
            "amount_error": error,
            "position_error_m": miss_m,
        }

    def _draw(self, rows: Flags, count: int) -> None:
        rng = self._rng
        self.fill(rows, rng.uniform(*DEPTH_M, count), 0)
        self.discharge[rows] = rng.uniform(*DISCHARGE, count)
        self.wave_m[rows] = rng.uniform(*WAVE_M, count)
        self._wave_rad[rows] = rng.uniform(0, 2 * np.pi, count)
        self._scale_delay_steps[rows] = rng.uniform(*SCALE_DELAY_S, count) / self.step_s
        self.felt_m_s2[rows] = FELT_AT_REST_M_S2

    def _advance(self, grip_n: Floats) -> Floats:
        vessel, tank = self._vessel, self._tank
        felt_m_s2 = self.acceleration_m_s2 + FELT_AT_REST_M_S2
        self.felt_m_s2 += (felt_m_s2 - self.felt_m_s2) * (self.step_s / _FELT_LAG_S)
        within = 2 * np.abs(self.point_m - tank.centre_m)[:, :2] < tank.size_m[:2]
        is_over = within.all(axis=1)
        outside_m = np.where(is_over, self.surface_m + self._wave() - self.point_m[:, 2], -1)
        displaced_m3 = np.minimum(vessel.volume_m3(self.up[:, 2], outside_m), self._capacity_m3)
        inflow_m3 = self._inflow_m3(outside_m, displaced_m3)
        self.scoop_m3 += inflow_m3
        self.tank_m3 -= inflow_m3 * is_over
        self.lost_m3 -= inflow_m3 * ~is_over
        # One fixed-point pass a step is enough, as the scoop is small beside the tank.
        self.surface_m = self._floor_m + (self.tank_m3 + displaced_m3) / self._area_m2

        wetted_m2 = np.pi * vessel.radius_m**2 * displaced_m3 / self._capacity_m3
        drag = 0.5 * wetted_m2 * np.linalg.norm(self.velocity_m_s, axis=1)
        from_tank = displaced_m3[:, None] * FELT_AT_REST_M_S2 - drag[:, None] * self.velocity_m_s
        self._weigh(WATER_KG_M3 * (self.tank_m3 - self._tare_m3 + from_tank[:, 2] / GRAVITY_M_S2))
        return WATER_KG_M3 * (from_tank - self.scoop_m3[:, None] * self.felt_m_s2)

    def _wave(self) -> Floats:
        """The height at the scoop of the standing wave along the tank's length."""
        per_m = np.pi / self._tank.size_m[1]
        depth_m = self.surface_m - self._floor_m
        self._wave_rad += np.sqrt(GRAVITY_M_S2 * per_m * np.tanh(per_m * depth_m)) * self.step_s
        self.wave_m *= 1 - self.step_s / _WAVE_LIFE_S
        along_m = self.point_m[:, 1] - self._tank.centre_m[1]
        return self.wave_m * np.cos(self._wave_rad) * np.sin(per_m * along_m)

    def _inflow_m3(self, outside_m: Floats, displaced_m3: Floats) -> Floats:
        """`outside_m` is the tank's level, from the rim's centre."""
        vessel, radius_m = self._vessel, self._vessel.radius_m
        is_wet = outside_m > -radius_m * np.hypot(self.up[:, 0], self.up[:, 1])
        felt_m_s2 = np.where(is_wet[:, None], FELT_AT_REST_M_S2, self.felt_m_s2)
        weight_m_s2 = np.linalg.norm(felt_m_s2, axis=1) + 1e-9
        cosine = (np.vecdot(felt_m_s2, self.up) / weight_m_s2).clip(-1, 1)
        dip_m = radius_m * np.sqrt(1 - cosine * cosine)
        inside_m, outside_m = vessel.level_m(cosine, self.scoop_m3), np.where(is_wet, outside_m, -1)
        levels_m = np.array([np.maximum(inside_m, outside_m), np.minimum(inside_m, outside_m)])
        heads_m = np.maximum(levels_m[..., None] - dip_m[:, None] * _RIM_COSINES, 0)
        upper, lower = heads_m * np.sqrt(heads_m)
        # Villemonte's factor slows a flow whose far side is under water too.
        flows = (upper * (1 - lower / (upper + 1e-18)) ** 0.385).mean(axis=1)
        flow_m3_s = 2 / 3 * self.discharge * np.sqrt(2 * weight_m_s2) * 2 * np.pi * radius_m * flows
        kept_m3 = np.minimum(vessel.volume_m3(cosine, -dip_m) * (cosine > 0), self.scoop_m3)
        room_m3 = np.where(is_wet, displaced_m3, kept_m3) - self.scoop_m3
        most_m3 = np.where(cosine > 0, flow_m3_s * self.step_s, np.inf)
        return room_m3.clip(-most_m3, most_m3)

    def _weigh(self, load_kg: Floats) -> None:
        self._steps += 1
        loads_kg = self._loads_kg
        loads_kg[self._steps % len(loads_kg)] = load_kg
        if self._steps % round(SCALE_PERIOD_S / self.step_s) == 0:
            then = (self._steps - self._scale_delay_steps) % len(loads_kg)
            self.scale_kg = self._rng.normal(loads_kg[then, np.arange(len(then))], SCALE_NOISE_KG)
