import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from armada.errors import ConfigError
from armada.robot.config import SHIPPED_CONFIG, load_config
from armada.robot.model import ArmModel

SHIPPED = SHIPPED_CONFIG.read_text()


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "robot.yaml"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads_the_same(tmp_path, encoding):
    assert (
        load_config(saved(tmp_path, SHIPPED.replace("\n", "\r\n\r\n"), encoding)) == load_config()
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("servo_hz: 200\n", "", "servo_hz is missing. Add it"),
        ("servo_hz:", "servo_Hz:", r"line 5: the key servo_Hz is unknown. Did you mean servo_hz\?"),
        (
            "servo_hz: 200",
            "servo_hz: 200\nservo_hz: 400",
            "line 6: the key 'servo_hz' appears twice",
        ),
        ("format_version: 1", "format_version: 2", "line 3: format_version is 2"),
        ("rest_rad: 0.71", "rest_rad: .nan", "rest_rad is nan"),
        ("servo_hz: 200", "servo_hz: 2000-20-20", "line 5: servo_hz is '2000-20-20'"),
        ("bus: can_arm, id: 7", "bus: can_arm, id: 3", "ID 3 on can_arm is used 2 times"),
        ("bus: can_arm, id: 7", "bus: can0, id: 7", "unknown bus 'can0'. Use can_arm"),
        ("  can_arm: {", "\tcan_arm: {", "line 8.*indent with spaces"),
        ("  can_arm: {", "\xa0\xa0can_arm: {", "line 8: this has no-break spaces"),
        ("format_version", "```yaml\nformat_version", "line 3: this is a Markdown fence"),
        ("name: left_elbow", "name: elbow", "names the joint elbow, which .* lacks"),
        ("base_frame:", "urdf: mine.urdf\nbase_frame:", "mine.urdf.*Correct `urdf`"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, old, new, message):
    assert old in SHIPPED
    with pytest.raises(ConfigError, match=message):
        ArmModel(load_config(saved(tmp_path, SHIPPED.replace(old, new, 1))))


@settings(
    max_examples=150, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True
)
@given(st.integers(0, len(SHIPPED)), st.integers(0, 30), st.text(max_size=6))
def test_any_slip_of_the_hand_loads_or_is_a_config_error(tmp_path, start, removed, typed):
    with contextlib.suppress(ConfigError):
        config = load_config(saved(tmp_path, SHIPPED[:start] + typed + SHIPPED[start + removed :]))
        assert len(config.joints) == 6 * len(config.arms)
