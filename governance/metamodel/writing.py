"""From a rung of the search to equations fit to publish, and the limits within which they hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from governance.metamodel.expression import Limit, Sum
from governance.metamodel.ladder import Rung
from governance.metamodel.links import to_output
from governance.metamodel.ranges import widest_limits
from governance.metamodel.search.finishing import finish, without_idle_terms
from governance.metamodel.search.problem import EXACT
from governance.metamodel.search.strategy import CYCLE_ROWS

STRAY = 3  # in widths of the outputs' range
TAMENESS_ROWS = 300


def write_out(rung: Rung, rng: np.random.Generator) -> tuple[tuple[Sum, ...], tuple[Limit, ...]]:
    objective, trees = rung.objective, list(rung.trees)
    for place, tree in enumerate(trees):
        if rung.loss > EXACT:  # an exact equation needs each term, even one that no validation row meets
            training = objective.training(trees, place).informative(tree, CYCLE_ROWS, rng)[1]
            tree = without_idle_terms(tree, training, objective.validation(trees, place))
        trees[place] = finish(tree, objective.problem(trees, place), rng)
    written = tuple(trees)
    return written, widest_limits(written, objective.sample.inputs.schema, _tameness(rung, written))


def _tameness(rung: Rung, trees: tuple[Sum, ...]) -> Callable[[str, float], bool]:
    """Whether a column can be set to a value without a prediction straying far from the model's outputs.

    An exact equation is the model, and a probability cannot stray, so only the others are held back.
    """
    sample, link = rung.objective.sample, rung.objective.link
    if rung.loss < EXACT or link not in ("identity", "log"):
        return lambda column, value: True
    inputs = sample.inputs.take(np.arange(len(sample.outputs))[:TAMENESS_ROWS])
    margin = STRAY * np.ptp(sample.outputs)
    lowest, highest = sample.outputs.min() - margin, sample.outputs.max() + margin

    def is_tame(column: str, value: float) -> bool:
        moved = replace(inputs, values={**inputs.values, column: np.array([value])})
        outputs = to_output(trees[0].evaluate(moved), link)
        return bool(lowest <= outputs.min() and outputs.max() <= highest)

    return is_tame
