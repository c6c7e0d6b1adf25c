"""Explain a model's decisions, row by row, with programs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.programs.annealing import STEPS
from governance.programs.exact import MAX_EXACT_SIZE
from governance.programs.fitting import Fit, Options, Search
from governance.programs.language import Condition, Constant
from governance.programs.neighbours import Draw, Neighbourhood, Reference
from governance.programs.program import Program, Reach, branch_taken
from governance.programs.scoring import Loss, assess
from governance.programs.simplifying import simplify
from governance.tabular import Level, Predict, Schema, Task, row_hashes, score
from governance.tabular.blackbox import CELLS_PER_CALL

Progress = Callable[[float], None]

NEIGHBOURS = 2000  # for the search; half as many fresh ones give the scores
MIN_NEIGHBOURS, MAX_NEIGHBOURS = 100, 50_000
SCARCE = 0.01  # a neighbourhood with less than this share of one decision is drawn again
ROWS_PER_CALL = 32
SEARCH, FRESH = 0, 1  # the random streams of a row


@dataclass(frozen=True, eq=False)
class Case:
    """A row to explain."""

    frame: pd.DataFrame  # the row alone
    values: np.ndarray  # encoded
    key: int  # a hash of its content
    label: int  # the class that True stands for
    decision: bool
    reach: Reach = "usual"


Labelled = tuple[Neighbourhood, np.ndarray]  # with the model's decisions, for the row and then its neighbours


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
        _check_whole("max_size", max_size, 1)
        _check_whole("seed", seed, 0)
        _check_whole("steps", steps, 1)
        _check_whole("neighbours", neighbours, MIN_NEIGHBOURS, MAX_NEIGHBOURS)
        if search not in get_args(Search):
            raise InputError(f"search must be one of {', '.join(get_args(Search))}; got {search!r}.")
        if cut_off is not None and not (isinstance(cut_off, Real) and np.isfinite(cut_off)):
            raise InputError(f"cut_off must be a finite number; got {cut_off!r}.")
        self.predict, self.task, self.classes = predict, task, tuple(classes)
        self.seed, self.neighbours, self._cut_off = seed, neighbours, cut_off
        self.options = Options(max_size, search, loss, steps)
        self.reference = Reference(reference, schema)
        self._surveyed = len(self.reference.donors)
        self._layout = self.reference.donors.iloc[:0]

    def explain(self, rows: pd.DataFrame, progress: Progress | None = None) -> list[Program]:
        """One program for each row. Memory does not grow with the number of rows."""
        programs: list[Program] = []
        for batch in self.batches(rows):
            cases, samples = self.search_samples(batch)
            trees = [self._fit(case, *sample) for case, sample in zip(cases, samples, strict=True)]
            programs += self._judge(cases, trees, [self.neighbours // 2] * len(cases))
            if progress:
                progress(len(programs) / len(rows))
        return programs

    def rescore(
        self, programs: Sequence[Program], rows: pd.DataFrame, progress: Progress | None = None
    ) -> list[Program]:
        """The programs of `rows`, judged again on the same fresh neighbours."""
        if len(programs) != len(rows):
            raise InputError(
                f"Got {len(programs)} programs for {len(rows)} rows. Give each program's own row."
            )
        judged: list[Program] = []
        for batch in self.batches(rows):
            stored = programs[len(judged) : len(judged) + len(batch)]
            cases = [replace(case, reach=old.reach) for case, old in zip(batch, stored, strict=True)]
            judged += self._judge(cases, [old.tree for old in stored], [old.neighbours for old in stored])
            if progress:
                progress(len(judged) / len(rows))
        return judged

    def keep_within(self, max_calls: int | None, rows: int) -> None:
        """Shrink the samples so that explaining so many rows sends the model at most `max_calls`."""
        if max_calls is None:
            return
        _check_whole("max_calls", max_calls, 1)
        self._surveyed = min(self._surveyed, max_calls // 10)
        affordable = ((max_calls - self._surveyed) // max(rows, 1) - 1) * 2 // 5
        if affordable < MIN_NEIGHBOURS:
            needed = (rows * (1 + MIN_NEIGHBOURS * 5 // 2) * 10) // 9 + 1
            raise InputError(
                f"Explaining {rows:,} rows needs at least {needed:,} model calls, but {max_calls:,} are allowed. "
                "Allow more calls or explain fewer rows."
            )
        self.neighbours = min(self.neighbours, affordable)

    def batches(self, rows: pd.DataFrame) -> Iterator[list[Case]]:
        """The rows with the model's decisions, as many at a time as can share a call of the model."""
        if not isinstance(rows, pd.DataFrame):
            raise InputError(
                f"rows must be a pandas DataFrame; got {type(rows).__name__}. For one, use frame.iloc[[i]]."
            )
        rows = self.reference.select(rows)
        self._layout = rows.iloc[:0]
        step = int(np.clip(CELLS_PER_CALL // (self.neighbours * rows.shape[1]), 1, ROWS_PER_CALL))
        for start in range(0, len(rows), ROWS_PER_CALL):
            part = rows.iloc[start : start + ROWS_PER_CALL]
            values, keys = self.reference.schema.encode(part), row_hashes(part)
            scores = score(self.predict, part, self.task)
            labels = scores.argmax(axis=1) if self.task == "multiclass" else np.ones(len(part), dtype=int)
            decisions = self._decide(scores, labels)
            cases = [
                Case(part.iloc[[at]], values[at], int(keys[at]), int(labels[at]), bool(decisions[at]))
                for at in range(len(part))
            ]
            yield from (cases[at : at + step] for at in range(0, len(cases), step))

    def search_samples(self, cases: list[Case]) -> tuple[list[Case], list[Labelled]]:
        """Each case with the reach that suits it, and the neighbours to search on."""
        cases, samples = list(cases), self.sample(cases, SEARCH, [self.neighbours] * len(cases))
        for at, (_, decisions) in enumerate(samples):
            agreeing = np.mean(decisions == decisions[0])
            if not SCARCE <= agreeing <= 1 - SCARCE:
                cases[at] = replace(cases[at], reach="wider" if agreeing > 0.5 else "narrower")
        if again := [at for at, case in enumerate(cases) if case.reach != "usual"]:
            redrawn = self.sample([cases[at] for at in again], SEARCH, [self.neighbours] * len(again))
            for at, sample in zip(again, redrawn, strict=True):
                samples[at] = sample
        return cases, samples

    def sample(self, cases: list[Case], stream: int, counts: list[int]) -> list[Labelled]:
        """Neighbours of each case, labelled in one call of the model."""
        draws = [self._draw(case, stream, count) for case, count in zip(cases, counts, strict=True)]
        frame = self.reference.frame(pd.concat([case.frame for case in cases]), draws)
        scores = np.split(score(self.predict, frame, self.task), np.cumsum(counts)[:-1])
        return [
            (
                Neighbourhood(self.reference, case.values, draw),
                np.append(case.decision, self._decide(own, case.label)),
            )
            for case, draw, own in zip(cases, draws, scores, strict=True)
        ]

    @cached_property
    def cut_off(self) -> float:
        if self._cut_off is not None:
            return float(self._cut_off)
        return float(np.median(self._survey[1])) if self.task == "regression" else 0.5

    @cached_property
    def _survey(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of some donors, and the model's scores for them."""
        places = np.arange(self._surveyed) * len(self.reference.donors) // self._surveyed
        return places, score(self.predict, self.reference.beneath(self._layout).iloc[places], self.task)

    def _decide(self, scores: np.ndarray, label: int | np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1) == label if self.task == "multiclass" else scores >= self.cut_off

    def _draw(self, case: Case, stream: int, count: int) -> Draw:
        favoured = np.empty(0, dtype=int)
        if case.reach != "usual":
            places, scores = self._survey
            agrees = self._decide(scores, case.label) == case.decision
            favoured = places[agrees == (case.reach == "narrower")]
        rng = np.random.default_rng([self.seed, case.key, stream, get_args(Reach).index(case.reach)])
        return self.reference.draw(count, case.reach, favoured, rng)

    def _fit(self, case: Case, near: Neighbourhood, decisions: np.ndarray) -> Condition:
        if (decisions == case.decision).all():
            return Constant(case.decision)
        return Fit(near, decisions, self.options, case.key ^ int(self.seed)).program()

    def _judge(self, cases: list[Case], trees: list[Condition], counts: list[int]) -> Iterator[Program]:
        for case, tree, (near, decisions) in zip(
            cases, trees, self.sample(cases, FRESH, counts), strict=True
        ):
            answers = near.cells.truth(tree)
            status, scores = assess(decisions[1:], answers[1:], case.decision)
            yield Program(
                tree,
                meaning=self._meaning(case.label),
                decision=case.decision,
                branch=tuple(simplify(step, near.complete) for step in branch_taken(tree, near.cells)),
                status=status if answers[0] == case.decision else "unfaithful",
                scores=scores,
                reach=case.reach,
                neighbours=len(answers) - 1,
            )

    def _meaning(self, label: int) -> str:
        if self.task == "regression":
            return f"the model's output is at least {self.cut_off:.6g}"
        if label < len(self.classes):
            return f"the model predicts {self.classes[label]!r}"
        return "the model predicts " + ("the positive class" if self.task == "binary" else f"class {label}")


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

    The search is exact up to seven nodes. Annealing, for `steps` steps a round, goes on from there for a larger
    size or another `loss(model's decisions, program's answers)`; `search="annealing"` uses it alone.

    A program depends on the seed and on the content of its row and of the reference, not on the other rows,
    unless `max_calls`, the most rows that the model may be sent, makes the rows share out fewer neighbours.
    """
    inducer = Inducer(
        predict,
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
    inducer.keep_within(max_calls, len(rows))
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
    inducer = Inducer(predict, **settings)
    inducer.keep_within(max_calls, len(rows))
    return inducer.rescore(programs, rows, progress)


def _check_whole(name: str, value: object, least: int, most: float = np.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"at least {least}" if most == np.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number, {limits}; got {value!r}.")
