"""What the report draws. Each figure sums up at least MIN_SHARED distinct rows, and so shows none."""

from dataclasses import dataclass
from typing import Literal

from governance.gate import Estimate


@dataclass(frozen=True)
class Point:
    """The mean outputs when one feature is put in one state and the others stay as they are."""

    state: float | str  # the middle of a range of numbers, or the name of a level
    share: float  # of the rows, that are in this state
    model: float
    equation: float


@dataclass(frozen=True)
class Curve:
    """The partial dependence of model and equation on one feature."""

    feature: str
    kind: Literal["number", "date", "category"]
    points: tuple[Point, ...]
    missing: Point | None = None  # of a number or date; among levels it is one of the points
    output: int = 0  # of several classes, the one whose probability the feature moves most
    omitted: int = 0  # the levels, less common or of less effect, that are not among the points


@dataclass(frozen=True)
class Band:
    """The held-out rows to which the model gives about the same output."""

    output: float  # their mean; of several classes, the probability of the model's choice
    share: float
    errors: tuple[float, float, float, float, float]  # equation − model: percentiles 5, 25, 50, 75 and 95
    disagreement: float  # the share of them that the equation decides otherwise


@dataclass(frozen=True)
class Roc:
    scorer: Literal["model", "equation"]
    truth: Literal["decisions", "labels"]  # the model's decisions, or the true labels
    false_positives: tuple[float, ...]
    true_positives: tuple[float, ...]


@dataclass(frozen=True)
class Fit:
    """The fidelity of an equation of one size: R², or for a model that gives only labels, agreement."""

    size: int
    held_out: Estimate
    probes: Estimate


@dataclass(frozen=True)
class Weight:
    """How much falls to one feature, or to several together."""

    features: tuple[str, ...]
    weight: float


@dataclass(frozen=True)
class TermEffect:
    spread: float  # the mean distance of the term from its mean
    active: float  # the share of rows where it is not zero


@dataclass(frozen=True)
class Views:
    curves: tuple[Curve, ...] = ()  # the model's most important feature first
    interactions: tuple[Weight, ...] = ()  # in the units of the importances, the strongest first
    terms: tuple[tuple[TermEffect, ...], ...] = ()  # for each term of each expression
    bands: tuple[Band, ...] = ()  # none for a model that gives only labels
    rocs: tuple[Roc, ...] = ()
    sizes: tuple[Fit, ...] = ()  # the smallest first; the last is the audited equation
    linear: Fit | None = None  # the baseline, unless the budget of model calls left no room for it
    error_sources: tuple[Weight, ...] = ()  # shares of 1, the largest first
