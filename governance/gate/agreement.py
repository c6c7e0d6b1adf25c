"""How often equation and programs decide as the model does."""

from collections.abc import Sequence

import numpy as np

from governance.gate.policy import MIN_PROGRAMS
from governance.gate.records import Estimate
from governance.gate.resampling import ALPHA, Clusters, Draws, mean, resample

NEAR = 0.1  # the share of the rows that count as near the cut-off


def class_agreements(model: np.ndarray, equation: np.ndarray, clusters: Clusters) -> dict[int, Draws]:
    """For each decision that the model makes, the share of its rows on which the equation makes it too."""
    same = (model == equation).astype(float)
    return {int(one): mean(clusters, same, model == one, unseen=(0.0, 1.0)) for one in np.unique(model)}


def lowest_agreement(by_class: dict[int, Draws], clusters: Clusters) -> Estimate:
    """The least of the classes' agreements, so that a rare decision cannot hide behind a common one."""
    if len(by_class) < 2:
        return Estimate(count=clusters.count, note="the model makes the same decision on all rows")
    # Any one class can pull the upper end down by chance, so the classes share its error rate.
    low = min(draws.ends()[0] for draws in by_class.values())
    high = min(draws.ends(ALPHA / len(by_class))[1] for draws in by_class.values())
    return Estimate(
        min(draws.value for draws in by_class.values()), max(0.0, low), min(1.0, high), clusters.count
    )


def near_agreement(same: np.ndarray, margins: np.ndarray, clusters: Clusters) -> Estimate:
    """The share of rows with the `same` decision, among the tenth with the smallest margins."""
    inner, edge, outer = np.quantile(margins, [NEAR / 2, NEAR, NEAR * 3 / 2], method="lower")
    near = margins <= edge
    value = float(same[near].mean())
    # The edge of the band is estimated too: each row inside it pushes out one at the edge.
    at_edge = same[(inner <= margins) & (margins <= outer)].mean()
    residual = near * (same - at_edge)
    copies = clusters.copies(near)
    draws = resample(clusters, value, residual - residual.mean(), near, lower=(0, copies), higher=(1, copies))
    return draws.estimate(clusters.distinct(near))


def local_fidelity(scores: Sequence[float | None]) -> Estimate:
    """The mean of the programs' balanced accuracies. The bad unseen program is no better than a coin.

    None stands for a decision that is stable nearby. There a constant is right by default, so it is left
    out: counted as 1, enough of them would hide programs that explain nothing.
    """
    values = np.sort([score for score in scores if score is not None])
    stable = len(scores) - len(values)
    note = f"leaves out {stable} of {len(scores)} rows whose decision is stable nearby" if stable else ""
    if not np.isfinite(values).all():
        return Estimate(count=len(values), note="a program's score is not a number")
    if len(values) < MIN_PROGRAMS:
        note = f"{len(values)} of {len(scores)} programs have a score, and an interval needs {MIN_PROGRAMS}"
        return Estimate(float(values.mean()) if len(values) else None, count=len(values), note=note)
    clusters, every = Clusters.of(np.arange(len(values))), np.ones(len(values), dtype=bool)
    return mean(clusters, values, every, unseen=(min(0.5, values[0]), 1.0)).estimate(len(values), note=note)
