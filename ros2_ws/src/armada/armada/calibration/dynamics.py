"""`armada calibrate dynamics`: sweep each arm, and fit its masses, friction and torque scale."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armada.arrays import Floats
from armada.calibration.apply import (
    ArmDynamics,
    DynamicsCalibration,
    build_of,
    calibrated,
    dynamics_in_force,
)
from armada.calibration.excitation import delay_of, samples_of, sweep_poses
from armada.calibration.report import CalibrationError, Fit, held_out, require_spread
from armada.calibration.robot import Robot
from armada.calibration.torque_model import Parameters, Samples, TorqueModel
from armada.plots import Plot
from armada.robot.config import RobotConfig, Side

# More would stall a wrist at the cautious profile's torque.
MAX_WEIGHT_KG = 0.2
_LEGS, _WEIGHT_LEGS, _PAYLOAD_LEGS = 8, 2, 7
_LIMIT_NM = 0.15
_LEAST_SPREAD_RAD, _LEAST_SAMPLES_EACH_WAY = 0.06, 10
# Seven legs barely span six joints, and a payload has only four unknowns.
_LEAST_PAYLOAD_SPREAD_RAD = 0.03
_LEAST_PAYLOAD_KG = 0.005
_LEAST_SHARE_FELT = 0.75
_CLEAR_THE_TABLE = "The arms will sweep slowly. Empty the tools, clear the table and stand back."
_UNWEIGHED = (
    "No known weight was used, so masses, friction and torque scale share one unknown factor. "
    "Gravity compensation does not depend on it; forces and stiffness in newtons do."
)


class _ArmFit(NamedTuple):
    dynamics: ArmDynamics
    errors_nm: dict[str, Floats]  # Static, at each held-out reading, under each model.
    plots: list[Plot]


def calibrate_dynamics(robot: Robot, weight_kg: float = MAX_WEIGHT_KG) -> Fit:
    """`weight_kg` is a known weight that the user will fix to the tool, or 0."""
    if weight_kg:
        robot.say(
            f"Have a weight of {weight_kg:g} kg ready, and a way to fix it to the tool. For "
            "another mass, or none, press Ctrl-C and give --weight."
        )
    robot.ask(_CLEAR_THE_TABLE)
    loaded_legs = _WEIGHT_LEGS if weight_kg else 0
    with robot.enabled():
        sweeps = {s: _sweep(robot, s, _LEGS, loaded_legs, weight_kg) for s in robot.config.arms}
    fits = {side: _fit_arm(robot, side, *sweep, weight_kg) for side, sweep in sweeps.items()}
    return _verdict(robot, fits, [] if weight_kg else [_UNWEIGHED])


def calibrate_payload(robot: Robot) -> Fit:
    """Only what each tool carries. It can be told from the hand because that is known already."""
    known = dynamics_in_force(robot.config, robot.store)
    if missing := [side for side in robot.config.arms if side not in known]:
        raise CalibrationError(
            f"The {missing[0]} arm has not been measured empty. Run this without --payload first."
        )
    robot.ask(_CLEAR_THE_TABLE)
    with robot.enabled():
        sweeps = {side: _sweep(robot, side, 0, _PAYLOAD_LEGS, None)[0] for side in known}
    fits = {}
    for side, samples in sweeps.items():
        model = TorqueModel(robot.config, side, samples)
        empty = Parameters.of(known[side].joints, None)
        spread = Parameters(np.eye(7)[-1], np.outer(np.eye(7)[-1], [0.04] * 3), *np.zeros((3, 6)))
        fitted = model.fit(empty.with_load(MAX_WEIGHT_KG / 2), spread)
        payload = fitted.mass(-1) if fitted.mass_kg[-1] > _LEAST_PAYLOAD_KG else None
        models = {
            "before": empty,
            "previous": Parameters.of(known[side].joints, known[side].payload),
        }
        dynamics = known[side].model_copy(update={"payload": payload})
        fits[side] = _judged(robot.config, side, model, fitted, models, dynamics)
    return _verdict(robot, fits, [])


def _sweep(
    robot: Robot, side: Side, empty_legs: int, loaded_legs: int, load_kg: float | None
) -> tuple[Samples, float]:
    """The first leg leaves the support, so it is no sample. A load of None is not known."""
    running = calibrated(robot.config, robot.store)
    poses_rad = sweep_poses(robot.config, side, 1 + empty_legs + loaded_legs)
    load = f"the {load_kg:g} kg weight at the centre of" if load_kg else "the payload to"
    legs, parts, loaded = [], [], False
    for index, is_held_out in enumerate(held_out(len(poses_rad))):
        if index == 1 + empty_legs:
            robot.ask(
                f"Fix {load} the {side} tool. Stand back.", "load", side=side, mass_kg=load_kg
            )
            loaded = True
        if route := robot.route(side, poses_rad[index]):
            legs.append(robot.follow(side, route))
            parts.append(samples_of(legs[-1], running, side, loaded, is_held_out))
        robot.progress(f"Sweeping the {side} arm", index + 1, len(poses_rad))
    if loaded:
        robot.ask("Take it off again. Stand back.", "load", side=side, mass_kg=0)
    robot.move_to(side, np.array(robot.config.arms[side].rest_rad))
    fix = "Check that nothing holds the arm back, and that robot.yaml leaves it room to move."
    is_weighed = not loaded or any(part.loaded.any() for part in parts[1:])
    if not (is_weighed and any(part.held_out.any() for part in parts[1:])):
        raise CalibrationError(f"The {side} arm reached too few poses. {fix}")
    samples = Samples.joined(parts[1:])
    least_rad = _LEAST_SPREAD_RAD if empty_legs else _LEAST_PAYLOAD_SPREAD_RAD
    require_spread(samples.position_rad, least_rad, f"{side} arm's poses", "rad", fix)
    direction = np.sign(samples.velocity_rad_s) * samples.usable
    each_way = np.minimum((direction > 0).sum(axis=0), (direction < 0).sum(axis=0))
    if each_way.min() < _LEAST_SAMPLES_EACH_WAY:
        name = robot.config.arms[side].joint_names[each_way.argmin()]
        raise CalibrationError(f"{name} did not move in both directions. {fix}")
    return samples, delay_of(np.concatenate(legs[1:]), running, side)


def _fit_arm(
    robot: Robot, side: Side, samples: Samples, delay_s: float, weight_kg: float
) -> _ArmFit:
    model = TorqueModel(robot.config, side, samples)
    nominal = model.nominal.with_load(weight_kg)
    spread = Parameters(
        mass_kg=0.25 * model.nominal.mass_kg,
        centre_m=np.outer([0.005] * 6 + [0.003], np.ones(3)),
        friction_nm=np.array([0.3] * 4 + [0.05] * 2),
        damping=np.array([0.05] * 4 + [0.01] * 2),
        torque_scale=np.full(6, 0.3),
    )
    # The authors' dynamometer puts the scale between 1 and 1.6.
    fitted = model.fit(replace(nominal, torque_scale=np.full(6, 1.25)), spread)
    if weight_kg:
        _require_weight(side, model, fitted)
    models = {"before": nominal}
    if previous := dynamics_in_force(robot.config, robot.store).get(side):
        models["previous"] = Parameters.of(previous.joints, None)
    build, joints = build_of(robot.config, side), fitted.measured_joints()
    dynamics = ArmDynamics(build=build, joints=joints, delay_s=round(delay_s, 4))
    return _judged(robot.config, side, model, fitted, models, dynamics)


def _require_weight(side: Side, model: TorqueModel, fitted: Parameters) -> None:
    """The fit takes a missing weight for very strong motors, and no held-out sweep is loaded."""
    weight_kg = fitted.mass_kg[-1]
    only_load = Parameters(weight_kg * np.eye(7)[-1], np.zeros((7, 3)), *np.zeros((3, 6)))
    felt_kg = model.fit(fitted, only_load).mass_kg[-1]
    if felt_kg < _LEAST_SHARE_FELT * weight_kg:
        raise CalibrationError(
            f"The {side} arm felt {felt_kg:.2f} kg of the {weight_kg:g} kg weight, so nothing was "
            "saved. Fix it firmly when asked, and give its mass with --weight, or 0 for none."
        )


def _judged(
    config: RobotConfig,
    side: Side,
    model: TorqueModel,
    fitted: Parameters,
    rivals: dict[str, Parameters],
    dynamics: ArmDynamics,
) -> _ArmFit:
    """Static torque is what is left of a reading without the fitted friction and inertia."""
    samples = model.samples
    static_nm = samples.reported_nm * fitted.torque_scale - model.motion_nm(fitted)
    applied_nm = {
        name: model.gravity_nm(p) * fitted.torque_scale / p.torque_scale
        for name, p in (rivals | {"after": fitted}).items()
    }
    judged = samples.usable & samples.held_out[:, None]
    plots = []
    for joint, name in enumerate(config.arms[side].joint_names):
        rows, count = judged[:, joint], np.arange(judged[:, joint].sum())
        lines = {label: (count, nm[rows, joint]) for label, nm in applied_nm.items()}
        measured = {"measured": (count, static_nm[rows, joint])}
        plots.append(Plot(name, "held-out sample", "static torque [N m]", lines, measured))
    return _ArmFit(
        dynamics, {name: (nm - static_nm)[judged] for name, nm in applied_nm.items()}, plots
    )


def _verdict(robot: Robot, fits: dict[Side, _ArmFit], notes: list[str]) -> Fit:
    def worst_nm(model: str) -> float:
        return max(float(np.sqrt(np.mean(fit.errors_nm[model] ** 2))) for fit in fits.values())

    saved = robot.store.load("dynamics", DynamicsCalibration)
    arms = (saved.arms if saved else {}) | {side: fit.dynamics for side, fit in fits.items()}
    figures: dict[str, Any] = {"held_out_error_before": worst_nm("before")}
    notes = [f"Without this fit: {worst_nm('before'):.3g} N m.", *notes]
    for side, (dynamics, _, _) in fits.items():
        joints = zip(robot.config.arms[side].joint_names, dynamics.joints, strict=True)
        payload_kg = dynamics.payload.mass_kg if dynamics.payload else 0.0
        figures[side] = {"delay_s": dynamics.delay_s, "payload_kg": payload_kg} | {
            name: joint.model_dump() for name, joint in joints
        }
        notes.append(
            f"The {side} arm: payload {payload_kg:.3f} kg, delay {1e3 * dynamics.delay_s:.1f} ms."
        )
    has_previous = all("previous" in fit.errors_nm for fit in fits.values())
    return Fit(
        "dynamics",
        DynamicsCalibration(format_version=1, held_out_error=worst_nm("after"), arms=arms),
        "N m",
        _LIMIT_NM,
        "Check that nothing touched the arm, that no cable pulls on it, and its zero.",
        worst_nm("previous") if has_previous else None,
        figures,
        [plot for fit in fits.values() for plot in fit.plots],
        notes,
    )
