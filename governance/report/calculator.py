"""A made-up typical case, as fields that the reader can change, and the data of the script that works it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import pandas as pd

from governance.auditing.record import Audit
from governance.metamodel import Metamodel
from governance.metamodel.expression import OneOf, walk
from governance.report.numbers import day, exact
from governance.tabular import Column, Level, Marginal

MAX_OPTIONS = 30  # of the levels that the equation does not name
OTHER = "\0other"  # no schema has this level


@dataclass(frozen=True)
class Option:
    label: str
    values: tuple[Level | None, ...]  # for each of the field's columns; None is missing


@dataclass(frozen=True)
class Field:
    """One feature of the case. A choice starts on its first option."""

    name: str
    columns: tuple[str, ...]
    control: Literal["number", "date", "datetime-local", "choice"]
    options: tuple[Option, ...] = ()
    start: str = ""  # as the control holds it
    unit: str = ""
    valid: str = ""  # the range that was audited


def typical_fields(audit: Audit) -> list[Field]:
    """The equation's features, the most important first, each at its median or commonest level."""
    equation = audit.equation
    marginals = {marginal.columns: marginal for marginal in audit.marginals}
    used = [feature for feature in equation.schema.features if feature.name in equation.features]
    return [
        _field(equation.schema[feature.columns[0]], equation, audit.policy.units)
        if len(feature.columns) == 1
        else _one_hot_field(feature.name, marginals[feature.columns])
        for feature in sorted(used, key=lambda feature: -audit.importances.get(feature.name, 0.0))
    ]


def case_of(fields: list[Field]) -> pd.DataFrame:
    """The one row that the fields start with."""
    cells: dict[str, object] = {}
    for field in fields:
        if field.options:
            cells.update(zip(field.columns, field.options[0].values, strict=True))
        else:
            cells[field.columns[0]] = float(field.start) if field.control == "number" else field.start
    return pd.DataFrame(cells, index=[0])


def script_data(equation: Metamodel, fields: list[Field]) -> dict[str, Any]:
    """The equation and its inputs as calculator.js reads them."""
    limits = {limit.column: (limit.low, limit.high) for limit in equation.limits}

    def facts(column: Column) -> dict[str, Any]:
        typical = None if column.kind == "category" else column.typical
        known = {"name": column.name, "typical": typical, "low": column.low, "high": column.high}
        return known | {"limit": limits.get(column.name)}

    return {
        "link": equation.link,
        "expressions": [asdict(expression) for expression in equation.expressions],
        "fields": [
            {
                "columns": [facts(equation.schema[name]) for name in field.columns],
                "options": [option.values for option in field.options],
            }
            for field in fields
        ],
    }


def _field(column: Column, equation: Metamodel, units: Mapping[str, str]) -> Field:
    name, columns = column.name, (column.name,)
    if column.kind == "number":
        valid = f"{exact(column.low)} to {exact(column.high)}"
        start = repr(float(column.typical)).removesuffix(".0")
        return Field(name, columns, "number", start=start, unit=units.get(name, ""), valid=valid)
    if column.kind == "date":
        valid = f"{day(column.low)} to {day(column.high)}"
        if column.integer:
            return Field(name, columns, "date", start=day(column.typical), valid=valid)
        start = f"{pd.Timestamp(column.typical, unit='D'):%Y-%m-%dT%H:%M}"
        return Field(name, columns, "datetime-local", start=start, unit="UTC", valid=valid)
    if column.kind == "flag":
        options = [Option("no", (0,)), Option("yes", (1,))][:: -1 if column.typical else 1]
    else:
        nodes = (node for expression in equation.expressions for node in walk(expression))
        named = {
            level
            for node in nodes
            if isinstance(node, OneOf) and node.column == name
            for level in node.levels
        }
        levels = [level for place, level in enumerate(column.levels) if place < MAX_OPTIONS or level in named]
        options = [*(Option(str(level), (level,)) for level in levels), Option("(any other)", (OTHER,))]
    return Field(name, columns, "choice", (*options, Option("(missing)", (None,))))


def _one_hot_field(name: str, marginal: Marginal) -> Field:
    """One choice for the whole group, so that the reader cannot set two of its columns."""
    weights = dict(zip(marginal.states, marginal.counts, strict=True))
    options = [
        Option(chosen, tuple(int(column == chosen) for column in marginal.columns))
        for chosen in marginal.columns
    ]
    if (nothing := (0,) * len(marginal.columns)) in weights:
        options.append(Option("(none)", nothing))
    options.sort(key=lambda option: -weights.get(option.values, 0))
    return Field(name, marginal.columns, "choice", tuple(options))
