"""Explain a model's decisions, row by row, with programs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.programs.annealing import STEPS
from governance.programs.exact import MAX_EXACT_SIZE
from governance.programs.fitting import Fit, Options, Search
from governance.programs.language import Cells, Condition, Constant
from governance.programs.neighbours import Neighbourhood, Reference
from governance.programs.program import Program, branch_taken
from governance.programs.sampling import MAX_NEIGHBOURS, MIN_NEIGHBOURS, NEIGHBOURS, Case, Sampler
from governance.programs.scoring import Loss, assess
from governance.programs.simplifying import simplify
from governance.stages import Progress
from governance.tabular import Level, Predict, Schema, Task
from governance.tabular.schema import as_level

MAX_SIZE = 100


class Inducer:
    """Explains any number of batches of rows against one reference, which is prepared once.

    The arguments are those of `induce_programs`. `neighbours` is the size of a row's search sample; the model
    sees at most 2.5 times as many rows for each row, and once a sample of the reference.
    """

    def __init__(
        self,
        predict: Predict,
        *,
        reference: pd.DataFrame,
        task: Task,
        max_size: int = MAX_EXACT_SIZE,
        seed: int = 0,
        cut_off: float | None = None,
        classes: Sequence[Level] = (),
        schema: Schema | None = None,
        search: Search = "auto",
        loss: Loss | None = None,
        steps: int = STEPS,
        neighbours: int = NEIGHBOURS,
    ) -> None:
        _check_whole("max_size", max_size, 1, MAX_SIZE)
        _check_whole("seed", seed, 0)
        _check_whole("steps", steps, 1)
        _check_whole("neighbours", neighbours, MIN_NEIGHBOURS, MAX_NEIGHBOURS)
        if search not in get_args(Search):
            raise InputError(f"search must be one of {', '.join(get_args(Search))}; got {search!r}.")
        if cut_off is not None and not (isinstance(cut_off, Real) and np.isfinite(cut_off)):
            raise InputError(f"cut_off must be a finite number; got {cut_off!r}.")
        _check_table("reference", reference)
        if reference.empty:
            raise InputError("reference is empty. Give rows typical of the model's data, with its columns.")
        self.classes, self.options = tuple(map(as_level, classes)), Options(max_size, search, loss, steps)
        self.sampler = Sampler(
            predict,
            task,
            Reference(reference, schema),
            seed=int(seed),
            cut_off=cut_off,
            neighbours=neighbours,
        )

    def explain(self, rows: pd.DataFrame, progress: Progress | None = None) -> list[Program]:
        """One program for each row. Only a few rows' neighbours are in memory at a time."""
        programs: list[Program] = []
        for batch in self._batches(rows):
            samples = self.sampler.search_samples(batch)
            cases, trees = [case for case, _, _ in samples], [self._fit(*sample) for sample in samples]
            programs += self._judge(cases, trees, [self.sampler.neighbours // 2] * len(cases))
            if progress:
                progress(len(programs) / len(rows))
        return programs

    def rescore(
        self, programs: Sequence[Program], rows: pd.DataFrame, progress: Progress | None = None
    ) -> list[Program]:
        """The programs of `rows`, judged again on the same fresh neighbours."""
        batches = self._batches(rows)
        if len(programs) != len(rows):
            raise InputError(f"Got {len(programs)} programs for {len(rows)} rows. Give each program's row.")
        judged: list[Program] = []
        for batch in batches:
            stored = programs[len(judged) : len(judged) + len(batch)]
            cases = [replace(case, reach=old.reach) for case, old in zip(batch, stored, strict=True)]
            judged += self._judge(cases, [old.tree for old in stored], [old.neighbours for old in stored])
            if progress:
                progress(len(judged) / len(rows))
        return judged

    def _batches(self, rows: pd.DataFrame) -> Iterator[list[Case]]:
        _check_table("rows", rows)
        if unknown := [
            name for name in rows.columns.map(str) if name not in self.sampler.reference.schema.position
        ]:
            raise InputError(
                f"Column {unknown[0]!r} of the rows is not in the reference. Give both the same columns."
            )
        return self.sampler.batches(rows)

    def _fit(self, case: Case, near: Neighbourhood, decisions: np.ndarray) -> Condition:
        if (decisions == case.decision).all():
            return Constant(case.decision)
        return Fit(near, decisions, self.options, case.key ^ self.sampler.seed).program()

    def _judge(self, cases: list[Case], trees: list[Condition], counts: list[int]) -> Iterator[Program]:
        samples = self.sampler.fresh_samples(cases, counts)
        for case, tree, (frame, decisions) in zip(cases, trees, samples, strict=True):
            status, scores = assess(decisions, Cells.of(frame).truth(tree), case.decision)
            row, complete = Cells.of(case.frame), self.sampler.reference.complete(case.values)
            yield Program(
                tree,
                meaning=self._meaning(case.label),
                decision=case.decision,
                branch=tuple(simplify(step, complete) for step in branch_taken(tree, row)),
                # Only a stored program, scored against another model, can be wrong on its row.
                status=status if row.truth(tree)[0] == case.decision else "unfaithful",
                scores=scores,
                reach=case.reach,
                neighbours=len(frame),
            )

    def _meaning(self, label: int) -> str:
        task = self.sampler.task
        if task == "regression":
            return f"the model's output is at least {self.sampler.cut_off:.6g}"
        if label < len(self.classes):
            return f"the model predicts {self.classes[label]!r}"
        return "the model predicts " + ("the positive class" if task == "binary" else f"class {label}")


def induce_programs(
    predict: Predict,
    rows: pd.DataFrame,
    *,
    reference: pd.DataFrame,
    task: Task,
    max_size: int = MAX_EXACT_SIZE,
    seed: int = 0,
    cut_off: float | None = None,
    classes: Sequence[Level] = (),
    schema: Schema | None = None,
    max_calls: int | None = None,
    progress: Progress | None = None,
    search: Search = "auto",
    loss: Loss | None = None,
    steps: int = STEPS,
) -> list[Program]:
    """For each of `rows`, a program of at most `max_size` nodes that mimics the model's decisions near it.

    True means `score >= cut_off` (by default 0.5, or for regression the median output on `reference`), or for
    several classes the class predicted for the row. Neighbours take their values from `reference`.

    The search is exact up to seven nodes. For a larger size or another `loss(model's decisions, program's
    answers)`, annealing goes on from there for `steps` steps a round; `search="annealing"` uses it alone.

    A program depends on the seed and on the content of its row and of the reference. It does not depend on
    the other rows, unless `max_calls`, the most rows that the model may be sent, leaves each row fewer.
    """
    inducer = _inducer(
        predict,
        rows,
        max_calls,
        reference=reference,
        task=task,
        max_size=max_size,
        seed=seed,
        cut_off=cut_off,
        classes=classes,
        schema=schema,
        search=search,
        loss=loss,
        steps=steps,
    )
    return inducer.explain(rows, progress)


def rescore(
    programs: Sequence[Program],
    predict: Predict,
    rows: pd.DataFrame,
    *,
    max_calls: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> list[Program]:
    """Stored programs, scored again with no search. Give the rows and keywords that `induce_programs` had."""
    return _inducer(predict, rows, max_calls, **settings).rescore(programs, rows, progress)


def _inducer(
    predict: Predict, rows: pd.DataFrame, max_calls: int | None, *, reference: pd.DataFrame, **settings: Any
) -> Inducer:
    """An inducer for these rows alone. The reference may have more columns, such as the target."""
    _check_table("rows", rows)
    _check_table("reference", reference)
    shared = reference.loc[:, reference.columns.map(str).isin(rows.columns.map(str))]
    inducer = Inducer(predict, reference=shared, **settings)
    if max_calls is not None:
        _check_whole("max_calls", max_calls, 1)
        inducer.sampler.keep_within(max_calls, len(rows))
    return inducer


def _check_table(name: str, table: object) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{name} must be a pandas DataFrame; got {type(table).__name__}.")
    if (names := table.columns.map(str)).has_duplicates:
        raise InputError(f"Two columns of {name} are named {names[names.duplicated()][0]!r}. Rename one.")


def _check_whole(name: str, value: object, least: int, most: float = np.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"at least {least}" if most == np.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number, {limits}; got {value!r}.")
