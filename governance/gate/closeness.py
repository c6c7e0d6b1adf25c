"""How close the equation's values are to the model's. Outputs have shape (n,), or (n, classes)."""

import numpy as np
from scipy.special import bdtr

from governance.gate.records import Estimate
from governance.gate.resampling import ALPHA, Clusters, resample
from governance.tabular import MIN_SHARED, Task

MIN_ROWS = 30  # fewer show too little of the errors' tail for any interval
# The unseen row's squared error, as a multiple of the largest one seen. Probabilities have no long tail.
TAIL = {"binary": 2.0, "multiclass": 2.0, "regression": 4.0}
REVERSED = 4.0  # and of the variance: the error of a row put on the wrong side of the mean
FLAT = 1e-12  # a relative spread below this is rounding
TINY = 1e-50  # and squares of a smaller one could not be divided by


def squared_errors(model: np.ndarray, equation: np.ndarray) -> np.ndarray:
    return ((model - equation) ** 2).reshape(len(model), -1).sum(axis=1)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row, the absolute difference; for several classes, the largest."""
    return np.abs(first - second).reshape(len(first), -1).max(axis=1)


def is_constant(outputs: np.ndarray) -> bool:
    return bool(np.ptp(outputs, axis=0).max() <= max(TINY, FLAT * np.abs(outputs).max()))


def too_few(count: int, value: float | None = None) -> Estimate:
    return Estimate(value, count=count, note=f"too few rows: an interval needs {MIN_ROWS}")


def r_squared(model: np.ndarray, equation: np.ndarray, clusters: Clusters, task: Task) -> Estimate:
    """1 − Σ(model − equation)² / Σ(model − its mean)², both sums taken over the classes too.

    The bad unseen row lies as far from the mean as the rows that carry the variance (for rare events, it
    is an event), and the equation's error there is the greatest of: that whole distance, two standard
    deviations of the output, and more than the largest error seen.
    """
    if clusters.count < MIN_SHARED:
        return too_few(clusters.count)
    if is_constant(model):
        return Estimate(count=clusters.count, note="the model's output is constant, so R² is undefined")
    spread = squared_errors(model, model.mean(axis=0))
    error, spread = squared_errors(model, equation) / spread.sum(), spread / spread.sum()
    unexplained = float(error.sum())
    if clusters.count < MIN_ROWS:
        return too_few(clusters.count, 1 - unexplained)
    typical = float((clusters.totals(spread) ** 2).sum())
    missed = max(typical, REVERSED * clusters.copies() / len(model), TAIL[task] * clusters.largest(error))
    draws = resample(
        clusters,
        1 - unexplained,
        unexplained * spread - error,
        spread,
        lower=(1 - missed / typical, typical),
        higher=(1.0, TAIL[task] * clusters.largest(spread)),
    )
    return draws.estimate(clusters.count, floor=-np.inf)


def error_quantile(model: np.ndarray, equation: np.ndarray, clusters: Clusters, share: float) -> Estimate:
    """A quantile of the absolute error, between two order statistics.

    The ranks come from the binomial distribution, for as many independent rows as the copies are worth.
    Where even the largest error is too likely to lie below the quantile, there is no upper end.
    """
    errors = np.sort(distances(model, equation))
    worth = round(len(errors) / clusters.copies())
    below = bdtr(np.arange(worth + 1), worth, share)  # P(at most k errors lie below the quantile)
    first, last = np.searchsorted(below, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    value = float(np.quantile(errors, share))
    low = min(value, float(errors[(first - 1) * len(errors) // worth])) if first else 0.0
    if last >= worth:
        needed = int(np.ceil(np.log(ALPHA / 2) / np.log(share)))
        return Estimate(value, low, None, clusters.count, f"an upper end needs {needed} distinct rows")
    high = float(errors[-(-(last + 1) * len(errors) // worth) - 1])
    return Estimate(value, low, max(value, high), clusters.count)
