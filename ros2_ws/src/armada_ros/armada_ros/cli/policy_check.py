"""`armada policy check`: all that can be learnt about a policy before the real arm moves."""

import argparse
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from armada.errors import ArmadaError
from armada.policy.actor import Actor
from armada.policy.folder import EXAMPLE_TOLERANCE, SEAL_KEY, Policy, find_policy
from armada.policy.network import Network
from armada.robot.config import RobotConfig
from armada_ros.cli.common import (
    Report,
    add_json,
    add_policy,
    add_robot,
    config_of,
    positive_int,
    seed,
)

_MOST_OF_PERIOD = 0.5
_OFTEN_GATED_SHARE = 0.5


class Check(NamedTuple):
    name: str
    level: Literal["ok", "warning", "failed"]
    detail: str
    figures: dict[str, Any] | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    add_policy(parser)
    parser.add_argument(
        "--seconds", type=positive_int, default=3, metavar="S", help="to simulate (default: 3)"
    )
    parser.add_argument("--seed", type=seed, default=0, help="draws the simulated robot and goal")
    add_robot(parser)
    add_json(parser)
    parser.set_defaults(run=_check)


def _check(args: argparse.Namespace) -> Report:
    folder, config = find_policy(args.policy), config_of(args)
    checks, stage = list[Check](), "folder"
    try:
        policy = Policy(folder)
        checks += _folder_checks(policy)
        stage = "robot"
        checks += _robot_checks(policy, config)
        stage = "latency"
        checks.append(_latency(policy, config))
        stage = "simulation"
        checks += _simulation(policy, config, args.seconds, args.seed)
    except ArmadaError as error:
        checks.append(Check(stage, "failed", str(error)))
    ok = all(check.level != "failed" for check in checks)
    data = {key: value for check in checks for key, value in (check.figures or {}).items()}
    listed = [
        {"name": name, "ok": level != "failed", "level": level, "detail": detail}
        for name, level, detail, _ in checks
    ]
    text = "\n".join(f"{level:8}{name:12}{detail}" for name, level, detail, _ in checks)
    return Report({"ok": ok, "checks": listed} | data, text, ok)


def _folder_checks(policy: Policy) -> Iterator[Check]:
    """Loading has passed these."""
    manifest, network = policy.manifest, policy.infer
    if not isinstance(network, Network):
        yield Check("model", "ok", "There is none: this is a plain controller, and not learned.")
        return
    yield Check("hash", "ok", f"The model is {manifest.model_sha256!s:.12}.")
    if SEAL_KEY in network.metadata:
        yield Check("contract", "ok", f"As sealed in the model, at {manifest.rate_hz:g} Hz.")
    else:
        detail = "The model does not carry it, so an edit of the manifest would go unnoticed."
        yield Check("contract", "warning", detail)
    yield Check("shapes", "ok", f"{network.input_size} in, {list(network.output_shape)} out.")
    yield Check("examples", "ok", f"{len(manifest.examples)} match to {EXAMPLE_TOLERANCE:g}.")
    if claims := ", ".join(manifest.unconfirmed or ()):
        yield Check("import", "warning", f"No recording from the trainer confirmed its {claims}.")


def _robot_checks(policy: Policy, config: RobotConfig) -> Iterator[Check]:
    manifest, actor = policy.manifest, Actor(policy, config)
    config.profile(manifest.profile)
    yield Check("robot", "ok", f"The {actor.side} arm, under the profile {manifest.profile}.")
    try:
        policy.task.check_scene(config)
    except ArmadaError as error:  # The simulation lays its own table.
        yield Check("scene", "warning", str(error))
    places = actor.columns - config.arm_slice(actor.side).start
    for kind, most in config.limits.max_gains:
        over = np.greater(getattr(manifest.action, kind).high, np.take(most, places))
        if joints := ", ".join(np.compress(over, manifest.joints)):
            detail = f"The gate will lower the {kind} of {joints}. Train within limits.max_gains."
            yield Check("gains", "warning", detail)


def _latency(policy: Policy, config: RobotConfig) -> Check:
    from armada.evaluation.trial import step_times_s

    times_ms, period_ms = (
        np.array(step_times_s(policy, config)) * 1e3,
        1e3 / policy.manifest.rate_hz,
    )
    median_ms = float(np.median(times_ms))
    detail = f"A step takes {median_ms:.2f} ms (at worst {times_ms.max():.2f}) of {period_ms:g}."
    if median_ms > _MOST_OF_PERIOD * period_ms:
        detail += " Use a smaller network, or a faster computer."
        return Check("latency", "failed", detail, {"step_ms": median_ms})
    return Check("latency", "ok", detail, {"step_ms": median_ms})


def _simulation(policy: Policy, config: RobotConfig, seconds: int, seed: int) -> Iterator[Check]:
    from armada.evaluation.trial import try_policy

    trial = try_policy(policy, config, seconds, seed)
    ticks = max(trial.ticks, 1)
    share, rules = trial.gated_share, {n: c / ticks for n, c in trial.rules.most_common()}
    ran = f"It acted for {trial.ticks / config.servo_hz:.1f} simulated seconds. {trial.problem}"
    yield Check("simulation", "failed" if trial.problem else "ok", ran.strip())
    listed = ", ".join(f"{rule} {part:.0%}" for rule, part in rules.items())
    yield Check(
        "gate",
        "warning" if share > _OFTEN_GATED_SHARE else "ok",
        f"It stepped in on {share:.0%} of ticks" + (f": {listed}." if listed else "."),
        {"gated_share": share, "gate_rules": rules},
    )
    if not policy.manifest.model_sha256:
        return
    if not policy.manifest.usual_inputs:
        yield Check("inputs", "warning", "The training range is unknown, so none can be flagged.")
    elif unusual := ", ".join(trial.unusual_inputs):
        detail = f"Far outside the training range: {unusual}. Check order, units and frames."
        yield Check("inputs", "warning", detail, {"unusual_inputs": trial.unusual_inputs})
    else:
        yield Check("inputs", "ok", "All stayed near the training range.")
