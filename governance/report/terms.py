"""What a term of the equation does, in a plain sentence. Shapes are read off the term's own values."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from governance.metamodel import Metamodel
from governance.metamodel.expression import (
    Apply,
    Factor,
    Inputs,
    Missing,
    OneOf,
    Term,
    Threshold,
    Variable,
    columns_of,
    walk,
)
from governance.report.numbers import day, exact, number, percent
from governance.report.wording import listed
from governance.tabular import Column

GRID = 200
FEW = 40
MAIN_COLUMNS = 3
MINOR = 0.25  # of the main column's influence
CONSISTENT = 0.75  # of a column's influence must point one way for the sentence to name that way
FLAT = 1e-3  # a change below this share of a term's span is none to speak of
MAX_EXPONENT = 7  # a factor beyond e to this power tells the reader nothing more


def describe_term(
    term: Term, active: float, equation: Metamodel, units: Mapping[str, str], population: Inputs
) -> str:
    """`active` is the share of the rows where the term is not zero; `population` is rows like the data's."""
    worded = [(factor, _condition(factor, equation, units)) for factor in term.factors]
    rest = Term(term.coefficient, tuple(factor for factor, words in worded if not words))
    conditions = f"{listed(words for _, words in worded if words)} ({percent(active)} of rows)"
    if not rest.factors:
        return f"{_shift(term.coefficient, equation).capitalize()} where {conditions}."
    column, *others = (equation.schema[name] for name in columns_of(rest))
    if rest.factors == (Variable(column.name),):
        sentence = _slope(rest.coefficient, column, equation, units)
    elif not others and column.kind in ("number", "date"):
        sentence = _course(rest, column, equation, units)
    else:
        sentence = _main_influences(rest, population)
    if rest.factors != term.factors:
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


def _slope(coefficient: float, column: Column, equation: Metamodel, units: Mapping[str, str]) -> str:
    step = 10.0 ** math.floor(math.log10((column.high - column.low) / 4 or 1.0))
    step = max(step, 1.0) if column.integer else step
    rise = _with_unit(number(step), "days" if column.kind == "date" else units.get(column.name))
    return f"each rise of {rise} in {column.name} {_shift(coefficient * step, equation)}"


def _course(term: Term, column: Column, equation: Metamodel, units: Mapping[str, str]) -> str:
    """The course of a term of one number over that number's valid range."""
    # Each side of the median has points of its own, so that a long tail does not hide the rest.
    grid = np.r_[
        np.linspace(column.low, column.typical, GRID), np.linspace(column.typical, column.high, 5 * GRID)
    ]
    knots = {node.value for node in walk(term) if isinstance(node, Threshold)}
    knots |= {knot for node in walk(term) if isinstance(node, Apply) for knot in node.parameters}
    grid = np.r_[grid, [knot for knot in knots if column.low < knot < column.high]]
    limit = next(
        ((one.low, one.high) for one in equation.limits if one.column == column.name), (-np.inf, np.inf)
    )
    grid = np.unique((grid.round() if column.integer else grid).clip(*limit))
    values = term.evaluate(
        Inputs(equation.schema, {column.name: grid}, {column.name: np.zeros(len(grid), bool)})
    )
    steps = np.diff(values)
    moving = np.flatnonzero(np.abs(steps) > FLAT * np.ptp(values) / len(grid)).tolist()
    runs = [(rising, [*places]) for rising, places in groupby(moving, key=lambda place: steps[place] > 0)]

    def at(place: int) -> str:
        if column.kind == "date":
            return day(grid[place])
        if grid[place] in knots:
            return exact(grid[place])
        digits = 2 + max(0, round(math.log10(abs(grid[place]) / np.ptp(grid) or 1.0) + 0.3))
        return number(grid[place], digits)

    def course(rising: bool, places: list[int]) -> str:
        change = abs(values[places[-1] + 1] - values[places[0]])
        return f"{'rises' if rising else 'falls'} by {number(change, 2)}"

    if len(runs) > 2 and abs(steps.sum()) >= CONSISTENT * np.abs(steps).sum():
        whole = course(steps.sum() > 0, moving)
        span = f"from {at(moving[0])} to {at(moving[-1] + 1)}"
        return f"this {whole} as {column.name} goes {span}, though not steadily"
    if not 1 <= len(runs) <= 2:
        return f"this goes up and down with {column.name}, within a span of {number(np.ptp(values), 2)}"
    start, turn = runs[0][1][0], runs[0][1][-1] + 1
    end = _with_unit(at(turn), None if column.kind == "date" else units.get(column.name))
    sentence = f"this {course(*runs[0])} as {column.name} goes from {at(start)} to {end}"
    if len(runs) == 2:
        return f"{sentence}, then {course(*runs[1])} up to {at(runs[1][1][-1] + 1)}"
    flat = [side for side, holds in (("below", start > 0), ("above", turn < len(steps))) if holds]
    return f"{sentence}, and is flat {' and '.join(flat)} that" if flat else sentence


def _main_influences(term: Term, population: Inputs) -> str:
    """The few columns that move a term most, each with the way that it goes on average."""
    tables = {name: _swept(term, name, population) for name in columns_of(term)}
    spreads = {name: float(table.std(axis=0).mean()) for name, table in tables.items()}
    ranked = sorted(spreads, key=lambda name: -spreads[name])
    main = [name for name in ranked[:MAIN_COLUMNS] if spreads[name] >= MINOR * spreads[ranked[0]]]
    ways: dict[str, list[str]] = {}
    for name in main:
        way, subject = _influence(population.schema[name], population.values[name], tables[name])
        ways.setdefault(way, []).append(subject)
    *first, last = (f"{way} {listed(subjects)}" for way, subjects in ways.items())
    sentence = "on average this " + (f"{', '.join(first)}, and {last}" if first else last)
    if minor := ranked[len(main) :]:
        return f"{sentence}; it depends less on {listed(minor, most=4)}"
    return sentence


def _swept(term: Term, name: str, population: Inputs) -> np.ndarray:
    """The term with column `name` from each row and the others from each of the first few: (rows, few)."""

    def crossed(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {
            one: values[:, None] if one == name else values[None, :FEW] for one, values in columns.items()
        }

    return term.evaluate(Inputs(population.schema, crossed(population.values), crossed(population.missing)))


def _influence(column: Column, values: np.ndarray, table: np.ndarray) -> tuple[str, str]:
    """A verb and its object, such as ("rises with", "age"), from the term's mean at each of `values`."""
    states, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(place, table.mean(axis=1)) / counts
    steps = np.diff(means)
    if table.mean(axis=1).std() <= CONSISTENT * table.std(axis=0).mean() or not steps.any():
        return "varies with", column.name
    if column.kind == "category":
        high = means > (means.min() + means.max()) / 2
        for way, side in sorted((("higher", high), ("lower", ~high)), key=lambda pair: pair[1].sum()):
            if states[side].min() >= 0 and side.sum() <= MAIN_COLUMNS:
                levels = (column.levels[int(code)] for code in states[side])
                return f"is {way} where", f"{column.name} is {listed(levels, 'or')}"
    elif abs(steps.sum()) >= CONSISTENT * np.abs(steps).sum():
        if column.kind == "flag":
            return f"is {'higher' if steps.sum() > 0 else 'lower'} where", f"{column.name} is true"
        return f"{'rises' if steps.sum() > 0 else 'falls'} with", column.name
    return "varies with", column.name


def _with_unit(text: str, unit: str | None) -> str:
    return f"{text} {unit}" if unit else text
