"""Interval arithmetic, which shows where an equation is real and finite without trying every row."""

import math
from collections.abc import Mapping

import numpy as np

from governance.meijer.catalogue import FAMILIES
from governance.metamodel.expression import Apply, Limit, Node, Sum, Term, Variable, walk
from governance.tabular import Schema, significant

Interval = tuple[float, float]
Box = Mapping[str, Interval]

HUGE = 1e100
UNKNOWN = (-math.inf, math.inf)
BOUNDED = {"sin", "cos", "besselj"}  # they turn many times, and stay within [−1, 1]
REACHES = (1000, 10, 1, 0.1)  # how far to extrapolate, in widths of the range seen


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


def widest_limits(trees: tuple[Sum, ...], schema: Schema) -> tuple[Limit, ...]:
    """For each number that the equations use, how far beyond its range they stay real and finite."""
    box = box_of(schema)
    names = dict.fromkeys(part.column for tree in trees for part in walk(tree) if isinstance(part, Variable))

    def widen(name: str, low: float, high: float) -> None:
        wider = (min(low, box[name][0]), max(high, box[name][1]))
        if all(is_finite(tree, box | {name: wider}) for tree in trees):
            box[name] = wider

    for name in names:  # a power or a logarithm can go on towards zero, though not past it
        widen(name, schema[name].low / 1000, -math.inf)
        widen(name, 0.0, -math.inf)
    for reach in reversed(REACHES):
        for name in names:
            column = schema[name]
            margin = reach * (column.high - column.low)
            widen(name, _rounded(column.low - margin, margin), -math.inf)
            widen(name, math.inf, _rounded(column.high + margin, margin))
    return tuple(Limit(name, *box[name]) for name in names)


def _rounded(value: float, margin: float) -> float:
    return (
        significant(value, 2 + max(0, math.ceil(math.log10(abs(value) / margin))))
        if value and margin
        else value
    )
