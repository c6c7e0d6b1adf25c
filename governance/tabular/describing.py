"""From rows to a schema: the kind of each column, its range or levels, and the one-hot groups."""

import re
from os.path import commonprefix

import numpy as np
import pandas as pd
from pandas.api import types

from governance.errors import InputError
from governance.tabular.rounding import round_between, round_outwards
from governance.tabular.schema import MIN_SHARED, Column, Feature, Schema, as_days, as_floats, as_level
from governance.tabular.splitting import row_hashes

MAX_LEVELS = 200  # rarer levels count as "other"
MAX_LEVEL_LENGTH = 80  # longer text is free text
FEW_LEVELS = 50  # `admission_type_id` is a code; `patient_id` has more values than this
IDENTIFIER = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|guid|key|mrn|ssn|iban|e-?mail|phone|name|address|account|number|no)$)|[a-z]I[dD]$"
)


def describe(rows: pd.DataFrame) -> Schema:
    """Describe each column of `rows`. The result does not depend on the order of the rows."""
    if not isinstance(rows, pd.DataFrame):
        raise InputError(f"rows must be a pandas DataFrame; got {type(rows).__name__}.")
    if rows.empty:
        raise InputError(f"rows must have at least one row and one column; got shape {rows.shape}.")
    names = rows.columns.map(str)
    if names.has_duplicates:
        raise InputError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one of them.")
    # One person's row, repeated, must not make their level look common.
    distinct = ~pd.Index(row_hashes(rows)).duplicated()
    columns = tuple(_column(str(name), values, distinct) for name, values in rows.items())
    return Schema(columns, _features(columns, rows))


def _column(name: str, values: pd.Series, distinct: np.ndarray) -> Column:
    held = types.infer_dtype(values, skipna=True)
    if held in ("datetime64", "datetime", "date"):
        return _measured(name, as_days(values), date=True)
    if held in ("floating", "integer", "mixed-integer-float", "decimal", "boolean"):
        return _measured(name, as_floats(values), date=False)
    return _category(name, values, distinct)


def _measured(name: str, values: np.ndarray, *, date: bool) -> Column:
    has_missing = bool(np.isnan(values).any())
    finite = np.sort(values[np.isfinite(values)])
    if not finite.size:
        return Column(name, "date" if date else "number", has_missing=has_missing)
    median = float(finite[len(finite) // 2])
    if not date and np.isin(values[~np.isnan(values)], (0, 1)).all():
        return Column(name, "flag", high=1.0, typical=median, integer=True, has_missing=has_missing)
    # Any round number among the middle tenth of the values is as typical as the median.
    below, above = float(finite[len(finite) * 9 // 20]), float(finite[len(finite) * 11 // 20])
    low, high = round_outwards(float(finite[0]), float(finite[-1]))
    integer = bool((finite == finite.round()).all())
    typical = round_between(below, above) if below < above else median
    return Column(name, "date" if date else "number", (), low, high, typical, integer, has_missing)


def _category(name: str, values: pd.Series, distinct: np.ndarray) -> Column:
    counts = values[distinct].value_counts()
    counts = counts[counts > 0]
    shared = [(count, as_level(level)) for level, count in counts[counts >= MIN_SHARED].items()]
    if len(counts) > FEW_LEVELS and IDENTIFIER.search(name):
        shared = []
    shared.sort(key=lambda pair: (-pair[0], str(pair[1])))
    levels = tuple(level for _, level in shared if len(str(level)) <= MAX_LEVEL_LENGTH)[:MAX_LEVELS]
    return Column(
        name, "category", levels, typical=0 if levels else -1, has_missing=bool(values.isna().any())
    )


def _features(columns: tuple[Column, ...], rows: pd.DataFrame) -> tuple[Feature, ...]:
    flags = [column for column in columns if column.kind == "flag" and not column.has_missing]
    ones = np.array([column.encode(rows) for column in flags], dtype=np.float32).reshape(-1, len(rows))
    groups = _one_hot_groups([column.name for column in flags], ones)
    group_of = {name: group for group in groups for name in group}
    taken = {column.name for column in columns}
    features = []
    for group in dict.fromkeys(group_of.get(column.name, (column.name,)) for column in columns):
        name = group[0]
        if len(group) > 1:
            stem = re.sub(r"[\W_]+[^\W_]*$|^[^\W_]*$", "", commonprefix(group))  # noqa: RUF071
            name = stem if stem and stem not in taken else " | ".join(group)
            taken.add(name)
        features.append(Feature(name, group))
    return tuple(features)


def _one_hot_groups(names: list[str], ones: np.ndarray) -> list[tuple[str, ...]]:
    """Sets of flags of which no row has two; `ones` has shape (flags, rows).

    Sparse flags can avoid each other by chance. So a set counts only if every row has one of them, or
    if they share the stem of a name and independent flags would have met in many rows.
    """
    together, count = ones @ ones.T, ones.shape[1]
    totals = together.diagonal().astype(float)
    free = np.ones(len(names), dtype=bool)
    groups = []

    def take(members: list[int]) -> None:
        free[members] = False
        groups.append(tuple(names[member] for member in members))

    stems: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        for separator in re.finditer(r"[\W_]", name):
            stems.setdefault(name[: separator.end()], []).append(place)
    for stem in sorted(stems, key=len):
        members = [member for member in stems[stem] if free[member]]
        total = totals[members].sum()
        chance_meetings = (total**2 - (totals[members] ** 2).sum()) / (2 * count)
        apart = together[np.ix_(members, members)].sum(dtype=float) == total
        if len(members) > 1 and apart and (total == count or chance_meetings >= MIN_SHARED):
            take(members)

    for first in np.flatnonzero(totals):
        if not free[first]:
            continue
        members, open_to = [int(first)], free & (totals > 0) & (together[first] == 0)
        open_to[:first] = False
        uncovered = count - totals[first]
        while 0 < uncovered <= totals @ open_to:
            members.append(int(open_to.argmax()))
            open_to &= together[members[-1]] == 0
            uncovered -= totals[members[-1]]
        if len(members) > 1 and not uncovered:
            take(members)
    return groups
