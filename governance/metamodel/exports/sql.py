"""The equation as one SQL query. The dialects differ only in dates and in a hint to the planner."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from governance.errors import InputError
from governance.metamodel.exports.notation import Notation, digits, printable
from governance.metamodel.exports.special import SPECIAL, expand
from governance.metamodel.exports.text import to_text
from governance.metamodel.expression import Apply, Missing, OneOf, Threshold, columns_of
from governance.metamodel.links import MAX_EXPONENT
from governance.tabular import Column, Level, Schema

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

Dialect = Literal["duckdb", "sqlite"]

DAYS = {
    "duckdb": "epoch({}) / 86400e0",
    "sqlite": "round((julianday({}) - 2440587.5e0) * 86400000e0) / 86400000e0",
}
CHARACTER = {"duckdb": "chr", "sqlite": "char"}


class Sql(Notation):
    """Columns go by aliases, x1, x2, …, so that users' names appear once. `steps` binds u1, u2, …."""

    def __init__(self, schema: Schema, names: Sequence[str], dialect: Dialect) -> None:
        super().__init__(schema)
        self.dialect = dialect
        self.alias = {name: f"x{place}" for place, name in enumerate(names, 1)}
        self.steps: list[str] = []

    def number(self, value: float) -> str:
        """With an exponent, or it would be an integer or a decimal, each with its own arithmetic."""
        text = digits(value).replace("inf", "9e999")
        text = text if "e" in text else f"{text}e0"
        return f"({text})" if value < 0 else text  # two minus signs would start a comment

    def level(self, level: Level, *, as_text: bool) -> str:
        if as_text:
            pieces = ["'" + piece.replace("'", "''") + "'" for piece in str(level).split("\0")]
            return f" || {CHARACTER[self.dialect]}(0) || ".join(pieces)
        return self.number(level) if isinstance(level, float) else str(level).upper()

    def call(self, function: str, *arguments: str) -> str:
        if function in ("max", "min"):
            u, bound = arguments
            return f"CASE WHEN {u} {'>' if function == 'max' else '<'} {bound} THEN {u} ELSE {bound} END"
        return f"{'ln' if function == 'log' else function}({', '.join(arguments)})"

    def polynomial(self, variable: str, coefficients: np.ndarray) -> str:
        # Not Horner's form: SQLite's parser takes only so many nested brackets.
        first, *rest = map(self.number, coefficients)
        terms = [first, *(f"{value} * power({variable}, {k})" for k, value in enumerate(rest, 1))]
        return self.bracket("\n        + ".join(terms))

    def variable(self, column: Column) -> str:
        return f"{self.alias[column.name]}_held"

    def test(self, test: Threshold | OneOf | Missing) -> str:
        column, alias = self.schema[test.column], self.alias[test.column]
        match test:
            case Threshold(_, value, _):
                holds = f"{self.variable(column)} >= {self.number(value)}"
            case OneOf(_, levels, _):
                listed = (self.level(level, as_text=_is_text(column)) for level in levels)
                holds = f"{alias} IN ({', '.join(listed)})"
            case _:
                holds = f"{alias} IS NULL"
        return f"CASE WHEN {holds} THEN {int(not test.negated)}e0 ELSE {int(test.negated)}e0 END"

    def apply(self, node: Apply) -> str:
        argument = self.inline(node.argument)
        if node.family not in SPECIAL:
            return self.call(node.family, argument, *map(self.number, node.parameters))
        u = self._bind(argument)
        parts = expand(node.family, node.parameters, u, self)
        near = f"abs({u}) <= {self.number(parts.switch)}"
        return self._bind(f"CASE WHEN {near} THEN {parts.near}\n      ELSE {parts.far} END")

    def _bind(self, value: str) -> str:
        name = f"u{len(self.steps) + 1}"
        self.steps.append(f"{value} AS {name}")
        return name

    def read(self, column: Column, source: str) -> str:
        """The column as numbers or as levels, and NULL where it is missing."""
        if column.kind == "category":
            return f"CAST({source} AS TEXT)" if _is_text(column) else source
        if column.kind == "date":
            return DAYS[self.dialect].format(source)
        value = f"CAST({source} AS DOUBLE PRECISION)"
        # Where an engine has NaN, it sorts above every number whatever its sign.
        return f"CASE WHEN {value} > 0 AND -{value} > 0 THEN NULL ELSE {value} END"

    def hold(self, column: Column, low: float = -math.inf, high: float = math.inf) -> str:
        value = f"coalesce({self.alias[column.name]}, {self.number(column.typical)})"
        ends = [
            f"WHEN {value} {sign} {self.number(end)} THEN {self.number(end)}"
            for sign, end in (("<", low), (">", high))
            if math.isfinite(end)
        ]
        return f"CASE {' '.join(ends)} ELSE {value} END" if ends else value


def to_sql(metamodel: Metamodel, table: str, dialect: Dialect, keep: Sequence[str]) -> str:
    if dialect not in get_args(Dialect):
        raise InputError(f"dialect must be one of {', '.join(get_args(Dialect))}; got {dialect!r}.")
    schema, names = metamodel.schema, columns_of(*metamodel.expressions)
    notation, sources = Sql(schema, names, dialect), _source_names(schema)
    limits = {limit.column: (limit.low, limit.high) for limit in metamodel.limits}
    scores = [f"score{place}" for place in range(1, len(metamodel.expressions) + 1)]
    equations = [
        "\n      ".join(notation.lines(expression)) + f" AS {score}"
        for score, expression in zip(scores, metamodel.expressions, strict=True)
    ]
    # Qualified, since SQLite would take the bare name of a column that is not there for a string.
    kept = [f"source.{_quoted(name)} AS kept{place}" for place, name in enumerate(keep, 1)]
    read = [
        f"{notation.read(schema[name], f'source.{_quoted(sources[name])}')} AS {notation.alias[name]}"
        for name in names
    ]
    held = [
        f"{notation.hold(column, *limits.get(column.name, ()))} AS {notation.variable(column)}"
        for column in map(schema.__getitem__, names)
        if column.kind != "category"
    ]
    stages = [[*kept, *read] or ["1 AS one"], ["*", *held], *(["*", step] for step in notation.steps)]
    stages.append(["*", *equations])

    # SQLite would otherwise paste each stage into every place that uses it.
    hint = "MATERIALIZED " if dialect == "sqlite" else ""
    source, queries = f"{_quoted(table)} AS source", []
    for place, columns in enumerate(stages, 1):
        queries.append(f"equation_step{place} AS {hint}(\n  {_select(columns, source)}\n)")
        source = f"equation_step{place}"
    outputs = [f"kept{place} AS {_quoted(name)}" for place, name in enumerate(keep, 1)]
    renamed = [
        f"The column {name!r} is read from {sources[name]!r}." for name in names if sources[name] != name
    ]
    notes = [*to_text(metamodel).splitlines(), "", *renamed, f"Reads the table {table!r}, in {dialect}."]
    return (
        "".join(f"-- {line}".rstrip() + "\n" for line in notes)
        + "WITH "
        + ",\n".join(queries)
        + f"\n{_select([*outputs, *_outputs(metamodel, scores, notation)], source)};\n"
    )


def _outputs(metamodel: Metamodel, scores: list[str], notation: Sql) -> list[str]:
    def exp(exponent: str) -> str:
        return f"exp({notation.call('min', exponent, notation.number(MAX_EXPONENT))})"

    if metamodel.link == "softmax":
        return [
            f"1e0 / ({' + '.join('1e0' if other == own else exp(f'{other} - {own}') for other in scores)})"
            f" AS {_quoted(f'probability_{printable(label)}')}"
            for label, own in zip(metamodel.labels, scores, strict=True)
        ]
    (score,) = scores
    forms = {"identity": score, "log": exp(score), "logit": f"1e0 / (1e0 + {exp(f'-{score}')})"}
    return [f"{forms[metamodel.link]} AS prediction"]


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n    " + ",\n    ".join(columns) + f"\n  FROM {source}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _is_text(column: Column) -> bool:
    return any(isinstance(level, str) for level in column.levels)


def _source_names(schema: Schema) -> dict[str, str]:
    """A name that SQL can't hold, or that differs from an earlier one only in case, gets a suffix.

    The suffix is the one that DuckDB gives when it reads such a table: `a` and `A` become `a` and `A_1`.
    """
    sources, taken = {}, set()
    for column in schema.columns:
        stem = source = column.name.replace("\0", "") or "column"
        count = 0
        while (folded := source.encode().lower()) in taken:  # both engines fold ASCII only
            count += 1
            source = f"{stem}_{count}"
        taken.add(folded)
        sources[column.name] = source
    return sources
