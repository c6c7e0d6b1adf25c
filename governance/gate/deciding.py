"""From scores to decisions."""

import numpy as np

from governance.gate.grouping import cut_near
from governance.gate.policy import Policy
from governance.gate.records import CutOff
from governance.tabular import BlackBox, Task

RARE_SHARE = 0.01  # a decision has almost no rows below this share,
RARE_ROWS = 20  # or below this count
RARE_QUANTILE = 0.05  # and then gets about this share


def choose_cut_off(box: BlackBox, fitting_scores: np.ndarray, policy: Policy) -> CutOff:
    """The cut-off for decisions, from the policy or the fitting rows and never from held-out ones."""
    if box.task == "multiclass":
        return CutOff(None, "the class with the highest probability")
    if box.labels_only:
        return CutOff(0.5, "the model's own label")
    if "decision_threshold" in policy.named:
        return CutOff(policy.decision_threshold, "set by the policy")
    if box.task == "regression":
        if (middle := cut_near(fitting_scores, 0.5)) is None:
            return CutOff(float(fitting_scores[0]), "the model's constant output")
        return CutOff(middle, f"the {(fitting_scores < middle).mean():.0%} quantile of the model's output")

    default = policy.decision_threshold
    positive = float((fitting_scores >= default).mean())
    enough = min(RARE_QUANTILE / 2, max(RARE_SHARE, RARE_ROWS / len(fitting_scores)))
    quantile = 1 - RARE_QUANTILE if positive < 0.5 else RARE_QUANTILE
    if min(positive, 1 - positive) >= enough or (moved := cut_near(fitting_scores, quantile)) is None:
        return CutOff(default, "the default")
    below = (fitting_scores < moved).mean()
    return CutOff(moved, f"the {below:.0%} quantile of the scores, since {positive:.1%} reach {default:g}")


def decisions(scores: np.ndarray, task: Task, cut_off: CutOff | float | None) -> np.ndarray:
    """For each row the index of its class; for a binary or regression model, 1 at or above the cut-off."""
    if task == "multiclass":
        return scores.argmax(axis=1)
    return (scores >= (cut_off.value if isinstance(cut_off, CutOff) else cut_off)).astype(int)


def margins(scores: np.ndarray, cut_off: CutOff) -> np.ndarray:
    """How far each row is from another decision: from the cut-off, or from the second likeliest class."""
    if cut_off.value is not None:
        return np.abs(scores - cut_off.value)
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return first - second
