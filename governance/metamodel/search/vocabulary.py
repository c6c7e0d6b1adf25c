"""The factors of one column that an equation can take up, scored on bins of rows instead of on rows.

At a site with weights v, a factor f would gain (Σ v·e·f̃)² / Σ v²·f̃² of a residual e, where f̃ is f less its
mean. Both sums need only the totals of v·e and v² in each bin of f's column, and one sparse product gives
those for every site and column.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from governance.meijer.catalogue import Space
from governance.metamodel.expression import Leaf, Missing, OneOf, Sum, Threshold, Variable, affine
from governance.metamodel.search import shapes
from governance.metamodel.search.algebra import tidy
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.shapes import Shape
from governance.tabular import Column

BINS = 32
FORMULA_BINS = 64
FORMULA_STARTS = 4  # words of a kind tried as the first term of a one-column formula: the best can mislead
MIN_WAVE_VALUES = 20  # a sine can be bent through fewer values without meaning anything
OUTSIDER = 0.3  # of the best word's worth: below it a word is not worth scoring exactly
MAX_SET = 12  # levels named in one test


@dataclass(frozen=True)
class Word:
    """A column or a test, or a shape of a column."""

    leaf: Leaf
    shape: Shape | None = None

    def written(self) -> Sum:
        return affine(self.leaf) if self.shape is None else self.shape.applied(affine(self.leaf))


@dataclass(frozen=True)
class Pick:
    site: int
    word: Word
    size: int
    kind: str


class Kind:
    """Words of one form for each of several columns, with their standardised values in each bin."""

    def __init__(self, entries: list[tuple[int, list[Word], np.ndarray]], bins: int) -> None:
        self.blocks = np.array([block for block, _, _ in entries])
        self.words = [words for _, words, _ in entries]
        self.size = sum(factor.size for factor in tidy(self.words[0][0].written()).terms[0].factors)
        self.table = np.zeros((len(entries), bins, max(map(len, self.words))), dtype=np.float32)
        for table, (_, _, values) in zip(self.table, entries, strict=True):
            standard = (values - values.mean(axis=0)) / values.std(axis=0)
            table[: len(values), : values.shape[1]] = np.where(np.isfinite(standard).all(axis=0), standard, 0)
        self.squares = self.table**2

    def gains(self, pull: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """From totals of shape (blocks, sites, bins), with each site's mass 1, to (columns, sites, words)."""
        pull, mass = pull[self.blocks], mass[self.blocks]
        squares = mass @ self.squares
        return (pull @ self.table) ** 2 / (squares * (1 + 1e-4) - (mass @ self.table) ** 2 + 1e-9)


class Vocabulary:
    """For a `formula`, only smooth words, and more of them. Choose the rows with `on` before screening."""

    _membership: sparse.csc_array  # (blocks · bins, rows): 1 where the row is in the bin

    def __init__(self, problem: Problem, space: Space, *, formula: bool = False) -> None:
        self.problem, self.space, self.formula = problem, space, formula
        self.piecewise = not formula and shapes.lies_in("abs", (), space)
        self.bins = FORMULA_BINS if formula else BINS
        self.plain: list[Word] = []  # one simple word for each column
        self._known: dict[Leaf | int, np.ndarray] = {}
        self._blocks: list[np.ndarray] = []
        self._entries: dict[str, list[tuple[int, list[Word], np.ndarray]]] = defaultdict(list)
        self._levels: list[tuple[int, OneOf]] = []
        for name, values in problem.inputs.values.items():
            column = problem.inputs.schema[name]
            if column.kind == "category":
                self._add_levels(column, values)
            elif values.min() < values.max():
                self._add_number(column, values)
            if (missing := problem.inputs.missing[name]).any():
                self._add_line(Missing(name), self._add_block(missing), np.arange(2.0))
        self.kinds = {kind: Kind(entries, self.bins) for kind, entries in self._entries.items()}
        places = np.array(self._blocks, dtype=np.int32).reshape(-1, len(problem))
        self._places = (places + self.bins * np.arange(len(places), dtype=np.int32)[:, None]).T.copy()

    def on(self, rows: np.ndarray, problem: Problem) -> Vocabulary:
        """The same words for a problem on some of the rows."""
        other, places = copy(self), self._places[rows]
        other.problem = problem
        other._membership = sparse.csc_array(
            (
                np.ones(places.size, dtype=np.float32),
                places.ravel(),
                places.shape[1] * np.arange(len(rows) + 1, dtype=np.int32),
            ),
            shape=(self.bins * places.shape[1], len(rows)),
        )
        other._known = {}
        return other

    def values(self, word: Word) -> np.ndarray:
        values = self.problem.leaf(word.leaf)
        return values if word.shape is None else word.shape.values(values)

    def standard(self, word: Word) -> np.ndarray:
        """Its values centred and within [−1, 1], which float32 can hold whatever the units."""
        key = word.leaf if word.shape is None else id(word)
        if key not in self._known:
            values = self.values(word)
            values = values - values.mean()
            self._known[key] = (values / (np.abs(values).max() + 1e-300)).astype(np.float32)
        return self._known[key]

    def best(
        self,
        weights: np.ndarray,
        residuals: np.ndarray,
        costs: np.ndarray,
        count: int,
        *,
        separately: bool = False,
    ) -> Iterator[Pick]:
        """Of each kind, the `count` pairs of site and column that gain most for their nodes.

        `weights` has shape (sites, rows) and rows of norm 1; `residuals` broadcasts against it. A word far
        behind the best of all is left out, or with `separately`, one far behind the best at its site.
        """
        sites = len(weights)
        totals = self._membership @ np.concatenate([weights * residuals, weights * weights]).T
        totals = totals.reshape(-1, self.bins, 2 * sites).transpose(0, 2, 1)
        mass = np.ascontiguousarray(totals[:, sites:])
        pull = totals[:, :sites] - mass * totals[:, :sites].sum(axis=2, keepdims=True)
        starts = FORMULA_STARTS if self.formula and len(self.plain) == 1 and sites <= 2 else 1
        scored = []
        for name, kind in self.kinds.items():
            gains = kind.gains(pull, mass)
            scored.append((name, kind, gains, gains.max(axis=2) / (costs + kind.size)))
        leaders = np.max([worth.max(axis=0) for *_, worth in scored], axis=0, initial=0) if scored else 0
        for name, kind, gains, worth in scored:
            bar = 0 if self.formula else OUTSIDER * (leaders if separately else np.max(leaders))
            for column, site in _top(np.where(worth >= bar, worth, 0), count):
                for place in np.argsort(-gains[column, site, : len(kind.words[column])], kind="stable")[
                    :starts
                ]:
                    yield Pick(site, kind.words[column][place], kind.size, name)
        if self._levels:
            yield from self._best_sets(pull, mass, costs, count)

    def _best_sets(self, pull: np.ndarray, mass: np.ndarray, costs: np.ndarray, count: int) -> Iterator[Pick]:
        """The levels that pull the same way, the strongest first, for as long as each pays for its node."""
        blocks = [block for block, _ in self._levels]
        pull, mass = pull[blocks, :, :-1], mass[blocks, :, :-1]
        order = np.argsort(pull / np.sqrt(mass + 1e-9), axis=2, kind="stable")
        order = np.stack([order[..., :MAX_SET], order[..., : -MAX_SET - 1 : -1]], axis=2)
        pulls, masses = (
            np.take_along_axis(one[:, :, None], order, axis=3).cumsum(axis=3) for one in (pull, mass)
        )
        worth = (
            pulls**2 / (masses * (1 + 1e-4 - masses) + 1e-9) / (costs[:, None, None] + 1 + np.arange(MAX_SET))
        )
        for place, site, end in _top(worth.max(axis=3), 2 * count):
            offered = self._levels[place][1]
            chosen = order[place, site, end, : worth[place, site, end].argmax() + 1]
            if levels := tuple(offered.levels[code] for code in sorted(chosen) if code < len(offered.levels)):
                yield Pick(site, Word(OneOf(offered.column, levels)), len(levels), "levels")

    def _add_block(self, codes: np.ndarray) -> int:
        self._blocks.append(codes)
        return len(self._blocks) - 1

    def _add_line(self, leaf: Leaf, block: int, centres: np.ndarray) -> None:
        self.plain.append(Word(leaf))
        self._entries["line"].append((block, [Word(leaf)], centres[:, None]))

    def _add_levels(self, column: Column, codes: np.ndarray) -> None:
        """Many levels take several blocks. The last bin of each holds all rows that are not its own."""
        rest = self.bins - 1
        for first in range(0, len(column.levels), rest):
            own = np.where((codes >= first) & (codes < first + rest), codes - first, rest)
            self._levels.append(
                (self._add_block(own), OneOf(column.name, column.levels[first : first + rest]))
            )
        self.plain += [Word(OneOf(column.name, (level,))) for level in column.levels[:1]]

    def _add_number(self, column: Column, values: np.ndarray) -> None:
        knots = _cuts(values, self.bins - 1)
        codes = np.searchsorted(knots, values, side="right")
        centres = np.bincount(codes, values) / np.bincount(codes)
        leaf, block = Variable(column.name), self._add_block(codes)
        self._add_line(leaf, block, centres)
        if len(knots) < 2:
            return
        low, high, spread = column.low, column.high, float(values.std())
        kinds = shapes.curves(knots, low, high, spread, self.space)
        if self.formula or len(knots) >= MIN_WAVE_VALUES:
            kinds |= shapes.waves(low, high, 8 if self.formula else 3)
        if self.formula:
            kinds |= shapes.specials(knots, low, high, spread, self.space)
        if self.piecewise:
            kinds |= shapes.kinks(knots[:-1])
            steps = [Word(Threshold(column.name, t)) for t in knots]
            self._entries["step"].append((block, steps, (centres[:, None] >= knots).astype(float)))
        for kind, found in shapes.within(self.space, kinds).items():
            table = np.array([shape.values(centres) for shape in found]).T
            self._entries[kind].append((block, [Word(leaf, shape) for shape in found], table))


def _cuts(values: np.ndarray, count: int) -> list[float]:
    """Up to `count` observed values above the least: quantiles of the rows, closer together in the tails."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= count + 1:
        return distinct[1:].tolist()
    # A value that most rows share must not use up the cuts.
    shares = np.cumsum(np.minimum(counts, counts.sum() / count))
    wanted = (1 - np.cos(np.linspace(0, np.pi, count + 2)[1:-1])) / 2
    return np.unique(distinct[1:][np.searchsorted(shares[:-2], wanted * shares[-1])]).tolist()


def _top(scores: np.ndarray, count: int) -> list[list[int]]:
    """The indices of the highest positive scores."""
    flat = scores.ravel()
    order = np.argsort(-flat, kind="stable")[:count]
    return np.array(np.unravel_index(order[flat[order] > 0], scores.shape)).T.tolist()
