"""Each feature's distribution, coarse enough to publish, and made-up rows drawn from it.

An audit stores no rows, but explaining a new row needs others to compare it with. These stand in.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from governance.tabular.rounding import round_between
from governance.tabular.schema import MIN_SHARED, Column, Level, Schema
from governance.tabular.splitting import row_hashes

MAX_BINS = 100


@dataclass(frozen=True)
class Marginal:
    """A feature's states and their weights. A state has a value for each column; None is missing."""

    columns: tuple[str, ...]
    states: tuple[tuple[Level | None, ...], ...]
    counts: tuple[int, ...]


def summarise(rows: pd.DataFrame, schema: Schema) -> tuple[Marginal, ...]:
    """One marginal a feature. Every number in it stands for at least MIN_SHARED distinct rows."""
    distinct = rows[~pd.Index(row_hashes(rows)).duplicated()]
    marginals = []
    for feature in schema.features:
        columns = [schema[name] for name in feature.columns]
        coarse = np.array([_coarse(column, column.encode(distinct)) for column in columns]).T
        # One number tells the states apart, since a one-hot group has at most one flag set.
        _, first, tally = np.unique(
            coarse @ np.arange(1, len(columns) + 1), return_index=True, return_counts=True
        )
        found = [
            (tuple(map(_decode, columns, state)), int(count))
            for state, count in zip(coarse[first], tally, strict=True)
            if count >= MIN_SHARED and not (columns[0].kind == "category" and state[0] < 0)
        ]
        states, counts = zip(*found, strict=True) if found else ((), ())
        marginals.append(Marginal(feature.columns, states, counts))
    return tuple(marginals)


def draw_rows(marginals: tuple[Marginal, ...], schema: Schema, count: int, *, seed: int) -> pd.DataFrame:
    """Rows with independent features. An identifier or free text, of which nothing is kept, reads "other"."""
    rng = np.random.default_rng(seed)
    drawn = {}
    for marginal in marginals:
        counts = np.array(marginal.counts or (1,))
        picks = rng.choice(len(counts), size=count, p=counts / counts.sum())
        for place, name in enumerate(marginal.columns):
            column = schema[name]
            unknown = "other" if column.kind == "category" else column.typical
            values = pd.Series([state[place] for state in marginal.states] or [unknown])
            if column.kind == "date":
                values = pd.to_datetime(values.astype(float), unit="D")
            drawn[name] = values.take(picks).reset_index(drop=True)
    return pd.DataFrame(drawn)


def _coarse(column: Column, values: np.ndarray) -> np.ndarray:
    """Each finite number replaced by a round one from its quantile bin; a common value stays as it is."""
    finite = np.flatnonzero(np.isfinite(values))
    if column.kind in ("category", "flag") or not finite.size:
        return values
    coarse = values.clip(column.low, column.high)
    order = finite[np.argsort(values[finite])]
    ranked, bins = values[order], max(1, min(MAX_BINS, len(order) // MIN_SHARED))
    edges = np.arange(bins + 1) * len(order) // bins
    low, middle, high = ranked[edges[:-1]], ranked[(edges[:-1] + edges[1:]) // 2], ranked[edges[1:] - 1]
    sharing = np.searchsorted(ranked, middle, "right") - np.searchsorted(ranked, middle, "left")
    for place in np.flatnonzero((sharing < MIN_SHARED) & (low < high)):
        middle[place] = round_between(low[place], high[place])
    coarse[order] = np.repeat(middle, np.diff(edges))
    return coarse


def _decode(column: Column, value: float) -> Level | None:
    if np.isnan(value):
        return None
    if column.kind == "category":
        return column.levels[int(value)]
    return int(value) if column.integer else float(value)
