"""A fitted metamodel: equations in raw units, and the link that takes them to the model's output scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from governance.errors import InputError
from governance.metamodel import explanations, exports
from governance.metamodel.explanations import RankBy, Reference, Scale, Taylor
from governance.metamodel.exports import Dialect, GFactor, WrittenTerm
from governance.metamodel.expression import Inputs, Limit, Sum, columns_of
from governance.metamodel.links import Link, to_output
from governance.tabular import Level, Schema, Task


@dataclass(frozen=True)
class Metamodel:
    """`expressions` holds one equation, or one for each class under the softmax.

    The equation is valid on the schema's ranges. It extrapolates from there to `limits` and is flat beyond.

    With several classes, an explanation of a row is of the class `of`, by default the row's likeliest, and a
    class's score is measured from the mean of all classes' scores. The shapes are the same for every task.
    """

    schema: Schema
    task: Task
    classes: tuple[Level, ...]
    link: Link
    expressions: tuple[Sum, ...]
    limits: tuple[Limit, ...] = ()
    smaller: tuple[Metamodel, ...] = ()  # the best found at smaller sizes, the smallest first
    format: Literal[1] = 1

    @property
    def size(self) -> int:
        """The nodes inside the link; for several classes, those of the largest equation."""
        return max(expression.size for expression in self.expressions)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features that it uses, in the schema's order."""
        used = set(columns_of(*self.expressions))
        return tuple(feature.name for feature in self.schema.features if used.intersection(feature.columns))

    @property
    def labels(self) -> tuple[Level, ...]:
        """The classes, or the positions of the equations where the classes have no names."""
        return self.classes or tuple(range(len(self.expressions)))

    def inputs(self, rows: pd.DataFrame) -> Inputs:
        if not isinstance(rows, pd.DataFrame):
            raise InputError(f"rows must be a pandas DataFrame; got {type(rows).__name__}.")
        return Inputs.read(rows, self.schema, columns_of(*self.expressions), self.limits)

    def scores(self, rows: pd.DataFrame) -> np.ndarray:
        """The values inside the link, with shape (rows, equations)."""
        inputs = self.inputs(rows)
        return np.column_stack([np.broadcast_to(one.evaluate(inputs), len(rows)) for one in self.expressions])

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """On the model's own scale: shape (rows,), or (rows, classes) for several classes."""
        outputs = to_output(self.scores(rows), self.link)
        return outputs if self.link == "softmax" else outputs[:, 0]

    def contributions(
        self, rows: pd.DataFrame, *, reference: Reference = None, of: Level | None = None
    ) -> pd.DataFrame:
        """Row by feature: exact Shapley values, which add up to the row's score less its `baseline`.

        `reference` is the rows to compare with, by default `rows`; "typical" compares with `typical_row()`.
        With a reference given, a row's contributions do not depend on the other rows.
        """
        return explanations.contributions(self, rows, reference, of)

    def baseline(
        self, rows: pd.DataFrame, *, reference: Reference = None, of: Level | None = None
    ) -> pd.Series:
        """By row, what its contributions start from: the mean score of the reference."""
        return explanations.baseline(self, rows, reference, of)

    def importances(self, rows: pd.DataFrame, *, reference: Reference = None) -> pd.Series:
        """By feature, in the schema's order: the mean absolute contribution, over rows and classes."""
        return explanations.importances(self, rows, reference)

    def interactions(self, rows: pd.DataFrame, *, order: int = 2, reference: Reference = None) -> pd.Series:
        """By set of `order` features, strongest first: the mean size of the part that needs them all."""
        return explanations.interactions(self, rows, order, reference)

    def ranks(
        self,
        rows: pd.DataFrame,
        *,
        by: RankBy = "contributions",
        reference: Reference = None,
        of: Level | None = None,
    ) -> pd.DataFrame:
        """Row by feature: 1 for the feature that matters most to the row. Ties share the mean of their ranks.

        A gradient is weighed by its feature's standard deviation in the reference, so that units cancel.
        """
        return explanations.ranks(self, rows, by, reference, of)

    def gradients(
        self, rows: pd.DataFrame, *, scale: Scale = "output", of: Level | None = None
    ) -> pd.DataFrame:
        """Row by feature: the slope of `predict`, or of the score, per raw unit; for a date, per day.

        It is 0 for a category, a one-hot group, a missing value and a value beyond its limit.
        """
        return explanations.gradients(self, rows, scale, of)

    def taylor(
        self, row: pd.DataFrame | pd.Series, *, scale: Scale = "output", of: Level | None = None
    ) -> Taylor:
        """The second-order expansion of `predict`, or of the score, at one row."""
        return explanations.taylor(self, row, scale, of)

    def typical_row(self) -> pd.DataFrame:
        """One made-up row: each column's rounded median or commonest level."""
        return explanations.typical_row(self.schema)

    def to_sympy(self) -> Any:
        """The score in its link: `s`, `exp(s)` or `logistic(s)`. For several classes, a tuple of scores."""
        import sympy

        from governance.metamodel.symbolic import logistic, to_sympy

        scores = [to_sympy(expression) for expression in self.expressions]
        if self.link == "softmax":
            return sympy.Tuple(*scores)
        if self.link == "identity":
            return scores[0]
        return (logistic if self.link == "logit" else sympy.exp)(scores[0], evaluate=False)

    def __str__(self) -> str:
        return exports.equation_text(self)

    def to_text(self) -> str:
        """`str(self)`, then the valid ranges and the rules for missing and unseen values."""
        return exports.to_text(self)

    def input_rules(self) -> dict[str, str]:
        """Those ranges and rules as plain text, by column."""
        return exports.input_rules(self)

    def to_latex(self) -> str:
        """An `align*` environment with one term a line."""
        return exports.to_latex(self)

    def to_mathml(self) -> str:
        """One <math> element with one term a line."""
        return exports.to_mathml(self)

    def written_terms(self) -> tuple[tuple[WrittenTerm, ...], ...]:
        """For each equation, its lines one by one, each as an expression, as text and as MathML."""
        return exports.written_terms(self)

    def to_meijer(self) -> tuple[GFactor, ...]:
        """Each distinct factor as the G-function that it is."""
        return exports.to_meijer(self)

    def to_python(self) -> str:
        """A module with `predict(frame)` that needs only NumPy and pandas."""
        return exports.to_python(self)

    def to_sql(self, *, table: str = "data", dialect: Dialect = "duckdb", keep: Sequence[str] = ()) -> str:
        """A query for the columns `keep` of `table`, then `prediction` or each `probability_<class>`."""
        return exports.to_sql(self, table, dialect, keep)

    def to_json(self) -> str:
        exports.validate(self)
        return _adapter().dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> Metamodel:
        """Loading runs no code, and refuses an equation that does not hold together."""
        try:
            metamodel = _adapter().validate_json(text, strict=True)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"][:6])) or "its start"
            raise InputError(
                f"This is not an equation of format 1 (see {place}). Give the text of equation.json."
            ) from None
        exports.validate(metamodel)
        return metamodel


@cache
def _adapter() -> TypeAdapter[Metamodel]:
    return TypeAdapter(Metamodel)
