"""Make a fitted program easier to read, at next to no loss: fewer predicates and levels, rounder numbers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from governance.programs.arithmetic import plus, times
from governance.programs.language import (
    Among,
    Arithmetic,
    Compare,
    CompareDate,
    Condition,
    Not,
    Number,
    Term,
    Variable,
    children,
    leaves,
    replace_at,
    walk,
)


def tidy(program: Condition, cost: Callable[[Condition], float], tolerance: float) -> Condition:
    """Drop the parts that do not pay, then make the rest plainer at a cost of at most `tolerance`."""
    while shorter := [
        replace_at(program, path, child) for path, part in walk(program) for child in children(part)
    ]:
        if cost(best := min(shorter, key=cost)) > cost(program):
            break
        program = best
    limit = cost(program) + tolerance
    for path, leaf in leaves(program):
        for group in _plainer(leaf):
            best = min((replace_at(program, path, plain) for plain in group), key=cost)
            if cost(best) <= limit:
                program = best
                break
    return program


def _plainer(leaf: Condition) -> Iterator[list[Condition]]:
    """Groups of equally plain stand-ins for a predicate, the plainest first."""
    match leaf:
        case Not(operand):
            for group in _plainer(operand):
                yield [Not(plain) for plain in group]
        case Among(column, levels) if len(levels) > 1:
            yield [Among(column, (level,)) for level in levels]
            yield [Among(column, levels[:place] + levels[place + 1 :]) for place in range(len(levels))]
        case CompareDate(_, _, moment):
            yield [replace(leaf, moment=f"{int(moment[:4]) + later}-01-01") for later in (0, 1)]
            yield [replace(leaf, moment=moment[:7] + "-01")]
        case Compare(left, ">=" | "<" as relation, right):
            if isinstance(right, Number):
                yield [
                    Compare(left, sign, Number(0.0)) for sign in (relation, ">" if relation == ">=" else "<=")
                ]
            for terms in _rounder(right):
                yield [Compare(left, relation, term) for term in terms]


def _rounder(term: Term) -> Iterator[Sequence[Term]]:
    """The term with its last constant rounded down and up, the roundest first."""
    match term:
        case Arithmetic("*", (Number(factor), Variable(column))):
            yield from ([times(to, column) for to in group] for group in _roundings(factor))
        case Arithmetic("+" | "-" as sign, (rest, Number(constant))):
            yield [rest]
            signed = constant if sign == "+" else -constant
            yield from ([plus(rest, to) for to in group] for group in _roundings(signed))
        case Number(value):
            yield from ([Number(to) for to in group] for group in _roundings(value))


def _roundings(value: float) -> Iterator[list[float]]:
    """`value` rounded down and up to ever smaller units, such as 10, 5, 1 and 0.5, until it is itself."""
    top = math.floor(math.log10(abs(value) or 1))
    for exponent in range(top, top - 16, -1):
        for unit in (10, 5):
            below = math.floor(value / float(f"{unit}e{exponent - 1}"))
            nearest = [float(f"{count * unit}e{exponent - 1}") for count in (below, below + 1)]
            if value in nearest:
                return
            yield nearest
