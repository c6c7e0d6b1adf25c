"""What a term of the equation does, in a plain sentence. Shapes are read off the term's own values."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from governance.metamodel import Metamodel
from governance.metamodel.expression import (
    Factor,
    Inputs,
    Missing,
    OneOf,
    Term,
    Threshold,
    Variable,
    columns_of,
)
from governance.report.numbers import day, exact, number, percent
from governance.report.wording import listed
from governance.tabular import Column

GRID = 200
BACKGROUND = 40
FLAT = 1e-3  # a change below this share of a term's span is none to speak of
MAX_EXPONENT = 7  # a factor beyond e to this power tells the reader nothing more


def describe_term(term: Term, active: float, equation: Metamodel, units: Mapping[str, str]) -> str:
    """`active` is the share of the rows where the term is not zero."""
    worded = [(factor, _condition(factor, equation, units)) for factor in term.factors]
    rest = Term(term.coefficient, tuple(factor for factor, words in worded if not words))
    conditions = listed(words for _, words in worded if words)
    if not rest.factors:
        shift = _shift(term.coefficient, equation).capitalize()
        return f"{shift} where {conditions} ({percent(active)} of rows)."
    sentence = _shape(rest, equation, units)
    if conditions:
        return f"Where {conditions}, {sentence}."
    return f"{sentence[0].upper()}{sentence[1:]}."


def _condition(factor: Factor, equation: Metamodel, units: Mapping[str, str]) -> str:
    """A test in words; nothing for any other factor."""
    match factor:
        case Threshold(name, value, negated):
            column = equation.schema[name]
            below, above = (
                ("before {}", "{} or later") if column.kind == "date" else ("under {}", "at least {}")
            )
            bound = day(value) if column.kind == "date" else _with_unit(exact(value), units.get(name))
            return f"{name} is {(below if negated else above).format(bound)}"
        case OneOf(name, levels, negated):
            return f"{name} is {'not ' if negated else ''}{listed(levels, 'or')}"
        case Missing(name, negated):
            return f"{name} is {'given' if negated else 'missing'}"
        case Variable(name) if equation.schema[name].kind == "flag":
            return f"{name} is true"
    return ""


def _shift(amount: float, equation: Metamodel) -> str:
    """A change of the score, with what it means outside the link."""
    words = f"{'adds' if amount > 0 else 'subtracts'} {number(abs(amount))}"
    if equation.link in ("logit", "log") and abs(amount) < MAX_EXPONENT:
        factor = number(math.exp(amount), 2 if abs(amount) > 0.3 else 3)
        return f"multiplies the {'odds' if equation.link == 'logit' else 'prediction'} by {factor}"
    return words


def _shape(term: Term, equation: Metamodel, units: Mapping[str, str]) -> str:
    columns = [equation.schema[name] for name in columns_of(term)]
    column = columns[0]
    if term.factors == (Variable(column.name),):
        step = 10.0 ** math.floor(math.log10((column.high - column.low) / 4 or 1.0))
        step = max(step, 1.0) if column.integer else step
        rise = _with_unit(number(step), "days" if column.kind == "date" else units.get(column.name))
        return f"each rise of {rise} in {column.name} {_shift(term.coefficient * step, equation)}"
    if len(columns) == 1 and column.kind in ("number", "date"):
        return _along(term, column, equation, units)
    ways: dict[str, list[str]] = {"rises with": [], "falls with": [], "varies with": []}
    for column in columns:
        steps = np.diff(_sweep(term, column, equation)[1], axis=0)
        rises, falls = ((sign * steps > FLAT / GRID * np.abs(steps).max(initial=0)).any() for sign in (1, -1))
        ordered = column.kind != "category" and rises != falls
        ways[("rises with" if rises else "falls with") if ordered else "varies with"].append(column.name)
    return "this " + "; it ".join(f"{way} {listed(names)}" for way, names in ways.items() if names)


def _along(term: Term, column: Column, equation: Metamodel, units: Mapping[str, str]) -> str:
    """The course of a term of one number over that number's valid range."""
    grid, values = _sweep(term, column, equation)
    values = values[:, 0]
    steps = np.diff(values)
    moving = np.flatnonzero(np.abs(steps) > FLAT * np.ptp(values) / len(grid))
    runs = [(rising, [*places]) for rising, places in groupby(moving, key=lambda place: steps[place] > 0)]

    def at(place: int) -> str:
        if column.kind == "date":
            return day(grid[place])
        digits = 2 + max(0, round(math.log10(abs(grid[place]) / np.ptp(grid) or 1.0) + 0.3))
        return number(grid[place], digits)

    def course(rising: bool, places: list[int]) -> str:
        change = abs(values[places[-1] + 1] - values[places[0]])
        return f"{'rises' if rising else 'falls'} by {number(change, 2)}"

    if not 1 <= len(runs) <= 2:
        return f"this goes up and down with {column.name}, within a span of {number(np.ptp(values), 2)}"
    start, turn = runs[0][1][0], runs[0][1][-1] + 1
    end = _with_unit(at(turn), None if column.kind == "date" else units.get(column.name))
    sentence = f"this {course(*runs[0])} as {column.name} goes from {at(start)} to {end}"
    if len(runs) == 2:
        return f"{sentence}, then {course(*runs[1])} up to {at(runs[1][1][-1] + 1)}"
    flat = [side for side, holds in (("below", start > 0), ("above", turn < len(steps))) if holds]
    return f"{sentence}, and is flat {' and '.join(flat)} that" if flat else sentence


def _sweep(term: Term, swept: Column, equation: Metamodel) -> tuple[np.ndarray, np.ndarray]:
    """A grid over a column's range, and the term on it for made-up values of the others: (grid, draws)."""
    rng = np.random.default_rng(0)
    names = columns_of(term)
    grid = _grid(swept)
    values = {name: rng.choice(_grid(equation.schema[name]), (1, BACKGROUND)) for name in names}
    values[swept.name] = grid[:, None]
    for limit in equation.limits:
        if limit.column in values:
            values[limit.column] = values[limit.column].clip(limit.low, limit.high)
    inputs = Inputs(equation.schema, values, dict.fromkeys(names, np.zeros((1, 1), dtype=bool)))
    return grid, np.broadcast_to(term.evaluate(inputs), (len(grid), BACKGROUND))


def _grid(column: Column) -> np.ndarray:
    if column.kind == "category":
        return np.arange(-1.0, len(column.levels))
    # Each side of the median has points of its own, so that a long tail does not hide the rest.
    typical = min(max(column.typical, column.low), column.high)
    grid = np.r_[np.linspace(column.low, typical, GRID), np.linspace(typical, column.high, 5 * GRID)]
    return np.unique(grid.round() if column.integer or column.kind == "flag" else grid)


def _with_unit(text: str, unit: str | None) -> str:
    return f"{text} {unit}" if unit else text
