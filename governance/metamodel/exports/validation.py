"""What an equation must satisfy beyond its types, so that a stored one can be trusted to evaluate."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from governance.errors import InputError
from governance.meijer.catalogue import FAMILIES
from governance.metamodel.expression import Apply, Leaf, Missing, Node, OneOf, Sum, Term, Threshold, walk
from governance.tabular import Schema

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

LINKS = {"binary": ("logit",), "multiclass": ("softmax",), "regression": ("identity", "log")}


def validate(metamodel: Metamodel) -> None:
    """Raise InputError with the first fault."""
    if fault := next(_faults(metamodel), None):
        raise InputError(f"The equation is not valid: {fault}. Use the file as the audit wrote it.")


def _faults(metamodel: Metamodel) -> Iterator[str]:
    schema, count = metamodel.schema, len(metamodel.expressions)
    yield from _schema_faults(schema)
    if metamodel.link not in LINKS[metamodel.task]:
        yield f"a {metamodel.task} task can't have the link {metamodel.link!r}"
    if (count < 2 or len(metamodel.labels) != count) if metamodel.link == "softmax" else count != 1:
        yield f"{count} equations don't fit its task and classes"
    for limit in metamodel.limits:
        if limit.column not in schema.position or not -math.inf < limit.low <= limit.high < math.inf:
            yield f"the limit on {limit.column!r} is not a finite range of a known column"
    for expression in metamodel.expressions:
        for node in walk(expression):
            yield from _node_faults(node, schema)
    for smaller in metamodel.smaller:
        yield from _faults(smaller)


def _schema_faults(schema: Schema) -> Iterator[str]:
    grouped = sorted(name for feature in schema.features for name in feature.columns)
    if len(schema.position) != len(schema.columns) or grouped != sorted(schema.position):
        yield "each column must be listed once, and belong to one feature"
    for column in schema.columns:
        if not all(map(math.isfinite, (column.low, column.high, column.typical))):
            yield f"the range of {column.name!r} is not finite"
        if column.kind == "category" and column.typical not in range(-1, len(column.levels)):
            yield f"the typical level of {column.name!r} is not one of its levels"


def _node_faults(node: Node, schema: Schema) -> Iterator[str]:
    if isinstance(node, Leaf):
        if node.column not in schema.position:
            yield f"it uses the unknown column {node.column!r}"
        elif not isinstance(node, Missing) and (schema[node.column].kind == "category") != isinstance(
            node, OneOf
        ):
            yield f"it uses the {schema[node.column].kind} {node.column!r} in a factor of kind {node.kind!r}"
    numbers: tuple[float, ...] = ()
    match node:
        case OneOf(column, levels) if not levels or not set(levels) <= set(schema[column].levels):
            yield f"a test of {column!r} must name some of its levels, and no others"
        case Apply(family) if family not in FAMILIES:
            yield f"it uses the unknown function {family!r}"
        case Apply(family, _, parameters) if len(parameters) != len(FAMILIES[family].parameter_slopes):
            yield f"{family} does not take {len(parameters)} parameters"
        case Term(factors=()):
            yield "a term has no factor"
        case Apply(parameters=parameters):
            numbers = parameters
        case Threshold(value=number) | Term(coefficient=number) | Sum(constant=number):
            numbers = (number,)
    if not all(map(math.isfinite, numbers)):
        yield "one of its numbers is not finite"
