"""The rows that an equation is fitted on: real rows and probes, with only the features that move the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from governance.metamodel.expression import Inputs, Limit
from governance.tabular import BlackBox, Schema, make_probes, row_hashes, swap

ROWS = 15_000  # real rows and probes together
MIN_ROWS, CELLS = 6000, 10_000_000  # a very wide table gets fewer
REAL_SHARE = 0.75  # of the rows, if the table has enough, and of their weight in any case
VALIDATION_SHARE = 0.2
MAX_FEATURES = 52  # offered to the search: a linear equation of 160 nodes holds as many
FIRST_SWAPS, SECOND_SWAPS = 60, 400  # of each feature, as far as a round has room
ROUND = 6000  # rows sent to the model in one round of swaps
IGNORED = 1e-11  # of the output's variance: a smaller change is the model's own rounding

CANDIDATES = 40  # a row is blended with the most similar of so many others

Swaps = tuple[np.ndarray, np.ndarray, np.ndarray]  # made-up rows as `swap` takes them: base, donor, features


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    outputs: np.ndarray  # the model's
    weights: np.ndarray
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
    features = _relevant(box, real, outputs, schema, min(ROUND, (calls - total) // 2), rng)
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


def _relevant(
    box: BlackBox,
    real: pd.DataFrame,
    outputs: np.ndarray,
    schema: Schema,
    calls: int,
    rng: np.random.Generator,
) -> list[int]:
    """The features that were seen to move the model, or the MAX_FEATURES that move it most.

    A second round looks harder at those in doubt: the ones that have not moved it yet, or of very many, the
    ones near the top. With too few calls to try each feature, all that vary are kept.
    """
    states = _states(real, schema)
    varying = np.flatnonzero(states.max(axis=1) > 0)
    if not 0 < len(varying) <= calls:
        return varying.tolist()

    def effects(features: np.ndarray, most: int) -> np.ndarray:
        return _effects(box, real, outputs, schema, states, features, min(most, calls // len(features)), rng)

    effect = effects(varying, FIRST_SWAPS)
    floor = IGNORED * float(np.mean(outputs.var(axis=0) + 1e-2 * outputs.mean(axis=0) ** 2))
    many = (effect > floor).sum() > MAX_FEATURES
    doubtful = (
        np.argsort(-effect, kind="stable")[: 3 * MAX_FEATURES] if many else np.flatnonzero(effect <= floor)
    )
    if len(doubtful):
        effect[doubtful] = 0.2 * effect[doubtful] + 0.8 * effects(varying[doubtful], SECOND_SWAPS)
    best = np.argsort(-effect, kind="stable")[:MAX_FEATURES]
    return np.sort(varying[best[effect[best] > floor]]).tolist()


def _states(real: pd.DataFrame, schema: Schema) -> np.ndarray:
    """Shape (features, rows): equal where the feature's value is, and counted from 0."""
    states = np.empty((len(schema.features), len(real)), dtype=np.int32)
    for state, feature in zip(states, schema.features, strict=True):
        values = sum(place * schema[name].encode(real) for place, name in enumerate(feature.columns, 1))
        state[:] = pd.factorize(values, use_na_sentinel=False)[0]
    return states


def _effects(
    box: BlackBox,
    real: pd.DataFrame,
    outputs: np.ndarray,
    schema: Schema,
    states: np.ndarray,
    features: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The mean squared change of the output when a feature is taken from another row.

    Only pairs of rows that differ in it are tried, so that a rare level gets as many tries as a common one.
    """
    base, donor, chance = [], [], []
    for state in states[features]:
        counts, order = np.bincount(state), np.argsort(state, kind="stable")
        others = len(state) - counts[state]
        base.append(rng.choice(len(state), count, p=others / others.sum()))
        donor.append(order[(counts.cumsum()[state[base[-1]]] + rng.integers(others[base[-1]])) % len(state)])
        chance.append(others.mean() / len(state))
    swapped = np.repeat(features, count)[:, None] == np.arange(len(schema.features))
    change = (
        box(swap(real, schema, np.concatenate(base), np.concatenate(donor), swapped))
        - outputs[np.concatenate(base)]
    )
    return (change**2).reshape(len(features), -1).mean(axis=1) * chance
