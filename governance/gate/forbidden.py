"""Ask the model itself whether its output moves with a forbidden feature."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from governance.gate.closeness import distances
from governance.gate.records import Influence
from governance.tabular import BlackBox, Schema, row_hashes, swap

MAX_PROBES = 10_000  # for each feature
MIN_PROBES = 300  # fewer could miss an effect on one row in a hundred
ROUNDING = 1e-5  # of the largest output: float32 models differ by less from one batch to another
SPREAD = 1e-3  # of the outputs' standard deviation, for outputs that lie far from zero


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name


def is_among(name: str, names: Iterable[str]) -> bool:
    return _folded(name) in map(_folded, names)


def columns_meant(name: str, schema: Schema) -> list[str]:
    """The model's columns that a forbidden name stands for.

    That is the column or one-hot group of that name, else the same in another case or spacing, else all
    that have it as a word in theirs: `sex` must not pass because the model takes `sex_Male`.
    """
    named: list[tuple[str, tuple[str, ...]]] = [(column.name, (column.name,)) for column in schema.columns]
    named += [(feature.name, feature.columns) for feature in schema.features]
    meant = [columns for other, columns in named if other == name]
    meant = meant or [columns for other, columns in named if is_among(name, [other])]
    meant = meant or [columns for other, columns in named if f"_{_folded(name)}_" in f"_{_folded(other)}_"]
    return list(dict.fromkeys(column for columns in meant for column in columns))


def probe_forbidden(
    name: str, box: BlackBox, schema: Schema, rows: pd.DataFrame, calls: int, rng: np.random.Generator
) -> Influence:
    """Score rows as they are, and again with another of the feature's values, within `calls` rows.

    Values are drawn evenly from the distinct ones, so a rare level is tried as often as a common one.
    A one-hot group moves as one, so each probe is a row that could exist.
    """
    columns = columns_meant(name, schema)
    if not columns:
        return Influence(name, 0, 0, 0.0, 0.0, "the model does not take this column")
    places = [schema.position[column] for column in columns]
    _, holder, state = np.unique(row_hashes(rows.iloc[:, places]), return_index=True, return_inverse=True)
    count = min(MAX_PROBES, calls // 2)
    if len(holder) < 2:
        return Influence(name, 0, 0, None, 0.0, "it has one value in the data, so it cannot be varied")
    if not count:
        return Influence(name, 0, 0, None, 0.0, "max_model_calls leaves no probes")

    base = np.resize(rng.permutation(len(rows)), count)
    other = (state[base] + rng.integers(1, len(holder), size=count)) % len(holder)
    # Any row that holds the value may give it, so that a 0 in a one-hot group brings each of the others.
    by_state, sizes = np.argsort(state, kind="stable"), np.bincount(state)
    donor = by_state[(sizes.cumsum() - sizes)[other] + rng.integers(sizes[other])]
    swapped = np.isin(np.arange(len(schema.features)), schema.feature_index[places])
    before = box(rows.iloc[base].reset_index(drop=True))
    change = distances(box(swap(rows, schema, base, donor, np.tile(swapped, (count, 1)))), before)

    tolerance = float(min(ROUNDING * np.abs(before).max(), SPREAD * before.std(axis=0).max()))
    moved = int((change > tolerance).sum())
    if not moved and count < MIN_PROBES:
        note = f"max_model_calls leaves {count} probes, and a pass needs {MIN_PROBES}"
        return Influence(name, count, 0, None, tolerance, note)
    note = f"the output moved on {moved:,} of {count:,} probes"
    if columns != [name]:
        note += f" of {', '.join(columns[:3])}{' and others' if len(columns) > 3 else ''}"
    return Influence(name, count, moved, float(change.max()), tolerance, note)
