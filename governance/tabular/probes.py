"""Made-up rows that ask the model what the data alone cannot show."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from governance.tabular.schema import Schema


@dataclass(frozen=True)
class Probes:
    """Real rows, each with one or two features taken from another row."""

    frame: pd.DataFrame
    base: np.ndarray  # (n,) the position of the row that each probe came from
    donor: np.ndarray  # (n,) the position of the row that gave the features
    swapped: np.ndarray  # (n, features) which features it gave


def make_probes(rows: pd.DataFrame, schema: Schema, count: int, rng: np.random.Generator) -> Probes:
    """`count` probes, with the rows taking turns as the base."""
    base = np.resize(rng.permutation(len(rows)), count)
    donor = rng.integers(len(rows), size=count)
    width = len(schema.features)
    first = rng.integers(width, size=count)
    second = (first + rng.integers(1, max(2, width), size=count)) % width
    swapped = np.zeros((count, width), dtype=bool)
    swapped[np.arange(count), first] = True
    swapped[np.arange(count), np.where(rng.random(count) < 0.5, first, second)] = True
    return Probes(swap(rows, schema, base, donor, swapped), base, donor, swapped)


def swap(
    rows: pd.DataFrame, schema: Schema, base: np.ndarray, donor: np.ndarray, swapped: np.ndarray
) -> pd.DataFrame:
    """Row `base[i]` with the features where `swapped[i]` holds taken from row `donor[i]`.

    `donor` has shape (n,), or (n, features) for a donor of each feature. Dtypes are kept, only values
    that occur are drawn, and a one-hot group moves as one.
    """
    sources = np.where(np.ascontiguousarray(swapped.T), donor.T, base)  # (features, n)
    columns = {}
    for label, values in rows.items():
        source = sources[schema.feature_index[schema.position[str(label)]]]
        if isinstance(values.dtype, np.dtype) and values.dtype != object:
            columns[label] = values.to_numpy()[source]
        else:  # a Series is slow to make, and only it keeps pandas from choosing another dtype
            columns[label] = pd.Series(values.array.take(source), dtype=values.dtype, copy=False)
    return pd.DataFrame(columns)


def uniform_rows(box: Mapping[str, tuple[float, float]], count: int = 2000, *, seed: int = 0) -> pd.DataFrame:
    """Rows drawn uniformly from `box`, a (low, high) for each name, for a function that has no data."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(low, high, count) for name, (low, high) in box.items()})
