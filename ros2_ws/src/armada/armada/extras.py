"""The optional parts of an install, as pyproject.toml lists them."""

import shlex
import sys
from importlib.util import find_spec

from armada.errors import ConfigError

_ROS_MESSAGES = ("diagnostic-msgs", "geometry-msgs", "sensor-msgs", "std-srvs", "trajectory-msgs")

# Extra: (a module that it brings, its requirements). The advice lists those rather than
# `armada-control[extra]`, which pip may look for on PyPI, where this project is not.
EXTRAS = {
    "ros": ("rclpy", ["ros-rclpy[fastrtps]==7.1.6", *(f"ros-{m}==5.3.6" for m in _ROS_MESSAGES)]),
    "export": ("pyarrow", ["pyarrow>=21"]),
    "learn": ("stable_baselines3", ["stable-baselines3>=2.7", "torch>=2.11"]),
    "ray": ("ray", ["ray>=2.50"]),
}


def require_extra(name: str) -> None:
    module, requirements = EXTRAS[name]
    if not find_spec(module):
        otherwise = ", unless ROS 2 Jazzy is sourced" if name == "ros" else ""
        command = shlex.join([sys.executable, "-m", "pip", "install", *requirements])
        raise ConfigError(f"This needs the `{name}` extra{otherwise}. Install it with:\n{command}")
