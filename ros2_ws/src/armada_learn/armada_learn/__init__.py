"""Batched environments, trainers and ONNX export. Importing this registers the environments."""

import gymnasium

for _task in ("push", "bump"):
    gymnasium.register(
        f"armada/{_task.title()}-v0",
        "armada_learn.faces:SingleCubeEnv",
        vector_entry_point="armada_learn.faces:batched_cube_env",
        kwargs={"task": _task},
    )
for _name, _maker, _options in (
    ("Cup", "cup_env:CupEnv", {"controller": "steering"}),
    ("CupVariable", "cup_env:CupEnv", {"controller": "variable"}),
    ("CupTutorial", "cup_env:CupEnv", {"controller": "steering", "preset": "tutorial"}),
    ("CupVariableTutorial", "cup_env:CupEnv", {"controller": "variable", "preset": "tutorial"}),
    ("Scoop", "scoop_env:ScoopEnv", {"task": "scoop"}),
    ("ScoopBucket", "scoop_env:ScoopEnv", {"task": "scoop-bucket"}),
    ("Puck", "puck_env:PuckEnv", {}),
):
    gymnasium.register(
        f"armada/{_name}-v0", vector_entry_point=f"armada_learn.{_maker}", kwargs=_options
    )
