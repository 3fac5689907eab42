"""A page that shows how a contrastive critic's embedding moves round contacts."""

from pathlib import Path

import numpy as np

from armada.plots import Plot, plot_html, text_html, write_page
from armada_learn.learners.contrastive import Contrastive
from armada_learn.learners.replay import Replay

_SEARCHED_STEPS, _STEPS_BEFORE, _STEPS_AFTER = 20_000, 4, 8
_DRAWN_CONTACTS, _DRAWN_PATHS = 300, 6


def write_representation(path: Path, learner: Contrastive, replay: Replay) -> None:
    """A contact here is the effector's coming within the threshold, in the latest episodes."""
    indices = replay.latest(_SEARCHED_STEPS)
    is_within = replay[indices].contact_m < learner.contacts.threshold_m
    entries = indices[1:][is_within[1:] & ~is_within[:-1]]
    first, last = replay.span(entries)
    entries = entries[(entries - _STEPS_BEFORE >= first) & (entries + _STEPS_AFTER <= last)]
    title = "The learned representation round contacts"
    if not len(entries):
        write_page(path, title, [text_html("The latest episodes hold no contact to show.")])
        return
    steps = np.arange(-_STEPS_BEFORE, _STEPS_AFTER + 1)
    around = replay[(entries[-_DRAWN_CONTACTS:, None] + steps).ravel()]
    embedded = learner.embed(around.states, around.actions)[0].cpu().numpy()
    embedded -= embedded.mean(0)
    axes = np.linalg.svd(embedded, full_matrices=False)[2][[0, min(1, embedded.shape[1] - 1)]]
    paths = embedded.reshape(-1, len(steps), embedded.shape[1])
    x, y = np.moveaxis(paths @ axes.T, 2, 0)
    phases = {"before": steps < 0, "at": (steps >= 0) & (steps <= 2), "after": steps > 2}
    moves = np.linalg.norm(np.diff(paths, axis=1), axis=2)
    quartiles = {f"{share} %": np.percentile(moves, share, axis=0) for share in (75, 50, 25)}
    components = "first principal component", "second"
    plots = [
        Plot(
            f"States and actions near {len(paths)} contacts",
            *components,
            points={name: (x[:, at].ravel(), y[:, at].ravel()) for name, at in phases.items()},
        ),
        Plot(
            "Single passes",
            *components,
            {f"pass {row + 1}": (x[row], y[row]) for row in range(len(x))[:_DRAWN_PATHS]},
            {"contact": (x[:_DRAWN_PATHS, _STEPS_BEFORE], y[:_DRAWN_PATHS, _STEPS_BEFORE])},
        ),
        Plot(
            "How far the embedding moves in one step",
            "steps after coming within the threshold",
            "distance",
            {name: (steps[1:], values) for name, values in quartiles.items()},
        ),
    ]
    write_page(path, title, map(plot_html, plots))
