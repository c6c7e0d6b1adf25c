"""Permutation importances of the model and of the equation, on the same swaps, and how well they agree."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log2

import numpy as np
import pandas as pd

from governance.gate.closeness import MIN_ROWS, distances, too_few
from governance.gate.records import Estimate, Importance
from governance.gate.resampling import ALPHA, Clusters, resample
from governance.tabular import Schema, swap

MAX_FEATURES = 40  # of a wider table, this many are measured singly and the rest together
MAX_ROWS = 1000  # for each feature
SCREEN_ROWS = 50  # for each group, while a wide table is narrowed down


@dataclass(frozen=True)
class Scored:
    """Rows with the model's output and the equation's."""

    frame: pd.DataFrame
    model: np.ndarray
    equation: np.ndarray
    clusters: Clusters


@dataclass(frozen=True)
class Permuted:
    """How far each output moves when a group of features comes from another row."""

    groups: list[tuple[str, ...]]
    model: np.ndarray  # (groups, n)
    equation: np.ndarray
    clusters: Clusters


Answers = Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]  # the model's and the equation's


def permute(
    answers: Answers, real: Scored, schema: Schema, calls: int, rng: np.random.Generator
) -> Permuted | None:
    """Permute each feature within `calls` rows sent to the model; None if those are too few.

    A wide table is narrowed down by halving: groups of features move together, and only the groups that
    move the model or the equation most are split again, so the calls grow with the logarithm of the width.
    """

    def move(groups: list[np.ndarray], count: int) -> Permuted:
        base, donor = (
            np.resize(rng.permutation(len(real.frame)), count),
            rng.integers(len(real.frame), size=count),
        )
        members = np.column_stack([np.isin(np.arange(width), group) for group in groups])
        swapped = members.repeat(count, axis=1).T  # each feature's flags contiguous, as `swap` reads them
        bases, donors = np.tile(base, len(groups)), np.tile(donor, len(groups))
        model, equation = answers(swap(real.frame, schema, bases, donors, swapped))
        distinct, owners = np.unique(real.clusters.base[[base, donor]], return_inverse=True)
        return Permuted(
            [tuple(schema.features[feature].name for feature in group) for group in groups],
            distances(model, real.model[bases]).reshape(len(groups), count),
            distances(equation, real.equation[bases]).reshape(len(groups), count),
            Clusters(owners[0], owners[1], len(distinct)),
        )

    width = len(schema.features)
    groups = np.array_split(np.arange(width), min(width, 2 * MAX_FEATURES))
    if width > 2 * MAX_FEATURES:
        rounds = 1 + ceil(log2(width / (2 * MAX_FEATURES)))
        count = min(SCREEN_ROWS, calls * 2 // 3 // (rounds * 2 * MAX_FEATURES))
        if count < 5:
            return None
        for remaining in reversed(range(rounds)):
            moved, calls = move(groups, count), calls - count * len(groups)
            strongest = np.argsort(-(moved.model + moved.equation).sum(axis=1), kind="stable")[:MAX_FEATURES]
            groups = [groups[place] for place in np.sort(strongest)]
            if remaining:
                groups = [half for group in groups for half in np.array_split(group, min(2, len(group)))]
        groups.append(np.setdiff1d(np.arange(width), np.concatenate(groups)))
    count = min(MAX_ROWS, calls // len(groups))
    return move(groups, count) if count >= 5 else None


def importances(permuted: Permuted) -> tuple[Importance, ...]:
    means = zip(permuted.groups, permuted.model.mean(axis=1), permuted.equation.mean(axis=1), strict=True)
    found = [
        Importance(
            names[0] if len(names) == 1 else f"({len(names):,} others)", float(a), float(b), len(names)
        )
        for names, a, b in means
    ]
    return tuple(sorted(found, key=lambda one: (one.features > 1, -one.model, -one.equation)))


def importance_agreement(permuted: Permuted) -> Estimate:
    """1 − Σ|model's − equation's| / Σ(model's + equation's), over the features' importances."""
    clusters, gaps = permuted.clusters, permuted.model - permuted.equation
    totals = (permuted.model + permuted.equation).sum(axis=0)
    if not totals.any():
        return Estimate(count=clusters.count, note="no feature moves the model or the equation")
    apart = np.abs(gaps.mean(axis=1))
    value = float(1 - apart.sum() / totals.mean())
    if clusters.count < MIN_ROWS:
        return too_few(clusters.count, value)
    # With the signs of the gaps fixed, the measure is a ratio of sums. The bad unseen row moves the model as
    # much as any row has, and the equation not at all.
    signed = (np.sign(gaps.mean(axis=1))[:, None] * gaps).sum(axis=0)
    unseen = (0.0, clusters.largest(totals))
    low = resample(
        clusters, value, totals * (1 - value) - signed, totals, lower=unseen, higher=unseen
    ).ends()[0]
    # Noise adds to every |gap| and so lowers the value. The upper end allows for all of it.
    noise = sum(np.abs(clusters.weighted_residual(gap - gap.mean())) for gap in gaps) / totals.sum()
    scale = np.abs(clusters.weighted_residual(totals - totals.mean())) / totals.sum()
    high = value + float(np.quantile(noise + (1 - value) * scale, 1 - ALPHA / 2))
    return Estimate(max(0.0, value), max(0.0, low), min(1.0, high), clusters.count)
