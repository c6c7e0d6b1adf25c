"""One step of the search: rank the proposed edits, tune the most promising, and keep the best."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import islice

import numpy as np

from governance.metamodel.expression import Apply, Sum, walk
from governance.metamodel.ranges import box_of, is_finite
from governance.metamodel.search.algebra import tidy
from governance.metamodel.search.growing import additions, replacements
from governance.metamodel.search.legibility import cancellation, illegible_nodes
from governance.metamodel.search.linearised import Linearised, Move
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.pruning import cuts, ties
from governance.metamodel.search.rearranging import merges, outer_functions, transfers
from governance.metamodel.search.scanning import shifts
from governance.metamodel.search.shapes import lies_in
from governance.metamodel.search.tuning import Fit, tune
from governance.metamodel.search.vocabulary import Vocabulary

BUILDS = 30  # edits that a round may build, to learn their true size and whether they are legible
TRIALS = 3  # of those, how many may be tuned
TUNING_STEPS = 4
EXACT_TRIALS, EXACT_MARGIN = (
    15,
    1e-2,
)  # for an exact fit: edits tried, and the estimated loss that rules one out
GOOD_SHARE = 0.7  # of the next edit's promise: a trial that reaches it ends the round
FORGETTING = 0.95  # what is left, a round later, of the doubt in an edit that disappointed
TANGLE = 0.8  # the share of its gain that counts for an edit that nests or multiplies
OUTER_CHANCE, MERGE_CHANCE = (
    0.4,
    0.3,
)  # these edits are dear to score and seldom win, so most rounds skip them


@dataclass
class Memory:
    """What one search carries from sample to sample."""

    rounds: float = 0
    price: float = 0.05  # the share of the loss that a node has lately bought
    doubts: dict[Hashable, tuple[float, float]] = field(default_factory=dict)  # key -> (round, shortfall)
    full: dict[Hashable, float] = field(default_factory=dict)  # site -> the least cost that was illegible

    def doubt(self, move: Move, shortfall: float) -> None:
        self.doubts[move.key] = (self.rounds, max(0.0, shortfall))

    def expected(self, move: Move) -> float:
        when, shortfall = self.doubts.get(move.key, (self.rounds, 0.0))
        return move.gain - shortfall * FORGETTING ** (self.rounds - when)


@dataclass(frozen=True)
class Aim:
    """An edit is worth (gain − price · cost) / nodes(cost), and is made only if that is above `floor`."""

    floor: float
    price: float = 0.0
    nodes: Callable[[float], float] = lambda cost: 1.0
    max_cost: float = np.inf

    def worth(self, gain: float, cost: float) -> float:
        return (gain - self.price * cost) / self.nodes(cost) if cost <= self.max_cost else -np.inf

    def needs(self, worth: float, cost: float) -> float:
        return worth * self.nodes(cost) + self.price * cost


class Steps:
    """Each step returns a better fit, or None. `front` keeps the best fit seen at each size."""

    def __init__(self, vocabulary: Vocabulary, memory: Memory, rng: np.random.Generator) -> None:
        self.problem: Problem = vocabulary.problem
        self.vocabulary, self.memory, self.rng = vocabulary, memory, rng
        self.front: dict[int, Fit] = {}
        self._box = box_of(self.problem.inputs.schema)
        self._view: Linearised | None = None

    def view(self, fit: Fit) -> Linearised:
        if self._view is None or self._view.fit is not fit:
            self._view = Linearised(fit, self.problem)
        return self._view

    def settle(self, tree: Sum, steps: int, goal: float = np.inf) -> Fit | None:
        """Tuned and tidied, unless it leaves the space or is undefined somewhere in the columns' ranges."""
        fit = self._tuned(tree, steps, goal)
        return fit if fit and self._is_sound(fit.tree) else None

    def _is_sound(self, tree: Sum) -> bool:
        """Merging two roots can give an exponent that is no simple fraction, and so leave the space."""
        functions = (node for node in walk(tree) if isinstance(node, Apply))
        space = self.vocabulary.space
        inside = self.vocabulary.piecewise or all(
            lies_in(one.family, one.parameters, space) for one in functions
        )
        return inside and is_finite(tree, self._box)

    def _tuned(self, tree: Sum, steps: int, goal: float) -> Fit | None:
        tree, loss = tune(tree, self.problem, steps, goal=goal)
        return Fit(tidy(tree), loss) if loss < np.inf else None

    def keep(self, fit: Fit) -> Fit:
        if fit.size not in self.front or fit.loss < self.front[fit.size].loss:
            self.front[fit.size] = fit
        return fit

    def grow(self, fit: Fit) -> Fit | None:
        """The edit that gains most for each node."""
        view = self.view(fit)
        moves = additions(view, self.vocabulary, self.rng, self.memory.full) + shifts(view)
        if self.rng.random() < OUTER_CHANCE:
            moves += outer_functions(view, self.vocabulary, self.rng)
        if self.rng.random() < MERGE_CHANCE:
            moves += merges(view, self.vocabulary)
        moves = [move if move.plain else move._replace(gain=TANGLE * move.gain) for move in moves]
        aim = Aim(1e-4 * fit.loss, nodes=lambda cost: max(cost, 0) + 0.5)
        grown = self._choose(fit, moves, aim, tidy_first=False)
        if grown and grown.size > fit.size:
            paid = 0.9 * (1 - grown.loss / fit.loss) / (grown.size - fit.size)
            self.memory.price += 0.3 * (paid - self.memory.price)
        return grown

    def swap(self, fit: Fit) -> Fit | None:
        """A factor replaced, a term moved or a test changed, if it pays at the going price of a node."""
        view = self.view(fit)
        moves = shifts(view) + replacements(view, self.vocabulary) + transfers(view, self.rng)
        return self._choose(fit, moves, Aim(1e-3 * fit.loss, self.memory.price * fit.loss))

    def tie(self, fit: Fit) -> Fit | None:
        """A coefficient saved, if that costs less than the going price of its nodes."""
        return self._choose(fit, ties(self.view(fit)), Aim(0.0, self.memory.price * fit.loss), work=0.25)

    def prune(self, fit: Fit, wanted: float = np.inf) -> Fit | None:
        """The edit that loses least for each node saved. Nodes beyond those `wanted` count for nothing."""
        view = self.view(fit)
        aim = Aim(-np.inf, nodes=lambda cost: min(-cost, wanted), max_cost=-1)
        return self._choose(fit, cuts(view) + ties(view), aim)

    def shorten(self, fit: Fit, level: float) -> Fit | None:
        """A smaller fit whose loss is still below `level`."""
        view = self.view(fit)
        moves = [move for move in cuts(view) + ties(view) if move.gain > -EXACT_MARGIN]
        for move in sorted(moves, key=lambda move: (move.gain < -1e-5, move.cost))[:EXACT_TRIALS]:
            neat = tidy(move.build())
            if neat.size < fit.size and (new := self.settle(neat, 25, level)) and new.loss < level:
                return new
        return None

    def _choose(
        self, fit: Fit, moves: list[Move], aim: Aim, *, tidy_first: bool = True, work: float = 1
    ) -> Fit | None:
        """A new part is tuned before it is tidied, because 1 + 0.001·x is easier to tune than x + 1000."""
        self.memory.rounds += work
        tried: list[tuple[float, Move, Fit]] = []
        best = aim.floor

        def is_promising(worth: float) -> bool:
            return worth > aim.floor and not (tried and worth - (1 - GOOD_SHARE) * abs(worth) <= best)

        for move, tree, neat in islice(self._candidates(fit, moves, aim, is_promising), TRIALS):
            goal = fit.loss - aim.needs(best, neat.size - fit.size)
            new = self._tuned(neat if tidy_first else tree, TUNING_STEPS, goal)
            gain = fit.loss - new.loss if new else -fit.loss
            self.memory.doubt(move, move.gain - gain)
            if new and (worth := aim.worth(gain, new.size - fit.size)) > aim.floor:
                tried.append((worth, move, new))
                best = max(best, worth)
        # Polynomials cannot do without terms that cancel, and pruning must go on whatever it leaves.
        guarded = bool(tried) and self.vocabulary.piecewise and aim.floor > -np.inf
        before = self.view(fit)
        for _, move, new in sorted(tried, key=lambda one: -one[0]):
            cancels = (
                guarded and (now := cancellation(self.view(new))) > 1 and now > 1.1 * cancellation(before)
            )
            if not cancels and self._is_sound(new.tree) and _stays_legible(fit.tree, new.tree):
                return self.keep(new)
            self.memory.doubt(move, fit.loss / 4)
        return None

    def _candidates(
        self, fit: Fit, moves: list[Move], aim: Aim, is_promising: Callable[[float], bool]
    ) -> Iterator[tuple[Move, Sum, Sum]]:
        """Legible edits, the most promising first, each with its tree as built and as tidied.

        Only building an edit shows its true cost, so it then goes back into the queue at its true worth.
        """
        memory, known = self.memory, {id(term.node) for term in self.view(fit).terms}
        worths = ((aim.worth(memory.expected(move), move.cost), place) for place, move in enumerate(moves))
        heapify(queue := [(-worth, place) for worth, place in worths if worth > aim.floor])
        built: dict[int, tuple[Sum, Sum]] = {}
        seen: set[Hashable] = set()
        while queue and is_promising(-queue[0][0]):
            move = moves[place := heappop(queue)[1]]
            if place in built:
                yield move, *built[place]
            elif (
                move.key not in seen and len(seen) < BUILDS and move.cost < memory.full.get(move.site, np.inf)
            ):
                seen.add(move.key)
                neat = tidy(tree := move.build(), known)
                if _stays_legible(fit.tree, neat):
                    built[place] = tree, neat
                    heappush(queue, (-aim.worth(memory.expected(move), neat.size - fit.size), place))
                elif move.site is None:
                    memory.doubt(move, fit.loss)
                else:
                    memory.full[move.site] = move.cost


def _stays_legible(old: Sum, new: Sum) -> bool:
    """A start that is not legible, such as a long formula, must not bar edits of its other terms."""
    return (nodes := illegible_nodes(new)) == 0 or nodes <= illegible_nodes(old)
