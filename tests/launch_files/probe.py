"""An executable that notes in the working folder how launch started it, and how it was ended."""

import json
import os
import signal
import sys
from pathlib import Path

import yaml

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
name = Path(sys.argv[0]).name
record = {
    "pid": os.getpid(),
    "argv": sys.argv,
    "discovery": os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"],
    "profiles": os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"],
}
if "--params-file" in sys.argv:
    parameters = Path(sys.argv[sys.argv.index("--params-file") + 1])
    (section,) = yaml.safe_load(parameters.read_text()).values()
    record["parameters"] = section["ros__parameters"]
draft = Path(f"{name}.{os.getpid()}.draft")
draft.write_text(json.dumps(record))
draft.rename(draft.with_suffix(".json"))

if signal.sigtimedwait([signal.SIGINT], 120):
    Path(f"{name}.interrupted").touch()
