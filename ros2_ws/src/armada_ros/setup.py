"""For colcon. pip builds from the root pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup

NODES = ("sim", "arm", "tracker", "policy", "teleop", "dashboard")

setup(
    name="armada_ros",
    version="0.1.0",
    packages=find_packages(),
    package_data={"armada_ros": ["loopback.xml"], "armada_ros.dashboard": ["page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/armada_ros"]),
        ("share/armada_ros", ["package.xml"]),
        ("share/armada_ros/launch", [str(path) for path in Path("resource/launch").glob("*.*")]),
        ("bin", ["resource/armada"]),
    ],
    entry_points={
        "console_scripts": [
            "armada = armada_ros.cli.main:main",
            *(f"{node} = armada_ros.nodes.{node}:main" for node in NODES),
        ]
    },
)
