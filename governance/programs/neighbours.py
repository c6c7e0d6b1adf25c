"""Realistic rows near a row: the row itself, with some features taken from one real row, the donor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.programs.axes import Axis, column_axis
from governance.programs.language import Cells
from governance.programs.program import Reach
from governance.tabular import Column, Schema, describe, row_hashes, swap
from governance.tabular.schema import column_of

MAX_DONORS = 10_000
MAX_DONORS_WIDE = 3000  # for a table of more than WIDE columns
WIDE = 200
QUARTERS: dict[Reach, int] = {"narrower": 1, "usual": 2, "wider": 3}  # a feature's chance to be redrawn


@dataclass(frozen=True, eq=False)
class Draw:
    """The plan of some neighbours of one row."""

    donor: np.ndarray  # (n,) positions among the donors
    swapped: np.ndarray  # (features, n) which features the donor gives


class Reference:
    """The donors: a sample of the reference rows, chosen and ordered by their content."""

    def __init__(self, frame: pd.DataFrame, schema: Schema | None) -> None:
        if not isinstance(frame, pd.DataFrame) or frame.empty:
            raise InputError(
                "reference must be a pandas DataFrame with rows that are typical of the model's data."
            )
        schema = schema or describe(frame)
        # In the order of names, so that the order of a table's columns breaks no tie and moves no random number.
        self.schema = Schema(
            tuple(sorted(schema.columns, key=lambda column: column.name)),
            tuple(sorted(schema.features, key=lambda feature: min(feature.columns))),
        )
        frame = self.select(frame)
        hashes = row_hashes(frame)
        order = np.argsort(hashes, kind="stable")
        # Evenly spaced, so that a row with many copies keeps its share.
        count = min(len(order), MAX_DONORS if frame.shape[1] <= WIDE else MAX_DONORS_WIDE)
        self.donors = frame.iloc[order[np.arange(count) * len(order) // count]].reset_index(drop=True)
        self.values = self.schema.encode(self.donors).T
        self._gapped: dict[int, Axis] = {}

    def select(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The schema's columns of `frame`, in the frame's order."""
        wanted = {column_of(frame, column.name).name for column in self.schema.columns}
        return frame.loc[:, [label in wanted for label in frame.columns]]

    @cached_property
    def axes(self) -> list[Axis]:
        return [column_axis(*pair) for pair in zip(self.schema.columns, self.values, strict=True)]

    @cached_property
    def bins(self) -> np.ndarray:
        """Each donor's bin on each axis, with shape (columns, donors)."""
        return np.array(
            [axis.bins(values) for axis, values in zip(self.axes, self.values, strict=True)], np.int16
        )

    def gapped_axis(self, place: int) -> Axis:
        """A column's axis, with the same bins, for a row that lacks the value."""
        if place not in self._gapped:
            column = replace(self.schema.columns[place], has_missing=True)
            self._gapped[place] = column_axis(column, self.values[place])
        return self._gapped[place]

    def draw(self, count: int, reach: Reach, favoured: np.ndarray, rng: np.random.Generator) -> Draw:
        """Plan `count` neighbours. If any donors are `favoured`, half of the neighbours come from those."""
        donor = rng.integers(len(self.donors), size=count)
        if len(favoured):
            donor[::2] = rng.choice(favoured, len(donor[::2]))
        return Draw(
            donor, rng.integers(4, size=(len(self.schema.features), count), dtype=np.uint8) < QUARTERS[reach]
        )

    def frame(self, rows: pd.DataFrame, draws: Sequence[Draw]) -> pd.DataFrame:
        """The neighbours planned for each of `rows`, one row's after another's."""
        base = np.repeat(np.arange(len(rows)), [len(draw.donor) for draw in draws])
        donor = np.concatenate([draw.donor for draw in draws]) + len(rows)
        swapped = np.concatenate([draw.swapped for draw in draws], axis=1)
        return swap(self.beneath(rows), self.schema, base, donor, swapped.T)

    def beneath(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` and then the donors, with the columns of `rows` and, where they hold every value, its dtypes."""
        donors = self.donors.rename(columns=str)[rows.columns.map(str)].set_axis(rows.columns, axis=1)
        stacked = pd.concat([rows, donors], ignore_index=True)
        for label in rows.columns[stacked.dtypes != rows.dtypes]:
            stacked[label] = _cast(stacked[label], rows[label].dtype, donors[label].dtype)
        return stacked


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A row, first, and its neighbours. Columns are encoded when they are asked for."""

    reference: Reference
    row: np.ndarray  # (columns,) encoded
    draw: Draw

    @cached_property
    def cells(self) -> Cells:
        # Bound to the parts and not to `self`, so that no cycle keeps the arrays alive.
        return Cells(Neighbourhood(self.reference, self.row, self.draw).encode, 1 + len(self.draw.donor))

    @cached_property
    def complete(self) -> set[str]:
        """The columns with no missing value in the row or the reference."""
        columns = zip(self.reference.schema.columns, np.isnan(self.row), strict=True)
        return {column.name for column, gap in columns if not (gap or column.has_missing)}

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        return {}

    def values(self, name: str) -> np.ndarray:
        if name not in self._values:
            place = self.reference.schema.position[name]
            self._values[name] = self._mix(place, self.row[place], self.reference.values[place])
        return self._values[name]

    def encode(self, column: Column) -> np.ndarray:
        values = self.values(column.name)
        if not column.levels:
            return values
        known = self.reference.schema[column.name].levels
        codes = np.where(np.isnan(values), np.nan, -1.0)
        for code, level in enumerate(column.levels):
            codes[values == known.index(level)] = code
        return codes

    def axes(self) -> tuple[list[Axis], np.ndarray]:
        """Each column's axis, and the bins with shape (columns, 1 + neighbours)."""
        reference = self.reference
        axes = [
            reference.gapped_axis(place) if gap else axis
            for place, (axis, gap) in enumerate(zip(reference.axes, np.isnan(self.row), strict=True))
        ]
        own = np.array([axis.bins(value) for axis, value in zip(axes, self.row, strict=True)], np.int16)[
            :, None
        ]
        swapped = self.draw.swapped[reference.schema.feature_index]
        return axes, np.hstack([own, own + swapped * (reference.bins.take(self.draw.donor, axis=1) - own)])

    def _mix(self, place: int, own: float, donated: np.ndarray) -> np.ndarray:
        swapped = self.draw.swapped[self.reference.schema.feature_index[place]]
        return np.concatenate([[own], np.where(swapped, donated[self.draw.donor], own)])


def _cast(values: pd.Series, *dtypes: object) -> pd.Series:
    """`values` in the first of `dtypes` that changes none of them, or else as they are."""
    for dtype in dtypes:
        if isinstance(dtype, pd.CategoricalDtype) and not values.dropna().isin(dtype.categories).all():
            continue
        try:
            cast = values.astype(dtype)
        except (TypeError, ValueError):
            continue
        if cast.isna().equals(values.isna()) and cast.dropna().tolist() == values.dropna().tolist():
            return cast
    return values
