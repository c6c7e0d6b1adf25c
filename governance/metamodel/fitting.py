"""`fit_metamodel`: ask the model, search at rising sizes, and write the results out for a person."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from governance.errors import InputError
from governance.meijer.catalogue import SPACES, Space
from governance.metamodel.expression import Sum
from governance.metamodel.ladder import FIRST_SIZE, WITHOUT_TESTS, Rung, climb
from governance.metamodel.links import Link, to_output
from governance.metamodel.model import Metamodel
from governance.metamodel.objective import Objective
from governance.metamodel.ranges import widest_limits
from governance.metamodel.sampling import draw
from governance.metamodel.search.finishing import finish, without_idle_terms
from governance.metamodel.search.problem import EXACT
from governance.tabular import BlackBox, Level, Predict, Schema, Task, describe

MAX_SIZE = 2000
MIN_ROWS = 10
MIN_CALLS = 100
POSITIVE_SHARE = 0.9  # of a regression's outputs, for the log link to be tried
STRAY = 3  # in widths of the outputs' range
SMALLER_SIZES = {FIRST_SIZE * 2**power for power in range(7)}


def fit_metamodel(
    predict: Predict,
    rows: pd.DataFrame,
    *,
    task: Task,
    max_size: int = 160,
    space: Space = "closed-form",
    seed: int = 0,
    classes: Sequence[Level] = (),
    schema: Schema | None = None,
    max_calls: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Metamodel:
    """The equation of at most `max_size` nodes that is most faithful to `predict`, on `rows` and on probes.

    `predict` takes a frame like `rows`, and gives the positive class's probability, a column for each class,
    or the regression value. It is sent at most `max_calls` rows, which hold only values that occur in `rows`.
    `progress` is told the share done. The result depends on `seed`, but not on the order of the rows.
    """
    schema = schema or describe(rows)
    _check(len(rows), max_size, space, seed, max_calls)
    rng = np.random.default_rng(seed)
    sample = draw(BlackBox(predict, task), rows, schema, max_calls, rng)
    classes = _classes(tuple(classes), task, sample.outputs)
    objectives = [Objective(sample, link) for link in _links(task, space, sample.outputs)]
    # One thread makes sums, and so the result, the same everywhere. Overflow only rules a trial out.
    with threadpool_limits(1), np.errstate(all="ignore"):
        rungs = []
        for rung in climb(objectives, space, int(max_size), rng):
            rungs.append(rung)
            if progress:
                progress(0.9 * rung.size / max_size)
        models: list[Metamodel] = []
        for rung in [rungs[-1], *(one for one in reversed(rungs[:-1]) if one.size in SMALLER_SIZES)]:
            trees = _written(rung, rng)
            limits = widest_limits(trees, schema, _tameness(rung, trees))
            model = Metamodel(schema, task, classes, rung.objective.link, trees, limits)
            if not models or model.size < models[-1].size:
                models.append(model)
    if progress:
        progress(1.0)
    return replace(models[0], smaller=tuple(models[:0:-1]))


def _written(rung: Rung, rng: np.random.Generator) -> tuple[Sum, ...]:
    objective, trees = rung.objective, list(rung.trees)
    for place, tree in enumerate(trees):
        training = objective.training(trees, place).informative(tree, 2500, rng)[1]
        trees[place] = without_idle_terms(tree, training, objective.validation(trees, place))
        trees[place] = finish(trees[place], objective.problem(trees, place), rng)
    return tuple(trees)


def _tameness(rung: Rung, trees: tuple[Sum, ...]) -> Callable[[str, float], bool]:
    """Whether a column can be set to a value without a prediction straying far from the model's outputs.

    An exact equation is the model, and a probability cannot stray, so only the others are held back.
    """
    sample, link = rung.objective.sample, rung.objective.link
    if rung.loss < EXACT or link not in ("identity", "log"):
        return lambda column, value: True
    inputs, margin = sample.inputs.take(np.arange(len(sample.outputs))[:300]), STRAY * np.ptp(sample.outputs)

    def is_tame(column: str, value: float) -> bool:
        moved = replace(inputs, values={**inputs.values, column: np.array([value])})
        outputs = to_output(trees[0].evaluate(moved), link)
        return bool(
            sample.outputs.min() - margin <= outputs.min() and outputs.max() <= sample.outputs.max() + margin
        )

    return is_tame


def _links(task: Task, space: Space, outputs: np.ndarray) -> list[Link]:
    if task != "regression":
        return ["logit" if task == "binary" else "softmax"]
    positive = np.mean(outputs > 0) >= POSITIVE_SHARE and outputs.mean() > 0
    return ["identity", "log"] if positive and space not in WITHOUT_TESTS else ["identity"]


def _classes(classes: tuple[Level, ...], task: Task, outputs: np.ndarray) -> tuple[Level, ...]:
    count = outputs.shape[1] if task == "multiclass" else 2 * (task == "binary")
    if classes and len(classes) != count:
        raise InputError(
            f"The {task} model has {count} classes, but {len(classes)} are named. Name each once."
        )
    return classes or (tuple(range(count)) if task == "multiclass" else ())


def _check(rows: int, max_size: int, space: Space, seed: int, max_calls: int | None) -> None:
    if space not in SPACES:
        raise InputError(f"space must be one of {', '.join(SPACES)}; got {space!r}.")
    if not isinstance(max_size, Integral) or not 1 <= max_size <= MAX_SIZE:
        raise InputError(f"max_size must be a whole number from 1 to {MAX_SIZE}; got {max_size!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more; got {seed!r}.")
    if max_calls is not None and max_calls < MIN_CALLS:
        raise InputError(f"An equation needs at least {MIN_CALLS} model calls; got {max_calls}. Allow more.")
    if rows < MIN_ROWS:
        raise InputError(f"An equation needs at least {MIN_ROWS} rows; got {rows}. Give more rows.")
