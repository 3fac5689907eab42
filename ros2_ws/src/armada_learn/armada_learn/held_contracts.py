"""What the cup, scoop and puck policies see and do."""

from typing import Any

from armada.policy.action import ActionSpec, CarrySpec, JogSpec, Range
from armada.policy.manifest import Contract
from armada.policy.observation import ObservationSpec, Term
from armada.robot.config import load_config
from armada.robot.stations import HOLDING_SIDE

_TARGET_RAD = Range(
    low=(-0.77, -1.29, -1.29, -1.2, -3.56, -2.08), high=(1.47, 1.47, 3.04, 0.68, 3.56, 2.08)
)
_FIRM = {"stiffness": (50, 60, 60, 45, 4, 4.5), "damping": (1.7, 2, 2, 1.3, 0.1, 0.12)}
_CUP_TERMS = (
    "clock item_to_goal item_to_plan item_velocity item_tilt item_tilt_rate "
    "planned_acceleration felt_acceleration slosh correction previous_action"
)


def cup_contract(carry: CarrySpec, wrist_stiffness: float = 5.0) -> Contract:
    """The joints' own springs are weak, so that the Cartesian one decides."""
    gains = {
        "stiffness": (12, 18, 18, 12, wrist_stiffness, wrist_stiffness),
        "damping": (0.7, 1, 1, 0.6, 0.11, 0.15),
    }
    terms = _CUP_TERMS if carry.outputs.any() else "clock"
    return _contract("cup", (0.443, 0.664, -0.055, 0.055, 0.664, 0), terms, gains, carry=carry)


def scoop_contract(task: str) -> Contract:
    terms = (
        "item_velocity item_tilt item_tilt_rate scoop_set_point scoop_recent "
        "item_position amount item_goal goal_amount"
    )
    jog = JogSpec(
        low=(0.385, -0.15, 0.558, -0.1),
        high=(0.435, -0.05, 0.75, 1),
        top_speed=(0.06, 0.1, 0.2, 0.7),  # Twice this has the gate brake, which spoils the dip.
    )
    return _contract(task, (0.32, 0.2, 0.27, 0.12, -1.35, 1.13), terms, _FIRM, jog=jog)


def puck_contract() -> Contract:
    terms = "mallet mallet_to_puck puck_velocity puck_position puck_goal"
    jog = JogSpec(low=(0.29, -0.25), high=(0.44, -0.07), top_speed=(0.4, 0.4))
    return _contract("puck", (0.134, 0.192, 0.184, -0.165, -1.329, 1.058), terms, _FIRM, jog=jog)


def _contract(
    task: str, start_rad: tuple[float, ...], terms: str, gains: dict[str, Any], **form: Any
) -> Contract:
    return Contract(
        task=task,
        rate_hz=20,
        profile="contact",
        tool="gripper",
        joints=load_config().arms[HOLDING_SIDE].joint_names,
        start_rad=start_rad,
        observation=ObservationSpec(terms=tuple(Term(name=name) for name in terms.split())),
        action=ActionSpec(target_rad=_TARGET_RAD, **gains, **form),
    )
