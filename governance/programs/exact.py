"""The best program of up to seven nodes over a set of predicates, by exact search.

F1 is 2·TP / (positives + answers). A program beats one with ratio TP₀ / D₀ exactly when
D₀·TP − TP₀·(positives + answers) > 0 (Dinkelbach), and that is a sum of one weight for each neighbour where
the program is true. Under a sum the branches of an `if` are independent, and a program's value is a signed
sum of the weights of conjunctions of at most four literals. Those are population counts on bitsets.

Literal 2i is predicate i, and 2i + 1 its negation. All sums are whole numbers below 2⁵³, and so exact.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from governance.programs.language import Cells, Condition, Constant, If, both, either, negate
from governance.programs.scoring import rarer

MAX_EXACT_SIZE = 7
ROW_WEIGHT = 2.0**44  # outweighs all neighbours together, so the best program is right on the row

Found = tuple[float, Condition]
NOTHING: Found = -np.inf, Constant(False)


def exact_search(
    predicates: Sequence[Condition], cells: Cells, decisions: np.ndarray, max_size: int
) -> list[Condition]:
    """Programs of rising F1 for the rarer decision, each the best of its shape, the smallest shapes first.

    The last is the best of at most `max_size` nodes, and the smallest such. All give `decisions[0]` for the
    first row of `cells`.
    """
    wanted = rarer(decisions)
    target = decisions == wanted
    front: list[Condition] = [Constant(bool(target[0]))]
    if predicates and target.any():
        counts = _Counts(predicates, cells, target)
        sums = counts.to_beat(cells.truth(front[0]))
        for _, shape, negated in (entry for entry in SHAPES if entry[0] <= max_size):
            best = None
            while sums and (found := shape(sums[negated]))[0] > sums[negated].bar:
                best = negate(found[1]) if negated else found[1]
                sums = counts.to_beat(cells.truth(best))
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


class _Counts:
    """How many neighbours satisfy conjunctions of literals. The first axis is: target, other, the row."""

    def __init__(self, predicates: Sequence[Condition], cells: Cells, target: np.ndarray) -> None:
        self.target = target
        self.literals = [literal for predicate in predicates for literal in (predicate, negate(predicate))]
        truth = np.array([np.ones(len(target), dtype=bool), *map(cells.truth, predicates)])
        groups = [_pack(truth[:, target]), _pack(truth[:, ~target]), _pack(truth[:, :1])]
        self._groups = slice(len(groups[0])), slice(len(groups[0]), -1), slice(-1, None)
        basis = np.concatenate(groups)  # (words, 1 + predicates): True, then each predicate
        self.bits = np.repeat(basis[:, 1:], 2, axis=1)
        self.bits[:, 1::2] ^= basis[:, :1]

        # Only conjunctions of plain predicates are counted; `not p` is 1 − p.
        width = len(truth)
        self.expand = np.zeros((len(self.literals), width))
        self.expand[:, 1:] = np.kron(np.eye(width - 1), [[1], [-1]])
        self.expand[1::2, 0] = 1
        first, second = np.triu_indices(width)
        self.products = basis[:, first] & basis[:, second]
        self.product_of = np.empty((width, width), dtype=int)
        self.product_of[first, second] = self.product_of[second, first] = np.arange(len(first))
        self.triples = self.joint(basis, self.products)[:, :, self.product_of]
        self.pairs = self.expand @ self.triples[:, 0] @ self.expand.T

    def joint(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where bitsets of shapes (words, a) and (words, b) meet, counted: (3, a, b)."""
        ones = np.bitwise_count(first[:, :, None] & second[:, None, :])
        return np.array([ones[words].sum(axis=0, dtype=np.uint16) for words in self._groups], dtype=float)

    def to_beat(self, answers: np.ndarray) -> "tuple[_Sums, _Sums] | None":
        """The sums under the weights of `answers` and under their opposites; None if they are perfect."""
        if np.array_equal(answers, self.target):
            return None
        weights, bar = f1_weights(self.target, answers)
        total = weights @ self.triples[:, 0, 0, 0]
        return _Sums(self, weights, bar), _Sums(self, -weights, bar - total)


class _Sums:
    """The weight of each conjunction, and the best program of each shape. One above `bar` improves."""

    def __init__(self, counts: _Counts, weights: np.ndarray, bar: float) -> None:
        self.counts, self.weights, self.bar = counts, weights, bar
        self.literal = counts.literals
        self.opposite = np.arange(len(self.literal)) ^ 1
        self.two = _weigh(weights, counts.pairs)
        self.one = self.two.diagonal()

    @cached_property
    def three(self) -> np.ndarray:
        expand = self.counts.expand
        return _weigh(expand, expand @ _weigh(self.weights, self.counts.triples) @ expand.T)

    @cached_property
    def best_third(self) -> np.ndarray:
        """For each (p, q), the greatest weight of `p and q and r`."""
        return self.three.max(axis=0)

    @cached_property
    def ceiling(self) -> np.ndarray:
        """For each (p, q), the weight that a perfect program would gather within `p and q`."""
        return _weigh(self.weights.clip(min=0), self.counts.pairs)

    @cached_property
    def best_pair(self) -> np.ndarray:
        """For each p, the greatest weight of `p and (q and r)` or `p and (q or r)`."""
        return np.maximum(self.best_third.max(axis=0), self.one - self.three.min(axis=0).min(axis=0))

    @cached_property
    def split(self) -> np.ndarray:
        """For each (p, q), the greatest weight of `p and (r if q else s)`."""
        return self.best_third + self.best_third[:, self.opposite]

    @cached_property
    def otherwise(self) -> np.ndarray:
        """For each p, the greatest weight of `not p and q`."""
        return self.two.max(axis=1)[self.opposite]

    def single(self) -> Found:
        return self.one.max(), self._single(self.one)

    def conjunction(self) -> Found:
        p, q = _argmax(self.two)
        return self.two[p, q], both(self.literal[p], self.literal[q])

    def choice(self) -> Found:
        (p,) = _argmax(values := self.otherwise + self.otherwise[self.opposite])
        return values[p], self._if(self.two, p)

    def and_pair(self) -> Found:
        (p,) = _argmax(self.best_pair)
        return self.best_pair[p], both(self.literal[p], self._pair(self.three[p], self.one[p]))

    def and_choice(self) -> Found:
        p, q = _argmax(self.split)
        return self.split[p, q], both(self.literal[p], self._if(self.three[p], q))

    def pair_as_branch(self) -> Found:
        (p,) = _argmax(values := self.best_pair + self.otherwise)
        then = self._pair(self.three[p], self.one[p])
        return values[p], If(self.literal[p], then, self._single(self.two[p ^ 1]))

    def pair_as_condition(self) -> Found:
        p, q = _argmax(values := self.best_third + (self.one[:, None, None] - self.three).max(axis=0))
        inside, condition = self.three[p, q], both(self.literal[p], self.literal[q])
        return values[p, q], If(condition, self._single(inside), self._single(self.one - inside))

    def choice_as_branch(self) -> Found:
        p, q = _argmax(values := self.split + self.otherwise[:, None])
        return values[p, q], If(self.literal[p], self._if(self.three[p], q), self._single(self.two[p ^ 1]))

    def chain(self) -> Found:
        """`p and q and pair`, and `p and (not q or pair)`: the pair matters only within `p and q`."""
        outside = self.two[:, self.opposite]
        fixed = np.maximum(outside, outside.T).clip(min=0)
        ps, qs = self._pairs_where(fixed + self.ceiling > self.bar)
        if not len(ps):
            return NOTHING
        counts = self.counts
        plain = _weigh(self.weights, counts.joint(counts.bits[:, ps] & counts.bits[:, qs], counts.products))
        four = counts.expand @ plain[:, counts.product_of] @ counts.expand.T
        values = fixed[ps, qs] + np.maximum(four.max(axis=(1, 2)), self.two[ps, qs] - four.min(axis=(1, 2)))
        best = values.argmax()
        p, q = ps[best], qs[best]
        pair = self._pair(four[best], self.two[p, q])
        if outside[q, p] > outside[p, q]:
            p, q = q, p
        rest = either(self.literal[q ^ 1], pair) if outside[p, q] > 0 else both(self.literal[q], pair)
        return values[best], both(self.literal[p], rest)

    def two_clauses(self) -> Found:
        """`not (p and q) and not (r and s)`: everything, less two conjunctions."""
        total, perfect = self.one[0] + self.one[1], self.ceiling[0, 0] + self.ceiling[1, 1]
        ps, qs = self._pairs_where(perfect - self.ceiling > self.bar)
        weight, lost = self.two[ps, qs], self.ceiling[ps, qs]
        # The first conjunction, the one that sheds more negative weight, must shed half of what is needed.
        firsts = np.flatnonzero(total + 2 * (lost - weight) - lost > self.bar)
        # The two overlap in no more positive weight than either holds.
        hopeful = total - weight[firsts, None] - weight + np.minimum(lost[firsts, None], lost) > self.bar
        firsts, seconds = firsts[hopeful.any(axis=1)], np.flatnonzero(hopeful.any(axis=0))
        if not len(firsts):
            return NOTHING
        bits = self.counts.bits[:, ps] & self.counts.bits[:, qs]
        shared = _weigh(self.weights, self.counts.joint(bits[:, firsts], bits[:, seconds]))
        first, second = _argmax(values := total - weight[firsts, None] - weight[seconds] + shared)
        clauses = (
            either(self.literal[ps[at] ^ 1], self.literal[qs[at] ^ 1])
            for at in (firsts[first], seconds[second])
        )
        return values[first, second], both(*clauses)

    def choice_as_condition(self) -> Found:
        """`s if (q if p else r) else t`: the condition matters only where s and t differ."""
        differing = self.ceiling[:, self.opposite]
        ss, ts = np.nonzero(np.triu(self.two + differing + differing.T > self.bar, 1))
        if not len(ss):
            return NOTHING
        change = self.three[ss] - self.three[ts]
        within = change.max(axis=1)
        best, p = _argmax(values := self.one[ts, None] + within + within[:, self.opposite])
        return values[best, p], If(self._if(change[best], p), self.literal[ss[best]], self.literal[ts[best]])

    def _pairs_where(self, promising: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of literals of two different predicates that a bound does not rule out."""
        ps, qs = np.nonzero(promising)
        distinct = ps // 2 < qs // 2
        return ps[distinct], qs[distinct]

    def _single(self, one: np.ndarray) -> Condition:
        return self.literal[one.argmax()]

    def _if(self, two: np.ndarray, condition: int) -> Condition:
        return If(self.literal[condition], self._single(two[condition]), self._single(two[condition ^ 1]))

    def _pair(self, two: np.ndarray, total: float) -> Condition:
        if two.max() >= total - two.min():
            return both(*(self.literal[at] for at in _argmax(two)))
        return either(*(self.literal[at ^ 1] for at in _argmax(-two)))


# Every program of up to seven nodes has one of these (size, shape, negated), or equals a smaller program.
# One with `or` at its root is the negation of one with `and`, which is sought under the opposite weights.
SHAPES: tuple[tuple[int, Callable[[_Sums], Found], bool], ...] = (
    (1, _Sums.single, False),
    (3, _Sums.conjunction, False),
    (3, _Sums.conjunction, True),
    (4, _Sums.choice, False),
    (5, _Sums.and_pair, False),
    (5, _Sums.and_pair, True),
    (6, _Sums.and_choice, False),
    (6, _Sums.and_choice, True),
    (6, _Sums.pair_as_branch, False),
    (6, _Sums.pair_as_condition, False),
    (7, _Sums.choice_as_branch, False),
    (7, _Sums.chain, False),
    (7, _Sums.chain, True),
    (7, _Sums.two_clauses, False),
    (7, _Sums.two_clauses, True),
    (7, _Sums.choice_as_condition, False),
)


def _pack(truth: np.ndarray) -> np.ndarray:
    """Booleans of shape (sets, n) as bitsets of shape (words, sets)."""
    padded = np.zeros((len(truth), -(-truth.shape[1] // 64) * 64), dtype=bool)
    padded[:, : truth.shape[1]] = truth
    return np.ascontiguousarray(np.packbits(padded, axis=1).view(np.uint64).T)


def _weigh(weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sum over the last axis of `weights` and the first of `counts`."""
    return (weights @ counts.reshape(len(counts), -1)).reshape(weights.shape[:-1] + counts.shape[1:])


def _argmax(values: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(values.argmax(), values.shape)))
