"""Each factor of an equation as the Meijer G-function that it is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from governance.meijer.catalogue import FAMILIES, GForm, step_as_meijer
from governance.metamodel.exports.text import Text
from governance.metamodel.expression import Apply, Leaf, Sum, Threshold, Variable, affine, walk

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel


@dataclass(frozen=True)
class GFactor:
    """`factor` equals `form` where the symbol u has the value of `argument`."""

    factor: Leaf | Apply
    argument: Sum
    form: GForm
    text: str

    def __str__(self) -> str:
        return self.text


def to_meijer(metamodel: Metamodel) -> tuple[GFactor, ...]:
    """Every distinct factor, those inside other functions too, in the order of writing."""
    notation = Text(metamodel.schema)
    nodes = (node for expression in metamodel.expressions for node in walk(expression))
    found = []
    for factor in dict.fromkeys(node for node in nodes if isinstance(node, Leaf | Apply)):
        argument, form = _form(factor)
        text = f"{notation.factor(factor)} = {_written(form)}, where u = {notation.inline(argument)}"
        found.append(GFactor(factor, argument, form, text))
    return tuple(found)


def _form(factor: Leaf | Apply) -> tuple[Sum, GForm]:
    from sympy import Symbol

    u = Symbol("u")
    match factor:
        case Apply(family, argument, parameters):
            return argument, FAMILIES[family].as_meijer(u, *parameters)
        case Threshold(column, value, negated):
            step = step_as_meijer(u)
            return affine(Variable(column), 1, -value), replace(
                step, prefactor=-1, offset=1
            ) if negated else step
    # A column is its own argument, and so is a test of levels, as the 0/1 column that it stands for.
    return affine(factor), GForm((2,), (2, 2), (), (1,), u)


def _written(form: GForm) -> str:
    import sympy

    upper, lower = (*form.an, *form.ap), (*form.bm, *form.bq)

    def plain(value: object) -> str:
        return sympy.sstr(value, full_prec=False).replace("**", "^")

    lists = "; ".join(", ".join(map(plain, values)) or "–" for values in (upper, lower))
    text = f"G^{{{len(form.bm)},{len(form.an)}}}_{{{len(upper)},{len(lower)}}}({lists} | {plain(form.z)})"
    if form.prefactor != 1:
        factor = plain(form.prefactor)
        text = f"({factor}) * {text}" if sympy.sympify(form.prefactor).is_Add else f"{factor} * {text}"
    return text if form.offset == 0 else f"{plain(form.offset)} + {text}".replace("+ -", "- ")
