"""The predicates on offer. An axis sorts rows into bins, and each predicate is a few runs of bins.

Thresholds are round numbers taken from the reference alone, so none gives away the row that is explained.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from governance.programs.language import (
    Among,
    Compare,
    CompareDate,
    Condition,
    Flag,
    Missing,
    Number,
    Relation,
    Variable,
)
from governance.tabular import Column

QUANTILES = 256
MIN_CELL = 3  # rows between two marks, so that a cut is not squeezed onto one person's value
MAX_NAMED = 3  # levels in one predicate
COMBINED = 12  # the commonest levels, which may be named together


@dataclass(frozen=True, eq=False)
class Axis:
    """The last bin holds the missing values."""

    columns: tuple[str, ...]
    width: int  # the number of bins
    runs: np.ndarray  # (predicates, 2 * MAX_NAMED): start, end, start, end, ...; unused runs are empty
    bins: Callable[[np.ndarray], np.ndarray]  # from encoded values
    predicate: Callable[[int], Condition]


def column_axis(column: Column, values: np.ndarray) -> Axis:
    """The predicates on one column, given its encoded `values` in the reference."""
    name = column.name
    if column.kind == "category":
        return _level_axis(column)
    if column.kind == "flag":

        def is_set(relation: Relation, _: float) -> Condition:
            # Python takes NaN for true, so a bare name would mislead where values are missing.
            return (
                Compare(Variable(name), "==", Number(float(relation == ">=")))
                if column.has_missing
                else Flag(name)
            )

        return ordered_axis((name,), np.array([1.0]), is_set, column.has_missing)
    # The ends of the range set apart a row that lies outside it.
    cuts = np.union1d(round_cuts(values), [column.low, column.high])
    if column.kind == "date":
        if column.high - column.low > QUANTILES:
            cuts = np.unique(np.ceil(cuts))
        return ordered_axis(
            (name,), cuts, lambda sign, days: CompareDate(name, sign, _moment(days)), column.has_missing
        )
    return ordered_axis(
        (name,), cuts, lambda sign, cut: Compare(Variable(name), sign, Number(cut)), column.has_missing
    )


def ordered_axis(
    columns: tuple[str, ...],
    cuts: np.ndarray,
    compare: Callable[[Relation, float], Condition],
    has_missing: bool,
) -> Axis:
    """`value >= cut` for each cut. With missing values, also their absence and `value < cut`."""
    count, absence = len(cuts), int(has_missing and len(columns) == 1)
    runs = np.zeros((absence + count * (1 + has_missing), 2 * MAX_NAMED), dtype=np.int32)
    runs[:absence, :2] = count + 1, count + 2  # first, to win the tie with a cut below all values
    above, below = runs[absence : absence + count], runs[absence + count :]
    above[:, 0], above[:, 1], below[:, 1] = np.arange(count) + 1, count + 1, np.arange(len(below)) + 1
    edges = np.append(cuts, np.nan)  # NaN sorts last

    def predicate(index: int) -> Condition:
        if index < absence:
            return Missing(columns[0])
        side, place = divmod(index - absence, count)
        return compare("<" if side else ">=", float(cuts[place]))

    return Axis(columns, count + 2, runs, lambda values: edges.searchsorted(values, "right"), predicate)


@np.errstate(over="ignore")
def round_cuts(values: np.ndarray) -> np.ndarray:
    """A round number between each two marks: quantiles, finer in the tails, and around common values."""
    ordered = np.sort(values[np.isfinite(values)])
    if not (count := len(ordered)):
        return ordered
    step = max(MIN_CELL, count // QUANTILES)
    tail = MIN_CELL * 2 ** np.arange(int(math.log2(step / MIN_CELL)) + 1)
    edges = np.concatenate([[0], np.flatnonzero(np.diff(ordered)) + 1, [count]])
    common = np.flatnonzero(np.diff(edges) >= max(MIN_CELL, step // 4))
    beside = [edges[common] - 1, edges[common], edges[common + 1]]
    places = np.concatenate([np.arange(0, count, step), tail, count - 1 - tail, [count - 1], *beside])
    marks = np.unique(ordered[places.clip(0, count - 1)])
    # Stay clear of the lower mark: 0.7 is above the float32 0.7, though NumPy calls them equal.
    low, high = marks[:-1] + 1e-3 * np.diff(marks), marks[1:]
    exponent = np.floor(np.log10(high - low)).clip(-300, 300)
    power, units = 10 ** np.abs(exponent), np.array([[10], [5], [1]])
    # A whole number over a power of ten is the float nearest to the decimal, and so prints short.
    whole = np.floor(np.where(exponent < 0, high * power, high / power) / units) * units
    cuts = np.where(exponent < 0, whole / power, whole * power)
    inside = cuts > low
    return np.unique(cuts[inside.argmax(axis=0), np.arange(len(low))][inside.any(axis=0)]) + 0.0


def _level_axis(column: Column) -> Axis:
    count = len(column.levels)  # then come a bin for all other levels, and one for missing values
    printable = [code for code, level in enumerate(column.levels) if level not in (math.inf, -math.inf)]
    sets: list[tuple[int, ...]] = [(code,) for code in printable]
    for named in range(2, MAX_NAMED + 1):
        sets += combinations(printable[:COMBINED], named)
    sets += [(count + 1,)] * column.has_missing
    runs = np.zeros((len(sets), 2 * MAX_NAMED), dtype=np.int32)
    for run, codes in zip(runs, sets, strict=True):
        run[: 2 * len(codes)] = [end for code in codes for end in (code, code + 1)]

    def bins(codes: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(codes), count + 1, np.where(codes < 0, count, codes)).astype(int)

    def predicate(index: int) -> Condition:
        if sets[index] == (count + 1,):
            return Missing(column.name)
        return Among(column.name, tuple(column.levels[code] for code in sets[index]))

    return Axis((column.name,), count + 2, runs, bins, predicate)


def _moment(days: float) -> str:
    return pd.Timestamp(round(days * 86_400), unit="s").isoformat().removesuffix("T00:00:00")
