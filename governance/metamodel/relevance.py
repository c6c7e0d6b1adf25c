"""Which features move the model. Asking it is the only way to tell a feature from one that correlates."""

import numpy as np
import pandas as pd

from governance.tabular import BlackBox, Schema, swap

MAX_FEATURES = 52  # offered to the search: a linear equation of 160 nodes holds as many
FIRST_SWAPS, SECOND_SWAPS = 60, 400  # of each feature, as far as a round has room
# A smaller effect, as a share of the output's square and of its variance, is the model's own rounding.
ROUNDING, NEGLIGIBLE = 1e-12, 1e-6


def relevant_features(
    box: BlackBox,
    real: pd.DataFrame,
    outputs: np.ndarray,
    schema: Schema,
    calls: int,
    rng: np.random.Generator,
) -> list[int]:
    """The features that were seen to move the model, or the MAX_FEATURES that move it most.

    A second round looks harder at those in doubt: the ones that have not moved it yet, or of very many, the
    ones near the top. Each round sends the model at most `calls` rows; if that is too few to try each
    feature, all that vary are kept.
    """
    states = _states(real, schema)
    varying = np.flatnonzero(states.max(axis=1) > 0)
    if not 0 < len(varying) <= calls:
        return varying.tolist()

    def effects(features: np.ndarray, most: int) -> np.ndarray:
        return _effects(box, real, outputs, schema, states, features, min(most, calls // len(features)), rng)

    effect = effects(varying, FIRST_SWAPS)
    variance, square = np.mean(outputs.var(axis=0)), np.mean(outputs**2)
    floor = min(ROUNDING * square, NEGLIGIBLE * variance)
    doubtful = np.flatnonzero(effect <= floor)
    if len(varying) - len(doubtful) > MAX_FEATURES:
        doubtful = np.argsort(-effect, kind="stable")[: 3 * MAX_FEATURES]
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
    bases = np.concatenate(base)
    change = box(swap(real, schema, bases, np.concatenate(donor), swapped)) - outputs[bases]
    return (change**2).reshape(len(features), -1).mean(axis=1) * chance
