"""Split rows by a hash of their content, so that copies stay together and order changes nothing."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.util import hash_array

from governance.errors import InputError
from governance.tabular.schema import as_days, as_floats

HELD_OUT_PERCENT = 30
MAX_ROWS = 50_000  # more are sampled; an interval of R² on the held-out share is then about ±0.005 or less
MIN_DISTINCT_ROWS = 100


@dataclass(frozen=True)
class Rows:
    """Rows to audit on. All parts have the same length."""

    inputs: pd.DataFrame  # the model's columns, in its order and dtypes
    labels: np.ndarray | None = None  # an index into the classes, or a value; NaN where unknown
    context: pd.DataFrame | None = None  # columns that define segments, whether the model takes them or not

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, positions: np.ndarray) -> "Rows":
        return Rows(
            self.inputs.iloc[positions].reset_index(drop=True),
            None if self.labels is None else self.labels[positions],
            None if self.context is None else self.context.iloc[positions].reset_index(drop=True),
        )


@dataclass(frozen=True)
class Split:
    fitting: Rows
    held_out: Rows
    held_positions: np.ndarray  # of the held-out rows among those that were split
    digest: str  # of the content of both sides, whatever the file's format or the order of its rows


def split(rows: Rows) -> Split:
    """Hold out a fixed share of the distinct rows. No seed enters, so no seed can choose the test."""
    inputs = row_hashes(rows.inputs)
    if (distinct := len(np.unique(inputs))) < MIN_DISTINCT_ROWS:
        raise InputError(
            f"The data has {distinct:,} distinct rows, and an audit needs at least {MIN_DISTINCT_ROWS}. "
            "Give more rows; a few thousand make the intervals narrow enough to pass."
        )
    content = inputs
    if rows.labels is not None:
        content = _mix(content, hash_array(rows.labels.astype(float)))
    if rows.context is not None:
        content = _mix(content, row_hashes(rows.context))
    # Copies get different ranks, so a sample keeps each distinct row's share.
    copy = pd.Series(content).groupby(content).cumcount().to_numpy()
    order = np.argsort(_mix(content, hash_array(copy)))[:MAX_ROWS]
    held = inputs[order] % 100 < HELD_OUT_PERCENT
    digest = hashlib.sha256(content[order].astype("<u8").tobytes()).hexdigest()
    return Split(rows.take(order[~held]), rows.take(order[held]), order[held], digest)


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """One uint64 a row, from its values alone: not from dtypes, the index or the order of columns."""
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for _, values in sorted(frame.items(), key=lambda item: str(item[0])):
        hashes = _mix(hashes, _value_hashes(values))
    return hashes


def _value_hashes(values: pd.Series) -> np.ndarray:
    if types.is_datetime64_any_dtype(values):
        hashes = hash_array(as_days(values))
    elif types.is_numeric_dtype(values):
        # Twelve significant digits or so, which a trip through a text file leaves as they were.
        bits = (as_floats(values) + 0.0).view(np.uint64)
        hashes = hash_array((bits + np.uint64(1 << 11)) >> np.uint64(12))
    else:
        codes, distinct = pd.factorize(values)
        hashes = hash_array(np.array([*map(str, distinct), ""], dtype=object), categorize=False)[codes]
    return np.where(pd.isna(values.array), np.uint64(1), hashes)


def _mix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return hash_array(first * np.uint64(0x9E3779B97F4A7C15) + second + np.uint64(1))
