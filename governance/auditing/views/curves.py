"""How the model and the equation respond to each main feature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from governance.auditing.views.binning import CELLS, bins, central, coarse, shared
from governance.auditing.views.records import Curve, Point
from governance.metamodel import Metamodel
from governance.tabular import MIN_SHARED, BlackBox, Column, row_hashes, swap

MAX_CURVES = 6
MAX_LEVELS = 10  # in a chart, chosen from the CELLS commonest
BACKGROUND = 100  # the rows that each point is a mean over
TAIL = 0.01
MISSING = "(missing)"


@dataclass(frozen=True)
class _Axis:
    """A feature's states, each with the positions of the rows that are in it."""

    feature: int
    columns: list[Column]
    states: list[tuple[float | str, np.ndarray]]
    omitted: int = 0


def make_curves(
    box: BlackBox,
    equation: Metamodel,
    rows: pd.DataFrame,
    features: Sequence[str],
    rng: np.random.Generator,
    max_calls: int,
) -> tuple[Curve, ...]:
    """Curves for the first of `features` that vary, as many as `max_calls` allows.

    A feature is taken from a row in the wanted state, so the model only gets values that occur.
    """
    schema, identity = equation.schema, row_hashes(rows)
    position = {feature.name: place for place, feature in enumerate(schema.features)}
    found = (_axis(equation, position[name], rows, identity) for name in features)
    axes = list(islice((axis for axis in found if len(axis.states) > 1), MAX_CURVES))
    while sum(len(axis.states) for axis in axes) * MIN_SHARED > max_calls:
        axes.pop()
    if not axes:
        return ()

    states = [(axis.feature, members) for axis in axes for _, members in axis.states]
    distinct = np.unique(identity, return_index=True)[1]
    background = rng.permutation(distinct)[: min(BACKGROUND, max_calls // len(states))]
    donors = np.concatenate([rng.choice(members, len(background)) for _, members in states])
    moved = np.repeat([feature for feature, _ in states], len(background))
    swapped = moved[:, None] == np.arange(len(schema.features))
    probes = swap(rows, schema, np.tile(background, len(states)), donors, swapped)
    outputs = np.array([box(probes), equation.predict(probes)])
    means = outputs.reshape(2, len(states), len(background), -1).mean(axis=2)
    parts = np.split(means, np.cumsum([len(axis.states) for axis in axes])[:-1], axis=1)
    return tuple(
        _curve(schema.features[axis.feature].name, axis, part, len(rows))
        for axis, part in zip(axes, parts, strict=True)
    )


def _curve(name: str, axis: _Axis, means: np.ndarray, rows: int) -> Curve:
    """`means` has shape (model and equation, states, outputs)."""
    output = int(np.ptp(means[0], axis=0).argmax())
    span = float(np.ptp(means[:, :, output])) / 10
    points = [
        Point(state, round(len(members) / rows, 4), coarse(model, span), coarse(equation, span))
        for (state, members), (model, equation) in zip(axis.states, means[:, :, output].T, strict=True)
    ]
    kind = axis.columns[0].kind
    if kind == "number" or kind == "date":
        missing = points.pop() if points[-1].state == MISSING else None
        return Curve(name, kind, tuple(points), missing, output)
    usual = np.median([point.model for point in points])
    points.sort(key=lambda point: -abs(point.model - usual) * math.sqrt(point.share))
    telling = sorted(points[:MAX_LEVELS], key=lambda point: -point.model)
    return Curve(name, "category", tuple(telling), None, output, axis.omitted + len(points[MAX_LEVELS:]))


def _axis(equation: Metamodel, feature: int, rows: pd.DataFrame, identity: np.ndarray) -> _Axis:
    columns = [equation.schema[name] for name in equation.schema.features[feature].columns]
    values = np.array([column.encode(rows) for column in columns]).T
    absent = np.isnan(values).any(axis=1)
    missing = [(MISSING, np.flatnonzero(absent))] if shared(np.flatnonzero(absent), identity) else []
    if columns[0].kind in ("number", "date"):
        return _Axis(feature, columns, [*_ranges(values[:, 0], identity, whole=columns[0].integer), *missing])
    levels: list[tuple[float | str, np.ndarray]] = [*missing]
    present = np.flatnonzero(~absent)
    distinct, codes = np.unique(values[present], axis=0, return_inverse=True)
    for code, state in enumerate(distinct):
        if shared(members := present[codes.ravel() == code], identity):
            levels.append((_level(columns, state), members))
    levels.sort(key=lambda level: -len(level[1]))
    return _Axis(feature, columns, levels[:CELLS], len(levels[CELLS:]))


def _ranges(values: np.ndarray, identity: np.ndarray, *, whole: bool) -> list[tuple[float, np.ndarray]]:
    if not (finite := np.isfinite(values)).any():
        return []
    low, high = central(values[finite], TAIL)
    inside = np.flatnonzero((values >= low) & (values <= high))
    start, end, count = low, high, CELLS
    if whole:  # each cell gets equally many whole numbers, or the data's spread would look like a comb
        step = math.ceil((high - low + 1) / CELLS)
        count = math.ceil((high - low + 1) / step)
        start, end = low - 0.5, low - 0.5 + count * step
    groups = [inside[group] for group in bins(values[inside], identity[inside], start, end, count)]
    return [(coarse(values[group].mean(), high - low), group) for group in groups]


def _level(columns: list[Column], state: np.ndarray) -> str:
    if len(columns) > 1:
        return columns[int(state.argmax())].name if state.any() else "(none)"
    if columns[0].kind == "flag":
        return "yes" if state[0] else "no"
    return "(rare levels)" if state[0] < 0 else str(columns[0].levels[int(state[0])])
