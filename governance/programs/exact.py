"""The best program of up to seven nodes over a set of predicates, by exact search.

F1 is 2·TP / (positives + answers). A program beats one with ratio TP₀ / D₀ exactly when
D₀·TP − TP₀·(positives + answers) > 0 (Dinkelbach), and that is a sum of one weight for each neighbour where
the program is true. Under a sum the branches of an `if` are independent, and a program's value is a signed
sum of the weights of conjunctions of at most four literals.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from governance.programs.conjunctions import Conjunctions, Pairs
from governance.programs.language import Cells, Condition, Constant, If, both, either, negate
from governance.programs.scoring import rarer

MAX_EXACT_SIZE = 7
ROW_WEIGHT = 2.0**44  # outweighs all neighbours together, so the best program is right on the row


def exact_search(
    predicates: Sequence[Condition], cells: Cells, decisions: np.ndarray, max_size: int
) -> list[Condition]:
    """Programs of rising F1 for the rarer decision, each the best of its shape, the smallest shapes first.

    The last is the best of at most `max_size` nodes, and the smallest such. All give `decisions[0]` for the
    first row of `cells`. Time and memory double with each predicate beyond about 14.
    """
    wanted = rarer(decisions)
    target = decisions == wanted
    front: list[Condition] = [Constant(bool(target[0]))]
    if predicates and target.any():
        literals = [literal for predicate in predicates for literal in (predicate, negate(predicate))]
        groups = np.array([target, ~target, np.arange(len(target)) == 0])
        counts = Conjunctions(np.array([cells.truth(predicate) for predicate in predicates]), groups)

        shapes = _Shapes(literals, counts, *f1_weights(target, cells.truth(front[0])))
        for _, shape, negated in (entry for entry in SHAPES if entry[0] <= max_size):
            best = None
            while found := shape(shapes.negated if negated else shapes):
                best = negate(found) if negated else found
                shapes = _Shapes(literals, counts, *f1_weights(target, cells.truth(best)))
            front += [best] if best else []
    return front if wanted else [negate(program) for program in front]


def f1_weights(target: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights of a target neighbour, of any other, and of the row besides; and the sum that `answers` reach.

    Answers with a greater sum have a greater F1 for `target`, and are right on the row.
    """
    positives, hits = np.count_nonzero(target), np.count_nonzero(target & answers)
    row = ROW_WEIGHT if target[0] else -ROW_WEIGHT
    weights = np.array([positives + np.count_nonzero(answers) - hits, -hits, row])
    return weights, float(hits * positives + max(row, 0))


class _Shapes:
    """For each shape, the heaviest program, if it is above `bar`. A pair is `q and r` or `q or r`."""

    def __init__(
        self, literals: list[Condition], counts: Conjunctions, weights: np.ndarray, bar: float
    ) -> None:
        self.literal, self.counts, self.weights, self.bar = literals, counts, weights, bar
        self.opposite = np.arange(len(literals)) ^ 1
        self.two = counts.two(weights)
        self.one = self.two.diagonal()
        self.total = self.one[0] + self.one[1]

    @cached_property
    def three(self) -> np.ndarray:
        return self.counts.three(self.weights)

    @cached_property
    def negated(self) -> "_Shapes":
        """The same search for programs whose negation is above the bar."""
        return _Shapes(self.literal, self.counts, -self.weights, self.bar - self.total)

    @cached_property
    def ceiling(self) -> np.ndarray:
        """For each (p, q), no less than a perfect program would gather within `p and q`."""
        return self.counts.two(np.maximum(self.weights, 0))

    @cached_property
    def otherwise(self) -> np.ndarray:
        """For each p, the greatest weight of `not p and q`."""
        return self.two.max(axis=0)[self.opposite]

    @cached_property
    def best_third(self) -> np.ndarray:
        """For each (p, q), the greatest weight of `p and q and r`."""
        return self.three.max(axis=0)

    @cached_property
    def best_pair(self) -> np.ndarray:
        """For each p, the greatest weight of `p and pair`."""
        return np.maximum(self.best_third.max(axis=0), self.one - self.three.min(axis=0).min(axis=0))

    @cached_property
    def split(self) -> np.ndarray:
        """For each (p, q), the greatest weight of `p and (r if q else s)`."""
        return self.best_third + self.best_third[:, self.opposite]

    def single(self) -> Condition | None:
        return self._above(self.one, lambda p: self.literal[p])

    def conjunction(self) -> Condition | None:
        return self._above(self.two, self._both)

    def choice(self) -> Condition | None:
        return self._above(self.otherwise + self.otherwise[self.opposite], lambda p: self._if(self.two, p))

    def and_pair(self) -> Condition | None:
        return self._above(self.best_pair, lambda p: both(self.literal[p], self._pair_within(p)))

    def and_choice(self) -> Condition | None:
        return self._above(self.split, lambda p, q: both(self.literal[p], self._if(self.three[p], q)))

    def pair_as_branch(self) -> Condition | None:
        return self._above(self.best_pair + self.otherwise, lambda p: self._where(p, self._pair_within(p)))

    def choice_as_branch(self) -> Condition | None:
        values = self.split + self.otherwise[:, None]
        return self._above(values, lambda p, q: self._where(p, self._if(self.three[p], q)))

    def pair_as_condition(self) -> Condition | None:
        inside, outside = self.three, self.one[:, None, None] - self.three
        return self._above(
            self.best_third + outside.max(axis=0),
            lambda p, q: If(self._both(p, q), self._single(inside[:, p, q]), self._single(outside[:, p, q])),
        )

    def chain(self) -> Condition | None:
        """`p and q and pair`, and `p and (not q or pair)`: the pair matters only within `p and q`."""
        outside = self.two[:, self.opposite]
        fixed = np.maximum(outside, np.maximum(outside.T, 0))
        outer = _pairs_where(fixed + self.ceiling > self.bar)
        inner = _all_pairs(len(fixed))
        four = self.counts.four(self.weights, outer, inner)
        ands, ors = four.max(axis=1, initial=-np.inf), self.two[outer] - four.min(axis=1, initial=np.inf)

        def build(at: int) -> Condition:
            p, q = outer[0][at], outer[1][at]
            if outside[q, p] > outside[p, q]:
                p, q = q, p
            pair = int(four[at].argmax() if ands[at] >= ors[at] else four[at].argmin())
            last = self._pair(inner, pair)
            last = last if ands[at] >= ors[at] else negate(last)
            rest = either(self.literal[q ^ 1], last) if outside[p, q] > 0 else both(self.literal[q], last)
            return both(self.literal[p], rest)

        return self._above(fixed[outer] + np.maximum(ands, ors), build)

    def two_clauses(self) -> Condition | None:
        """`not (p and q) and not (r and s)`: everything, less two conjunctions."""
        lost = self.ceiling
        affordable = lost[0, 0] + lost[1, 1] - lost > self.bar
        # The first, the one that sheds more negative weight, must shed half of what is needed.
        first = _pairs_where(affordable & (self.total + 2 * (lost - self.two) - lost > self.bar))
        second = _pairs_where(affordable)
        return self._above(
            self.counts.four(self.weights, first, second)
            - self.two[second]
            + (self.total - self.two[first])[:, None],
            lambda a, b: negate(either(self._pair(first, a), self._pair(second, b))),
        )

    def choice_as_condition(self) -> Condition | None:
        """`s if (q if p else r) else t`: the condition matters only where s and t differ."""
        differing = self.ceiling[:, self.opposite]
        ss, ts = np.nonzero(np.triu(self.two + differing + differing.T > self.bar, 1))
        change = self.three[:, ss] - self.three[:, ts]
        within = change.max(axis=0)
        return self._above(
            self.one[ts, None] + within + within[:, self.opposite],
            lambda at, p: If(self._if(change[:, at].T, p), self.literal[ss[at]], self.literal[ts[at]]),
        )

    def _above(self, values: np.ndarray, build: Callable[..., Condition]) -> Condition | None:
        return build(*_argmax(values)) if values.size and values.max() > self.bar else None

    def _single(self, one: np.ndarray) -> Condition:
        return self.literal[one.argmax()]

    def _both(self, p: int, q: int) -> Condition:
        return both(self.literal[p], self.literal[q])

    def _pair(self, pairs: Pairs, at: int) -> Condition:
        return self._both(int(pairs[0][at]), int(pairs[1][at]))

    def _if(self, two: np.ndarray, p: int) -> Condition:
        return If(self.literal[p], self._single(two[p]), self._single(two[p ^ 1]))

    def _where(self, p: int, then: Condition) -> Condition:
        return If(self.literal[p], then, self._single(self.two[p ^ 1]))

    def _pair_within(self, p: int) -> Condition:
        two = self.three[p]
        if two.max() >= self.one[p] - two.min():
            return self._both(*_argmax(two))
        return negate(self._both(*_argmax(-two)))


# Every program of up to seven nodes has one of these (size, shape, negated), or equals a smaller program.
# One with `or` at its root is the negation of one with `and`, which is sought under the opposite weights.
SHAPES: tuple[tuple[int, Callable[[_Shapes], Condition | None], bool], ...] = (
    (1, _Shapes.single, False),
    (3, _Shapes.conjunction, False),
    (3, _Shapes.conjunction, True),
    (4, _Shapes.choice, False),
    (5, _Shapes.and_pair, False),
    (5, _Shapes.and_pair, True),
    (6, _Shapes.and_choice, False),
    (6, _Shapes.and_choice, True),
    (6, _Shapes.pair_as_branch, False),
    (6, _Shapes.pair_as_condition, False),
    (7, _Shapes.choice_as_branch, False),
    (7, _Shapes.chain, False),
    (7, _Shapes.chain, True),
    (7, _Shapes.two_clauses, False),
    (7, _Shapes.two_clauses, True),
    (7, _Shapes.choice_as_condition, False),
)


def _pairs_where(promising: np.ndarray) -> Pairs:
    """The pairs of literals of two different predicates that a bound does not rule out."""
    ps, qs = _all_pairs(len(promising))
    kept = promising[ps, qs]
    return ps[kept], qs[kept]


@cache
def _all_pairs(literals: int) -> Pairs:
    predicate = np.arange(literals) // 2
    ps, qs = np.nonzero(predicate[:, None] < predicate)
    return ps, qs


def _argmax(values: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(values.argmax(), values.shape)))
