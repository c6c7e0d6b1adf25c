"""A fitted metamodel: equations in raw units, and the link that takes them to the model's output scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError
from scipy.special import expit, softmax

from governance.errors import InputError
from governance.metamodel.expression import Inputs, Limit, Sum, columns_of
from governance.tabular import Level, Schema, Task

Link = Literal["identity", "log", "logit", "softmax"]

MAX_EXPONENT = 700.0  # under the log link a higher score would overflow


@dataclass(frozen=True)
class Metamodel:
    """`expressions` holds one equation, or one for each class under the softmax.

    The equation is valid on the schema's ranges. It extrapolates from there to `limits` and is flat beyond.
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

    def inputs(self, rows: pd.DataFrame) -> Inputs:
        return Inputs.read(rows, self.schema, columns_of(*self.expressions), self.limits)

    def scores(self, rows: pd.DataFrame) -> np.ndarray:
        """The values inside the link, with shape (rows, equations)."""
        inputs = self.inputs(rows)
        return np.column_stack([np.broadcast_to(one.evaluate(inputs), len(rows)) for one in self.expressions])

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """On the model's own scale: shape (rows,), or (rows, classes) for several classes."""
        scores = self.scores(rows)
        if self.link == "softmax":
            return softmax(scores, axis=1)
        if self.link == "log":
            return np.exp(np.minimum(scores[:, 0], MAX_EXPONENT))
        return expit(scores[:, 0]) if self.link == "logit" else scores[:, 0]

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
        return str(self.to_sympy())

    def to_json(self) -> str:
        return _adapter().dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> Metamodel:
        try:
            return _adapter().validate_json(text)
        except ValidationError:
            raise InputError("This is not an equation of format 1. Give the text of equation.json.") from None


@cache
def _adapter() -> TypeAdapter[Metamodel]:
    return TypeAdapter(Metamodel)
