"""Ask the model about rows and their neighbours, many rows to a call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.programs.neighbours import Draw, Neighbourhood, Reference, stack
from governance.programs.program import Reach
from governance.tabular import Predict, Task, row_hashes, score
from governance.tabular.blackbox import CELLS_PER_CALL

NEIGHBOURS = 2000  # a row's first search sample; a second may be as large, and the fresh one is half
MIN_NEIGHBOURS, MAX_NEIGHBOURS = 100, 30_000
SCARCE = 0.01  # a neighbourhood with less than this share of one decision changes its reach
LOPSIDED = 0.1  # one with less than this gets more neighbours, for the sake of the rarer decision
ROWS_PER_CALL = 32
FIRST, SECOND, FRESH = range(3)  # the random streams of a row


@dataclass(frozen=True, eq=False)
class Case:
    """A row to explain."""

    frame: pd.DataFrame  # the row alone
    values: np.ndarray  # encoded
    key: int  # a hash of its content
    label: int  # the class that True stands for
    decision: bool
    reach: Reach = "usual"


class Sampler:
    """Every random number comes from the seed and the content of one row, so batches change nothing."""

    def __init__(
        self,
        predict: Predict,
        task: Task,
        reference: Reference,
        *,
        seed: int,
        cut_off: float | None,
        neighbours: int,
    ) -> None:
        self.predict, self.task, self.reference = predict, task, reference
        self.seed, self.neighbours, self._cut_off = seed, neighbours, cut_off
        self._surveyed, self._frugal = len(reference.donors), False
        self._layout = reference.donors.iloc[:0]  # the columns and dtypes that the model is given

    def keep_within(self, max_calls: int, rows: int) -> None:
        """Shrink the samples so that explaining so many rows sends the model at most `max_calls`."""
        self._surveyed, self._frugal = min(self._surveyed, max_calls // 10), True
        affordable = ((max_calls - self._surveyed) // max(rows, 1) - 1) * 2 // 5
        if affordable < MIN_NEIGHBOURS:
            needed = max(rows, 1) * (1 + MIN_NEIGHBOURS * 5 // 2) * 10 // 9 + 1
            raise InputError(
                f"Explaining {rows:,} rows needs {needed:,} model calls, but {max_calls:,} are allowed. "
                "Allow more calls or explain fewer rows."
            )
        self.neighbours = min(self.neighbours, affordable)

    def batches(self, rows: pd.DataFrame) -> Iterator[list[Case]]:
        """The rows with the model's decisions, as many at a time as can share a call of the model."""
        self._layout = rows.iloc[:0]
        step = int(np.clip(CELLS_PER_CALL // (self.neighbours * rows.shape[1]), 1, ROWS_PER_CALL))
        for start in range(0, len(rows), ROWS_PER_CALL):
            part = rows.iloc[start : start + ROWS_PER_CALL]
            values, keys = self.reference.schema.encode(part), row_hashes(part)
            scores = score(self.predict, part, self.task)
            labels = scores.argmax(axis=1) if self.task == "multiclass" else np.ones(len(part), dtype=int)
            decisions = self._decide(scores, labels)
            cases = [
                Case(part.iloc[at : at + 1], values[at], int(keys[at]), int(labels[at]), bool(decisions[at]))
                for at in range(len(part))
            ]
            yield from (cases[at : at + step] for at in range(0, len(cases), step))

    def search_samples(self, cases: Sequence[Case]) -> list[tuple[Case, Neighbourhood, np.ndarray]]:
        """Each case with its reach, its neighbours to search on, and the decisions for it and for them."""
        cases = list(cases)
        draws = [self._draw(case, FIRST, self.neighbours) for case in cases]
        decisions = [decided for _, decided in self._ask(cases, draws)]
        more: dict[int, Draw] = {}
        for at, (case, decided) in enumerate(zip(cases, decisions, strict=True)):
            agreeing = np.mean(decided == case.decision)
            if (share := min(agreeing, 1 - agreeing)) < SCARCE:
                cases[at] = replace(case, reach="wider" if agreeing > 0.5 else "narrower")
                more[at] = self._draw(cases[at], SECOND, self.neighbours)
            elif share < LOPSIDED:
                more[at] = self._draw(
                    case, SECOND, int(np.ceil(self.neighbours * min(1, LOPSIDED / share - 1)))
                )
        if more:
            answers = self._ask([cases[at] for at in more], list(more.values()))
            for (at, draw), (_, decided) in zip(more.items(), answers, strict=True):
                if cases[at].reach == "usual":
                    draw, decided = Draw.join([draws[at], draw]), np.append(decisions[at], decided)
                draws[at], decisions[at] = draw, decided
        return [
            (case, Neighbourhood(self.reference, case.values, draw), np.append(case.decision, decided))
            for case, draw, decided in zip(cases, draws, decisions, strict=True)
        ]

    def fresh_samples(
        self, cases: Sequence[Case], counts: Sequence[int]
    ) -> list[tuple[pd.DataFrame, np.ndarray]]:
        """For each case, neighbours that take no part in any choice, and the model's decisions for them."""
        return self._ask(
            cases, [self._draw(case, FRESH, count) for case, count in zip(cases, counts, strict=True)]
        )

    @cached_property
    def cut_off(self) -> float:
        if self._cut_off is not None:
            return float(self._cut_off)
        if self.task != "regression":
            return 0.5
        if self._frugal or len(self.reference.rows) == self._surveyed:
            return float(np.median(self._survey[1]))
        return float(np.median(score(self.predict, stack(self._layout, self.reference.rows), self.task)))

    @cached_property
    def _survey(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of some donors, and the model's scores for them."""
        places = np.arange(self._surveyed) * len(self.reference.donors) // self._surveyed
        return places, score(self.predict, stack(self._layout, self.reference.donors.iloc[places]), self.task)

    def _ask(self, cases: Sequence[Case], draws: Sequence[Draw]) -> list[tuple[pd.DataFrame, np.ndarray]]:
        frame = self.reference.neighbours(pd.concat([case.frame for case in cases]), draws)
        scores = score(self.predict, frame, self.task)
        ends = np.cumsum([0, *(len(draw.donor) for draw in draws)])
        return [
            (frame.iloc[start:end], self._decide(scores[start:end], case.label))
            for case, start, end in zip(cases, ends, ends[1:], strict=False)
        ]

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
