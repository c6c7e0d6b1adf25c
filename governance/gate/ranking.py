"""Measures of order: AUC and rank correlation. Scores have shape (n,), or (n, classes)."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

import numpy as np

from governance.gate.closeness import MIN_ROWS, is_constant, too_few
from governance.gate.records import Estimate
from governance.gate.resampling import Clusters, Draws, mean, resample

UNSEEN_GAP = 0.25  # model and equation place the unseen row at least this far apart, as a share of the rows


class _Order:
    """One sort of the scores, to answer many questions about what lies below each."""

    def __init__(self, scores: np.ndarray) -> None:
        self.tie = np.unique(scores, return_inverse=True)[1]

    def below(self, weights: np.ndarray) -> np.ndarray:
        """For each row, the sum of `weights` over the rows with a lower score; ties count half."""
        tied = np.bincount(self.tie, weights)
        return (tied.cumsum() - tied / 2)[self.tie]


def _placements(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is rightly ordered against (DeLong's components).

    The mean over either class is the AUC.
    """
    order = _Order(scores)
    negatives_below = order.below(~positive) / (~positive).sum()
    return np.where(positive, negatives_below, 1 - order.below(positive) / positive.sum())


def _over_pairs(
    clusters: Clusters, placements: np.ndarray, positive: np.ndarray, unseen: tuple[float, float]
) -> Draws:
    """Draws of a mean over pairs of a positive and a negative row: each class adds its own variation."""
    first = mean(clusters, placements, positive, unseen=unseen)
    second = mean(clusters, placements, ~positive, unseen=unseen, slot=1)
    return Draws(first.value, first.low + second.low - second.value, first.high + second.high - second.value)


def _one_against_rest(scores: np.ndarray, classes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """For each class that some rows have and some lack: its column of the scores, and its rows."""
    for column, label in enumerate([1] if scores.ndim == 1 else range(scores.shape[1])):
        positive = classes == label
        if positive.any() and not positive.all():
            yield column, positive


def _over_classes(
    scores: np.ndarray, classes: np.ndarray, clusters: Clusters, draws: Callable[[int, np.ndarray], Draws]
) -> Draws | None:
    """The mean over the classes. They count equally, but one with under MIN_ROWS rows in proportion."""
    parts = [
        (draws(column, positive), min(clusters.distinct(positive), MIN_ROWS))
        for column, positive in _one_against_rest(scores, classes)
    ]
    total = sum(weight for _, weight in parts)
    return reduce(add, (part * (weight / total) for part, weight in parts)) if parts else None


def _column(scores: np.ndarray, column: int) -> np.ndarray:
    return scores.reshape(len(scores), -1)[:, column]


def _one_class(clusters: Clusters) -> Estimate:
    return Estimate(count=clusters.count, note="all rows are of one class, so AUC is undefined")


def auc(scores: np.ndarray, classes: np.ndarray, clusters: Clusters) -> Estimate:
    """The area under the ROC curve. The bad unseen row is ranked by chance, or as the worst one seen."""

    def draws(column: int, positive: np.ndarray) -> Draws:
        placements = _placements(_column(scores, column), positive)
        return _over_pairs(clusters, placements, positive, (min(0.5, placements.min()), 1.0))

    area = _over_classes(scores, classes, clusters, draws)
    return _one_class(clusters) if area is None else area.estimate(clusters.count)


def auc_gap(model: np.ndarray, equation: np.ndarray, classes: np.ndarray, clusters: Clusters) -> Estimate:
    """|AUC of the model − AUC of the equation|, paired row by row."""

    def draws(column: int, positive: np.ndarray) -> Draws:
        gaps = _placements(_column(model, column), positive) - _placements(
            _column(equation, column), positive
        )
        unseen = min(-UNSEEN_GAP, gaps.min()), max(UNSEEN_GAP, gaps.max())
        return _over_pairs(clusters, gaps, positive, unseen)

    signed = _over_classes(model, classes, clusters, draws)
    if signed is None:
        return _one_class(clusters)
    if clusters.count < MIN_ROWS:
        return too_few(clusters.count, abs(signed.value))
    low, high = signed.ends()
    return Estimate(abs(signed.value), max(0.0, low, -high), min(1.0, max(high, -low)), clusters.count)


def rank_correlation(model: np.ndarray, equation: np.ndarray, clusters: Clusters) -> Estimate:
    """Spearman's correlation with mid-ranks for ties; for several classes, the mean over those that vary."""
    columns = range(model.size // len(model))
    pairs = [(_column(model, column), _column(equation, column)) for column in columns]
    parts = [_spearman(first, second, clusters) for first, second in pairs if not is_constant(first)]
    if not parts:
        return Estimate(count=clusters.count, note="the model's output is constant, so it has no ranks")
    draws = reduce(add, parts) * (1 / len(parts))
    if clusters.count < MIN_ROWS:
        return too_few(clusters.count, draws.value)
    return draws.estimate(clusters.count, floor=-1.0)


def _spearman(first: np.ndarray, second: np.ndarray, clusters: Clusters) -> Draws:
    """ρ = E[uv] / √(E[u²]·E[v²]) for centred ranks. A row also acts by shifting the ranks above it."""
    count, ones = len(first), np.ones(len(first))
    by_first, by_second = _Order(first), _Order(second)
    u, v = by_first.below(ones) / count - 0.5, by_second.below(ones) / count - 0.5
    uu, vv = (u * u).mean(), (v * v).mean()
    value, residual = 0.0, np.zeros(count)  # a constant equation orders nothing
    if vv > 0:
        value = float((u * v).mean() / np.sqrt(uu * vv))
        on_uv = u * v - (by_first.below(v) + by_second.below(u)) / count
        on_uu, on_vv = u * u - 2 * by_first.below(u) / count, v * v - 2 * by_second.below(v) / count
        residual = on_uv / np.sqrt(uu * vv) - value * (on_uu / uu + on_vv / vv) / 2
        residual -= residual.mean()
    # The unseen row is ranked by chance; among many ties, a row that stands out weighs more.
    weight = clusters.copies() * float((u**4).mean() / uu**2)
    worst = min(0.0, value + residual.min() * clusters.copies() / weight)
    return resample(clusters, value, residual, ones, lower=(worst, weight), higher=(1.0, weight))
