"""How every calibration ends: judged on held-out samples, reported, and saved only if good."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armada.arrays import Flags, Floats
from armada.calibration.hints import with_hardware
from armada.calibration.store import Result, Store
from armada.errors import ArmadaError, ConfigError
from armada.plots import Plot, plot_html, table_html, text_html, write_page

# A repeat of a good calibration scatters by less than this factor.
_CLEARLY_WORSE = 1.5


class CalibrationError(ArmadaError):
    """The samples cannot give a result. Nothing was saved."""


def held_out(count: int, every: int = 4) -> Flags:
    """Marks the samples that the fit must not see."""
    return np.arange(count) % every == every - 1


def require_spread(samples: Floats, least: float, what: str, unit: str, fix: str) -> None:
    """Refuse samples (one a row) that deviate under `least` along their thinnest direction."""
    spread = 0.0
    if len(samples) > samples.shape[1]:
        spread = np.linalg.svdvals(samples - samples.mean(axis=0))[-1] / np.sqrt(len(samples))
    if not spread >= least:
        raise CalibrationError(
            f"The {what} are poorly spread: {spread:.3g} {unit} in their thinnest direction, "
            f"where {least:.3g} {unit} is needed. {fix}"
        )


@dataclass(frozen=True)
class Fit:
    """`result.held_out_error`, `limit` and `previous_error` are in `unit`."""

    name: str
    result: Result
    unit: str
    limit: float
    fix: str  # What to do if the error is above the limit.
    previous_error: float | None = None  # The saved result's, on the same held-out samples.
    figures: Mapping[str, Any] = field(default_factory=dict)  # For the report and for --json.
    plots: Sequence[Plot] = ()
    notes: Sequence[str] = ()

    @property
    def objection(self) -> str:
        """Why this fit must not be saved, or "" if it is good."""
        error, unit = self.result.held_out_error, self.unit
        if error is None or error > self.limit:
            return f"Its held-out error is above the limit of {self.limit:g} {unit}. {self.fix}"
        if self.previous_error is not None and error > _CLEARLY_WORSE * self.previous_error:
            return f"The saved result is clearly better, at {self.previous_error:.3g} {unit}."
        return ""


def conclude(store: Store, fit: Fit) -> tuple[dict[str, Any], str, bool]:
    """Write the report and save a good fit. Gives a command's data, text and success."""
    objection, error = with_hardware(fit.objection, store.hardware), fit.result.held_out_error
    notes = [with_hardware(note, store.hardware) for note in fit.notes]
    report = store.folder / f"{fit.name}{'.rejected' * bool(objection)}.html"
    verdict = f"Not saved. {objection}" if objection else f"Saved as {store.path(fit.name)}."
    title = f"Calibration: {fit.name}{' (simulated)' * (store.hardware == 'sim')}"
    lines = [f"Held-out error: {error:.3g} {fit.unit}.", verdict, *notes]
    parts = [*map(text_html, lines), table_html(_rows(fit.figures)), *map(plot_html, fit.plots)]
    try:
        write_page(report, title, parts)
    except OSError as problem:
        raise ConfigError(f"Cannot write {report}: {problem.strerror}.") from None
    data = {
        "held_out_error": error,
        "unit": fit.unit,
        "saved": None if objection else str(store.save(fit.name, fit.result)),
        "objection": objection or None,
        "report": str(report),
        "simulated": store.hardware == "sim",
        "notes": notes,
        **fit.figures,
    }
    return data, "\n".join([title, *lines, f"Report: {report}"]), not objection


def _rows(figures: Mapping[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    rows = []
    for name, value in figures.items():
        nested = isinstance(value, Mapping)
        rows += _rows(value, f"{prefix}{name}: ") if nested else [(prefix + name, value)]
    return rows
