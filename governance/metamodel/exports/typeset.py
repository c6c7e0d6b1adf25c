"""Mathematical layout, which LaTeX and MathML share. They differ only in how they mark up each piece."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from governance.metamodel.exports.notation import Notation, calendar_day, digits, printable, thirds
from governance.metamodel.expression import Apply, Missing, OneOf, Threshold
from governance.tabular import Column, Level

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel


class Typeset(Notation):
    @abstractmethod
    def words(self, text: str) -> str:
        """Any printable text, escaped."""

    @abstractmethod
    def markup(self, piece: str, *parts: str) -> str:
        """One of: numeral, symbol, operator, function, fraction, root, sub, sup, (), [], {} and ||."""

    def bracket(self, inside: str) -> str:
        return self.markup("()", inside)

    def operator(self, sign: str) -> str:
        return self.markup("operator", sign)

    def call(self, name: str, *arguments: str) -> str:
        return self.markup("function", name) + self.bracket(self.operator(",").join(arguments))

    def number(self, value: float) -> str:
        if value < 0:
            return self.negative + self.number(-value)
        if thirds(value):
            return self.markup("fraction", self.number(3 * value), self.number(3))
        mantissa, _, exponent = digits(value).partition("e")
        written = self.markup("numeral", mantissa)
        if exponent:
            written += self.operator("×") + self.markup("sup", self.number(10), self.number(int(exponent)))
        return written

    def level(self, level: Level) -> str:
        return self.words(f"“{printable(level)}”" if isinstance(level, str) else str(level))

    def variable(self, column: Column) -> str:
        name = self.words(printable(column.name))
        return self.call("days", name) if column.kind == "date" else name

    def test(self, test: Threshold | OneOf | Missing) -> str:
        column = self.schema[test.column]
        subject = self.words(printable(column.name))
        match test:
            case Threshold(_, value, negated):
                day = calendar_day(column, value)
                subject = subject if day else self.variable(column)
                claim = self.operator("<" if negated else "≥") + (
                    self.words(day) if day else self.number(value)
                )
            case OneOf(_, (level,), negated):
                claim = self.operator("≠" if negated else "=") + self.level(level)
            case OneOf(_, levels, negated):
                members = self.operator(",").join(map(self.level, levels))
                claim = self.operator("∉" if negated else "∈") + self.markup("{}", members)
            case _:
                claim = self.words(" is not missing" if test.negated else " is missing")
        return self.markup("[]", subject + claim)

    def apply(self, node: Apply) -> str:
        argument, parameters = self.inline(node.argument), [self.number(value) for value in node.parameters]
        match node.family:
            case "power" if node.parameters == (0.5,):
                return self.markup("root", argument)
            case "power":
                return self.markup("sup", self.base(node.argument), *parameters)
            case "abs":
                return self.markup("||", argument)
            case "besselj" | "besseli":
                letter = self.markup("symbol", node.family[-1].upper())
                return self.markup("sub", letter, *parameters) + self.bracket(argument)
            case "lowergamma":
                return self.markup("symbol", "γ") + self.bracket(
                    parameters[0] + self.operator(",") + argument
                )
        return self.call({"atan": "arctan", "log": "ln"}.get(node.family, node.family), argument, *parameters)

    def table(self, metamodel: Metamodel) -> list[tuple[str, str]]:
        """The left and the right cell of each line: the link, and then one term a line."""
        equals, score, prediction = self.operator("="), self.words("score"), self.words("prediction")
        names, rows = [score], []
        match metamodel.link:
            case "identity":
                names = [prediction]
            case "log":
                rows = [(prediction, equals + self.call("exp", score))]
            case "logit":
                odds = self.number(1) + self.plus + self.call("exp", self.negative + score)
                left = self.words("probability")
                if metamodel.classes:
                    left = self.call("P", self.level(metamodel.classes[-1]))
                rows = [(left, equals + self.markup("fraction", self.number(1), odds))]
            case "softmax":
                k, j = self.markup("symbol", "k"), self.markup("symbol", "j")
                own, other = (self.call("exp", self.markup("sub", score, index)) for index in (k, j))
                total = self.markup("sub", self.operator("∑"), j) + other
                rows = [(self.call("P", k), equals + self.markup("fraction", own, total))]
                names = [self.markup("sub", score, self.level(label)) for label in metamodel.labels]
        for name, expression in zip(names, metamodel.expressions, strict=True):
            first, *rest = self.lines(expression)
            rows += [(name, equals + first), *(("", line) for line in rest)]
        return rows
