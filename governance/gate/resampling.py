"""One method gives nearly every interval: a Bayesian bootstrap over distinct rows, plus one unseen row.

Each measure is, to first order, a ratio of sums over rows. With a weight w ~ Exp(1) for each distinct row,

    θ* − θ = Σ w·residual / Σ w·mass,

and the 2.5% and 97.5% quantiles of θ* bound θ. A plain bootstrap knows only the errors that it has seen, so
it is too sure after a lucky sample and has no width after a perfect one. Here one more row takes part:
a bad one for the pessimistic end and a good one for the other. For a proportion this is exactly the
Clopper–Pearson interval.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from governance.gate.records import Estimate

ALPHA = 0.05
DRAWS = 2000
BUCKETS = 512  # more distinct rows share weights, which keeps the variance and bounds the cost


@cache
def _weights() -> np.ndarray:
    """Shape (BUCKETS + 2, DRAWS), the last two for unseen rows. Fixed, so that no seed moves an interval."""
    quantiles = -np.log1p(-(np.arange(DRAWS) + 0.5) / DRAWS)
    return np.random.default_rng(0).permuted(np.tile(quantiles, (BUCKETS + 2, 1)), axis=1)


@dataclass(frozen=True)
class Clusters:
    """Which rows are not independent: copies of one row, and probes made from one row."""

    base: np.ndarray  # (n,) for each row, the number of its distinct row, below `count`
    donor: np.ndarray | None  # (n,) for probes, the distinct row that gave the swapped features
    count: int

    @classmethod
    def of(cls, keys: np.ndarray) -> "Clusters":
        distinct, base = np.unique(keys, return_inverse=True)
        return cls(base, None, len(distinct))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` over each distinct row's copies or probes."""
        return np.bincount(self.base, values, self.count)

    def largest(self, values: np.ndarray) -> float:
        """The most of `values` that one distinct row accounts for, as a base and as a donor."""
        given = 0 if self.donor is None else np.bincount(self.donor, values, self.count)
        return float((self.totals(values) + given).max())

    def distinct(self, among: np.ndarray) -> int:
        return int(np.count_nonzero(self.totals(among)))

    def copies(self, among: np.ndarray | None = None) -> float:
        """How many times a typical row is repeated, and so how much an unseen one weighs."""
        sizes = self.totals(np.ones(len(self.base)) if among is None else among)
        return float((sizes**2).sum() / sizes.sum())

    def weighted_mass(self, mass: np.ndarray) -> np.ndarray:
        """Σ w·mass for each draw."""
        return self.weighted_residual(mass) / (1 if self.donor is None else 2)

    def weighted_residual(self, residual: np.ndarray) -> np.ndarray:
        """Σ w·residual for each draw. A probe moves with the weights of both rows that it was made from."""
        owners = [self.base] if self.donor is None else [self.base, self.donor]
        size = min(self.count, BUCKETS)
        sums = sum(np.bincount(owner % BUCKETS, residual, size) for owner in owners)
        return np.einsum("b,bd->d", sums, _weights()[:size])  # not BLAS, whose sums vary with its threads


@dataclass(frozen=True)
class Draws:
    """A value, and its resampled values with the unseen row that lowers it and the one that raises it."""

    value: float
    low: np.ndarray  # (DRAWS,)
    high: np.ndarray

    def __add__(self, other: "Draws") -> "Draws":
        return Draws(self.value + other.value, self.low + other.low, self.high + other.high)

    def __mul__(self, weight: float) -> "Draws":
        return Draws(self.value * weight, self.low * weight, self.high * weight)

    def ends(self, alpha: float = ALPHA) -> tuple[float, float]:
        beyond = max(0, int(alpha / 2 * DRAWS) - 1)
        low, high = np.sort(self.low)[beyond], np.sort(self.high)[-1 - beyond]
        return min(float(low), self.value), max(float(high), self.value)

    def estimate(self, count: int, floor: float = 0.0, note: str = "") -> Estimate:
        """The 95% interval of a measure that lies between `floor` and 1."""
        value, low, high = np.clip([self.value, *self.ends()], floor, 1.0).tolist()
        return Estimate(value, low, high, count, note)


def resample(
    clusters: Clusters,
    value: float,
    residual: np.ndarray,
    mass: np.ndarray,
    *,
    lower: tuple[float, float],
    higher: tuple[float, float],
    slot: int = 0,
) -> Draws:
    """Draws of `value`. `lower` and `higher` are the unseen rows, each as its own value and its mass.

    Two sums that are added, such as the two classes of an AUC, each take a `slot` for their unseen row.
    """
    moved, total = clusters.weighted_residual(residual), clusters.weighted_mass(mass)

    def with_unseen(own_value: float, own_mass: float) -> np.ndarray:
        weight = _weights()[BUCKETS + slot] * own_mass
        return value + (moved + weight * (own_value - value)) / (total + weight)

    return Draws(value, with_unseen(*lower), with_unseen(*higher))


def mean(
    clusters: Clusters, values: np.ndarray, among: np.ndarray, *, unseen: tuple[float, float], slot: int = 0
) -> Draws:
    """Draws of the mean of `values` where `among` holds. `unseen` is a low and a high value for one more."""
    value, copies = float(values[among].mean()), clusters.copies(among)
    residual = np.where(among, values - value, 0.0)
    lower, higher = (unseen[0], copies), (unseen[1], copies)
    return resample(clusters, value, residual, among, lower=lower, higher=higher, slot=slot)
