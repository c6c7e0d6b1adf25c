"""Rewrite a program so that it reads better and means the same."""

from collections.abc import Container
from dataclasses import replace

from governance.programs.language import (
    OPERATORS,
    Among,
    Compare,
    CompareDate,
    Condition,
    Constant,
    If,
    Logic,
    Not,
    Number,
    Relation,
    both,
    choice,
    either,
    mentions,
    negate,
)

OPPOSITE: dict[Relation, Relation] = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}


def simplify(node: Condition, complete: Container[str] = ()) -> Condition:
    """Fold constants, drop what the rest already settles, and push `not` down. The size never grows.

    `not x >= 5` becomes `x < 5` only for an x in `complete`, since the two differ where x is missing.
    """
    return _without_not(_reduce(node, ()), complete)


def _reduce(node: Condition, given: tuple[Condition, ...]) -> Condition:
    """`node` on the rows for which all of `given` hold."""
    match node:
        case Not(Logic() | If() | Not() | Constant() as operand):
            return _reduce(negate(operand), given)
        case Logic():
            return _reduce_logic(node, given)
        case If():
            return _reduce_if(node, given)
    if any(_implies(fact, node) for fact in given):
        return Constant(True)
    return Constant(False) if any(_implies(fact, negate(node)) for fact in given) else node


def _reduce_logic(node: Logic, given: tuple[Condition, ...]) -> Condition:
    neutral = Constant(node.operator == "and")
    parts = list(node.operands)
    for place in range(len(parts)):
        # An operand matters only where the others leave the result open.
        others = parts[:place] + parts[place + 1 :]
        facts = [fact for other in others for fact in _facts(other if neutral.value else negate(other))]
        parts[place] = _reduce(parts[place], (*given, *facts))
        if parts[place] == negate(neutral):
            return parts[place]
    flat: list[Condition] = []
    for part in parts:
        if part != neutral:
            flat += part.operands if isinstance(part, Logic) and part.operator == node.operator else [part]
    return Logic(node.operator, tuple(flat)) if len(flat) > 1 else flat[0] if flat else neutral


def _reduce_if(node: If, given: tuple[Condition, ...]) -> Condition:
    condition = _reduce(node.condition, given)
    if isinstance(condition, Constant):
        return _reduce(node.then if condition.value else node.otherwise, given)
    then = _reduce(node.then, (*given, *_facts(condition)))
    otherwise = _reduce(node.otherwise, (*given, *_facts(negate(condition))))
    if then == otherwise:
        return then
    if isinstance(then, Constant):
        return _reduce(
            either(condition, otherwise) if then.value else both(negate(condition), otherwise), given
        )
    if isinstance(otherwise, Constant):
        return _reduce(either(negate(condition), then) if otherwise.value else both(condition, then), given)
    return (
        If(condition.operand, otherwise, then)
        if isinstance(condition, Not)
        else If(condition, then, otherwise)
    )


def _facts(node: Condition) -> tuple[Condition, ...]:
    return node.operands if isinstance(node, Logic) and node.operator == "and" else (node,)


def _implies(fact: Condition, claim: Condition) -> bool:
    """Whether `claim` is sure to hold where `fact` does, missing values included."""
    match fact, claim:
        case Not(first), Not(second):
            return _implies(second, first)
        case Among(column, levels), Among(other, allowed) if column == other:
            return set(levels) <= set(allowed)
        case Among(column, levels), Not(Among(other, barred)) if column == other:
            return set(levels).isdisjoint(barred)
        case Compare(term, relation, Number(bound)), Compare(other, wanted, Number(limit)) if term == other:
            return _within(relation, bound, wanted, limit)
        case Compare(term, relation, Number(bound)), Not(Compare(other, wanted, Number(limit))) if (
            term == other
        ):
            return _within(relation, bound, OPPOSITE[wanted], limit)
    return fact == claim


def _within(relation: Relation, bound: float, wanted: Relation, limit: float) -> bool:
    """Whether `x relation bound` implies `x wanted limit`."""
    if (relation, bound) == (wanted, limit):
        return True
    same_side = relation[0] == wanted[0] != "!"
    return (same_side or relation == "==") and wanted != "!=" and OPERATORS[wanted](bound, limit)


def _without_not(node: Condition, complete: Container[str]) -> Condition:
    match node:
        case Logic(word, operands):
            return Logic(word, tuple(_without_not(operand, complete) for operand in operands))
        case If(condition, then, otherwise):
            return choice(_without_not(part, complete) for part in (condition, then, otherwise))
        case Not(Compare() | CompareDate() as test):
            if test.relation in ("==", "!=") or all(column in complete for column in mentions(test)):
                return replace(test, relation=OPPOSITE[test.relation])
    return node
