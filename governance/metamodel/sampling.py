"""The rows that an equation is fitted on, real and made up, with only the features that move the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from governance.metamodel.expression import Inputs, Limit
from governance.metamodel.relevance import relevant_features
from governance.tabular import BlackBox, Schema, make_probes, row_hashes, swap

ROWS = 15_000  # real and made-up rows together
MIN_ROWS, CELLS = 6000, 10_000_000  # a very wide table gets fewer
REAL_SHARE = 0.7  # of the rows and of their weight: real rows and blends of them; the rest are probes
VALIDATION_SHARE = 0.2
ROUND = 6000  # rows sent to the model in each of the two rounds that find the features it uses
CANDIDATES = 40  # a row is blended with the most similar of so many others

Swaps = tuple[np.ndarray, np.ndarray, np.ndarray]  # made-up rows as `swap` takes them: base, donor, features


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    outputs: np.ndarray  # the model's
    weights: np.ndarray  # they add up to 1
    probe: np.ndarray  # true for the probes
    validation: np.ndarray  # true for the rows that the search does not see


def draw(
    box: BlackBox, rows: pd.DataFrame, schema: Schema, max_calls: int | None, rng: np.random.Generator
) -> Sample:
    """The rows are put in the order of their content first, so their order in the table changes nothing."""
    total = min(ROWS, max(MIN_ROWS, CELLS // rows.shape[1]))
    calls = total + 2 * ROUND if max_calls is None else max_calls
    total = min(total, calls * 2 // 3)
    order = np.argsort(row_hashes(rows), kind="stable")
    real = rows.iloc[order[rng.permutation(len(rows))[: int(total * REAL_SHARE)]]].reset_index(drop=True)
    outputs = box(real)
    features = relevant_features(box, real, outputs, schema, min(ROUND, (calls - total) // 2), rng)
    room = len(real) * 10 * max(len(features) - 1, 0)  # more made-up rows than this would repeat each other
    blends = _blends(real, schema, features, min(int(total * REAL_SHARE) - len(real), room), rng)
    probes = _probes(real, schema, features, min(total - int(total * REAL_SHARE), room + len(real)), rng)
    base, donor, swapped = (np.concatenate(parts) for parts in zip(blends, probes, strict=True))
    made = swap(real, schema, base, donor, swapped)

    columns = [schema[name] for place in features for name in schema.features[place].columns]
    used = [schema.position[column.name] for column in columns]
    limits = tuple(Limit(one.name, one.low, one.high) for one in columns if one.kind != "category")
    frame = pd.concat([real.iloc[:, used], made.iloc[:, used]])
    counts = np.array([len(real) + len(blends[0]), len(probes[0])])
    held = np.arange(len(real)) < VALIDATION_SHARE * len(real)
    return Sample(
        Inputs.read(frame, schema, tuple(column.name for column in columns), limits),
        np.concatenate([outputs, box(made)]),
        np.repeat([REAL_SHARE, 1 - REAL_SHARE] / counts, counts),
        np.repeat([False, True], counts),
        np.r_[held, held[base]],
    )


def _blends(
    real: pd.DataFrame, schema: Schema, features: list[int], count: int, rng: np.random.Generator
) -> Swaps:
    """Rows like the real ones, for a table that has too few: a row with half its features from a similar row.

    Without them the equation would learn the model's quirks at the few real rows.
    """
    base, swapped = np.arange(count) % len(real), np.zeros((count, len(schema.features)), dtype=bool)
    if not count:
        return base, base, swapped
    places = []
    for column in (schema[name] for place in features for name in schema.features[place].columns):
        values = np.nan_to_num(column.encode(real), nan=column.typical)
        if column.kind == "category":
            places += [(values == code) / 2 for code in range(min(len(column.levels), 10))]
        else:
            places.append(pd.Series(values).rank(pct=True).to_numpy())
    points = np.array(places, dtype=np.float32).reshape(-1, len(real)).T
    donor = np.empty(count, dtype=int)
    for some in np.array_split(np.arange(count), 1 + count // 500):
        others = rng.permutation(len(real))[: max(2, min(CANDIDATES, len(real) // 4))]
        distances = cdist(points[base[some]], points[others], "sqeuclidean")
        donor[some] = others[np.where(distances > 0, distances, np.inf).argmin(axis=1)]
    swapped[:, features] = rng.random((count, len(features))) < 0.5
    return base, donor, swapped


def _probes(
    real: pd.DataFrame, schema: Schema, features: list[int], count: int, rng: np.random.Generator
) -> Swaps:
    """Probes that swap only `features`, since any other would give the real row's output again."""
    features = features or [0]
    chosen = tuple(schema.features[place] for place in features)
    narrow = Schema(tuple(schema[name] for feature in chosen for name in feature.columns), chosen)
    probes = make_probes(
        real.iloc[:, [schema.position[one.name] for one in narrow.columns]], narrow, count, rng
    )
    swapped = np.zeros((count, len(schema.features)), dtype=bool)
    swapped[:, features] = probes.swapped
    return probes.base, probes.donor, swapped
