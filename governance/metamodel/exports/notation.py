"""The walk that every export shares: where signs, products and brackets go."""

from abc import ABC, abstractmethod
from datetime import date, timedelta

from governance.meijer.catalogue import as_fraction
from governance.metamodel.expression import Apply, Factor, Missing, OneOf, Sum, Term, Threshold, Variable
from governance.tabular import Column, Level, Schema

EPOCH = date(1970, 1, 1)


class Notation(ABC):
    """Subclasses spell the leaves and the functions. Only they touch users' text, and they escape it."""

    plus, minus, times = "+ ", "- ", " * "
    negative = "-"

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @abstractmethod
    def number(self, value: float) -> str:
        """With every digit: what is printed is what is scored."""

    @abstractmethod
    def variable(self, column: Column) -> str: ...

    @abstractmethod
    def test(self, test: Threshold | OneOf | Missing) -> str: ...

    @abstractmethod
    def apply(self, node: Apply) -> str: ...

    def bracket(self, inside: str) -> str:
        return f"({inside})"

    def lines(self, node: Sum) -> list[str]:
        """The constant, unless it is 0, and then each term after its sign."""
        parts = [(term.coefficient, self.magnitude(term)) for term in node.terms]
        if node.constant or not parts:
            parts.insert(0, (node.constant, self.number(abs(node.constant))))
        return self._signed(parts)

    def inline(self, node: Sum) -> str:
        """Inside brackets the constant comes last, as in `age - 40`, unless that puts a minus first."""
        if not node.terms or not node.constant or node.terms[0].coefficient < 0 < node.constant:
            return " ".join(self.lines(node))
        parts = [(term.coefficient, self.magnitude(term)) for term in node.terms]
        return " ".join(self._signed([*parts, (node.constant, self.number(abs(node.constant)))]))

    def magnitude(self, term: Term) -> str:
        """The term without its sign."""
        written = [] if abs(term.coefficient) == 1 else [self.number(abs(term.coefficient))]
        return self.times.join([*written, *map(self.factor, term.factors)])

    def factor(self, node: Factor) -> str:
        match node:
            case Variable(column):
                return self.variable(self.schema[column])
            case Apply():
                return self.apply(node)
            case Sum():
                return self.bracket(self.inline(node))
        return self.test(node)

    def base(self, node: Sum) -> str:
        """The base of a power: in brackets, unless it is a column alone."""
        match node:
            case Sum(0, (Term(1, (Variable() as alone,)),)):
                return self.factor(alone)
        return self.factor(node)

    def _signed(self, parts: list[tuple[float, str]]) -> list[str]:
        (sign, first), *rest = parts
        return [
            (self.negative if sign < 0 else "") + first,
            *((self.minus if sign < 0 else self.plus) + text for sign, text in rest),
        ]


def digits(value: float) -> str:
    """The shortest decimal that reads back as `value`, with no `.0` and no padding in its exponent."""
    mantissa, _, exponent = repr(float(value) + 0.0).partition("e")
    return mantissa.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def thirds(value: float) -> int | None:
    """The numerator, if `value` is a fraction that no decimal can show."""
    simple = as_fraction(value)
    return simple.numerator if simple is not None and simple.denominator == 3 else None


def calendar_day(column: Column, value: float) -> str | None:
    """`value` as an ISO date, if the column holds dates and the value is a midnight."""
    in_calendar = (date.min - EPOCH).days <= value <= (date.max - EPOCH).days
    if column.kind == "date" and in_calendar and value == round(value):
        return (EPOCH + timedelta(days=value)).isoformat()
    return None


def printable(text: Level) -> str:
    """Line breaks, control characters and marks that turn the direction of writing, as visible escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
