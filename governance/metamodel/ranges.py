"""Interval arithmetic, which shows where an equation is real and finite without trying every row."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from governance.meijer.catalogue import FAMILIES
from governance.metamodel.expression import Apply, Limit, Node, Sum, Term, Variable, walk
from governance.tabular import Column, Schema, round_between, significant

Interval = tuple[float, float]
Box = Mapping[str, Interval]

HUGE = 1e100
UNKNOWN = (-math.inf, math.inf)
BOUNDED = {"sin", "cos", "besselj"}  # they turn many times, and stay within [−1, 1]
REACHES = (0.1, 0.5, 3, 1000)  # how far to extrapolate, in widths of the range seen


def box_of(schema: Schema) -> dict[str, Interval]:
    return {column.name: (column.low, column.high) for column in schema.columns}


def is_finite(node: Node, box: Box) -> bool:
    return _interval(node, box) != UNKNOWN


def _interval(node: Node, box: Box) -> Interval:
    match node:
        case Variable(column):
            return box[column]
        case Sum(constant, terms):
            parts = [_interval(term, box) for term in terms]
            low, high = (constant + sum(part[end] for part in parts) for end in (0, 1))
        case Term(coefficient, factors):
            low = high = coefficient
            for factor in factors:
                if (ends := _interval(factor, box)) == UNKNOWN:
                    return UNKNOWN
                corners = [one * end for one in (low, high) for end in ends]
                low, high = min(corners), max(corners)
        case Apply():
            low, high = _applied(node, box)
        case _:
            return 0.0, 1.0
    return (low, high) if -HUGE < low <= high < HUGE else UNKNOWN


def _applied(node: Apply, box: Box) -> Interval:
    family, (low, high) = FAMILIES[node.family], _interval(node.argument, box)
    if (low, high) == UNKNOWN or low < family.lowest(*node.parameters):
        return UNKNOWN
    # Every other family is monotonic on each side of zero.
    with np.errstate(all="ignore"):
        values = family.value(np.array([low, min(max(0.0, low), high), high]), *node.parameters)
    if not np.isfinite(values).all():
        return UNKNOWN
    low, high = float(values.min()), float(values.max())
    return (min(low, -1.0), max(high, 1.0)) if node.family in BOUNDED else (low, high)


def widest_limits(
    trees: tuple[Sum, ...], schema: Schema, is_tame: Callable[[str, float], bool]
) -> tuple[Limit, ...]:
    """For each number that the equations use, how far beyond its range they may be followed.

    That is as far as they stay real and finite, and `is_tame(column, value)` holds.
    """
    box = box_of(schema)
    names = dict.fromkeys(part.column for tree in trees for part in walk(tree) if isinstance(part, Variable))

    def widen(name: str, value: float) -> bool:
        wider = box | {name: (min(value, box[name][0]), max(value, box[name][1]))}
        if fine := wider == box or (all(is_finite(tree, wider) for tree in trees) and is_tame(name, value)):
            box.update(wider)
        return fine

    for name in names:  # a power or a logarithm can go on towards zero, though not past it
        if 0 < (low := schema[name].low) < (schema[name].high - low) * REACHES[0]:
            widen(name, significant(low / 1000, 1))
            widen(name, 0.0)
    open_ends = [(name, side) for name in names for side in (-1, 1)]
    for reach in REACHES:  # all columns a little at a time, so that the first cannot take the others' room
        open_ends = [
            (name, side) for name, side in open_ends if widen(name, _beyond(schema[name], side * reach))
        ]
    return tuple(Limit(name, *box[name]) for name in names)


def _beyond(column: Column, reach: float) -> float:
    """A round value so many widths of its range above it, or below it for a negative `reach`."""
    margin = reach * (column.high - column.low)
    end = column.high if reach > 0 else column.low
    return round_between(*sorted((end + margin, end + 1.2 * margin))) if margin else end
