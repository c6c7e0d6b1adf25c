"""`fit_metamodel`: ask the model, search at rising sizes, and write the results out for a person."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from governance.errors import InputError
from governance.meijer.catalogue import SPACES, Space
from governance.metamodel.ladder import FIRST_SIZE, SMALL_SPACES, climb
from governance.metamodel.links import Link
from governance.metamodel.model import Metamodel
from governance.metamodel.objective import Objective
from governance.metamodel.sampling import draw
from governance.metamodel.writing import write_out
from governance.stages import Progress
from governance.tabular import BlackBox, Level, Predict, Schema, Task, describe

MAX_SIZE = 2000
MIN_ROWS = 10
MIN_CALLS = 100
POSITIVE_SHARE = 0.9  # of a regression's outputs, for the log link to be tried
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
    progress: Progress | None = None,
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
            model = Metamodel(schema, task, classes, rung.objective.link, *write_out(rung, rng))
            if not models or model.size < models[-1].size:
                models.append(model)
    if progress:
        progress(1.0)
    return replace(models[0], smaller=tuple(models[:0:-1]))


def _links(task: Task, space: Space, outputs: np.ndarray) -> list[Link]:
    if task != "regression":
        return ["logit" if task == "binary" else "softmax"]
    positive = np.mean(outputs > 0) >= POSITIVE_SHARE and outputs.mean() > 0
    return ["identity", "log"] if positive and space not in SMALL_SPACES else ["identity"]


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
