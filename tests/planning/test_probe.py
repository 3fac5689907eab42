"""The probe's shortcuts, judged by the controller's own model."""

import numpy as np
import pytest

from armada.planning.probe import Probe
from armada.robot.config import load_config
from armada.robot.model import ArmModel
from armada.robot.scene import surface_ids

CONFIG = load_config()
SIGHT_M = 0.12


@pytest.mark.parametrize("side", CONFIG.arms)
def test_a_probe_sees_what_the_whole_model_sees_of_its_arm(side):
    model, arm = ArmModel(CONFIG, SIGHT_M), CONFIG.arm_slice(side)
    tool, limits = list(CONFIG.arms).index(side), CONFIG.limits
    sweeping, checking = Probe(CONFIG, side, 2 * SIGHT_M), Probe(CONFIG, side, SIGHT_M)
    needed_m = np.full((model.mujoco.ngeom,) * 2, 0.01)
    table = surface_ids(model.mujoco, CONFIG)
    needed_m[table] = needed_m[:, table] = 0.1
    checking.require(needed_m)
    verdicts = set()
    for position_rad in np.random.default_rng(0).uniform(-1.5, 1.5, (100, 12)):
        model.update(position_rad, np.zeros(12))
        shapes, distance_m, rows = model.gaps()
        own = rows[:, arm].any(axis=1)
        for probe in (sweeping, checking):
            probe.place(position_rad)
        seen = sweeping.sweep(position_rad[None, arm], SIGHT_M)
        assert seen.base_from_tool[0] == pytest.approx(model.base_from_tool[tool])
        assert seen.tool_jacobian[0] == pytest.approx(model.tool_jacobian[tool, :, arm])
        assert seen.gaps.distance_m == pytest.approx(distance_m[own])
        assert seen.gaps.jacobian == pytest.approx(rows[own, arm])

        tool_m = model.base_from_tool[tool, :3, 3]
        is_inside = ((limits.workspace_min_m < tool_m) & (tool_m < limits.workspace_max_m)).all()
        is_free = bool(is_inside and (distance_m >= needed_m[tuple(shapes.T)])[own].all())
        assert checking.free_count(position_rad[None, arm]) == is_free
        verdicts.add(is_free)
    assert verdicts == {False, True}
