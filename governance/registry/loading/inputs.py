"""Which columns a model takes, in what order and types, and in what form they are handed to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.registry.loading.runners import Facts
from governance.registry.loading.signatures import Declared, within_limit
from governance.tabular import Level
from governance.tabular.reading import Expected, Table, data_columns, find_columns, read_column
from governance.tabular.reading.columns import DTYPES, INTEGERS, read_cells
from governance.tabular.splitting import MIN_DISTINCT_ROWS

OTHER_SCALE = 5  # times larger or smaller than every value of a column is more than drift


@dataclass(frozen=True)
class Inputs:
    """A signature, completed by the raw model. With no `labels`, the model goes by position."""

    columns: tuple[Expected, ...]  # empty if not even their number is known
    labels: tuple[str | int, ...]  # what the model calls them
    tensor: np.dtype | None
    signed: bool  # it has a signature
    facts: Facts

    @property
    def named(self) -> tuple[Expected, ...]:
        return self.columns if self.labels else ()

    def find(self, table: Table, target: str | None, context: Sequence[str]) -> dict[str, Expected]:
        """For each input in the model's order, the table's column and what is expected of it."""
        found = self._by_name(table, target) if self.labels else self._by_position(table, target, context)
        if not self.facts.category_levels or any(each.categorical for each in found.values()):
            return found
        texts = [isinstance(read_cells(table, *pair), pd.Categorical) for pair in found.items()]
        columns = _with_categories(list(found.values()), texts, self.facts)
        if not any(each.categorical for each in columns):
            raise InputError(
                "The model does not show which of its columns were pandas categories. Train it with "
                "unordered categories for all the columns that it treats as such."
            )
        return dict(zip(found, columns, strict=True))

    def _by_name(self, table: Table, target: str | None) -> dict[str, Expected]:
        columns = find_columns(table.source, [each.name for each in self.columns], "the model needs it")
        if target in columns:
            raise InputError(
                f"The target {target!r} is one of the model's inputs. Name the column of true outcomes, "
                "or train the model again without it."
            )
        found = dict(zip(columns, self.columns, strict=True))
        for column, each in found.items():
            if self.facts.spaces_lost and not self.signed and column.replace(" ", "_") == each.name:
                found[column] = replace(each, name=column)
        return found

    def _by_position(self, table: Table, target: str | None, context: Sequence[str]) -> dict[str, Expected]:
        columns = [column for column in data_columns(table.source) if column != target]
        if not columns:
            raise InputError(f"{table.name} has no column for the model. Give its inputs, with a header.")
        find_columns(table.source, columns, "")  # refuses a name that comes twice
        if set(columns) == set(map(str, range(len(columns)))):
            columns.sort(key=int)
        wanted = self.columns or within_limit([Expected(column) for column in columns])
        if len(columns) != len(wanted):
            without = [column for column in columns if column not in context]
            if len(without) != len(wanted):
                raise InputError(
                    f"The model takes {len(wanted):,} columns by position, and {table.name} has "
                    f"{len(columns):,}{' besides the target' if target else ''}. Give just those, in the "
                    "order of training, and name the target if it is there; or log a column signature."
                )
            columns = without
        return {column: replace(each, name=column) for column, each in zip(columns, wanted, strict=True)}

    def read(self, table: Table, found: dict[str, Expected]) -> pd.DataFrame:
        values = {}
        for column, expected in found.items():
            values[expected.name] = cells = read_column(table, column, expected)
            if self.tensor is not None and self.tensor.kind in "iu":
                if (bad := cells.to_numpy() != cells.to_numpy(self.tensor)).any():
                    raise table.refuse(column, bad, f"has a number too large for {self.tensor}", "Mend it.")
            elif expected.categorical and not isinstance(cells.dtype, pd.CategoricalDtype):
                raise InputError(
                    f"The model goes by the category codes of {column!r}, and does not store their levels. "
                    "Give a DataFrame with the categories of training, or train with XGBoost 3.1 or later."
                )
        return pd.DataFrame(values)

    def check_order(self, rows: pd.DataFrame, name: str) -> None:
        """Refuse a positional column on another scale than in training, if another column has that scale."""
        typical = np.array(self.facts.typical)
        if self.labels or len(typical) != rows.shape[1] or len(rows) < MIN_DISTINCT_ROWS:
            return
        numbers = rows.apply(pd.to_numeric, errors="coerce").astype(float)
        low, high = numbers.min().to_numpy(), numbers.max().to_numpy()
        small = np.abs(typical) > OTHER_SCALE * np.maximum(-low, high)
        large = np.abs(typical) * OTHER_SCALE < np.maximum(low, -high)
        for place in np.flatnonzero((high > low) & (small | (large & (typical != 0)))):
            if ((low <= typical[place]) & (typical[place] <= high)).any():
                raise InputError(
                    f"The model takes its columns by position, and {rows.columns[place]!r} of {name} is far "
                    f"from what its column {place + 1} held in training. Give them in the order of training."
                )

    def hand_over(self, rows: pd.DataFrame, found: Sequence[Expected]) -> pd.DataFrame | np.ndarray:
        """Rows that were read here, or mixed from such rows, as the model takes them."""
        names = [expected.name for expected in found]
        frame = (rows if rows.columns.tolist() == names else rows[names]).reset_index(drop=True)
        for name, expected in zip(names, found, strict=True):
            if expected.categorical and expected.levels:
                frame[name] = frame[name].astype("category").cat.set_categories(expected.levels)
            elif (
                None in self.facts.levels.get(name, ())[-2:]
            ):  # encoders tell None from NaN, and list both last
                frame[name] = frame[name].astype(object).where(frame[name].notna(), None)
            elif expected.type in INTEGERS and not expected.required and not frame[name].hasnans:
                # MLflow lets floats stand for integers only in a batch where some are missing.
                frame[name] = frame[name].astype(DTYPES[expected.type])
        if self.tensor is not None:
            return frame.to_numpy(self.tensor)
        if self.labels or not self.columns:
            return frame.set_axis(self.labels or names, axis=1)
        return frame.set_axis(range(len(names)), axis=1)


def complete(declared: Declared, facts: Facts) -> Inputs:
    """Add the names and levels that only the raw model knows. A loader's own code may change its inputs."""
    if facts.own_loader:
        facts = Facts()
    columns, labels = list(declared.inputs), declared.labels
    if not columns:
        columns = list(within_limit([Expected(str(place)) for place in range(facts.width or 0)]))
    if not labels and facts.names and len(facts.names) == len(columns):
        columns = [replace(each, name=name) for each, name in zip(columns, facts.names, strict=True)]
        labels = facts.names
    columns = [replace(each, levels=_present(facts.levels.get(each.name, ()))) for each in columns]
    passed = facts.passed_categories
    columns = [
        replace(each, levels=passed[each.name], categorical=True) if each.name in passed else each
        for each in columns
    ]
    columns = _with_categories(columns, [each.type == "string" for each in columns], facts)
    return Inputs(tuple(columns), labels, declared.tensor, bool(declared.inputs), facts)


def _present(levels: Sequence[Level | None]) -> tuple[Level, ...]:
    return tuple(level for level in levels if level is not None and not pd.isna(level))


def _with_categories(columns: list[Expected], texts: Sequence[bool], facts: Facts) -> list[Expected]:
    """Mark the native category columns and give them their training levels, if it is clear which they are.

    LightGBM keeps a list of levels for each category column, but its places leave out the ordered ones
    and take in numbers that were declared categorical. Text, though, can only have been a category.
    """
    levels: dict[int, tuple[Level, ...]] = {}
    if not facts.category_levels and facts.names:
        levels = dict.fromkeys(facts.category_places, ())
    certain = {place for place, text in enumerate(texts) if text}
    for places in (certain, certain | set(facts.category_places)):
        if not levels and len(places) == len(facts.category_levels):
            levels = dict(zip(sorted(places), facts.category_levels, strict=True))
    return [
        replace(each, categorical=True, levels=levels[place]) if place in levels else each
        for place, each in enumerate(columns)
    ]
