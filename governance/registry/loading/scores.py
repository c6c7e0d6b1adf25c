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

CHECKED_ROWS = 2_000  # enough to see what a library's own class does
REPEATED_ROWS = 200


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
) -> Scored:
    """Try the model on real rows, and settle how it is called from then on."""
    _within_limit(facts.classes)
    custom = facts.own_loader or facts.own_class or not facts.task
    trial = rows.iloc[np.argsort(row_hashes(rows), kind="stable")]
    if not custom:
        trial = trial.iloc[:: max(1, len(trial) // CHECKED_ROWS)]
    answer = call(served, trial)
    _check_repeatable(call(served, trial.iloc[:REPEATED_ROWS].iloc[::-1]).iloc[::-1], answer)

    method, gap, notes = served, None, []
    reading: Reading | None = None
    if facts.has_probabilities and asked.output_column is None and asked.task != "regression":
        probabilities = as_numbers(call("probabilities", trial))
        if _agrees(answer, probabilities, facts.classes, None) or (
            (gap := _threshold_gap(answer, probabilities, facts.classes)) is not None
        ):
            method, reading = "probabilities", Reading(as_numbers, facts.classes)
        else:
            notes.append(
                "What the model serves does not follow from its raw probabilities, which are not used."
            )
    if reading is None:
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
        scores = reading.scores(call(method, frame))
        if custom and method != served and not _agrees(call(served, frame), scores, facts.classes, gap):
            raise InputError(
                "On made-up rows, what the model serves does not follow from its raw probabilities, though on "
                "real rows it does. Log a model that serves the scores on which it decides."
            )
        return scores[:, positive] if task == "binary" else scores

    box = BlackBox(predict, task, classes, reading.labels_only)
    box(
        trial.iloc[:CHECKED_ROWS]
    )  # scores that are not finite, or not probabilities, are refused before fitting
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


def _check_repeatable(again: pd.DataFrame, answer: pd.DataFrame) -> None:
    """`again` is the answer for the first rows, asked for in reverse order and without the rest."""
    differs = np.full(len(again), again.shape[1] != answer.shape[1])
    for (_, first), (_, second) in zip(answer.items(), again.items(), strict=False):
        before, after = first.iloc[: len(again)].to_numpy(), second.to_numpy()
        if before.dtype.kind == after.dtype.kind == "f":
            finite = first[np.isfinite(first)]
            spread = float(finite.std(ddof=0)) if len(finite) else 0.0
            differs |= ~np.isclose(before, after, rtol=1e-6, atol=TOLERANCE * spread, equal_nan=True)
        else:
            differs |= (
                first.iloc[: len(again)].astype(str).fillna("").to_numpy()
                != second.astype(str).fillna("").to_numpy()
            )
    if differs.any():
        raise InputError(
            f"The model answers differently for the same row: {differs.sum():,} of {len(again):,} changed when asked "
            "again in another batch. Remove its randomness, and any use of the other rows in a batch."
        )


def _agrees(
    answer: pd.DataFrame, probabilities: np.ndarray, classes: Sequence[Level], gap: tuple[float, float] | None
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


def _threshold_gap(
    answer: pd.DataFrame, probabilities: np.ndarray, classes: Sequence[Level]
) -> tuple[float, float] | None:
    """The highest probability served as the first class and the lowest served as the second, if in that order."""
    codes = class_codes(answer.iloc[:, 0], classes)
    if answer.shape[1] > 1 or probabilities.shape[1] != 2 or (codes < 0).any():
        return None
    low, high = probabilities[codes == 0, 1].max(initial=0.0), probabilities[codes == 1, 1].min(initial=1.0)
    return (float(low), float(high)) if low < high else None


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
        return (
            (0, classes[::-1]) if [find_class(name, (0, 1)) for name in classes] == [1, 0] else (1, classes)
        )
    if (place := find_class(named, classes)) is not None:
        return place, (classes[1 - place], classes[place])
    if [find_class(name, (0, 1)) for name in classes] == [0, 1]:  # the labels were encoded before training
        return 1, with_other(named, outcomes)
    raise InputError(
        f"The model has no class {named!r}; it has {listed(classes)}. "
        f"Mend `positive_class` in the policy.{closest(str(named), map(str, classes))}"
    )
