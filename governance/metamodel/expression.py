"""The equation as data: Sum = constant + Σ coefficient × Π factors, in raw units.

A factor is a column, a test, a nested Sum, or a family of the catalogue applied to a Sum. Every node knows
its value on encoded rows and its size, which is the count of nodes in the tree that `symbolic` builds.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import mul
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from governance.meijer.catalogue import FAMILIES
from governance.tabular import Level, Schema

MAX_JOINT_FEATURES = 8  # inside one function: exact Shapley values cost 2 to this power


@dataclass(frozen=True)
class Limit:
    """A column's values are held within [low, high], where the equation is real and finite."""

    column: str
    low: float
    high: float


@dataclass(frozen=True)
class Inputs:
    """Rows as an equation sees them. The arrays need only broadcast against each other.

    A missing number is replaced by the column's typical value, and every number is held within its limit.
    A category is the index of its level; a missing, rare or unseen level is negative and so in no set.
    """

    schema: Schema
    values: Mapping[str, np.ndarray]
    missing: Mapping[str, np.ndarray]

    @classmethod
    def read(
        cls, rows: pd.DataFrame, schema: Schema, names: tuple[str, ...], limits: tuple[Limit, ...]
    ) -> Inputs:
        values, missing = {}, {}
        for name in names:
            column = schema[name]
            encoded = column.encode(rows)
            missing[name] = np.isnan(encoded)
            values[name] = np.where(
                missing[name], -1.0 if column.kind == "category" else column.typical, encoded
            )
        for limit in limits:
            if limit.column in values:
                values[limit.column] = values[limit.column].clip(limit.low, limit.high)
        return cls(schema, values, missing)

    def take(self, rows: np.ndarray) -> Inputs:
        values, missing = (
            {name: one[rows] for name, one in part.items()} for part in (self.values, self.missing)
        )
        return Inputs(self.schema, values, missing)


@dataclass(frozen=True)
class Variable:
    """A number, a flag, or a date in days since 1970-01-01."""

    column: str
    kind: Literal["variable"] = "variable"

    @property
    def size(self) -> int:
        return 1

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        return inputs.values[self.column]


@dataclass(frozen=True)
class Threshold:
    """1 where `column >= value` and 0 elsewhere; negated, 1 where `column < value`."""

    column: str
    value: float
    negated: bool = False
    kind: Literal["threshold"] = "threshold"

    @property
    def size(self) -> int:
        return 3

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        return ((inputs.values[self.column] >= self.value) != self.negated).astype(float)


@dataclass(frozen=True)
class OneOf:
    """1 where the category is one of `levels`; negated, 1 everywhere else, a missing or unseen level too."""

    column: str
    levels: tuple[Level, ...]
    negated: bool = False
    kind: Literal["one_of"] = "one_of"

    @property
    def size(self) -> int:
        return len(self.levels)

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        codes = [inputs.schema[self.column].levels.index(level) for level in self.levels]
        return np.isin(inputs.values[self.column], codes, invert=self.negated).astype(float)


@dataclass(frozen=True)
class Missing:
    """1 where the column has no value; negated, 1 where it has one."""

    column: str
    negated: bool = False
    kind: Literal["missing"] = "missing"

    @property
    def size(self) -> int:
        return 1

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        return (inputs.missing[self.column] != self.negated).astype(float)


@dataclass(frozen=True)
class Apply:
    """`FAMILIES[family]` at `argument`, with the family's own parameters: an exponent, an order, a bound."""

    family: str
    argument: Sum
    parameters: tuple[float, ...] = ()
    kind: Literal["apply"] = "apply"

    @property
    def size(self) -> int:
        return FAMILIES[self.family].size + self.argument.size

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        return FAMILIES[self.family].value(self.argument.evaluate(inputs), *self.parameters)


@dataclass(frozen=True)
class Term:
    """A coefficient times one or more factors. A coefficient of 1 is not written, and costs nothing."""

    coefficient: float
    factors: tuple[Factor, ...]

    @cached_property
    def size(self) -> int:
        written = self.coefficient != 1
        return sum(factor.size for factor in self.factors) + written + (len(self.factors) + written > 1)

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        return self.coefficient * reduce(mul, (factor.evaluate(inputs) for factor in self.factors))


@dataclass(frozen=True)
class Sum:
    """A constant plus terms. A constant of 0 is not written, unless it stands alone."""

    constant: float = 0.0
    terms: tuple[Term, ...] = ()
    kind: Literal["sum"] = "sum"

    @cached_property
    def size(self) -> int:
        written = self.constant != 0 or not self.terms
        return sum(term.size for term in self.terms) + written + (len(self.terms) + written > 1)

    def evaluate(self, inputs: Inputs) -> np.ndarray:
        """With no terms, the result has shape ()."""
        return sum((term.evaluate(inputs) for term in self.terms), np.asarray(float(self.constant)))


Leaf = Variable | Threshold | OneOf | Missing
Factor = Annotated[Variable | Threshold | OneOf | Missing | Apply | Sum, Field(discriminator="kind")]
Node = Leaf | Apply | Term | Sum


def walk(node: Node) -> Iterator[Node]:
    """`node` and all below it, parents first, in the order of writing."""
    yield node
    match node:
        case Sum(terms=children) | Term(factors=children):
            for child in children:
                yield from walk(child)
        case Apply():
            yield from walk(node.argument)


def columns_of(*nodes: Node) -> tuple[str, ...]:
    """The columns that the nodes use, in the order of first use."""
    return tuple(
        dict.fromkeys(part.column for node in nodes for part in walk(node) if isinstance(part, Leaf))
    )


def affine(factor: Factor, slope: float = 1.0, constant: float = 0.0) -> Sum:
    """slope · factor + constant."""
    return Sum(constant, (Term(slope, (factor,)),))
