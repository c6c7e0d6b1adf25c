"""The search at a rising series of sizes, each starting from the best equations of the last."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from governance.meijer.catalogue import Space
from governance.metamodel.expression import Sum
from governance.metamodel.objective import Objective
from governance.metamodel.ranges import box_of, is_finite
from governance.metamodel.search.formulas import hunt, may_be_formula
from governance.metamodel.search.problem import EXACT, Problem
from governance.metamodel.search.projection import project
from governance.metamodel.search.strategy import Search, shortest
from governance.metamodel.search.tuning import Fit, tune
from governance.metamodel.search.vocabulary import Vocabulary

FIRST_SIZE = 10
FINAL_ROUNDS = 80  # steps at the full size, shared among the classes; a tiny budget gets fewer
LINK_TRIAL_SIZE = 28  # where one link is chosen over another
LOG_ADVANTAGE = 0.9  # the log link must leave at most this share of the loss
ENOUGH = 1e-6  # a longer equation would tell a reader nothing more
SMALL_SPACES: tuple[Space, ...] = ("polynomial", "algebraic")


@dataclass(frozen=True)
class Rung:
    size: int  # the budget of each equation
    objective: Objective
    trees: list[Sum]
    loss: float


def sizes(max_size: int) -> list[int]:
    """10, 20, 28, 40, 57, 80, … and then `max_size`."""
    rising = [round(FIRST_SIZE * 2 ** (power / 2)) for power in (0, *range(2, 2 * max_size.bit_length()))]
    return [*(size for size in rising if 1.15 * size < max_size), max_size]


def climb(
    objectives: list[Objective], space: Space, max_size: int, rng: np.random.Generator
) -> Iterator[Rung]:
    """The rungs in the order found, so the last is the result. There is an objective for each link."""
    first = objectives[0]
    training = first.training(first.constants(), 0)
    vocabulary = Vocabulary(training, space)
    for objective in objectives:
        if trees := objective.linear(max_size):
            for place, tree in enumerate(trees):
                steps = Search(vocabulary, rng).on_sample(tree, objective.training(trees, place))
                if (fit := Fit(tree, steps.problem.loss(tree))).loss < EXACT:
                    trees[place] = shortest(steps, fit).tree
            yield Rung(max_size, objective, trees, objective.loss(trees))
            return
    rivals = _rivals(training, space, max_size, rng) if first.link != "softmax" else []
    if formulas := [tree for tree in rivals if tree.size <= max_size and training.loss(tree) < EXACT]:
        objectives, max_size = [first], min(tree.size for tree in formulas)
    climbers = [_Climber(objective, vocabulary, rng) for objective in objectives]
    for size in sizes(max_size):
        last = size == max_size
        if climbers[0].objective.link == first.link:
            climbers[0].consider([tree for tree in rivals if tree.size <= size or last], size)
        rungs = [climber.reach(size, min(FINAL_ROUNDS, 1.2 * size) * last) for climber in climbers]
        rung = rungs[-1] if rungs[-1].loss < LOG_ADVANTAGE * rungs[0].loss else rungs[0]
        yield rung
        if rung.loss < ENOUGH and not formulas:
            return
        if size >= LINK_TRIAL_SIZE:
            climbers = [climber for climber in climbers if climber.objective is rung.objective]
            climbers[0].objective = rung.objective.rebalanced(rung.trees)


class _Climber:
    """The equations under one link. Several classes take turns, each fitted while the others stay."""

    def __init__(self, objective: Objective, vocabulary: Vocabulary, rng: np.random.Generator) -> None:
        self.objective, self.trees = objective, objective.constants()
        self.searches = [Search(vocabulary, rng) for _ in self.trees]

    def consider(self, rivals: list[Sum], size: int) -> None:
        """Go on from the best of `rivals`, if it beats the equation so far."""
        if rivals:
            problem = self.objective.training(self.trees, 0)
            best = min(rivals, key=problem.loss)
            if best.size > size:
                best = self.searches[0].improve(best, problem, size).tree
            if problem.loss(best) < max(EXACT, problem.loss(self.trees[0])):
                self.trees = [best]

    def reach(self, size: int, rounds: float) -> Rung:
        for place, search in enumerate(self.searches):
            problem = self.objective.training(self.trees, place)
            best = search.improve(self.trees[place], problem, size, rounds / len(self.trees))
            self.trees[place] = best.tree
        return Rung(size, self.objective, list(self.trees), self.objective.loss(self.trees))


def _rivals(problem: Problem, space: Space, max_size: int, rng: np.random.Generator) -> list[Sum]:
    """Starting points that growth alone would miss: formulas, and closed forms moved into a smaller space."""
    free: Space = "closed-form" if space in SMALL_SPACES else space
    if may_be_formula(problem):
        fits = hunt(problem, free, max_size, rng)
    elif space in SMALL_SPACES:
        search = Search(Vocabulary(problem, free), rng)
        fits = [search.improve(problem.best_constant(), problem, max_size // 3 + 1)]
    else:
        return []
    trees = [fit.tree for fit in fits]
    if space in SMALL_SPACES and fits:
        best = min(fits, key=lambda fit: fit.loss).tree
        trees = [tune(project(best, problem.inputs, space, max_size), problem, 10)[0]]
    return [tree for tree in trees if is_finite(tree, box_of(problem.inputs.schema))]
