"""Weigh every predicate of many axes at once, from histograms."""

from collections.abc import Sequence

import numpy as np

from governance.programs.axes import MAX_NAMED, Axis
from governance.programs.language import Condition, negate

Pick = tuple[float, Condition]

ARITHMETIC_SHARE = 0.9  # of its gain that counts for a predicate of two columns, which is harder to read


class Scanner:
    """All predicates of `axes` on a set of rows; `bins` has shape (axes, rows)."""

    def __init__(self, axes: Sequence[Axis], bins: np.ndarray) -> None:
        from scipy.sparse import csc_array, csr_array

        offering = [place for place, axis in enumerate(axes) if len(axis.runs)]
        self.axes, self.bins = [axes[place] for place in offering], bins[offering]
        # One spare bin in front makes the running total before a bin the sum of all earlier ones.
        offsets = np.cumsum([0, *(axis.width for axis in self.axes)], dtype=np.int32)
        places = (self.bins.T + (offsets[:-1] + 1)).ravel()
        count, width = bins.shape[1], int(offsets[-1]) + 1
        starts = np.arange(count + 1, dtype=np.int32) * len(offering)
        self._histogram = csc_array((np.ones(len(places)), places, starts), shape=(width, count))

        runs = [axis.runs + offset for axis, offset in zip(self.axes, offsets, strict=False)]
        self._starts = np.cumsum([0, *map(len, runs)])
        ends = np.concatenate([np.empty((0, 2 * MAX_NAMED), np.int32), *runs])
        signs = np.tile([-1.0, 1.0], ends.size // 2)
        starts = np.arange(len(ends) + 1, dtype=np.int32) * ends.shape[1]
        self._differences = csr_array((signs, ends.ravel(), starts), shape=(len(ends), width))
        self._paired = np.array([len(axis.columns) > 1 for axis in self.axes], dtype=bool)

    def gains(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For whole-number weights (k, rows): each predicate's sum less half the total, and each axis's best.

        A predicate's negation has the opposite figure. The shapes are (k, predicates) and (k, axes).
        """
        sums = self._differences @ (self._histogram @ weights.T).cumsum(axis=0)
        leads = np.ascontiguousarray(sums.T) - weights.sum(axis=1, keepdims=True) / 2
        return leads, np.maximum.reduceat(np.abs(leads), self._starts[:-1], axis=1)

    def best(self, weights: np.ndarray, count: int) -> list[list[Pick]]:
        """For each row of `weights`, the literals that gather most, from `count` different columns.

        An arithmetic one comes before them if it clearly beats them all.
        """
        leads, gains = self.gains(weights)
        gains -= np.abs(weights.sum(axis=1, keepdims=True)) / 2  # what the better constant gathers
        gains[:, self._paired] *= ARITHMETIC_SHARE
        picks = []
        for lead, gain in zip(leads, gains, strict=True):
            order = np.argsort(-gain, kind="stable")
            places = [*order[:1][self._paired[order[:1]]], *order[~self._paired[order]][:count]]
            picks.append([(gain[place], self._literal(lead, place)) for place in places])
        return picks

    def _literal(self, leads: np.ndarray, place: int) -> Condition:
        own = leads[self._starts[place] : self._starts[place + 1]]
        index = int(np.abs(own).argmax())
        predicate = self.axes[place].predicate(index)
        return predicate if own[index] >= 0 else negate(predicate)


def contrasts(decisions: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Weights under which a predicate gathers most if it best parts the two decisions within a region.

    They are the decisions less their mean in the region, in whole thousandths; `regions` has shape (k, rows).
    """
    mean = (regions & decisions).sum(axis=1, keepdims=True) / regions.sum(axis=1, keepdims=True).clip(min=1)
    return regions * (1000.0 * decisions - np.rint(1000 * mean))
