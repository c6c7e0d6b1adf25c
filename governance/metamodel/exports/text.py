"""The equation as plain text, one term a line, and the rules by which it reads a row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from governance.metamodel.exports.notation import Notation, calendar_day, digits, printable, thirds
from governance.metamodel.expression import Apply, Missing, OneOf, Threshold, columns_of
from governance.metamodel.links import MAX_EXPONENT
from governance.tabular import Column

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

ORDERED = ("besselj", "besseli", "lowergamma")  # their parameter is written first, as in SymPy


class Text(Notation):
    def number(self, value: float) -> str:
        return digits(value) if thirds(value) is None else f"({thirds(value)}/3)"

    def name(self, name: str) -> str:
        plain = name.isidentifier() and name.isprintable() and name != "score"
        return name if plain else f"`{printable(name).replace('`', '``')}`"

    def value(self, column: Column, value: float) -> str:
        day = calendar_day(column, value)
        return day or (f"day {digits(value)}" if column.kind == "date" else self.number(value))

    def variable(self, column: Column) -> str:
        return f"days({self.name(column.name)})" if column.kind == "date" else self.name(column.name)

    def test(self, test: Threshold | OneOf | Missing) -> str:
        match test:
            case Threshold(column, value, negated):
                claim = f"{'<' if negated else '>='} {self.value(self.schema[column], value)}"
            case OneOf(_, (level,), negated):
                claim = f"{'!=' if negated else '=='} {level!r}"
            case OneOf(_, levels, negated):
                claim = f"{'not in' if negated else 'in'} {{{', '.join(map(repr, levels))}}}"
            case _:
                claim = "is not missing" if test.negated else "is missing"
        return f"[{self.name(test.column)} {claim}]"

    def apply(self, node: Apply) -> str:
        parameters = [self.number(value) for value in node.parameters]
        if node.family == "power":
            if node.parameters == (0.5,):
                return f"sqrt({self.inline(node.argument)})"
            return f"{self.base(node.argument)}^{parameters[0]}"
        argument = self.inline(node.argument)
        arguments = [*parameters, argument] if node.family in ORDERED else [argument, *parameters]
        return f"{node.family}({', '.join(arguments)})"


def score_names(metamodel: Metamodel) -> list[str]:
    """What each equation's left side is called."""
    if metamodel.link == "softmax":
        return [f"score[{label!r}]" for label in metamodel.labels]
    return ["prediction" if metamodel.link == "identity" else "score"]


def equation_text(metamodel: Metamodel) -> str:
    """The link, and each equation with one term a line."""
    positive = f"P({metamodel.classes[-1]!r})" if metamodel.classes else "probability"
    link = {
        "identity": [],
        "log": ["prediction = exp(score)"],
        "logit": [f"{positive} = 1 / (1 + exp(-score))"],
        "softmax": ["P(class) = exp(score[class]) / the sum of exp(score) over all classes"],
    }[metamodel.link]
    notation = Text(metamodel.schema)
    equations = [
        f"{name} = " + "\n    ".join(notation.lines(expression))
        for name, expression in zip(score_names(metamodel), metamodel.expressions, strict=True)
    ]
    return "\n".join([*link, *equations])


def input_rules(metamodel: Metamodel) -> dict[str, str]:
    """For each column in use, in words: its valid range, and what a missing or unseen value counts as."""
    notation, used = Text(metamodel.schema), set(columns_of(*metamodel.expressions))
    limits = {limit.column: limit for limit in metamodel.limits}

    def rule(column: Column) -> str:
        if column.kind == "category":
            return "a category; a missing, rare or unseen level is none of the levels named"

        def span(low: float, high: float) -> str:
            return f"{notation.value(column, low)} to {notation.value(column, high)}"

        parts = [
            "1 for true, 0 for false"
            if column.kind == "flag"
            else f"valid from {span(column.low, column.high)}"
        ]
        if limit := limits.get(column.name):
            parts.append(f"a value outside {span(limit.low, limit.high)} counts as the nearer end")
        return "; ".join([*parts, f"a missing value counts as {notation.value(column, column.typical)}"])

    return {column.name: rule(column) for column in metamodel.schema.columns if column.name in used}


def to_text(metamodel: Metamodel) -> str:
    """All that is needed to work a row out by hand."""
    notation, rules = Text(metamodel.schema), input_rules(metamodel)
    equation = equation_text(metamodel)
    notes = ["A test in [brackets] is 1 where it holds and 0 elsewhere."]
    if any(metamodel.schema[name].kind == "date" for name in rules):
        notes.append("days(...) counts from 1970-01-01, in UTC.")
    if metamodel.link == "log":
        notes.append(f"A score above {digits(MAX_EXPONENT)} counts as {digits(MAX_EXPONENT)}.")
    inputs = [f"  {notation.name(name)}: {rule}." for name, rule in rules.items()]
    return "\n".join([equation, "", *notes, *(["", "Inputs:", *inputs] if inputs else []), ""])
