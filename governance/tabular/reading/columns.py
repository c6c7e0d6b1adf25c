"""One column of a table, in the type that the model takes."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from governance.errors import InputError
from governance.tabular.reading.dates import are_dates, read_dates
from governance.tabular.reading.missing import without_missing
from governance.tabular.reading.numbers import are_numbers, read_numbers
from governance.tabular.reading.table import Table
from governance.tabular.reading.text import read_text
from governance.tabular.schema import Level
from governance.tabular.signature import Input

INTEGERS = ("integer", "long")
DTYPES = {"integer": np.int32, "long": np.int64, "float": np.float32, "double": np.float64}


@dataclass(frozen=True)
class Expected(Input):
    """An input with what the fitted model knows of it. Its levels may be private, so it is never stored."""

    levels: tuple[Level, ...] = field(default=(), repr=False)  # seen in training, in the model's order
    categorical: bool = False  # the model takes a pandas category, and may go by its codes


def read_column(table: Table, column: str, expected: Expected) -> pd.Series:
    """Integers with missing values come as float64, and booleans with missing values as objects."""
    values = read_cells(table, column, expected)
    if expected.categorical and expected.levels:
        held = pd.Series(values).astype(object)
        unseen = sorted(set(held.dropna()) - set(expected.levels), key=str)
        return held.astype(pd.CategoricalDtype([*expected.levels, *unseen]))
    if _is_category(table, column) and (
        expected.categorical or (expected.type == "any" and not expected.levels)
    ):
        return table.cells[column].to_pandas()
    if isinstance(values, pd.Categorical):
        # pandas' own type for text, with NaN where missing: `str` from pandas 3, objects before.
        return pd.Series(values).astype(pd.Series([""]).dtype)
    return pd.Series(values)


def read_cells(table: Table, column: str, expected: Expected) -> np.ndarray | pd.Categorical:
    """The values alone, with text as a Categorical, which is quick to hash."""
    stored = table.cells[column].type
    if pa.types.is_nested(stored):
        raise InputError(f"Column {column!r} of {table.name} holds lists or records. Give one value a cell.")
    kind = _type_of(table, column, expected) if expected.type == "any" else expected.type
    try:
        if kind == "string":
            levels = [level for level in expected.levels if isinstance(level, str)]
            return read_text(table, column, levels, gaps=not expected.required).to_pandas().array
        if kind == "datetime":
            return read_dates(table, column)
        numbers = read_numbers(table, column, whole=kind in INTEGERS)
    except pa.ArrowException:
        raise InputError(
            f"Column {column!r} of {table.name} has type {stored}, and the model takes {kind}. Convert it."
        ) from None
    values = numbers.to_numpy(zero_copy_only=False)
    if expected.required and kind in INTEGERS and (missing := np.isnan(values)).any():
        advice = "The signature's integers cannot be missing: fill it, or log the model with `double`."
        raise table.refuse(column, missing, "has a missing value", advice)
    return _as_type(table, column, values, kind)


def _as_type(table: Table, column: str, values: np.ndarray, kind: str) -> np.ndarray:
    missing = np.isnan(values)
    if kind == "boolean":
        if (bad := ~missing & (values != 0) & (values != 1)).any():
            raise table.refuse(column, bad, "has a cell that is not a boolean", "Write true or false.")
        return np.where(missing, np.array(None), values == 1) if missing.any() else values == 1
    if kind == "any":
        whole = not missing.any() and not _not_integers(values, np.int64).any()
        kind = "long" if whole else "float" if values.dtype == np.float32 else "double"
    if kind in INTEGERS:
        if (bad := ~missing & _not_integers(values, DTYPES[kind])).any():
            problem = f"has a number that is not a whole number of {8 * np.dtype(DTYPES[kind]).itemsize} bits"
            raise table.refuse(
                column, bad, problem, "Mend it, or log the model with `double` for this column."
            )
        return values.astype(float if missing.any() else DTYPES[kind])
    with np.errstate(over="ignore"):
        cast = values.astype(DTYPES[kind])
    if (bad := np.isinf(cast) & np.isfinite(values)).any():
        raise table.refuse(column, bad, "has a number too large for the model's 32 bits", "Mend it.")
    return cast


def _not_integers(values: np.ndarray, dtype: type) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        cast: np.ndarray = values.astype(dtype)
    return (cast != values) | ((cast < 0) != (values < 0))


def _is_category(table: Table, column: str) -> bool:
    return pa.types.is_dictionary(table.cells[column].type)


def _type_of(table: Table, column: str, expected: Expected) -> str:
    """For a column of no declared type: that of the model's levels, or of the cells. `any` is a number."""
    if any(isinstance(level, str) for level in expected.levels):
        return "string"
    cells = table[column]
    stored = cells.type.value_type if _is_category(table, column) else cells.type
    if pa.types.is_boolean(stored):
        return "boolean"
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return "datetime"
    if not (pa.types.is_string(stored) or pa.types.is_large_string(stored)):
        return "any"
    if table.source.typed:
        return "any" if expected.levels else "string"
    words = set(pc.utf8_lower(without_missing(cells.unique()))[:20].drop_null().to_pylist())
    if words and words <= {"true", "false"}:
        return "boolean"
    if expected.levels or are_numbers(cells):
        return "any"
    return "datetime" if are_dates(cells) else "string"
