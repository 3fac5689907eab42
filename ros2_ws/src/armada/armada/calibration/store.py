"""Where one robot's calibration results are kept, and the rules for replacing one."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat

from armada.documents import Section, load_document, save_keeping_previous
from armada.errors import ConfigError
from armada.paths import Hardware, config_dir

# Names the simulated robot that a stack runs. Every process of the stack inherits it.
SIM_ROBOT_VARIABLE = "ARMADA_SIM_ROBOT"


class Result(Section):
    """Each calibration's document adds its own fields."""

    format_version: Literal[1]
    held_out_error: NonNegativeFloat | None = None


class Store:
    """Each simulated robot has a folder of its own, so its results act on no other."""

    def __init__(self, hardware: Hardware, sim_robot: int | None = None) -> None:
        self.hardware = hardware
        self.sim_robot = sim_robot if hardware == "sim" else None
        self.folder = config_dir(hardware)
        if self.sim_robot is not None:
            self.folder /= f"robot-{sim_robot}"

    @classmethod
    def in_force(cls, hardware: Hardware) -> Self:
        """For a running stack. The default simulated robot is as robot.yaml says, and has none."""
        text = os.environ.get(SIM_ROBOT_VARIABLE, "") if hardware == "sim" else ""
        if text and not text.isdecimal():
            raise ConfigError(f"{SIM_ROBOT_VARIABLE} is {text!r}. Use a calibration's --seed.")
        return cls(hardware, int(text) if text else None)

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.yaml"

    def names(self) -> set[str]:
        """The calibrations that have a result."""
        return {path.stem for path in self.folder.glob("*.yaml") if "." not in path.stem}

    def load[ResultT: Result](self, name: str, schema: type[ResultT]) -> ResultT | None:
        return load_document(self.path(name), schema) if self.path(name).exists() else None

    def save(self, name: str, result: Result) -> Path:
        path = self.path(name)
        try:
            save_keeping_previous(path, result)
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
        return path
