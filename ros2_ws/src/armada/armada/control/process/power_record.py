"""Whether the motors may be live. An AK70-10 cannot be asked: probing it releases it.

A file exists from the moment that torque goes on until it has gone off at rest.
"""

from pathlib import Path

from armada.control.process.channels import Channels
from armada.errors import DeviceError
from armada.ipc.roles import sim_socket
from armada.ipc.shared import Record
from armada.paths import Hardware, runtime_dir, state_dir


def record_power(hardware: Hardware, powered: bool) -> None:
    path = _marker(hardware)
    if powered:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    else:
        path.unlink(missing_ok=True)


def may_be_live(hardware: Hardware) -> bool:
    marker, simulator = _marker(hardware), sim_socket()
    if hardware == "real" or not marker.exists():
        return marker.exists()
    return simulator.exists() and simulator.stat().st_mtime < marker.stat().st_mtime


def last_live_status(hardware: Hardware, channels: Channels) -> Record | None:
    """None after a clean shutdown. Refuses if motors may be live and their frames are lost."""
    if not may_be_live(hardware):
        return None
    last = channels.status.read()
    if last is None or not last["powered"].any():
        raise DeviceError(
            "The last run left the motors holding, and its last frames are not on record for "
            "these arms. Start with the same --arms as then. If this computer has restarted "
            "since: support the arms, cut the motor power, lay them on their rests, and delete "
            f"{_marker(hardware)}."
        )
    return last


def _marker(hardware: Hardware) -> Path:
    """Real motors outlast a reboot of this computer, and simulated ones do not."""
    return (state_dir if hardware == "real" else runtime_dir)(hardware) / "torque-is-on"
