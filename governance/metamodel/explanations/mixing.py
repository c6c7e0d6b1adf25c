"""The mean of a product over reference rows, when some features are taken from the row to be explained.

A factor that lies wholly on one side leaves the mean, or becomes its weight. A function with features on both
sides would cost rows × reference evaluations. But most often it sees each side through one number, as in
tanh(a + b), and then the mean is a function of a alone: piecewise linear for a hinge, and else smooth enough
to interpolate to rounding error. Nothing here depends on which other rows are in the batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod

import numpy as np
from numpy.polynomial import chebyshev

from governance.meijer.catalogue import FAMILIES
from governance.metamodel.expression import Apply, Factor, Inputs, Node, Sum, Term, columns_of

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]

BLOCK = 1 << 15  # cells at a time, which stay in the cache
NODES = chebyshev.chebpts2(40)
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(NODES, len(NODES) - 1))
TOLERANCE = 1e-13
HINGES = {"max": (0, 1), "min": (1, 0), "abs": (-1, 1)}  # the slopes before and after the kink


@dataclass(frozen=True)
class _Separated:
    """A node that equals kernel(a, b), with a from the features of the row and b from the others."""

    a: np.ndarray  # on the rows, and then on the reference
    b: np.ndarray  # on the reference
    kernel: Kernel


class Mixer:
    def __init__(self, rows: Inputs, reference: Inputs) -> None:
        self.schema = rows.schema
        self.row_count = len(next(iter(rows.values.values())))
        self.both = Inputs(
            rows.schema,
            {name: np.concatenate([values, reference.values[name]]) for name, values in rows.values.items()},
            {name: np.concatenate([flags, reference.missing[name]]) for name, flags in rows.missing.items()},
        )
        self.count = len(next(iter(self.both.values.values())))
        # By identity, since hashing a tree costs as much as walking it. The expression outlives this object.
        self._values: dict[int, np.ndarray] = {}
        self._players: dict[int, frozenset[int]] = {}

    def players(self, node: Node) -> frozenset[int]:
        if id(node) not in self._players:
            self._players[id(node)] = frozenset(map(self._player, columns_of(node)))
        return self._players[id(node)]

    def worths(self, coefficient: float, factors: Sequence[Factor], players: list[int]) -> np.ndarray:
        """Shape (subsets, rows): the product's mean over the reference, with a subset taken from the row."""
        # First, for each subset, the product of the factors that lie wholly within it.
        within = np.empty((1 << len(players), self.count))
        within[0] = 1
        for place, player in enumerate(players):
            alone = self._combined(np.multiply, [one for one in factors if self.players(one) == {player}])
            np.multiply(within[: 1 << place], alone, out=within[1 << place : 2 << place])
        coefficient *= prod(float(self._value(one)[0]) for one in factors if not self.players(one))
        subsets, split = np.arange(len(within)), np.zeros(len(within), dtype=bool)
        joint = [one for one in factors if len(self.players(one)) > 1]
        for factor in joint:
            bits = sum(1 << players.index(player) for player in self.players(factor))
            within[subsets & bits == bits] *= self._value(factor)
            split |= (subsets & bits != bits) & (subsets & bits != 0)

        scales, weights = within[:, : self.row_count], within[::-1, self.row_count :]
        share = coefficient / weights.shape[1]
        worths = scales * (share * weights.sum(axis=1))[:, None]
        for subset in np.flatnonzero(split):
            own = frozenset(player for place, player in enumerate(players) if subset >> place & 1)
            mixed = self._sides(joint, own)[2]
            worths[subset] = scales[subset] * self._mixed_sums(mixed, own, share * weights[subset])
        return worths

    def _mixed_sums(self, mixed: list[Apply], own: frozenset[int], weights: np.ndarray) -> np.ndarray:
        """Shape (rows,): the weighted sum over the reference of functions with features on both sides."""
        if len(mixed) > 1 or (separated := self._separate(mixed[0], own)) is None:
            return self._every_pair(mixed, own, weights)
        b, inverse = np.unique(separated.b, return_inverse=True)
        weights = np.bincount(inverse, weights)
        a, known = separated.a[: self.row_count], np.unique(separated.a[self.row_count :])
        if mixed[0].family in HINGES and not self._sides(mixed[0].argument.terms, own)[2]:
            return _hinge_sums(mixed[0], a + mixed[0].argument.constant, b, weights)
        a, inverse = np.unique(a, return_inverse=True)
        return _smooth_sums(separated.kernel, a, known, b, weights)[inverse]

    def _player(self, column: str) -> int:
        return int(self.schema.feature_index[self.schema.position[column]])

    def _value(self, node: Node) -> np.ndarray:
        if id(node) not in self._values:
            self._values[id(node)] = np.broadcast_to(node.evaluate(self.both), self.count)
        return self._values[id(node)]

    def _combined(self, operation: np.ufunc, nodes: list[Node]) -> np.ndarray:
        return reduce(operation, map(self._value, nodes), np.full(self.count, float(operation.identity)))

    def _sides(self, nodes: Sequence[Node], own: frozenset[int]) -> tuple[list, list, list]:
        """The nodes with only the row's features, those with none of them, and those with some."""
        sides: tuple[list, list, list] = ([], [], [])
        for node in nodes:
            players = self.players(node)
            sides[0 if players <= own else 1 if players.isdisjoint(own) else 2].append(node)
        return sides

    def _separate(self, node: Apply | Term | Sum, own: frozenset[int]) -> _Separated | None:
        children = (
            (node.argument,)
            if isinstance(node, Apply)
            else node.terms
            if isinstance(node, Sum)
            else node.factors
        )
        inside, outside, mixed = self._sides(children, own)
        if not mixed:
            join = np.add if isinstance(node, Sum) else np.multiply
            b = self._combined(join, outside)[self.row_count :]
            inner: _Separated | None = _Separated(self._combined(join, inside), b, join)
        else:
            inner = self._separate(mixed[0], own) if len(children) == 1 else None
        if inner is None:
            return None
        kernel = inner.kernel
        return _Separated(inner.a, inner.b, lambda a, b: _finish(node, kernel(a, b)))

    def _every_pair(self, factors: list[Apply], own: frozenset[int], weights: np.ndarray) -> np.ndarray:
        """The general case, over the distinct rows of each side."""
        names = columns_of(*factors)

        def distinct(from_row: bool, part: slice) -> tuple[np.ndarray, np.ndarray]:
            side = [name for name in names if (self._player(name) in own) == from_row]
            table = [held[name][part] for name in side for held in (self.both.values, self.both.missing)]
            _, first, inverse = np.unique(np.array(table).T, axis=0, return_index=True, return_inverse=True)
            return first + part.start, inverse.ravel()

        rows, inverse = distinct(True, slice(0, self.row_count))
        others, groups = distinct(False, slice(self.row_count, None))

        def kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            def value(node: Node) -> np.ndarray:
                if self.players(node) <= own:
                    return self._value(node)[left]
                if self.players(node).isdisjoint(own):
                    return self._value(node)[right]
                if isinstance(node, Sum):
                    return _finish(node, reduce(np.add, sorted(map(value, node.terms), key=np.ndim)))
                if isinstance(node, Term):
                    return _finish(node, reduce(np.multiply, sorted(map(value, node.factors), key=np.ndim)))
                assert isinstance(node, Apply)  # a leaf has one feature
                return _finish(node, value(node.argument))

            return reduce(np.multiply, map(value, factors))

        return _direct_sums(kernel, rows, others, np.bincount(groups, weights))[inverse]


def _finish(node: Apply | Term | Sum, inner: np.ndarray) -> np.ndarray:
    """The node's value, from that of its argument, the product of its factors or the sum of its terms."""
    if isinstance(node, Apply):
        return FAMILIES[node.family].value(inner, *node.parameters)
    return node.constant + inner if isinstance(node, Sum) else node.coefficient * inner


def _direct_sums(kernel: Kernel, a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_r weights[r] · kernel(a[i], b[r]). Not by BLAS, whose rounding changes with the number of rows."""
    sums, step = np.empty(len(a)), max(1, BLOCK // len(b))
    for start in range(0, len(a), step):
        sums[start : start + step] = (kernel(a[start : start + step, None], b) * weights).sum(axis=1)
    return sums


def _hinge_sums(node: Apply, a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The same for f(a + b) with f = kink + slope · (a + b − kink), from running sums over the sorted b."""
    (before, after), (kink,) = HINGES[node.family], node.parameters or (0.0,)
    middle = b[len(b) // 2]  # keeps the running sums small where b is far from 0
    offset = a + middle - kink
    mass, moment = (np.append(0, np.cumsum(part)) for part in (weights, weights * (b - middle)))
    split = np.searchsorted(b, kink - a)
    below, whole = offset * mass[split] + moment[split], offset * mass[-1] + moment[-1]
    return kink * mass[-1] + before * below + after * (whole - below)


def _smooth_sums(
    kernel: Kernel, a: np.ndarray, known: np.ndarray, b: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The same by Chebyshev interpolation over `known`, the sorted values that a has on the reference.

    A piece counts only if its coefficients have died out and it is right at values that it did not see.
    Otherwise it is halved, until summing directly is as cheap.
    """
    if len(known) <= 3 * len(NODES) or not len(a):
        return _direct_sums(kernel, a, b, weights)
    middle, half = (known[-1] + known[0]) / 2, (known[-1] - known[0]) / 2
    checks = known[len(known) // 16 :: len(known) // 8]
    with np.errstate(all="ignore"):  # a node may fall in a gap where the function is not defined
        exact = _direct_sums(kernel, np.append(middle + half * NODES, checks), b, weights)
        coefficients = (TO_COEFFICIENTS * exact[: len(NODES)]).sum(axis=1)
        misses = chebyshev.chebval((checks - middle) / half, coefficients) - exact[len(NODES) :]
        error = np.abs(np.append(coefficients[-3:], misses)).max()
    if not error <= TOLERANCE * np.abs(exact[len(NODES) :]).max():
        cut = len(known) // 2
        first, second = np.split(a, [np.searchsorted(a, known[cut])])
        parts = ((first, known[: cut + 1]), (second, known[cut:]))
        return np.concatenate([_smooth_sums(kernel, some, piece, b, weights) for some, piece in parts])
    covered = (known[0] <= a) & (a <= known[-1])
    sums = np.empty(len(a))
    sums[covered] = chebyshev.chebval((a[covered] - middle) / half, coefficients)
    sums[~covered] = _direct_sums(kernel, a[~covered], b, weights)
    return sums
