"""Reading what a model serves as scores: which column, which task and which classes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from governance.errors import InputError, closest
from governance.registry.loading.runners import Facts
from governance.tabular import Level, Task
from governance.tabular.reading import find_class

MAX_CLASSES = 50
TOLERANCE = 1e-4  # on a probability, or as a share of the spread of values; float32 sums differ by less
CLASS_PREFIX = r"(?i)((p|prob[a-z]*|score|pred[a-z]*|class)[\W_])*"  # `proba_yes` is the class `yes`
LABELS_ONLY = (
    "The model gives labels and no probabilities, so the audit measures agreement with its decisions."
)


@dataclass(frozen=True)
class Asked:
    """What the policy says of the model's output."""

    task: Task | None = None
    output_column: str | int | None = None
    positive_class: Level | None = None
    classes: tuple[Level, ...] = ()  # for a model that gives labels and has no list of them


@dataclass(frozen=True)
class Reading:
    """How an answer becomes scores: (n,) for a regression, else one column a class."""

    scores: Callable[[pd.DataFrame], np.ndarray]
    classes: tuple[Level, ...] = ()  # none, for a regression
    labels_only: bool = False
    notes: tuple[str, ...] = ()


def read_output(
    answer: pd.DataFrame, asked: Asked, facts: Facts, outcomes: Sequence[Level] | None
) -> Reading:
    """From the model's answer on real rows, and the distinct true outcomes if there are any."""
    task = asked.task or facts.task or ("binary" if asked.positive_class is not None else None)
    if asked.output_column is None and answer.shape[1] > 1:
        return _probability_columns(answer, task, facts)
    place = _place(answer, asked.output_column)
    values = answer.iloc[:, place]
    if values.hasnans:
        raise InputError(
            f"The model gave NaN for {values.isna().sum():,} of {len(values):,} real rows. "
            "Mend the model, or leave out the rows that it is not meant for."
        )

    def numbers(answer: pd.DataFrame) -> np.ndarray:
        return as_numbers(answer.iloc[:, place])

    numeric = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
    notes: tuple[str, ...] = ()
    if numeric and task is None:
        task, notes = _infer_task(values, outcomes)
    if task == "regression":
        return Reading(numbers, notes=notes)
    fractions = numeric and not (values == values.round()).all()
    if fractions and task == "multiclass":
        raise InputError("A multiclass model must give a column for each class, or labels. Check `task`.")
    # Floats that are 0 or 1 on every real row may still lie between on others, as labels could not.
    certain = types.is_float_dtype(values) and values.isin((0, 1)).all() and facts.classes in ((), (0, 1))
    if fractions or (certain and task == "binary"):
        own = answer.shape[1] == 1 and len(facts.classes) == 2
        classes = facts.classes if own else _unnamed_classes(asked, outcomes)
        notes += () if fractions else (LABELS_ONLY,)
        return Reading(lambda answer: _both(numbers(answer)), classes, not fractions, notes)
    return _labels(place, facts.classes or asked.classes or _served_classes(values, task, outcomes), notes)


def as_numbers(answer: pd.Series | pd.DataFrame) -> np.ndarray:
    try:
        return answer.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(
            "The model gave text where numbers are needed. Check `task` and `output_column`."
        ) from None


def _both(positive: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - positive, positive])


def _place(answer: pd.DataFrame, column: str | int | None) -> int:
    names = list(map(str, answer.columns))
    if column is not None and str(column) not in names:
        raise InputError(
            f"The model's output has no column {column!r}; it has {listed(names)}. "
            f"Mend `output_column` in the policy.{closest(str(column), names)}"
        )
    return 0 if column is None else names.index(str(column))


def listed(names: Sequence[Level]) -> str:
    return ", ".join(map(repr, names[:6])) + (", …" if len(names) > 6 else "")


def _probability_columns(answer: pd.DataFrame, task: Task | None, facts: Facts) -> Reading:
    numeric = all(map(types.is_numeric_dtype, answer.dtypes))
    scores = as_numbers(answer) if numeric else np.zeros(answer.shape)
    one_against_rest = len(facts.classes) == answer.shape[1]
    # NaN gets through here, to be reported as that.
    sums_to_one = not (np.abs(scores.sum(axis=1) - 1) > 0.005 * answer.shape[1]).any()
    if (
        task == "regression"
        or (scores < 0).any()
        or (scores > 1).any()
        or not (sums_to_one or one_against_rest)
    ):
        raise InputError(
            f"The model gives {answer.shape[1]:,} columns ({listed(answer.columns.tolist())}) that are not "
            "one probability for each class. Name the one to explain with `output_column` in the policy."
        )
    if one_against_rest:
        return Reading(as_numbers, facts.classes)
    names = order = answer.columns.tolist()
    if all(isinstance(name, str) for name in names):
        order = sorted(names)  # as scikit-learn has them, whose second class is the positive one
        names = (
            [_class_of(name) for name in order] if len(set(map(_class_of, order))) == len(order) else order
        )
    return Reading(lambda answer: as_numbers(answer.reindex(columns=order)), tuple(names))


def _class_of(column: str) -> str:
    return re.sub(f"{CLASS_PREFIX}(.+)", r"\3", column)


def _infer_task(values: pd.Series, outcomes: Sequence[Level] | None) -> tuple[Task, tuple[str, ...]]:
    if values.between(0, 1).all():
        if outcomes is None:
            return "binary", (
                "The output lies in [0, 1] and is taken as a probability. `task` can change that.",
            )
        if len(outcomes) <= 2 or all(find_class(label, (0, 1)) is not None for label in outcomes):
            return "binary", ()
        return "regression", ("The target has more than two values, so the output is taken as an amount.",)
    if (
        (values == values.round()).all()
        and values.nunique() <= MAX_CLASSES
        and len(outcomes or ()) <= MAX_CLASSES
    ):
        raise InputError(
            "The model gives a few whole numbers, which could be classes or amounts. "
            "Set `task` in the policy to binary, multiclass or regression."
        )
    return "regression", ()


def _unnamed_classes(asked: Asked, outcomes: Sequence[Level] | None) -> tuple[Level, ...]:
    """The classes of a model whose one number is the probability of the positive class, whatever that is."""
    positive = asked.positive_class
    if positive is None and asked.output_column is not None:
        implied = _class_of(str(asked.output_column))
        positive = implied if find_class(implied, outcomes or (0, 1)) is not None else None
    if positive is None or find_class(positive, (0, 1)) == 1:
        return 0, 1
    return (1, 0) if find_class(positive, (0, 1)) == 0 else with_other(positive, outcomes)


def with_other(positive: Level, outcomes: Sequence[Level] | None) -> tuple[Level, Level]:
    """The negative and the positive class, where the model has no names for them."""
    others = [label for label in outcomes or () if find_class(label, [positive]) is None]
    if len(others) > 1:
        raise InputError(
            f"The target must hold the positive class {positive!r} and one other label, but it has "
            f"{len(others):,} others. Check `positive_class` and the target column."
        )
    return others[0] if others else f"not {positive}", positive


def _served_classes(
    values: pd.Series, task: Task | None, outcomes: Sequence[Level] | None
) -> tuple[Level, ...]:
    """The labels that a model with no list of classes gives, and those of the target if they include them."""
    if types.is_bool_dtype(values):
        return False, True
    if types.is_numeric_dtype(values) and values.isin((0, 1)).all() and task != "multiclass":
        return 0, 1
    served = values.drop_duplicates().tolist()
    if outcomes and all(find_class(label, outcomes) is not None for label in served[: MAX_CLASSES + 1]):
        served += [label for label in outcomes if find_class(label, served) is None]
    if len(served) < 2:
        raise InputError("The model gives one label for every row. Give data on which its decisions vary.")
    return tuple(sorted(served, key=lambda label: (isinstance(label, str), label)))


def _labels(place: int, classes: tuple[Level, ...], notes: tuple[str, ...]) -> Reading:
    def scores(answer: pd.DataFrame) -> np.ndarray:
        codes = class_codes(answer.iloc[:, place], classes)
        if (codes < 0).any():
            raise InputError(
                f"For {(codes < 0).sum():,} rows the model gave NaN, or a label that is none of its classes. "
                "Give data that shows every class, or have the model return probabilities."
            )
        return np.eye(len(classes))[codes]

    return Reading(scores, classes, True, (*notes, LABELS_ONLY))


def class_codes(values: pd.Series, classes: Sequence[Level]) -> np.ndarray:
    """Each value's index into `classes`, or -1."""
    codes, distinct = pd.factorize(values)
    index = {name: place for place, name in enumerate(classes)}
    return np.array([*(index.get(value, -1) for value in distinct), -1])[codes]
