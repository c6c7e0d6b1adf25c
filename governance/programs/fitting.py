"""From one labelled neighbourhood to one program: screen predicates, search over them, refine, and repeat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from governance.programs.annealing import STEPS, anneal
from governance.programs.arithmetic import Binned, Pair
from governance.programs.exact import MAX_EXACT_SIZE, exact_search, f1_weights
from governance.programs.language import (
    Among,
    Condition,
    Constant,
    If,
    Not,
    children,
    leaves,
    mentions,
    replace_at,
    size,
    walk,
)
from governance.programs.neighbours import Neighbourhood
from governance.programs.scanning import Pick, Scanner, contrasts
from governance.programs.scoring import Loss, f1_loss, rarer
from governance.programs.simplifying import simplify
from governance.programs.tidying import tidy

Search = Literal["auto", "annealing"]

POOL = 12  # predicates in one search
ROUNDS = 3
PROGRESS = 0.97  # a round that leaves more than this share of the cost is the last
SHORTLIST = 32  # columns kept of a wide table
PAIRED = 3  # columns that enter arithmetic predicates at first

# The share of the remaining error, 1 − F1, that each thing must remove to be worth reading.
PREDICATE_PRICE = 0.008
ARITHMETIC_PRICE = 0.04
LEVEL_PRICE = 0.004
NESTING_PRICE = 0.04  # of an `if` as the condition of another
DIGITS_PRICE = 0.008
CHANCE = 40  # the error counts as greater by this over the rarer neighbours, since few are easily overfitted


@dataclass(frozen=True)
class Options:
    max_size: int = MAX_EXACT_SIZE
    search: Search = "auto"
    loss: Loss | None = None
    steps: int = STEPS


class Fit:
    """The search for one row's program. `decisions` are the model's, for the row and then its neighbours."""

    def __init__(self, near: Neighbourhood, decisions: np.ndarray, options: Options, seed: int) -> None:
        self.near, self.cells, self.decisions = near, near.cells(), decisions
        self.options, self.seed = options, seed
        self.scanner = Scanner(*near.axes())
        self._chance = CHANCE / max(1, int(np.sum(decisions == rarer(decisions))))
        self._paired: set[frozenset[str]] = set()

    def program(self) -> Condition:
        best: Condition = Constant(bool(self.decisions[0]))
        if not self.scanner.axes:
            return best
        pool = self.screen()
        cost, floor = self._cost(best), self._loss(self.decisions)
        for left in reversed(range(ROUNDS)):
            found, before = self._refine(self._search(pool, best)), cost
            best = min(best, found, key=lambda program: (self._cost(program), size(program)))
            cost = self._cost(best)
            stalled = left < ROUNDS - 1 and cost - floor > PROGRESS * (before - floor)
            if stalled or not (left and leaves(best)) or self._loss(self.cells.truth(best)) <= floor:
                break
            pool = self._screen_around(best, pool)
        tolerance = 0.0 if self.options.loss else DIGITS_PRICE * self._loss(self.cells.truth(best))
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
        axes, bins = self.scanner.axes, self.scanner.bins
        gains = self.scanner.gains(contrasts(self.decisions, regions))[1]
        # Over the square root of a region's size, chance gains are alike in all regions.
        merit = (gains / np.sqrt(regions.sum(axis=1, keepdims=True).clip(min=1))).max(axis=0)
        kept = [(axes[place], bins[place]) for place in np.argsort(-merit, kind="stable")[:SHORTLIST]]
        numbers = self._numbers(axis.columns[0] for axis, _ in kept)[:PAIRED]
        self._offer(
            kept + [made for pair in combinations(numbers, 2) for made in self._arithmetic(pair, regions[0])]
        )

    def _screen_around(self, program: Condition, earlier: list[Condition]) -> list[Condition]:
        """The program's own predicates, and those that best part the decisions where each of them matters."""
        own = [leaf for _, leaf in leaves(program)]
        answers, influences = self.cells.truth(program), self._influences(program) != 0
        sides = [self._sides(influence, [(0, leaf)]) for leaf, influence in zip(own, influences, strict=True)]
        picks = self._parting(np.vstack([*sides, answers, ~answers]), 2)
        # A threshold that errs by another number, on both of its sides, may be a slanted boundary.
        added: list[Binned] = []
        for place, leaf in enumerate(own):
            erring = [name for side in picks[2 * place : 2 * place + 2] for name in mentions(side[0][1])]
            numbers = self._numbers([*mentions(leaf), *erring])[:2]
            untried = frozenset(numbers) not in self._paired or len(mentions(leaf)) == 2
            if len(numbers) == 2 and numbers[0] in mentions(leaf) and untried:
                added += self._arithmetic(numbers, influences[place])
        # Several thresholds on two numbers may be a staircase along one.
        named = self._numbers(mentions(program))
        for pair in combinations(named, 2):
            if frozenset(pair) not in self._paired and sum(map(mentions(program).count, pair)) > 2:
                added += self._arithmetic(pair, influences.any(axis=0))
        if added:
            self._offer([*zip(self.scanner.axes, self.scanner.bins, strict=True), *added])
        return self._distinct([*own, *_by_rank([*self._parting(influences, 1), *picks]), *earlier])

    def _arithmetic(self, names: Sequence[str], region: np.ndarray) -> list[Binned]:
        pair, new = Pair(self.near, *names), frozenset(names) not in self._paired
        self._paired.add(frozenset(names))
        return (pair.ratio_and_product() if new else []) + pair.weighted_sum(self.decisions, region)

    def _offer(self, binned: list[Binned]) -> None:
        self.scanner = Scanner([axis for axis, _ in binned], np.array([bins for _, bins in binned]))

    def _numbers(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if self.near.reference.schema[name].kind == "number"]

    def _search(self, pool: list[Condition], start: Condition) -> Condition:
        options = self.options
        if options.search == "auto":
            front = exact_search(pool, self.cells, self.decisions, options.max_size)
            if options.max_size > MAX_EXACT_SIZE:
                front += self._regrouped(pool, front[-1]) + self._regrouped(pool, start)
            start = min([*front, start], key=self._cost)  # the first of equals is the smallest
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

    def _regrouped(self, pool: list[Condition], program: Condition) -> list[Condition]:
        """Larger programs for the annealer to start from: exact ones with `program`'s parts as predicates."""
        parts = [part for _, part in walk(program) if children(part)]
        front = exact_search(
            self._distinct([*parts[: POOL // 3], *pool]), self.cells, self.decisions, MAX_EXACT_SIZE
        )
        return [found for found in map(simplify, front) if size(found) <= self.options.max_size]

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
            for (path, leaf), picks in zip(
                places, self.scanner.best(self._influences(program) * weights, 2), strict=True
            ):
                for _, literal in picks:
                    moved = replace_at(program, path, literal)
                    if literal != leaf and (new := self._cost(moved)) < cost:
                        program, cost = moved, new
            if cost == before:
                break
        return program

    def _cost(self, program: Condition) -> float:
        """The loss and the price of reading the program; infinite if it is wrong on the row."""
        answers = self.cells.truth(program)
        if answers[0] != self.decisions[0]:
            return np.inf
        loss = self._loss(answers)
        return loss if self.options.loss else loss + (loss + self._chance) * _price(program)

    def _loss(self, answers: np.ndarray) -> float:
        loss = self.options.loss
        return loss(self.decisions, answers) if loss else 1 + f1_loss(self.decisions, answers)

    def _influences(self, program: Condition) -> np.ndarray:
        """For each leaf and neighbour, how the answer moves when the leaf turns true: 1, 0 or −1."""
        turned = [
            [self.cells.truth(replace_at(program, path, Constant(value))) for path, _ in leaves(program)]
            for value in (True, False)
        ]
        true, false = np.array(turned, dtype=np.int8)
        return true - false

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


def _price(node: Condition) -> float:
    if parts := children(node):
        return sum(map(_price, parts)) + NESTING_PRICE * (
            isinstance(node, If) and isinstance(node.condition, If)
        )
    test = node.operand if isinstance(node, Not) else node
    if isinstance(test, Among):
        return PREDICATE_PRICE + LEVEL_PRICE * (len(test.levels) - 1)
    return (0, PREDICATE_PRICE, PREDICATE_PRICE + ARITHMETIC_PRICE)[len(mentions(test))]


def _by_rank(lists: list[list[Pick]]) -> Iterator[Condition]:
    """Every list's first pick, by gain, then every list's second, and so on."""
    ranked = [
        (rank, -gain, literal) for picks in lists for rank, (gain, literal) in enumerate(picks) if gain > 0
    ]
    return (literal for *_, literal in sorted(ranked, key=lambda entry: entry[:2]))
