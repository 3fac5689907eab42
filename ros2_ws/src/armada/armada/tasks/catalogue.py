"""The tasks that a manifest may name."""

import numpy as np

from armada.tasks.cube import CUBE_TASKS
from armada.tasks.held import HELD_TASKS
from armada.tasks.task import CubeGoal, NoGoal, Task, ToolGoal

TASKS: dict[str, Task] = {
    "none": NoGoal(),
    "reach": ToolGoal(tolerance_rad=np.inf),
    "reach_pose": ToolGoal(tolerance_rad=0.1),
    **{name: CubeGoal(task) for name, task in CUBE_TASKS.items()},
    **HELD_TASKS,
}
