"""Which columns a model takes, in what order and types, and in what form they are handed to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np
import pandas as pd
from mlflow.types import Schema

from governance.errors import InputError
from governance.registry.loading.runners import Facts
from governance.tabular import Level
from governance.tabular.reading import Expected, Table, data_columns, find_columns, read_column
from governance.tabular.signature import InputType

MAX_INPUTS = 5_000


@dataclass(frozen=True)
class Declared:
    """What a signature says. `labels` is empty if it names no columns, and `inputs` if there is none."""

    inputs: tuple[Expected, ...] = ()
    labels: tuple[str | int, ...] = ()
    tensor: np.dtype | None = None  # of the one array that the model takes


@dataclass(frozen=True)
class Inputs:
    """A signature, completed by the raw model. With no `labels`, the model goes by position."""

    columns: tuple[Expected, ...]  # empty if not even their number is known
    labels: tuple[str | int, ...]  # what the model calls them
    tensor: np.dtype | None
    facts: Facts

    @property
    def named(self) -> tuple[Expected, ...]:
        return self.columns if self.labels else ()

    def find(self, table: Table, target: str | None, context: Sequence[str]) -> dict[str, Expected]:
        """For each input in the model's order, the table's column and what is expected of it."""
        if self.labels:
            columns = find_columns(table.source, [each.name for each in self.columns], "the model needs it")
            if target in columns:
                raise InputError(
                    f"The target {target!r} is one of the model's inputs. Name the column of true outcomes, "
                    "or train the model again without it."
                )
            return {
                column: replace(each, name=column)
                if self.facts.spaces_lost and column.replace(" ", "_") == each.name
                else each
                for column, each in zip(columns, self.columns, strict=True)
            }
        columns = [column for column in data_columns(table.source) if column != target]
        find_columns(table.source, columns, "")  # refuses a name that comes twice
        if set(columns) == set(map(str, range(len(columns)))):
            columns.sort(key=int)
        if not self.columns:
            return {column: Expected(column) for column in columns}
        if len(columns) != len(self.columns):
            without = [column for column in columns if column not in context]
            if len(without) != len(self.columns):
                raise InputError(
                    f"The model takes {len(self.columns):,} columns by position, and {table.name} has "
                    f"{len(columns):,}{' besides the target' if target else ''}. Give just those columns, in the "
                    "order of training, and name the target if it is there; or log the model with a signature."
                )
            columns = without
        return {
            column: replace(each, name=column) for column, each in zip(columns, self.columns, strict=True)
        }

    def read(self, table: Table, found: dict[str, Expected]) -> pd.DataFrame:
        values = {}
        for column, expected in found.items():
            values[expected.name] = cells = read_column(table, column, expected)
            if expected.required and expected.type in ("integer", "long") and cells.hasnans:
                advice = "The signature's integers cannot be missing: fill the cells, or log the model with `double`."
                raise table.refuse(column, cells.isna().to_numpy(), "has a missing value", advice)
            if expected.categorical and not isinstance(cells.dtype, pd.CategoricalDtype):
                raise InputError(
                    f"The model goes by the category codes of {column!r}, and does not store their levels. Give a "
                    "DataFrame or Parquet file with the categories of training, or train with XGBoost 3.1 or later."
                )
        return pd.DataFrame(values)

    def hand_over(self, rows: pd.DataFrame, found: Sequence[Expected]) -> pd.DataFrame | np.ndarray:
        """Rows that were read here, or mixed from such rows, as the model takes them."""
        names = [expected.name for expected in found]
        frame = (rows if rows.columns.tolist() == names else rows[names]).reset_index(drop=True)
        for expected in found:
            if expected.categorical and expected.levels:
                frame[expected.name] = (
                    frame[expected.name].astype("category").cat.set_categories(expected.levels)
                )
            elif None in self.facts.levels.get(expected.name, ()):  # encoders tell None from NaN
                frame[expected.name] = (
                    frame[expected.name].astype(object).where(frame[expected.name].notna(), None)
                )
            elif (
                expected.type in ("integer", "long")
                and not expected.required
                and not frame[expected.name].hasnans
            ):
                # MLflow lets floats stand for integers only in a batch where some are missing.
                frame[expected.name] = frame[expected.name].astype(
                    np.int32 if expected.type == "integer" else np.int64
                )
        if self.tensor is not None:
            return frame.to_numpy(self.tensor)
        if self.labels or not self.columns:
            return frame.set_axis(self.labels or names, axis=1)
        return frame.set_axis(range(len(names)), axis=1)


def read_signature(schema: Schema | None) -> Declared:
    """Refuses a model that does not take a table, before any of its code is run."""
    if schema is None:
        return Declared()
    specs = schema.inputs
    if not schema.is_tensor_spec():
        inputs = [
            Expected(str(spec.name), _column_type(spec.name, spec.type), spec.required) for spec in specs
        ]
        return Declared(
            _within_limit(inputs), tuple(schema.input_names()) if schema.has_input_names() else ()
        )
    if schema.has_input_names() and all(spec.shape in ((-1,), (-1, 1)) for spec in specs):
        inputs = [Expected(spec.name, _tensor_type(spec.type)) for spec in specs]
        return Declared(_within_limit(inputs), tuple(schema.input_names()))
    shape = specs[0].shape
    if schema.has_input_names() or len(shape) != 2 or shape[0] != -1:
        raise InputError(
            f"The model takes a tensor of shape {shape}, not a table. Only models with one value in each column "
            "of a row can be audited: a column signature, or one unnamed tensor of shape (-1, columns)."
        )
    inputs = [
        Expected(str(place), _tensor_type(specs[0].type)) for place in range(min(shape[1], MAX_INPUTS + 1))
    ]
    return Declared(_within_limit(inputs), tensor=specs[0].type)


def _column_type(name: str | None, declared: object) -> InputType:
    kind = getattr(declared, "name", type(declared).__name__).lower().replace("anytype", "any")
    if kind not in get_args(InputType):
        raise InputError(
            f"The model's input {name!r} has type {kind}. Only numbers, booleans, text and dates can be audited."
        )
    return cast(InputType, kind)


def _tensor_type(dtype: np.dtype) -> InputType:
    if dtype.kind in "iu":
        return "long" if dtype.itemsize > 4 or dtype == np.uint32 else "integer"
    if dtype.kind == "f":
        return "double" if dtype.itemsize > 4 else "float"
    kinds: dict[str, InputType] = {"b": "boolean", "U": "string", "M": "datetime"}
    return kinds.get(dtype.kind, "any")


def _within_limit(inputs: Sequence[Expected]) -> tuple[Expected, ...]:
    if len(inputs) > MAX_INPUTS:
        raise InputError(
            f"The model takes more than {MAX_INPUTS:,} columns, which is the limit. Audit a smaller one."
        )
    return tuple(inputs)


def complete(declared: Declared, facts: Facts) -> Inputs:
    """Add the names and levels that only the raw model knows. A loader's own code may change its inputs."""
    if facts.own_loader:
        facts = Facts()
    columns, labels = list(declared.inputs), declared.labels
    if not columns:
        columns = list(_within_limit([Expected(str(place)) for place in range(facts.width or 0)]))
    if not labels and facts.names and len(facts.names) == len(columns):
        columns = [replace(each, name=name) for each, name in zip(columns, facts.names, strict=True)]
        labels = facts.names
    columns = [replace(each, levels=_present(facts.levels.get(each.name, ()))) for each in columns]
    for place, levels in _categories(columns, facts).items():
        columns[place] = replace(columns[place], categorical=True, levels=levels)
    return Inputs(tuple(columns), labels, declared.tensor, facts)


def _present(levels: Sequence[Level | None]) -> tuple[Level, ...]:
    return tuple(level for level in levels if level is not None and not pd.isna(level))


def _categories(columns: Sequence[Expected], facts: Facts) -> dict[int, tuple[Level, ...]]:
    """The training levels of each native category column, by its place.

    LightGBM keeps a list of levels for each category column, but its places leave out the ordered ones
    and take in numbers that were declared categorical.
    """
    if not facts.category_levels:
        return dict.fromkeys(facts.category_places if facts.names else (), ())
    texts = {place for place, each in enumerate(columns) if each.type == "string"}
    for places in (texts, texts | set(facts.category_places)):
        if len(places) == len(facts.category_levels):
            return dict(zip(sorted(places), facts.category_levels, strict=True))
    raise InputError(
        "The model does not show which of its columns were pandas categories. Log it with a signature, "
        "and make categories of all the columns that it treats as such."
    )
