"""Group rows so that no group is small enough to give one of them away."""

import math

import numpy as np

from governance.tabular import MIN_SHARED

CELLS = 32


def bins(values: np.ndarray, identity: np.ndarray, low: float, high: float, count: int) -> list[np.ndarray]:
    """The positions in each of `count` equal cells of [low, high], with values outside in the end cells."""
    cells = np.digitize(values, np.linspace(low, high, count + 1)[1:-1])
    return merged([np.flatnonzero(cells == cell) for cell in np.unique(cells)], identity)


def merged(groups: list[np.ndarray], identity: np.ndarray) -> list[np.ndarray]:
    """Neighbouring groups joined until each is `shared`. Too few rows in all give no group."""
    done: list[np.ndarray] = []
    waiting = nothing = np.empty(0, dtype=int)
    for group in groups:
        waiting = np.concatenate([waiting, group])
        if shared(waiting, identity):
            done.append(waiting)
            waiting = nothing
    return [*done[:-1], np.concatenate([done[-1], waiting])] if done else []


def shared(positions: np.ndarray, identity: np.ndarray) -> bool:
    """Whether these are enough distinct rows to be shown. Copies of a row have one `identity`."""
    return len(np.unique(identity[positions])) >= MIN_SHARED


def central(values: np.ndarray, tail: float) -> tuple[float, float]:
    """The range without its two tails, unless that leaves a single value."""
    low, high = np.quantile(values, [tail, 1 - tail], method="nearest")
    return (low, high) if low < high else (values.min(), values.max())


def coarse(value: float, span: float) -> float:
    """`value` to the precision that a chart of this span can show: a hundredth to a thousandth of it."""
    return round(float(value), 2 - math.floor(math.log10(span or abs(value) or 1.0))) + 0.0
