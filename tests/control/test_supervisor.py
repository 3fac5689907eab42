"""The state machine, judged by what the simulated arm does."""

import numpy as np
import pytest

from armada.control.health import Fault
from armada.control.state import State
from armada.errors import RefusedError
from lockstep_rig import Rig, place_arms


def run_until_parked(rig):
    rig.supervisor.park()
    for _ in range(400):
        rig.run_for(0.1)
        if rig.state != State.PARKING:
            return


@pytest.mark.parametrize("seed", range(3))
def test_enabling_moves_nothing_whichever_window_the_encoders_woke_in(seed):
    rig = Rig(arms="both", seed=seed)
    before_rad = rig.world.position_rad
    rig.enable()
    rig.run_for(0.5)
    assert rig.world.position_rad == pytest.approx(before_rad, abs=0.02)
    assert rig.servo.status["position_rad"] == pytest.approx(before_rad, abs=0.02)


def test_enable_is_refused_away_from_the_rest_pose():
    rig = Rig()
    rig.world.place_arms(rig.world.position_rad + np.array([0, 0, 0, 0, 0.3, 0]))
    rig.tick()
    with pytest.raises(RefusedError, match=r"left_wrist_yaw.*\+17 degrees from its rest"):
        rig.supervisor.enable()


@pytest.mark.parametrize("pitch_zero_rad", [-0.28, -0.23, -0.12, -0.06])
def test_swapped_wrists_are_refused_though_each_reads_near_its_rest(pitch_zero_rad):
    zero_rad = np.array([0, 0, 0, 0, 0, pitch_zero_rad])
    rig = Rig(zero_offset_rad=zero_rad)

    def enable():
        servo = rig.new_servo()
        servo.encoders.offset_rad = zero_rad.copy()
        servo.start()
        assert np.abs(servo.encoders.error_from_rest_rad()).max() < 0.15
        servo.supervisor.enable()

    enable()
    rig.hardware.inject("swapped-wrists")
    with pytest.raises(RefusedError, match=r"left_wrist_yaw.*wiring"):
        enable()


def test_park_ends_at_rest_with_torque_off():
    rig = Rig().raised()
    run_until_parked(rig)
    rig.run_for(1)
    assert rig.state == State.DISABLED
    assert not rig.world.torque_nm.any()
    assert rig.world.position_rad == pytest.approx(
        [j.rest_rad for j in rig.config.joints], abs=0.06
    )


def test_an_arm_that_the_gate_holds_back_still_parks():
    rig = Rig(friction_nm=[0.48] * 4 + [0.06] * 2)
    rig.enable()
    place_arms(rig.servo, rig.world, np.array([-0.58, -0.76, 1.08, -0.48, -1.59, 0.83]))
    run_until_parked(rig)
    assert rig.state == State.DISABLED


def test_torque_stays_on_when_the_support_is_missing():
    rig = Rig().raised()
    rig.world.model.geom("left_support").pos[2] -= 0.5
    run_until_parked(rig)
    rig.run_for(1)
    assert rig.supervisor.fault.name == "not-supported"
    assert rig.world.position_rad == pytest.approx(
        [j.rest_rad for j in rig.config.joints], abs=0.25
    )


def test_a_floating_arm_stays_put_and_yields_to_a_light_hand():
    rig = Rig().raised()
    rig.supervisor.float()
    before_m = rig.world.data.body("left_tool").xpos.copy()
    rig.run_for(1)
    assert rig.world.data.body("left_tool").xpos == pytest.approx(before_m, abs=0.005)
    rig.world.data.body("left_forearm").xfrc_applied[2] = 4.0
    rig.run_for(0.6)
    rig.world.data.body("left_forearm").xfrc_applied[2] = 0
    rig.run_for(1)
    assert rig.world.data.body("left_tool").xpos[2] > before_m[2] + 0.04


def test_wrench_estimates_a_force_on_the_tool():
    rig = Rig().raised()
    rig.world.data.body("left_hand").xfrc_applied[:3] = [3, -3, 4]
    rig.run_for(0.5)
    assert rig.servo.status["wrench"][0, :3] == pytest.approx([3, -3, 4], abs=1.5)


@pytest.mark.parametrize(
    ("injected", "options", "name"),
    [
        ("bus-off", {}, "feedback-lost"),
        ("full-queue", {}, "feedback-lost"),
        ("position-jump", {}, "position-jump"),
        ("motor-error", {"duration_s": 0.3}, "motor-error"),
        ("overheat", {"duration_s": 0.3}, "overheated"),
        ("low-voltage", {"duration_s": 0.3}, "supply-voltage"),
        ("shove", {"amount": 40}, "contact-force"),
    ],
)
def test_a_fault_latches_by_name_and_recovers_without_motion(injected, options, name):
    rig = Rig().raised()
    rig.hardware.inject(injected, **options)
    rig.run_for(1)
    assert (rig.state, rig.supervisor.fault.name) == (State.FAULT, name)
    with pytest.raises(RefusedError, match=name):
        rig.supervisor.enable()
    before_rad = rig.world.position_rad
    rig.supervisor.recover()
    rig.run_for(0.5)
    assert rig.state == State.ENABLED
    assert rig.world.position_rad == pytest.approx(before_rad, abs=0.02)
    assert rig.servo.status["position_rad"] == pytest.approx(before_rad, abs=0.02)


def test_recover_is_refused_while_the_cause_lasts_but_a_hot_arm_can_park():
    rig = Rig().raised()
    rig.hardware.inject("overheat", duration_s=60)
    rig.run_for(0.2)
    with pytest.raises(RefusedError, match=r"left_elbow.* C; the limit is 80"):
        rig.supervisor.recover()
    run_until_parked(rig)
    assert rig.state == State.DISABLED


def test_after_a_power_cut_only_the_rest_pose_restores_the_zero():
    rig = Rig().raised()
    rig.hardware.inject("brown-out", duration_s=1.5)
    rig.run_for(3)
    with pytest.raises(RefusedError):
        rig.supervisor.recover()
    rig.world.place_arms(np.array([joint.rest_rad for joint in rig.config.joints]))
    rig.run_for(0.5)
    rig.supervisor.recover()
    rig.run_for(1)
    assert rig.state == State.ENABLED
    assert rig.servo.status["position_rad"] == pytest.approx(rig.world.position_rad, abs=0.01)
    rig.run_for(1, lambda: rig.send({"left_elbow": -0.2}))
    assert rig.world.position_rad[3] == pytest.approx(-0.2, abs=0.02)


def test_taking_over_live_motors_disturbs_nothing():
    rig = Rig().raised()
    last, before_rad = rig.servo.status.copy(), rig.world.position_rad
    rig.clock.sleep_until(rig.clock.now_s() + 2)
    rig.servo = rig.new_servo()
    rig.servo.take_over(last, Fault("servo-lost", ""))
    seen_rad = []
    rig.run_for(1, lambda: seen_rad.append(rig.world.position_rad))
    assert np.abs(seen_rad - before_rad).max() < 0.015
    assert rig.state == State.FAULT
