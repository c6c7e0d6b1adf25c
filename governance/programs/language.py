"""The language of programs: terms that give numbers, and conditions that give True or False.

Each node means what its Python text means when a missing value is NaN. So `Age >= 50` and `Age < 50` are
both false for a missing age, and `not Age >= 50` is true.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from governance.errors import InputError
from governance.tabular import Column, Level
from governance.tabular.schema import as_days

Relation = Literal["<", "<=", ">", ">=", "==", "!="]
Sign = Literal["+", "-", "*"]

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
}


def _tag(kind: str) -> Any:
    """The field that tells the nodes apart in JSON."""
    return field(default=kind, repr=False, compare=False, kw_only=True)


@dataclass(frozen=True)
class Number:
    value: float
    kind: Literal["number"] = _tag("number")

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise InputError(f"A program's constants must be finite; got {self.value}.")


@dataclass(frozen=True)
class Variable:
    column: str
    kind: Literal["variable"] = _tag("variable")


@dataclass(frozen=True)
class Arithmetic:
    """The operator applied from left to right: `a - b - c`."""

    operator: Sign
    operands: Annotated[tuple["Term", ...], Field(min_length=2)]
    kind: Literal["arithmetic"] = _tag("arithmetic")


@dataclass(frozen=True)
class Constant:
    value: bool
    kind: Literal["constant"] = _tag("constant")


@dataclass(frozen=True)
class Flag:
    """A bare name, `Married`: true unless the value is 0 or False."""

    column: str
    kind: Literal["flag"] = _tag("flag")


@dataclass(frozen=True)
class Missing:
    column: str
    kind: Literal["missing"] = _tag("missing")


@dataclass(frozen=True)
class Among:
    column: str
    levels: Annotated[tuple[Level, ...], Field(min_length=1)]
    kind: Literal["among"] = _tag("among")


@dataclass(frozen=True)
class Compare:
    left: "Term"
    relation: Relation
    right: "Term"
    kind: Literal["compare"] = _tag("compare")


@dataclass(frozen=True)
class CompareDate:
    column: str
    relation: Relation
    moment: str  # ISO 8601, in UTC
    kind: Literal["date"] = _tag("date")


@dataclass(frozen=True)
class Not:
    operand: "Condition"
    kind: Literal["not"] = _tag("not")


@dataclass(frozen=True)
class Logic:
    operator: Literal["and", "or"]
    operands: Annotated[tuple["Condition", ...], Field(min_length=2)]
    kind: Literal["logic"] = _tag("logic")


@dataclass(frozen=True)
class If:
    condition: "Condition"
    then: "Condition"
    otherwise: "Condition"
    kind: Literal["if"] = _tag("if")


Predicate = Flag | Missing | Among | Compare | CompareDate
Term = Annotated[Number | Variable | Arithmetic, Field(discriminator="kind")]
Condition = Annotated[Constant | Predicate | Not | Logic | If, Field(discriminator="kind")]
Path = tuple[int, ...]  # from the root down, by position among the children


class Cells:
    """Rows to run programs on. `encode` gives a column as `Column.encode` does."""

    def __init__(self, encode: Callable[[Column], np.ndarray], count: int) -> None:
        self._encode, self._count = encode, count
        self._known: dict[Condition, np.ndarray] = {}  # a search asks for the same predicates many times

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Cells":
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"A program runs on a pandas DataFrame; got {type(frame).__name__}.")
        return cls(lambda column: column.encode(frame), len(frame))

    def truth(self, node: Condition) -> np.ndarray:
        """The condition's value on each row, with shape (rows,)."""
        if isinstance(node, Logic):
            return reduce(OPERATORS[node.operator], map(self.truth, node.operands))
        if isinstance(node, If):
            condition = self.truth(node.condition)
            return (condition & self.truth(node.then)) | (~condition & self.truth(node.otherwise))
        if isinstance(node, Not):
            return ~self.truth(node.operand)
        known = self._known.get(node)
        if known is None:
            known = self._known[node] = np.full(self._count, self._leaf(node))
        return known

    def value(self, term: Term) -> np.ndarray | float:
        if isinstance(term, Number):
            return term.value
        if isinstance(term, Variable):
            return self._encode(Column(term.column, "number"))
        with np.errstate(all="ignore"):  # inf - inf is NaN in Python too
            return reduce(OPERATORS[term.operator], map(self.value, term.operands))

    def _leaf(self, node: Constant | Predicate) -> np.ndarray | bool:
        match node:
            case Constant(value):
                return value
            case Flag(column):
                return self._encode(Column(column, "flag")) != 0
            case Missing(column):
                return np.isnan(self._encode(Column(column, "category")))
            case Among(column, levels):
                return self._encode(Column(column, "category", levels)) >= 0
            case Compare(left, relation, right):
                return OPERATORS[relation](self.value(left), self.value(right))
            case CompareDate(column, relation, moment):
                return OPERATORS[relation](self._encode(Column(column, "date")), as_days(pd.Series([moment])))


def both(*operands: Condition) -> Logic:
    return Logic("and", operands)


def either(*operands: Condition) -> Logic:
    return Logic("or", operands)


def choice(parts: Iterable[Condition]) -> If:
    condition, then, otherwise = parts
    return If(condition, then, otherwise)


def negate(node: Condition) -> Condition:
    """The opposite condition, of no greater size: `not` goes down to the predicates."""
    match node:
        case Constant(value):
            return Constant(not value)
        case Not(operand):
            return operand
        case Logic(word, operands):
            return Logic("or" if word == "and" else "and", tuple(map(negate, operands)))
        case If(condition, then, otherwise):
            return If(condition, negate(then), negate(otherwise))
    return Not(node)


def children(node: Condition) -> tuple[Condition, ...]:
    """The conditions directly below. A predicate and its negation are both leaves."""
    if isinstance(node, Logic):
        return node.operands
    if isinstance(node, If):
        return node.condition, node.then, node.otherwise
    if isinstance(node, Not) and not isinstance(node.operand, Predicate):
        return (node.operand,)
    return ()


def walk(node: Condition, path: Path = ()) -> Iterator[tuple[Path, Condition]]:
    yield path, node
    for place, child in enumerate(children(node)):
        yield from walk(child, (*path, place))


def leaves(node: Condition) -> list[tuple[Path, Condition]]:
    """The predicates, negated or not, and where they stand."""
    return [(path, part) for path, part in walk(node) if not (children(part) or isinstance(part, Constant))]


def replace_at(node: Condition, path: Path, new: Condition) -> Condition:
    if not path:
        return new
    parts = list(children(node))
    parts[path[0]] = replace_at(parts[path[0]], path[1:], new)
    if isinstance(node, Logic):
        return Logic(node.operator, tuple(parts))
    return choice(parts) if isinstance(node, If) else Not(parts[0])


def size(node: Condition) -> int:
    """The number of nodes: one for each `and`, `or` and `if`, and one for a predicate or its negation.

    A comparison of more than two columns counts two more for each further column and its operator.
    """
    if parts := children(node):
        return (len(parts) - 1 if isinstance(node, Logic) else 1) + sum(map(size, parts))
    return max(1, 2 * len(mentions(node)) - 3)


def mentions(node: Condition | Term) -> list[str]:
    """The columns named, with repeats."""
    if isinstance(node, Variable | Among | Flag | Missing | CompareDate):
        return [node.column]
    if isinstance(node, Compare):
        return mentions(node.left) + mentions(node.right)
    if isinstance(node, Number | Constant):
        return []
    if isinstance(node, Not):
        return mentions(node.operand)
    parts = node.operands if isinstance(node, Arithmetic) else children(node)
    return [name for part in parts for name in mentions(part)]
