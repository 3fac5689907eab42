"""What the live environment refuses before it looks for a robot."""

import pytest

from armada.errors import ConfigError
from armada_ros.gym_env import ReachEnv


@pytest.mark.parametrize("rate_hz", [9, 101, float("nan")])
def test_a_rate_out_of_range_is_refused(rate_hz):
    with pytest.raises(ConfigError, match="10 to 100"):
        ReachEnv(rate_hz=rate_hz)
