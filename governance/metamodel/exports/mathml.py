"""The equation as MathML Core, which browsers draw with no script: whole, or a piece for each term."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from governance.metamodel.exports.text import Text
from governance.metamodel.exports.typeset import Typeset
from governance.metamodel.expression import Sum, columns_of

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

NAMESPACE = "http://www.w3.org/1998/Math/MathML"
TOKENS = {"numeral": "mn", "symbol": "mi", "function": "mi", "operator": "mo"}
LAYOUTS = {"fraction": "mfrac", "root": "msqrt", "sub": "msub", "sup": "msup"}


@dataclass(frozen=True)
class WrittenTerm:
    """One line of an equation, with its sign."""

    expression: Sum  # this line alone; `expression.evaluate(metamodel.inputs(rows))` is its value
    features: tuple[str, ...]  # none for the constant
    text: str
    mathml: str  # a whole <math> element, safe to put in HTML


class MathML(Typeset):
    plus, minus, times = '<mo form="infix">+</mo>', '<mo form="infix">−</mo>', "<mo>·</mo>"
    negative = '<mo form="prefix">−</mo>'

    def words(self, text: str) -> str:
        # Plain spaces at the ends of a token would be dropped.
        return "<mtext>" + escape(text).replace(" ", "&#160;") + "</mtext>"

    def markup(self, piece: str, *parts: str) -> str:
        if tag := TOKENS.get(piece):
            return f"<{tag}>{escape(parts[0])}</{tag}>"
        if tag := LAYOUTS.get(piece):
            return f"<{tag}>{''.join(f'<mrow>{part}</mrow>' for part in parts)}</{tag}>"
        opening, closing = (f'<mo stretchy="false" lspace="0" rspace="0">{fence}</mo>' for fence in piece)
        return f"<mrow>{opening}{parts[0]}{closing}</mrow>"


def to_mathml(metamodel: Metamodel) -> str:
    rows = "\n".join(
        f'<mtr><mtd style="text-align: right">{left}</mtd><mtd style="text-align: left">{right}</mtd></mtr>'
        for left, right in MathML(metamodel.schema).table(metamodel)
    )
    return f'<math xmlns="{NAMESPACE}" display="block"><mtable>\n{rows}\n</mtable></math>'


def written_terms(metamodel: Metamodel) -> tuple[tuple[WrittenTerm, ...], ...]:
    """For each equation its lines, which add up to its score. The constant comes first, unless it is 0."""
    schema = metamodel.schema

    def features(part: Sum) -> tuple[str, ...]:
        owners = (schema.features[schema.feature_index[schema.position[name]]] for name in columns_of(part))
        return tuple(dict.fromkeys(owner.name for owner in owners))

    def lines(expression: Sum) -> tuple[WrittenTerm, ...]:
        texts, pieces = Text(schema).lines(expression), MathML(schema).lines(expression)
        parts = [Sum(expression.constant), *(Sum(0.0, (term,)) for term in expression.terms)][-len(texts) :]
        return tuple(
            WrittenTerm(part, features(part), text, f'<math xmlns="{NAMESPACE}">{piece}</math>')
            for part, text, piece in zip(parts, texts, pieces, strict=True)
        )

    return tuple(map(lines, metamodel.expressions))
