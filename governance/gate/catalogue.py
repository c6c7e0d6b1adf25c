"""Every measure that a policy can put a threshold on, and when each applies."""

import math
from dataclasses import dataclass
from typing import Literal

from governance.tabular import Task

Direction = Literal["at least", "at most"]


@dataclass(frozen=True)
class Measure:
    title: str
    description: str
    direction: Direction
    default: float | None = None  # the threshold, unless the policy sets one
    limits: tuple[float, float] = (0.0, 1.0)  # of a threshold


MEASURES = {
    "r2": Measure(
        "R²",
        "Share of the variance of the model's output that the equation reproduces on held-out rows.",
        "at least",
        0.90,
        (-math.inf, 1.0),
    ),
    "probe_r2": Measure(
        "R² on probes",
        "The same on held-out rows with one or two features taken from another row.",
        "at least",
        0.85,
        (-math.inf, 1.0),
    ),
    "auc_agreement": Measure(
        "AUC agreement",
        "How well the equation's score separates the model's decisions.",
        "at least",
        0.95,
    ),
    "auc_gap": Measure(
        "AUC gap",
        "Distance between the model's AUC and the equation's on the true labels.",
        "at most",
        0.02,
    ),
    "local_fidelity": Measure(
        "Local fidelity",
        "Mean balanced accuracy of the programs on fresh neighbours of their rows.",
        "at least",
        0.70,
    ),
    "decision_agreement": Measure(
        "Decision agreement",
        "Share of the model's decisions that the equation repeats, for the class where it is lowest.",
        "at least",
    ),
    "probe_agreement": Measure(
        "Decision agreement on probes",
        "The same share of decisions on probe rows.",
        "at least",
    ),
    "cut_off_agreement": Measure(
        "Agreement near the cut-off",
        "Share of equal decisions on the tenth of the rows where the model's decision is closest.",
        "at least",
    ),
    "rank_correlation": Measure(
        "Rank correlation",
        "Spearman's correlation between the model's output and the equation's.",
        "at least",
        limits=(-1.0, 1.0),
    ),
    "error_p99": Measure(
        "99th-percentile error",
        "The distance between model and equation that only one row in a hundred exceeds.",
        "at most",
        limits=(0.0, math.inf),
    ),
    "importance_agreement": Measure(
        "Importance agreement",
        "Overlap between the model's permutation importances and the equation's.",
        "at least",
    ),
}

# Checks that the policy asks for by a key of their own, not under `thresholds`.
CONDITIONS = {
    "forbidden_features": Measure(
        "Forbidden feature",
        "Largest change in the model's output when only this feature changes.",
        "at most",
    ),
    "data_suite": Measure("Data checks", "Number of expectations on the data that failed.", "at most"),
    "max_size": Measure("Equation size", "Number of nodes in the equation.", "at most"),
    "evidence": Measure("Evidence", "Whether the stored audit can answer what the policy asks.", "at least"),
}

# For a model that gives only labels, these take over the default thresholds of the two R².
STAND_INS = {"r2": "decision_agreement", "probe_r2": "probe_agreement"}


def inapplicable(task: Task, *, labels_only: bool, has_labels: bool) -> dict[str, str]:
    """The measures that have no meaning for this model and data, each with the reason."""
    reasons = {}
    if not has_labels:
        reasons["auc_gap"] = "no true labels were given"
    if task == "regression":
        reasons |= dict.fromkeys(("auc_agreement", "auc_gap"), "a regression model has no AUC")
    if labels_only:
        scored = ("cut_off_agreement", "rank_correlation", "error_p99")
        reasons |= dict.fromkeys(scored, "the model gives labels, not probabilities")
    return reasons
