"""What every trainer keeps beside its policy: a checkpoint and a learning curve."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from armada.errors import ConfigError
from armada.plots import Plot, plot_html, write_page

CHECKPOINT_FILE, CURVE_FILE = "checkpoint.pt", "curve.csv"


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot write {folder}: {error.strerror}. Give another --out.") from None


def save_checkpoint(folder: Path, content: dict[str, Any]) -> None:
    draft = (folder / CHECKPOINT_FILE).with_suffix(".draft")
    torch.save(content, draft)
    draft.replace(folder / CHECKPOINT_FILE)


def load_checkpoint(folder: Path) -> dict[str, Any] | None:
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        return None
    try:
        return dict(torch.load(path, "cpu", weights_only=True))
    except Exception:  # The errors of zip, pickle and torch share no base class.
        raise ConfigError(
            f"{path} is cut short or not a checkpoint. Remove it, or give another --out."
        ) from None


def extend_curve(folder: Path, steps: int, figures: Mapping[str, float]) -> None:
    rows = [*_curve(folder), {"steps": steps} | {k: f"{v:.4g}" for k, v in figures.items()}]
    with (folder / CURVE_FILE).open("w", newline="") as file:
        names = dict.fromkeys(name for row in rows for name in row)
        writer = csv.DictWriter(file, names, restval="nan")
        writer.writeheader()
        writer.writerows(rows)


def draw_curve(folder: Path) -> None:
    rows = _curve(folder)
    columns = {name: [float(row[name]) for row in rows] for name in rows[0]}
    millions = [steps / 1e6 for steps in columns.pop("steps")]
    plots = [Plot(name, "million steps", "", {name: (millions, y)}) for name, y in columns.items()]
    write_page(folder / "curve.html", "Training episodes", map(plot_html, plots))


def _curve(folder: Path) -> list[dict[str, Any]]:
    path = folder / CURVE_FILE
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
