"""The search for a model that is itself a formula, where nothing short of its own form will do.

Greedy growth would approximate such a model ever more closely with the wrong parts. So a linear model is
tried outright, and a smooth function of a few columns gets a beam search over smooth parts, tuned to the end.
"""

from collections import Counter
from itertools import islice

import numpy as np
from scipy.linalg import qr

from governance.meijer.catalogue import Space
from governance.metamodel.expression import Inputs, Leaf, Missing, OneOf, Sum, Term, Variable
from governance.metamodel.search.algebra import tidy
from governance.metamodel.search.growing import additions, replacements
from governance.metamodel.search.legibility import illegible_nodes
from governance.metamodel.search.linearised import Move
from governance.metamodel.search.problem import EXACT, Problem
from governance.metamodel.search.rearranging import merges, outer_functions
from governance.metamodel.search.steps import Memory, Steps
from governance.metamodel.search.strategy import shortest
from governance.metamodel.search.tuning import SETTLED, Fit
from governance.metamodel.search.vocabulary import Vocabulary

MAX_COLUMNS = 6
MAX_SIZE = 32
ROWS = 250
DEPTH = 7
FIRST_TRIALS, TRIALS = 24, 18  # edits tuned for the constant, and for each later member of the beam
LONE_TRIALS = 60  # for the constant, if there is one column
TUNING_STEPS = 15
NODE_PRICES = (0.05, 0.2, 0.5)  # in units of log loss


def linear(inputs: Inputs, scores: np.ndarray, weights: np.ndarray, max_terms: int) -> list[Sum]:
    """Weighted least squares of each column of `scores` on every number, level and missing value.

    Nothing, if there are more than `max_terms` of those.
    """
    leaves: list[Leaf] = []
    for name in inputs.values:
        column = inputs.schema[name]
        leaves += [Missing(name)] * bool(inputs.missing[name].any())
        # The commonest level comes last, so that it is the one left out if the others imply it.
        levels = [OneOf(name, (level,)) for level in reversed(column.levels)]
        leaves += levels if column.kind == "category" else [Variable(name)]
    if not 0 < len(leaves) <= max_terms:
        return []
    design = np.array([leaf.evaluate(inputs) for leaf in leaves]).T
    centres, spreads = design.mean(axis=0), np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
    standard = np.column_stack([np.ones(len(design)), (design - centres) / spreads]) * weights[:, None]
    # Of columns that repeat each other one is enough, where the least norm would use them all.
    kept = _independent(standard)
    solution = np.zeros((standard.shape[1], scores.shape[1]))
    solution[kept] = np.linalg.lstsq(standard[:, kept], scores * weights[:, None])[0]
    trees = []
    for constant, *some in solution.T:
        slopes = np.where(np.abs(some) > 1e-9 * np.abs(some).max(), some / spreads, 0)
        terms = tuple(Term(slope, (leaf,)) for slope, leaf in zip(slopes.tolist(), leaves, strict=True))
        trees.append(tidy(Sum(float(constant - slopes @ centres), terms)))
    return trees


def _independent(design: np.ndarray) -> np.ndarray:
    """Which columns are not combinations of those before them."""
    diagonal = np.abs(qr(design, mode="r", check_finite=False)[0].diagonal())
    return np.flatnonzero(diagonal > 1e-8 * np.linalg.norm(design, axis=0)[: len(diagonal)])


def may_be_formula(problem: Problem) -> bool:
    """Few columns, and an output that takes a new value at nearly every new input, as no tree's does."""
    values = problem.inputs.values
    if not 0 < len(values) <= MAX_COLUMNS:
        return False
    distinct = len(np.unique(np.column_stack([one[:1000] for one in values.values()]), axis=0))
    return len(np.unique(problem.target[:1000])) >= 0.7 * distinct


def hunt(problem: Problem, space: Space, max_size: int, rng: np.random.Generator) -> list[Fit]:
    """The best fit found at each size, which is exact if the formula was found."""
    rows = rng.permutation(len(problem))[:ROWS]
    vocabulary = Vocabulary(problem, space, formula=True).on(rows, problem.take(rows))
    steps = Steps(vocabulary, Memory(), rng)
    beam = [Fit(tree := problem.best_constant(), steps.problem.loss(tree))]
    expanded: set[str] = set()
    first = FIRST_TRIALS if len(vocabulary.plain) > 1 else LONE_TRIALS
    for depth in range(DEPTH):
        children = [child for fit in beam for child in _children(steps, fit, TRIALS if depth else first)]
        # Fits with the same loss are one function written in two ways.
        distinct = {f"{fit.loss:.2e}": fit for fit in sorted(children, key=_merit, reverse=True)}
        fresh = [fit for key, fit in distinct.items() if key not in expanded or fit.loss < EXACT]
        # One place in the beam for each price of a node, so that plain fits stay beside close ones.
        beam = []
        for price in NODE_PRICES[: len(fresh)]:
            fresh.remove(chosen := min(fresh, key=lambda fit: _merit(fit, price)))
            beam.append(_trimmed(steps, chosen))
            expanded |= {f"{fit.loss:.2e}" for fit in (chosen, beam[-1])}
        if exact := [fit for fit in beam if fit.loss < EXACT]:
            best = min((shortest(steps, fit) for fit in exact), key=_merit)
            return [*(fit for fit in steps.front.values() if fit.size < best.size), best]
        beam = [fit for fit in beam if fit.size < min(max_size, MAX_SIZE)]
    return list(steps.front.values())


def _merit(fit: Fit, price: float = NODE_PRICES[1]) -> float:
    """Lower is better."""
    return float(np.log(fit.loss + 1e4 * SETTLED)) + price * fit.size


def _trimmed(steps: Steps, fit: Fit) -> Fit:
    """Without the parts that buy next to nothing."""
    price = NODE_PRICES[0] / 2
    while fit.loss > EXACT and (pruned := steps.prune(fit)) and _merit(pruned, price) < _merit(fit, price):
        fit = pruned
    return fit


def _children(steps: Steps, fit: Fit, count: int) -> list[Fit]:
    view, vocabulary = steps.view(fit), steps.vocabulary
    moves = additions(view, vocabulary, steps.rng, {}) + replacements(view, vocabulary)
    moves += outer_functions(view, vocabulary, steps.rng) + merges(view, vocabulary)
    trees = (move.build() for move in _varied(moves, fit.loss))
    children = []
    for tree in islice((tree for tree in trees if not illegible_nodes(tidy(tree))), count):
        if child := steps.settle(tree, TUNING_STEPS):
            if child.loss < 1e-3 * fit.loss:  # worth following to the end
                child = steps.settle(child.tree, 6 * TUNING_STEPS) or child
            children.append(child if child.loss < EXACT else steps.keep(child))
    return children


def _varied(moves: list[Move], loss: float) -> list[Move]:
    """The best edit of each kind before the second best of any, since tuning often upsets the estimates."""
    seen: Counter = Counter()
    ranked = []
    promising = (move for move in moves if np.isfinite(move.gain))
    for move in sorted(promising, key=lambda move: _expected_merit(move, loss)):
        ranked.append((seen[move.key[-1]], move))
        seen[move.key[-1]] += 1
    return [move for _, move in sorted(ranked, key=lambda pair: pair[0])]


def _expected_merit(move: Move, loss: float) -> float:
    return float(np.log(max(1 - move.gain / loss, 1e-3))) + NODE_PRICES[0] * move.cost
