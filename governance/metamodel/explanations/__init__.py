"""What follows from the equation: derivatives, Shapley contributions and interactions."""

from governance.metamodel.explanations.derivatives import Scale, Taylor, gradients, taylor
from governance.metamodel.explanations.tables import (
    RankBy,
    Reference,
    baseline,
    contributions,
    importances,
    interactions,
    ranks,
    typical_row,
)

__all__ = [
    "RankBy",
    "Reference",
    "Scale",
    "Taylor",
    "baseline",
    "contributions",
    "gradients",
    "importances",
    "interactions",
    "ranks",
    "taylor",
    "typical_row",
]
