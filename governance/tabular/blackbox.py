"""A model as the rest of the package sees it: a function from a table to scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.tabular.schema import Level

Task = Literal["binary", "multiclass", "regression"]
Predict = Callable[[pd.DataFrame], np.ndarray]

CELLS_PER_CALL = 8_000_000  # a call costs more than a row, but a wide batch must fit in memory
ROUNDING = 1e-6  # float32 probabilities can leave [0, 1] by this much


@dataclass(frozen=True)
class BlackBox:
    """`predict` gives the positive class's probability (n,), one column a class (n, k), or a value (n,)."""

    predict: Predict
    task: Task
    classes: tuple[Level, ...] = ()  # in the order of the scores; for two, (negative, positive)
    labels_only: bool = False  # the scores are 0 or 1, because the model gives no probabilities

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        return score(self.predict, rows, self.task)


def score(predict: Predict, rows: pd.DataFrame, task: Task) -> np.ndarray:
    """Call the model in large batches, and check that its answers are finite scores for the task."""
    if task not in get_args(Task):
        raise InputError(f"task must be one of {', '.join(get_args(Task))}; got {task!r}.")
    step = max(1, CELLS_PER_CALL // max(1, rows.shape[1]))
    batches = (rows.iloc[start : start + step] for start in range(0, max(1, len(rows)), step))
    scores = np.concatenate([_shaped(predict(batch), len(batch), task) for batch in batches])
    if bad := int((~np.isfinite(scores)).reshape(len(scores), -1).any(axis=1).sum()):
        raise InputError(
            f"The model gave NaN or an infinite value for {bad:,} of {len(rows):,} rows. "
            "Mend the model so that it answers for every combination of the values in the data."
        )
    if task == "regression":
        return scores
    if scores.min() < -ROUNDING or scores.max() > 1 + ROUNDING:
        raise InputError(
            f"A {task} model must give probabilities, but its scores leave [0, 1]. "
            "Return probabilities, or set the task to regression."
        )
    return scores.clip(0, 1)


def _shaped(answer: object, count: int, task: Task) -> np.ndarray:
    try:
        scores = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The model must give numbers: probabilities or values, not labels.") from None
    if task == "multiclass":
        if scores.ndim == 2 and len(scores) == count and scores.shape[1] > 1:
            return scores
    elif scores.shape in ((count,), (count, 1)):
        return scores.reshape(count)
    wanted = {
        "binary": "the positive class's probability for each row",
        "multiclass": "one column of probabilities for each class",
        "regression": "one value for each row",
    }[task]
    raise InputError(f"For {count:,} rows the model gave shape {scores.shape}. Return {wanted}.")
