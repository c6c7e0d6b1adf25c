"""From a running model to a black box whose scores are known to be those that it serves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from governance.errors import InputError, closest
from governance.registry.loading.outputs import (
    MAX_CLASSES,
    TOLERANCE,
    Asked,
    Reading,
    as_numbers,
    class_codes,
    listed,
    read_output,
    with_other,
)
from governance.registry.loading.runners import Facts, Method
from governance.tabular import BlackBox, Level, Task, round_between, row_hashes
from governance.tabular.reading import find_class

Call = Callable[[Method, pd.DataFrame], pd.DataFrame]
Gap = tuple[float, float]  # the highest probability served as one class, and the lowest as the other

CHECKED_ROWS = 2_000  # enough to see what a library's own class does
REPEATED_ROWS = 200
TRIALS = 4  # a row is tried as served, for its probabilities, and twice to see that they repeat


@dataclass(frozen=True)
class Scored:
    box: BlackBox
    cut_off: float | None  # the probability from which a binary model serves its positive class, if not 0.5
    notes: tuple[str, ...]


def make_black_box(
    call: Call,
    served: Method,
    rows: pd.DataFrame,
    facts: Facts,
    asked: Asked,
    outcomes: Sequence[Level] | None,
    max_calls: int | None = None,
) -> Scored:
    """Try the model on real rows, and settle how it is called from then on."""
    _within_limit(facts.classes)
    custom = facts.own_loader or facts.own_class or not facts.task
    trial = rows.iloc[np.argsort(row_hashes(rows), kind="stable")]
    if not custom:
        trial = trial.iloc[:: max(1, len(trial) // CHECKED_ROWS)]
    if max_calls is not None:
        trial = trial.iloc[: max_calls // TRIALS]
    answer = call(served, trial)
    follows, gap, notes = False, None, []
    if facts.has_probabilities and asked.output_column is None and asked.task != "regression":
        follows, gap = _follows(answer, call, trial, facts)
        if not follows:
            notes.append(
                "What the model serves is not what its raw probabilities say. The served is audited."
            )
    if follows:
        reading = Reading(as_numbers, facts.classes)
    else:
        trusted = not facts.own_loader or (class_codes(answer.iloc[:, 0], facts.classes) >= 0).all()
        reading = read_output(answer, asked, facts if trusted else Facts(), outcomes)
    _within_limit(reading.classes)
    task = _task(reading.classes, asked)
    positive, classes = (
        _positive(reading.classes, asked.positive_class, outcomes)
        if task == "binary"
        else (0, reading.classes)
    )

    def predict(frame: pd.DataFrame) -> np.ndarray:
        scores = reading.scores(call("probabilities" if follows else served, frame))
        if custom and follows and not _agrees(call(served, frame), scores, facts.classes, gap):
            raise InputError(
                "On made-up rows, what the model serves does not follow from its raw probabilities, though "
                "on real rows it does. Log a model that serves the scores on which it decides."
            )
        return scores[:, positive] if task == "binary" else scores

    box = BlackBox(predict, task, classes, reading.labels_only)
    _check_repeatable(box, trial.iloc[:CHECKED_ROWS])
    cut_off = None
    if gap:
        cut_off = round_between(*gap) if positive else round_between(1 - gap[1], 1 - gap[0])
        notes.append(f"The model serves {classes[1]!r} from a probability of about {cut_off:g}, not 0.5.")
    return Scored(box, cut_off, (*notes, *reading.notes))


def _within_limit(classes: Sequence[Level]) -> None:
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The model has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "If it gives amounts, set `task: regression` in the policy."
        )


def _check_repeatable(box: BlackBox, rows: pd.DataFrame) -> None:
    """Ask again for the first rows, in reverse order and without the rest."""
    scores = box(rows)
    again = box(rows.iloc[:REPEATED_ROWS].iloc[::-1])[::-1]
    allowed = TOLERANCE * (scores.std() if box.task == "regression" else 1)
    same = (
        np.isclose(scores[: len(again)], again, rtol=1e-6, atol=allowed).reshape(len(again), -1).all(axis=1)
    )
    if not same.all():
        raise InputError(
            f"The model answers differently for the same row: {(~same).sum():,} of {len(same):,} changed "
            "in another batch. Remove its randomness, and any use of the other rows in a batch."
        )


def _follows(answer: pd.DataFrame, call: Call, rows: pd.DataFrame, facts: Facts) -> tuple[bool, Gap | None]:
    """Whether the served answer follows from the raw probabilities, and by what threshold if not by 0.5."""
    try:
        probabilities = as_numbers(call("probabilities", rows))
    except InputError:
        if facts.own_loader:  # it prepares the rows for its raw model
            return False, None
        raise
    if _agrees(answer, probabilities, facts.classes, None):
        return True, None
    codes = class_codes(answer.iloc[:, 0], facts.classes)
    if answer.shape[1] > 1 or probabilities.shape[1] != 2 or (codes < 0).any():
        return False, None
    low, high = probabilities[codes == 0, 1].max(initial=0.0), probabilities[codes == 1, 1].min(initial=1.0)
    return (True, (float(low), float(high))) if low < high else (False, None)


def _agrees(
    answer: pd.DataFrame, probabilities: np.ndarray, classes: Sequence[Level], gap: Gap | None
) -> bool:
    """Whether the served answer is these probabilities, their likeliest class, or their side of `gap`."""
    if probabilities.shape[1] != len(classes):
        return False
    if answer.shape[1] > 1:
        same_shape = answer.shape == probabilities.shape and all(dtype.kind == "f" for dtype in answer.dtypes)
        return same_shape and np.allclose(as_numbers(answer), probabilities, atol=TOLERANCE, equal_nan=True)
    codes = class_codes(answer.iloc[:, 0], classes)
    if (codes < 0).any():
        return False
    if gap:
        return not np.where(codes == 1, probabilities[:, 1] < gap[0], probabilities[:, 1] > gap[1]).any()
    return not (probabilities[np.arange(len(codes)), codes] < probabilities.max(axis=1) - TOLERANCE).any()


def _task(classes: Sequence[Level], asked: Asked) -> Task:
    task: Task = "regression" if not classes else "binary" if len(classes) == 2 else "multiclass"
    if len(classes) == 1:
        raise InputError("The model knows only one class. Train it on data that has at least two.")
    if asked.task not in (None, task):
        raise InputError(
            f"The policy's task is {asked.task}, but the model has {len(classes)} classes. Mend `task`."
        )
    if asked.positive_class is not None and task != "binary":
        raise InputError(f"A {task} model has no positive class. Remove `positive_class` from the policy.")
    return task


def _positive(
    classes: tuple[Level, ...], named: Level | None, outcomes: Sequence[Level] | None
) -> tuple[int, tuple[Level, ...]]:
    """The place of the positive class among the model's two, and the classes with the positive one last."""
    if named is None:
        return 1, classes
    if (place := find_class(named, classes)) is not None:
        return place, (classes[1 - place], classes[place])
    if [find_class(name, (0, 1)) for name in classes] == [0, 1]:  # the labels were encoded before training
        return 1, with_other(named, outcomes)
    raise InputError(
        f"The model has no class {named!r}; it has {listed(classes)}. "
        f"Mend `positive_class` in the policy.{closest(str(named), map(str, classes))}"
    )
