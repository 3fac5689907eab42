from typing import NamedTuple


class Row(NamedTuple):
    name: str
    ours: float
    baseline: float | None
    unit: str
    target: str
    target_met: bool


def lower_by(factor, name, ours, baseline, unit):
    return Row(name, ours, baseline, unit, f"{factor:g}x lower", bool(ours * factor <= baseline))


def under(most, name, ours, unit, baseline=None):
    return Row(name, ours, baseline, unit, f"under {most:g}", bool(ours < most))
