"""From one labelled neighbourhood to one program: screen predicates, search over them, refine, and repeat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from governance.programs.annealing import STEPS, anneal
from governance.programs.arithmetic import pair_axes
from governance.programs.exact import MAX_EXACT_SIZE, exact_search, f1_weights
from governance.programs.language import Condition, Constant, Not, leaves, mentions, replace_at, size
from governance.programs.neighbours import Neighbourhood
from governance.programs.scanning import Pick, Scanner, contrasts
from governance.programs.scoring import Loss, f1_loss, rarer
from governance.programs.simplifying import simplify
from governance.programs.tidying import tidy

Search = Literal["auto", "annealing"]

POOL = 16  # predicates in one search
ROUNDS = 3
SHORTLIST = 32  # columns kept of a wide table
PAIRED = 4  # columns that enter arithmetic predicates
MIN_GAIN = 0.002  # of F1, for which it is worth reading another predicate or digit


@dataclass(frozen=True)
class Options:
    max_size: int = MAX_EXACT_SIZE
    search: Search = "auto"
    loss: Loss | None = None
    steps: int = STEPS


class Fit:
    """The search for one row's program. `decisions` are the model's, for the row and then its neighbours."""

    def __init__(self, near: Neighbourhood, decisions: np.ndarray, options: Options, seed: int) -> None:
        self.near, self.cells, self.decisions = near, near.cells, decisions
        self.options, self.seed = options, seed
        self.scanner = Scanner(*near.axes())

    def program(self) -> Condition:
        best: Condition = Constant(bool(self.decisions[0]))
        if not self.scanner.axes:
            return best
        pool = self.screen()
        for _ in range(ROUNDS):
            found = self._refine(self._search(pool, best))
            if (self._cost(found), size(found)) >= (self._cost(best), size(best)):
                break
            best = found
            if np.array_equal(self.cells.truth(best), self.decisions):
                break
            pool = self._screen_around(best, pool)
        tolerance = 0.0 if self.options.loss else MIN_GAIN
        return simplify(tidy(best, self._cost, tolerance), self.near.complete)

    def screen(self) -> list[Condition]:
        """The predicates that best part the decisions: everywhere, and on each side of the best ones."""
        everywhere = np.ones((1, len(self.decisions)), dtype=bool)
        regions = np.vstack([everywhere, self._sides(everywhere[0], self._parting(everywhere, 2)[0])])
        self._focus(regions)
        (roots,) = self._parting(everywhere, 6)
        halves = self._sides(everywhere[0], roots[:3])
        seconds = self._parting(halves, 3)
        quarters = np.vstack(
            [self._sides(half, picks[:1]) for half, picks in zip(halves[:4], seconds, strict=False)]
        )
        return self._distinct([*_by_rank([roots[:2], *seconds, roots[2:], *self._parting(quarters, 2)])])

    def _focus(self, regions: np.ndarray) -> None:
        """Keep the columns that matter in `regions`, and add arithmetic on the numbers that matter most."""
        scanner, schema = self.scanner, self.near.reference.schema
        gains = scanner.gains(contrasts(self.decisions, regions))[1]
        # Over the square root of a region's size, chance gains are alike in all regions.
        merit = (gains / np.sqrt(regions.sum(axis=1, keepdims=True).clip(min=1))).max(axis=0)
        kept = np.argsort(-merit, kind="stable")[:SHORTLIST]
        names = [scanner.axes[place].columns[0] for place in kept]
        numbers = [name for name in names if schema[name].kind == "number"][:PAIRED]
        pairs = [
            made
            for first, second in combinations(numbers, 2)
            for made in pair_axes(self.near, first, second, self.decisions, regions[0])
        ]
        axes = [scanner.axes[place] for place in kept] + [axis for axis, _ in pairs]
        self.scanner = Scanner(axes, np.vstack([scanner.bins[kept], *(bins for _, bins in pairs)]))

    def _screen_around(self, program: Condition, earlier: list[Condition]) -> list[Condition]:
        """The program's own predicates, and those that best part the decisions where each of them matters."""
        own = [leaf for _, leaf in leaves(program)]
        answers = self.cells.truth(program)
        regions = [answers, ~answers]
        for leaf, influence in zip(own, self._influences(program) != 0, strict=True):
            regions += [influence & self.cells.truth(leaf), influence & ~self.cells.truth(leaf), influence]
        return self._distinct([*own, *_by_rank(self._parting(np.array(regions), 2)), *earlier])

    def _search(self, pool: list[Condition], start: Condition) -> Condition:
        options = self.options
        if options.search == "auto":
            front = exact_search(pool, self.cells, self.decisions, options.max_size)
            start = min([*front, start], key=self._cost)
            if options.max_size <= MAX_EXACT_SIZE and not options.loss:
                return start
        self.seed += 1
        *_, last = anneal(
            pool,
            self.cells,
            self.decisions,
            options.max_size,
            loss=options.loss or f1_loss,
            seed=self.seed,
            start=start,
            steps=options.steps,
        )
        return last

    def _refine(self, program: Condition) -> Condition:
        """Move each predicate to the best of all on offer, given the others, until none moves."""
        wanted = rarer(self.decisions)
        target, cost = self.decisions == wanted, self._cost(program)
        for _ in range(4):
            if not (places := leaves(program)):
                break
            (hit, miss, _), _ = f1_weights(target, self.cells.truth(program) == wanted)
            weights = np.where(target, hit, miss) * (1 if wanted else -1)
            weights[0] *= len(weights)
            before = cost
            for (path, _), picks in zip(
                places, self.scanner.best(self._influences(program) * weights, 2), strict=True
            ):
                for _, literal in picks:
                    moved = replace_at(program, path, literal)
                    if (new := self._cost(moved)) < cost:
                        program, cost = moved, new
            if cost == before:
                break
        return program

    def _cost(self, program: Condition) -> float:
        """The loss, a price for each column named, and infinity for a program that is wrong on the row."""
        answers = self.cells.truth(program)
        if answers[0] != self.decisions[0]:
            return np.inf
        if self.options.loss:
            return self.options.loss(self.decisions, answers)
        return f1_loss(self.decisions, answers) + MIN_GAIN * len(mentions(program))

    def _influences(self, program: Condition) -> np.ndarray:
        """For each leaf and neighbour, how the answer moves when the leaf turns true: 1, 0 or −1."""
        turned = [
            [self.cells.truth(replace_at(program, path, Constant(value))) for path, _ in leaves(program)]
            for value in (True, False)
        ]
        return np.subtract(*turned, dtype=np.int8)

    def _parting(self, regions: np.ndarray, count: int) -> list[list[Pick]]:
        return self.scanner.best(contrasts(self.decisions, regions), count)

    def _sides(self, region: np.ndarray, picks: list[Pick]) -> np.ndarray:
        truths = [self.cells.truth(literal) for _, literal in picks]
        return region & np.array([side for truth in truths for side in (truth, ~truth)])

    def _distinct(self, literals: Iterable[Condition]) -> list[Condition]:
        """The first POOL predicates that part the neighbours in different ways."""
        pool: dict[bytes, Condition] = {}
        for literal in literals:
            truth = self.cells.truth(literal)
            if (split := truth ^ truth[0]).any():
                pool.setdefault(
                    np.packbits(split).tobytes(), literal.operand if isinstance(literal, Not) else literal
                )
            if len(pool) == POOL:
                break
        return list(pool.values())


def _by_rank(lists: list[list[Pick]]) -> Iterator[Condition]:
    """Every list's first pick, by gain, then every list's second, and so on."""
    ranked = [
        (rank, -gain, literal) for picks in lists for rank, (gain, literal) in enumerate(picks) if gain > 0
    ]
    return (literal for *_, literal in sorted(ranked, key=lambda entry: entry[:2]))
