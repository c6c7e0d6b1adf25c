"""The search for one equation: cycles of growing past the budget and pruning back, each on a fresh sample."""

from collections.abc import Callable

import numpy as np

from governance.metamodel.expression import Sum
from governance.metamodel.ranges import box_of, is_finite
from governance.metamodel.search.problem import EXACT, Problem
from governance.metamodel.search.steps import Memory, Steps
from governance.metamodel.search.tuning import SETTLED, Fit, tune
from governance.metamodel.search.vocabulary import Vocabulary

CYCLE_ROWS = 2500
OVERSHOOT = (0.05, 0.15)  # the share of the budget grown past it in a cycle, at least and at most
RETREAT = 3  # at most so many are pruned below it before the next
SLACK = 4  # nodes that pruning may save beyond those asked for, since the next growth will use them
SWAPS = 4  # in a row
TOLERANCE = 0.015  # a cycle may end this much worse than the best and still be built upon
MAX_IDLE = 3  # rounds in a row in which growth finds nothing, before it gives up


class Search:
    """It remembers the price of a node, and which edits disappointed, from one budget to the next."""

    def __init__(self, vocabulary: Vocabulary, rng: np.random.Generator) -> None:
        self.vocabulary, self.rng, self.memory = vocabulary, rng, Memory()

    def improve(self, start: Sum, problem: Problem, max_size: int, rounds: float = 0) -> Fit:
        """The best fit within `max_size` after one cycle, or as many as `rounds` steps allow."""
        box, deadline = box_of(problem.inputs.schema), self.memory.rounds + rounds
        current = Fit(start, problem.loss(start))
        constant = problem.best_constant()
        best = current if current.size <= max_size else Fit(constant, problem.loss(constant))
        retreat = 0.0
        while best.loss > EXACT:
            steps = self.on_sample(current.tree, problem)
            if found := self._cycle(steps, current.tree, max_size, retreat):
                tuned = Fit(*tune(found.tree, problem, 1))
                tuned = tuned if is_finite(tuned.tree, box) else Fit(found.tree, problem.loss(found.tree))
                best = min(best, tuned, key=lambda fit: fit.loss)
                # One that leaves nodes unspent is credited with most of what they would buy.
                credit = 0.7 * self.memory.price * (best.size - tuned.size)
                if tuned is best or tuned.loss <= best.loss * np.exp(TOLERANCE + credit):
                    current = tuned
            self.memory.rounds += 1
            if self.memory.rounds >= deadline:
                break
            retreat = self.rng.uniform(0, RETREAT)
        return best

    def on_sample(self, tree: Sum, problem: Problem) -> Steps:
        rows, sample = problem.informative(tree, CYCLE_ROWS, self.rng)
        return Steps(self.vocabulary.on(rows, sample), self.memory, self.rng)

    def _cycle(self, steps: Steps, tree: Sum, max_size: int, retreat: float) -> Fit | None:
        """Prune a little, grow past the budget, swap, prune back to it, and swap again."""
        fit = steps.settle(tree, 2) or Fit(tree, steps.problem.loss(tree))
        fit = _prune_to(steps, fit, max_size - retreat)
        steps.front.clear()
        goal, idle = max_size + max(3, max_size * self.rng.uniform(*OVERSHOOT)), 0
        while steps.keep(fit).size < goal and fit.loss > EXACT and idle < MAX_IDLE:
            grown = steps.grow(fit)
            fit, idle = (grown, 0) if grown else (fit, idle + 1)
            if fit.size >= goal:
                fit = _repeat(steps.tie, fit, fit.size)
        if fit.loss < EXACT and (fit := shortest(steps, fit)).size <= max_size:
            return fit
        fit = _prune_to(steps, _repeat(steps.swap, fit, SWAPS), max_size)
        _repeat(steps.swap, fit, SWAPS)
        within = [fit for fit in steps.front.values() if fit.size <= max_size]
        return min(within, key=lambda fit: fit.loss, default=None)


def shortest(steps: Steps, fit: Fit) -> Fit:
    """An exact fit without the parts that it can lose and stay as exact."""
    fit = steps.settle(fit.tree, 20) or fit
    level = min(EXACT, max(100 * fit.loss, 1e4 * SETTLED))
    while shorter := steps.shorten(fit, level):
        fit = shorter
    return fit


def _prune_to(steps: Steps, fit: Fit, size: float) -> Fit:
    while fit.size > size and (pruned := steps.prune(fit, fit.size - size + SLACK)):
        fit = pruned
    return fit


def _repeat(step: Callable[[Fit], Fit | None], fit: Fit, times: int) -> Fit:
    for _ in range(times):
        if fit.loss < EXACT or not (better := step(fit)):
            break
        fit = better
    return fit
