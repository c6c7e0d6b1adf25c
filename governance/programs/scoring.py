"""How well a program's answers agree with the model's decisions on a set of neighbours.

Neighbours are drawn in proportion to their similarity, so plain counts are the paper's weighted sums.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

Loss = Callable[
    [np.ndarray, np.ndarray], float
]  # of the model's decisions and the program's; lower is better
Status = Literal["faithful", "unfaithful", "stable"]

FAITHFUL = 0.70  # the least balanced accuracy of a faithful program
STABLE = 0.995  # with this share of the neighbours on the row's side, a constant says all there is to say


@dataclass(frozen=True)
class Scores:
    """None where undefined."""

    f1: float | None = None  # for the decision that is rarer among the neighbours
    balanced_accuracy: float | None = None
    precision: float | None = None  # where the program gives the row's decision, how often the model does


def rarer(decisions: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(decisions) <= len(decisions))


def f1_loss(decisions: np.ndarray, answers: np.ndarray) -> float:
    """Minus the F1 for the rarer decision. For the commoner one, a constant would score nearly 1."""
    if not rarer(decisions):
        decisions, answers = ~decisions, ~answers
    total = np.count_nonzero(decisions) + np.count_nonzero(answers)
    return float(-2 * np.count_nonzero(decisions & answers) / total) if total else -1.0


def assess(decisions: np.ndarray, answers: np.ndarray, own: bool) -> tuple[Status, Scores]:
    """Judge a program's `answers` on fresh neighbours of a row whose decision is `own`."""
    same, claimed = decisions == own, answers == own
    precision = float(same[claimed].mean()) if claimed.any() else None
    if same.all() or (claimed.all() and same.mean() >= STABLE):
        return "stable", Scores(precision=precision)
    if not same.any():
        # Nothing nearby shares the decision. That counts as chance, or an average would skip the worst rows.
        return "unfaithful", Scores(None, 0.5, precision)
    balanced = float(claimed[same].mean() + 1 - claimed[~same].mean()) / 2
    status: Status = "faithful" if balanced >= FAITHFUL else "unfaithful"
    return status, Scores(abs(f1_loss(decisions, answers)), balanced, precision)
