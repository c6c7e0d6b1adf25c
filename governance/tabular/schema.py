"""What is known of each column. A schema holds nothing private, so it can be stored and shown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from governance.errors import InputError, closest

Level = bool | int | float | str

MIN_SHARED = 10  # a level is named only if this many distinct rows have it
OTHER = -1.0  # the code of a level that is rare or was never seen


@dataclass(frozen=True)
class Column:
    """One input of the model.

    A `flag` is boolean or holds only 0 and 1. A `date` is measured in days since 1970-01-01.
    An identifier or free text is a `category` with no levels: only its absence can be tested.
    """

    name: str
    kind: Literal["number", "flag", "date", "category"]
    levels: tuple[Level, ...] = ()  # the commonest first
    low: float = 0.0  # the finite range, rounded outwards
    high: float = 0.0
    typical: float = 0.0  # the median, rounded; for a category, the code of its commonest level
    integer: bool = False
    has_missing: bool = False

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """This column of `frame` as floats: NaN where missing; for a category, a level's index or OTHER."""
        values = column_of(frame, self.name)
        if self.kind == "category":
            codes, distinct = pd.factorize(values)
            index = {level: float(code) for code, level in enumerate(self.levels)}
            return np.array([*(index.get(as_level(value), OTHER) for value in distinct), np.nan])[codes]
        try:
            return as_days(values) if self.kind == "date" else as_floats(values)
        except (TypeError, ValueError):
            raise InputError(
                f"Column {self.name!r} must hold {self.kind}s, but has type {values.dtype}. Convert it first."
            ) from None


@dataclass(frozen=True)
class Feature:
    """What moves as one and gets one importance: a column, or the columns of a one-hot group."""

    name: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    features: tuple[Feature, ...]

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.position[name]]

    @cached_property
    def position(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    @cached_property
    def feature_index(self) -> np.ndarray:
        """For each column, the index of its feature."""
        owner = {name: place for place, feature in enumerate(self.features) for name in feature.columns}
        return np.array([owner[column.name] for column in self.columns], dtype=int)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """Every column encoded, with shape (rows, columns) and each column contiguous."""
        return np.array([column.encode(frame) for column in self.columns]).T


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column whose label prints as `name`: a frame made from an array has integers for labels."""
    if name in frame.columns:
        return frame[name]
    labels = {str(label): label for label in frame.columns}
    if name not in labels:
        raise InputError(f"Column {name!r} is missing from the rows.{closest(name, labels)}")
    return frame[labels[name]]


def as_level(value: object) -> Level:
    """A category's value as a scalar that JSON can hold."""
    plain = value.item() if isinstance(value, np.generic) else value
    return plain if isinstance(plain, Level) else str(plain)


def as_floats(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return values.to_numpy(dtype=float)  # asking for `na_value` is slow, and wide tables do it often
    return values.to_numpy(dtype=float, na_value=np.nan)


def as_days(values: pd.Series) -> np.ndarray:
    elapsed = pd.to_datetime(values, utc=True, format="ISO8601") - pd.Timestamp(0, unit="s", tz="UTC")
    return as_floats(elapsed / pd.Timedelta(days=1))
