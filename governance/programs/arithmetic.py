"""Predicates on two columns: `Debt >= 0.4 * Income`, `Hours * Rate >= 900`, `Age + 2 * Years >= 80`."""

from collections.abc import Callable

import numpy as np

from governance.programs.axes import Axis, ordered_axis, round_cuts
from governance.programs.language import Arithmetic, Compare, Number, Relation, Term, Variable
from governance.programs.neighbours import Neighbourhood
from governance.tabular import significant

Binned = tuple[Axis, np.ndarray]  # an axis, and the bin of each neighbour

SAMPLE = 768  # donors that give the cuts
NEWTON_STEPS = 8
NEAR = 0.06  # a slope of one digit is tried if it is this near to the fitted one


class Pair:
    """Two columns of numbers in one neighbourhood."""

    def __init__(self, near: Neighbourhood, first: str, second: str) -> None:
        reference = near.reference
        self.names = first, second
        self.values = near.values(first), near.values(second)
        self.gaps = not {first, second} <= near.complete
        # From two different donors, as most neighbours mix two rows.
        known = [reference.values[reference.schema.position[name], :SAMPLE] for name in self.names]
        self.known = known[0], np.roll(known[1], 1)

    @np.errstate(all="ignore")
    def ratio_and_product(self) -> list[Binned]:
        product = Arithmetic("*", tuple(map(Variable, self.names)))
        values, known = np.multiply(*self.values), np.multiply(*self.known)
        found = [self._binned(lambda relation, cut: Compare(product, relation, Number(cut)), values, known)]
        # The smaller column goes on top where it can, as a share reads better than a multiple.
        smaller = int(np.sum(self.known[1] < self.known[0]) > np.sum(self.known[0] < self.known[1]))
        for top, bottom in (smaller, 1 - smaller), (1 - smaller, smaller):
            if not (self.values[bottom] < 0).any():
                return [self._ratio(top, bottom), *found]
        return found

    @np.errstate(all="ignore")
    def weighted_sum(self, decisions: np.ndarray, region: np.ndarray) -> list[Binned]:
        """The sum that best parts the decisions within `region`, with its slope rounded in up to two ways."""
        used = region & np.isfinite(self.values[0] + self.values[1])
        weights = _logistic(np.array([values[used] for values in self.values]), decisions[used])
        if not (np.isfinite(weights).all() and weights.all()):
            return []
        first, second = np.argsort(np.abs(weights), kind="stable")
        fitted = weights[second] / weights[first]
        slopes = dict.fromkeys(significant(fitted, digits) for digits in (1, 2))
        return [self._sum(first, slope, second) for slope in slopes if abs(slope / fitted - 1) < NEAR]

    def _sum(self, first: int, slope: float, second: int) -> Binned:
        left, right = Variable(self.names[first]), times(abs(slope), self.names[second])

        def compare(relation: Relation, cut: float) -> Compare:
            if slope > 0:
                return Compare(Arithmetic("+", (left, right)), relation, Number(cut))
            return Compare(left, relation, plus(right, cut))

        values, known = (pair[first] + slope * pair[second] for pair in (self.values, self.known))
        return self._binned(compare, values, known)

    def _binned(
        self, compare: Callable[[Relation, float], Compare], values: np.ndarray, known: np.ndarray
    ) -> Binned:
        axis = ordered_axis(self.names, round_cuts(known), compare, self.gaps)
        return axis, axis.bins(values)

    def _ratio(self, top: int, bottom: int) -> Binned:
        over, under = self.values[top], self.values[bottom]
        return self._binned(
            lambda relation, cut: Compare(
                Variable(self.names[top]), relation, times(cut, self.names[bottom])
            ),
            np.where((over == 0) & (under == 0), np.inf, over / under),  # 0 >= k * 0 for every k
            self.known[top] / self.known[bottom],
        )


def plus(term: Term, constant: float) -> Term:
    return Arithmetic("+" if constant > 0 else "-", (term, Number(abs(constant)))) if constant else term


def times(factor: float, column: str) -> Term:
    if factor == 0:
        return Number(0.0)
    return Variable(column) if factor == 1 else Arithmetic("*", (Number(factor), Variable(column)))


def _logistic(values: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The two weights of a logistic regression on `values` of shape (2, n); zeros if there is none."""
    if decisions.all() or not decisions.any():
        return np.zeros(2)
    centred = values - values.mean(axis=1, keepdims=True)
    spread = np.abs(centred).mean(axis=1)
    if not (np.isfinite(spread).all() and spread.all()):
        return np.zeros(2)
    design = np.vstack([centred / spread[:, None], np.ones(len(decisions))])
    weights = np.zeros(3)
    for _ in range(NEWTON_STEPS):
        fitted = 1 / (1 + np.exp(-weights @ design))
        curvature = (design * (fitted * (1 - fitted))) @ design.T + 1e-3 * np.eye(3)
        step = np.linalg.solve(curvature, design @ (decisions - fitted))
        weights += step
        if np.abs(step).max() < 0.02 * np.abs(weights).max():
            break
    return weights[:2] / spread
