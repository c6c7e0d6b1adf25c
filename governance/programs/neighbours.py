"""Realistic rows near a row: the row itself, with some features taken from one real row, the donor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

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

    @staticmethod
    def join(draws: "Sequence[Draw]") -> "Draw":
        return Draw(
            np.concatenate([draw.donor for draw in draws]), np.hstack([draw.swapped for draw in draws])
        )


class Reference:
    """The donors: a sample of the reference rows, chosen and ordered by their content."""

    def __init__(self, frame: pd.DataFrame, schema: Schema | None) -> None:
        schema = schema or describe(frame)
        # Sorted by name, so that the order of a table's columns breaks no tie and moves no random number.
        self.schema = Schema(
            tuple(sorted(schema.columns, key=lambda column: column.name)),
            tuple(sorted(schema.features, key=lambda feature: min(feature.columns))),
        )
        self.rows = frame = frame[[column_of(frame, column.name).name for column in self.schema.columns]]
        hashes = row_hashes(frame)
        order = np.argsort(hashes, kind="stable")
        # Evenly spaced, so that a row with many copies keeps its share.
        count = min(len(order), MAX_DONORS if frame.shape[1] <= WIDE else MAX_DONORS_WIDE)
        self.donors = frame.iloc[order[np.arange(count) * len(order) // count]].reset_index(drop=True)
        self.values = self.schema.encode(self.donors).T
        self._gapped: dict[int, Axis] = {}

    def complete(self, row: np.ndarray) -> set[str]:
        """The columns with no missing value in an encoded row or in the reference."""
        columns = zip(self.schema.columns, np.isnan(row), strict=True)
        return {column.name for column, gap in columns if not (gap or column.has_missing)}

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

    def neighbours(self, rows: pd.DataFrame, draws: Sequence[Draw]) -> pd.DataFrame:
        """The neighbours planned for each of `rows`, one row's after another's."""
        base = np.repeat(np.arange(len(rows)), [len(draw.donor) for draw in draws])
        plan = Draw.join(draws)
        return swap(stack(rows, self.donors), self.schema, base, plan.donor + len(rows), plan.swapped.T)


class Neighbourhood:
    """An encoded row, first, and its neighbours. A column's values are put together when asked for."""

    def __init__(self, reference: Reference, row: np.ndarray, draw: Draw) -> None:
        self.reference, self.row, self.draw = reference, row, draw
        self.complete = reference.complete(row)
        self._values: dict[str, np.ndarray] = {}

    def cells(self) -> Cells:
        return Cells(self.encode, 1 + len(self.draw.donor))

    def values(self, name: str) -> np.ndarray:
        if name not in self._values:
            place = self.reference.schema.position[name]
            own, swapped = self.row[place], self.draw.swapped[self.reference.schema.feature_index[place]]
            donated = self.reference.values[place].take(self.draw.donor)
            self._values[name] = np.append(own, np.where(swapped, donated, own))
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


def stack(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """`rows` and then `others`, with the columns of `rows` and, where they hold every value, its dtypes."""
    others = others.rename(columns=str)[rows.columns.map(str)].set_axis(rows.columns, axis=1)
    unlike = dict.fromkeys(rows.columns[rows.dtypes != others.dtypes], object)
    if not unlike:
        return pd.concat([rows, others], ignore_index=True)
    stacked = pd.concat([rows.astype(unlike), others.astype(unlike)], ignore_index=True)
    for label in unlike:
        stacked[label] = _cast(stacked[label], rows[label].dtype, others[label].dtype)
    return stacked


def _cast(values: pd.Series, *dtypes: object) -> pd.Series:
    """`values` in the first of `dtypes` that changes none of them, or else in one that suits them."""
    for dtype in dtypes:
        if isinstance(dtype, pd.CategoricalDtype) and not values.dropna().isin(dtype.categories).all():
            continue
        try:
            cast = values.astype(dtype)
        except (TypeError, ValueError, OverflowError):
            continue
        if cast.isna().equals(values.isna()) and cast.dropna().tolist() == values.dropna().tolist():
            return cast
    return values.infer_objects()
