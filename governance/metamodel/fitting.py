"""`fit_metamodel`: ask the model, search at rising sizes, and write the results out for a person."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from governance.errors import InputError
from governance.meijer.catalogue import SPACES, Space
from governance.metamodel.expression import Sum
from governance.metamodel.model import Link, Metamodel
from governance.metamodel.objective import Objective
from governance.metamodel.ranges import widest_limits
from governance.metamodel.sampling import draw
from governance.metamodel.search.finishing import finish, without_idle_terms
from governance.metamodel.search.strategy import improve
from governance.metamodel.search.vocabulary import Vocabulary
from governance.tabular import BlackBox, Level, Predict, Schema, Task, describe
from governance.metamodel.search.knobs import K

LINKS: dict[Task, Link] = {"binary": "logit", "multiclass": "softmax", "regression": "identity"}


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
    """The equation of at most `max_size` nodes that is most faithful to `predict` on `rows` and on probes."""
    if space not in SPACES:
        raise InputError(f"space must be one of {', '.join(SPACES)}; got {space!r}.")
    schema = schema or describe(rows)
    rng = np.random.default_rng(seed)
    sample = draw(BlackBox(predict, task), rows, schema, max_calls, rng)
    objective = Objective(sample, LINKS[task])
    classes = tuple(classes) or (tuple(range(sample.outputs.shape[1])) if task == "multiclass" else ())
    models = []
    with threadpool_limits(1), np.errstate(all="ignore"):
        trees = objective.constants()
        vocabulary = Vocabulary(objective.split(objective.problem(trees, 0))[0], space)
        for size in [size for size in (10, 20, 40, 80, 160, 320) if 1.3 * size < max_size] + [max_size]:
            for place in range(len(trees)):
                training, validation = objective.split(objective.problem(trees, place))
                rounds = 70 // len(trees) if size == max_size else 0
                trees[place] = improve(trees[place], training, vocabulary, size, rounds, rng).tree
            final: list[Sum] = list(trees)
            for place in range(len(trees)):
                problem = objective.problem(final, place)
                final[place] = finish(without_idle_terms(final[place], *objective.split(problem)), problem)
            limits = widest_limits(tuple(final), schema)
            models.append(Metamodel(schema, task, classes, objective.link, tuple(final), limits))
            if progress:
                progress(size / max_size)
    return replace(models[-1], smaller=tuple(model for model in models if model.size < models[-1].size))
