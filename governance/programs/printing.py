"""Programs as Python text. A column is a bare name where Python allows, and `row['a %']` elsewhere."""

import keyword
import unicodedata
from collections.abc import Collection

from governance.programs.language import (
    Among,
    Arithmetic,
    Compare,
    CompareDate,
    Condition,
    Constant,
    Flag,
    If,
    Logic,
    Missing,
    Not,
    Number,
    Term,
    Variable,
)

RESERVED = ("row", "pd", "__builtins__", "__debug__")


def expression(node: Condition) -> str:
    """One Python expression. An `and` inside an `or` is in brackets too, for the reader's sake."""
    match node:
        case Constant(value):
            return str(bool(value))
        case Flag(column):
            return _name(column)
        case Missing(column):
            return f"pd.isna({_name(column)})"
        case Not(Missing(column)):
            return f"pd.notna({_name(column)})"
        case Among(column, levels):
            return (
                f"{_name(column)} == {levels[0]!r}" if len(levels) == 1 else f"{_name(column)} in {levels!r}"
            )
        case Not(Among(column, levels)):
            name = _name(column)
            return f"{name} != {levels[0]!r}" if len(levels) == 1 else f"{name} not in {levels!r}"
        case Compare(left, relation, right):
            return f"{_term(left)} {relation} {_term(right)}"
        case CompareDate(column, relation, moment):
            return f"pd.to_datetime({_name(column)}, utc=True) {relation} pd.Timestamp({moment!r}, tz='UTC')"
        case Not(operand):
            return (
                f"not {expression(operand)}" if isinstance(operand, Flag) else f"not ({expression(operand)})"
            )
        case Logic(word, operands):
            return f" {word} ".join(map(_operand, operands))
        case If(condition, then, otherwise):
            return f"{_operand(then)} if {_operand(condition)} else {_operand(otherwise)}"


def statements(node: Condition, holding: Collection[Condition], taken: bool = True) -> list[str]:
    """Lines that set `decision`. A comment marks the one reached by a row for which `holding` hold."""
    if not isinstance(node, If):
        return [f"decision = {expression(node)}" + ("  # this row" if taken else "")]
    held = _holds(node.condition, holding)
    then = statements(node.then, holding, taken and held)
    otherwise = statements(node.otherwise, holding, taken and not held)
    rest = (
        ["el" + otherwise[0], *otherwise[1:]]
        if isinstance(node.otherwise, If)
        else ["else:", *_indent(otherwise)]
    )
    return [
        f"if {_operand(node.condition) if isinstance(node.condition, If) else expression(node.condition)}:",
        *_indent(then),
        *rest,
    ]


def _holds(node: Condition, holding: Collection[Condition]) -> bool:
    match node:
        case Logic(word, operands):
            return (all if word == "and" else any)(_holds(operand, holding) for operand in operands)
        case If(condition, then, otherwise):
            return _holds(then if _holds(condition, holding) else otherwise, holding)
    return node in holding


def _indent(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]


def _operand(node: Condition) -> str:
    return f"({expression(node)})" if isinstance(node, Logic | If) else expression(node)


def _term(term: Term) -> str:
    match term:
        case Number(value):
            return repr(float(value)).removesuffix(".0")
        case Variable(column):
            return _name(column)
        case Arithmetic(sign, operands):
            # Only a product in a sum goes without brackets, so that floating point rounds in the same order.
            return f" {sign} ".join(
                f"({_term(part)})"
                if isinstance(part, Arithmetic) and not part.operator == "*" != sign
                else _term(part)
                for part in operands
            )


def _name(column: str) -> str:
    # Python reads an identifier in its NFKC form, so `µ` as a bare name would mean another column.
    plain = column.isidentifier() and unicodedata.is_normalized("NFKC", column)
    return (
        column if plain and not keyword.iskeyword(column) and column not in RESERVED else f"row[{column!r}]"
    )
