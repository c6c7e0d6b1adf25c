"""Calls of the model: how a policy's `max_model_calls` is shared out, and what they cost."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.gate import Policy
from governance.tabular import Predict

CUT_OFF_ROWS = 5000  # enough to find a quantile of the scores
LEAST_CALLS = 2000
LEAST_CALLS_A_PROGRAM = 300


@dataclass(frozen=True)
class Budget:
    """The most rows that each part may send to the model; None leaves it to the part."""

    trial: int | None = None  # to learn how the model answers
    cut_off: int = CUT_OFF_ROWS
    equation: int | None = None
    programs: int | None = None
    measures: int | None = None
    views: int | None = None

    @classmethod
    def of(cls, policy: Policy) -> "Budget":
        if policy.max_model_calls is None:
            return cls()
        for_programs = LEAST_CALLS_A_PROGRAM * policy.programs
        if (left := policy.max_model_calls - for_programs) < LEAST_CALLS:
            raise InputError(
                f"max_model_calls must be at least {LEAST_CALLS + for_programs:,} for {policy.programs} "
                f"programs; got {policy.max_model_calls:,}. Raise it, or lower 'programs'."
            )
        part = left // 20
        return cls(2 * part, min(CUT_OFF_ROWS, part), 7 * part, for_programs + 2 * part, 6 * part, 2 * part)


@dataclass
class Meter:
    """A model that keeps count, so that its owner can choose a budget."""

    predict: Predict
    rows: int = 0
    seconds: float = 0.0

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        started = time.perf_counter()
        answer = self.predict(frame)
        self.rows += len(frame)
        self.seconds += time.perf_counter() - started
        return answer
