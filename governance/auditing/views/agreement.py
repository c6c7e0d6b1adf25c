"""Model against equation on the held-out rows."""

import numpy as np

from governance.auditing.views.binning import CELLS, bins, central, coarse, merged
from governance.auditing.views.records import Band

TAIL = 0.005
ROWS_A_BAND = 120  # percentiles of fewer rows are mostly noise
PERCENTILES = (5, 25, 50, 75, 95)
ROC_STEPS = 200
ROC_GRID = np.linspace(0, 1, 61) ** 2  # denser at the left, where a good curve turns


def make_bands(
    model: np.ndarray, equation: np.ndarray, differ: np.ndarray, identity: np.ndarray
) -> tuple[Band, ...]:
    """The spread of the error along the model's output. A grid would have to hide its sparse cells."""
    if model.ndim == 2:
        chosen = np.arange(len(model)), model.argmax(axis=1)
        model, equation = model[chosen], equation[chosen]
    low, high = central(model, TAIL)
    bands = []
    for members in bins(model, identity, low, high, min(CELLS, 8 + len(model) // ROWS_A_BAND)):
        errors = np.percentile(equation[members] - model[members], PERCENTILES)
        first, lower, middle, upper, last = (coarse(error, high - low) for error in errors)
        bands.append(
            Band(
                output=coarse(model[members].mean(), high - low),
                share=round(len(members) / len(model), 4),
                errors=(first, lower, middle, upper, last),
                disagreement=round(float(differ[members].mean()), 3),
            )
        )
    return tuple(bands)


def roc_points(
    scores: np.ndarray, truth: np.ndarray, identity: np.ndarray
) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """False and true positive rates for class indices `truth`, or None if only one class occurs.

    For several classes it is the mean of each class's curve against the rest.
    """
    columns = enumerate(scores.T) if scores.ndim == 2 else [(1, scores)]
    curves = [
        curve
        for label, column in columns
        if (curve := _true_positives(column, truth == label, identity)) is not None
    ]
    if not curves:
        return None
    return (0.0, *ROC_GRID.round(4).tolist()), (0.0, *np.mean(curves, axis=0).round(3).tolist())


def _true_positives(scores: np.ndarray, positive: np.ndarray, identity: np.ndarray) -> np.ndarray | None:
    """The true positive rate on ROC_GRID, from steps of many rows. Tied scores stay in one step."""
    if positive.all() or not positive.any():
        return None
    order = np.argsort(-scores, kind="stable")
    ranked = -scores[order]
    starts = np.unique(np.searchsorted(ranked, ranked[:: max(1, len(ranked) // ROC_STEPS)]))
    steps = merged(np.split(order, starts[1:]), identity)
    if not steps:
        return None
    hits = np.cumsum([0, *(positive[step].sum() for step in steps)])
    false_alarms = np.cumsum([0, *map(len, steps)]) - hits
    return np.interp(ROC_GRID, false_alarms / false_alarms[-1], hits / hits[-1])
