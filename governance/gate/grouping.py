"""Divide rows into groups by one column, with names that give no one away."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from governance.tabular import MIN_SHARED, OTHER, Column, describe, round_between

FEW_VALUES = 20  # a numeric column with no more values is a code, and each value is a group
SLIVER = 0.02  # a cut leaves at least this share on each side, if any can
LEEWAY = 0.005  # and moves by up to this share to reach a round number
RARE, MISSING = "(rare levels)", "(missing)"


@dataclass(frozen=True)
class Grouping:
    column: str
    names: tuple[str, ...]
    codes: np.ndarray  # (n,) for each row, an index into the names

    def take(self, positions: np.ndarray) -> "Grouping":
        return Grouping(self.column, self.names, self.codes[positions])


def cut_near(values: np.ndarray, share: float) -> float | None:
    """A round number with about `share` of the values below it and some on each side; None if all are one."""
    ordered = np.sort(values[np.isfinite(values)])
    steps = np.flatnonzero(np.diff(ordered) > 0) + 1  # where a cut can go
    if not steps.size:
        return None
    shares = steps / len(ordered)
    sliver = np.minimum(shares, 1 - shares) < SLIVER
    best = shares[np.argmin(np.abs(shares - share) + sliver)]
    close = steps[np.abs(shares - best) <= LEEWAY]
    return round_between(float(ordered[close[0] - 1]), float(ordered[close[-1]]))


def describe_alone(name: str, values: pd.Series, hashes: np.ndarray) -> Column:
    """One column's description, in which copies of a row (equal `hashes`) count once."""
    return describe(pd.DataFrame({name: values.array, f"{name} row": hashes.astype(float)}))[name]


def group_by(column: Column, frame: pd.DataFrame, hashes: np.ndarray) -> Grouping:
    """A group for each level or quartile, one for the rare levels, and one for missing values."""
    values = column.encode(frame)
    missing = np.isnan(values)
    if column.kind == "category":
        names, codes = [str(level) for level in column.levels], values
    elif len(distinct := np.unique(values[~missing])) <= FEW_VALUES:
        shared = [value for value in distinct if len(np.unique(hashes[values == value])) >= MIN_SHARED]
        names = [_text(value, column) for value in shared]
        codes = np.where(np.isin(values, shared), np.searchsorted(shared, values), OTHER)
    else:
        cuts = sorted({cut for share in (0.25, 0.5, 0.75) if (cut := cut_near(values, share)) is not None})
        if column.integer or column.kind == "date":
            cuts = sorted({math.ceil(cut) for cut in cuts})
        between = [_range(start, stop, column) for start, stop in pairwise(cuts)]
        last = "later" if column.kind == "date" else "more"
        first = "before" if column.kind == "date" else "under"
        names = [f"{first} {_text(cuts[0], column)}", *between, f"{_text(cuts[-1], column)} or {last}"]
        codes = np.searchsorted(cuts, values, side="right")
    codes = np.select([missing, codes == OTHER], [len(names) + 1, len(names)], codes)
    used, codes = np.unique(codes.astype(int), return_inverse=True)
    return Grouping(column.name, tuple([*names, RARE, MISSING][code] for code in used), codes)


def _range(start: float, stop: float, column: Column) -> str:
    if not (column.integer or column.kind == "date"):
        return f"{_text(start, column)} to under {_text(stop, column)}"
    return " to ".join(dict.fromkeys((_text(start, column), _text(stop - 1, column))))


def _text(value: float, column: Column) -> str:
    if column.kind == "date":
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")
    return f"{value:.12g}"
