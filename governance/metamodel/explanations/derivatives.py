"""Exact first and second derivatives, by carrying them through the tree with the values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.meijer.catalogue import FAMILIES, number
from governance.metamodel.explanations.classes import centred, chosen
from governance.metamodel.expression import Apply, Node, Sum, Term, Variable, columns_of
from governance.metamodel.links import MAX_EXPONENT, to_output
from governance.tabular import Column, Level

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

Scale = Literal["output", "score"]


@dataclass(frozen=True)
class Taylor:
    """value + gradient·d + ½ dᵀ·hessian·d, where d = x − centre, in the numeric features that are in use."""

    columns: tuple[Column, ...]
    centre: pd.Series
    value: float
    gradient: pd.Series
    hessian: pd.DataFrame

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """Categories, tests and missing values stay as they were at the centre."""
        values = np.array([column.encode(rows) for column in self.columns]).reshape(
            len(self.columns), len(rows)
        )
        steps = np.nan_to_num(values.T - self.centre.to_numpy())
        curved = (steps @ self.hessian.to_numpy() * steps).sum(axis=1)
        return self.value + steps @ self.gradient.to_numpy() + curved / 2

    def to_sympy(self) -> Any:
        import sympy

        steps = [sympy.Symbol(name) - number(at) for name, at in self.centre.items()]
        slopes, hessian = self.gradient.to_numpy(), self.hessian.to_numpy()
        parts = [(slope, (step,)) for slope, step in zip(slopes, steps, strict=True)] + [
            (hessian[i, j] / (1 + (i == j)), (steps[i] * steps[j],))
            for i, j in zip(*np.triu_indices(len(steps)), strict=True)
        ]
        terms = (sympy.Mul(number(weight), *factors, evaluate=False) for weight, factors in parts if weight)
        return sympy.Add(number(self.value), *terms, evaluate=False)


@dataclass(frozen=True)
class _Jet:
    value: np.ndarray  # (rows,)
    gradient: np.ndarray  # (rows, d)
    hessian: np.ndarray  # (rows, d, d), or (rows, 0, 0) where it is not wanted

    def outer(self, other: _Jet) -> np.ndarray:
        width = self.hessian.shape[-1]
        return self.gradient[:, :width, None] * other.gradient[:, None, :width]

    def __add__(self, other: _Jet) -> _Jet:
        return _Jet(self.value + other.value, self.gradient + other.gradient, self.hessian + other.hessian)

    def __mul__(self, other: _Jet) -> _Jet:
        return _Jet(
            self.value * other.value,
            _scaled(self.value, other.gradient) + _scaled(other.value, self.gradient),
            _scaled(self.value, other.hessian)
            + _scaled(other.value, self.hessian)
            + self.outer(other)
            + other.outer(self),
        )

    def through(self, value: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> _Jet:
        """The chain rule, for a function with this value and these derivatives here."""
        hessian = _scaled(slope, self.hessian) + _scaled(curvature, self.outer(self))
        return _Jet(value, _scaled(slope, self.gradient), hessian)


def gradients(metamodel: Metamodel, rows: pd.DataFrame, scale: Scale, of: Level | None) -> pd.DataFrame:
    columns, jet = _differentiate(metamodel, rows, scale, of, second=False)
    found = pd.DataFrame(jet.gradient, index=rows.index, columns=[column.name for column in columns])
    return found.reindex(columns=[feature.name for feature in metamodel.schema.features], fill_value=0.0)


def taylor(metamodel: Metamodel, row: pd.DataFrame | pd.Series, scale: Scale, of: Level | None) -> Taylor:
    frame = row.to_frame().T if isinstance(row, pd.Series) else row
    if len(frame) != 1:
        raise InputError(f"A Taylor expansion is at one row; got {len(frame)}. Pass `rows.iloc[[i]]`.")
    columns, jet = _differentiate(metamodel, frame, scale, of, second=True)
    names, inputs = [column.name for column in columns], metamodel.inputs(frame)
    return Taylor(
        columns,
        pd.Series([inputs.values[name][0] for name in names], names, dtype=float),
        float(jet.value[0]),
        pd.Series(jet.gradient[0], names),
        pd.DataFrame(jet.hessian[0], names, names),
    )


@np.errstate(divide="ignore", invalid="ignore")  # a root has an infinite slope at 0
def _differentiate(
    metamodel: Metamodel, rows: pd.DataFrame, scale: Scale, of: Level | None, *, second: bool
) -> tuple[tuple[Column, ...], _Jet]:
    if scale not in get_args(Scale):
        raise InputError(f"scale must be one of {', '.join(get_args(Scale))}; got {scale!r}.")
    which, count = chosen(metamodel, rows, of), len(rows)
    schema, inputs, used = metamodel.schema, metamodel.inputs(rows), columns_of(*metamodel.expressions)
    alone = (schema[feature.columns[0]] for feature in schema.features if len(feature.columns) == 1)
    columns = tuple(column for column in alone if column.name in used and column.kind != "category")
    width = len(columns)

    def constant(value: float | np.ndarray) -> _Jet:
        flat = np.zeros((count, width * second, width * second))
        return _Jet(np.broadcast_to(value, count), np.zeros((count, width)), flat)

    variables = {}
    for place, column in enumerate(columns):
        variables[column.name] = variable = constant(inputs.values[column.name])
        # A missing value, or one beyond its limit, can move without moving the equation.
        variable.gradient[:, place] = column.encode(rows) == variable.value

    def carry(node: Node) -> _Jet:
        match node:
            case Variable(name) if name in variables:
                return variables[name]
            case Sum(first, terms):
                return sum(map(carry, terms), constant(first))
            case Term(coefficient, factors):
                return reduce(_Jet.__mul__, map(carry, factors), constant(coefficient))
            case Apply(name, argument, parameters):
                family, inner = FAMILIES[name], carry(argument)
                u = inner.value.astype(float)
                curvature = _curvature(node, u) if second else u
                return inner.through(family.value(u, *parameters), family.slope(u, *parameters), curvature)
        return constant(node.evaluate(inputs))

    jets = [carry(expression) for expression in metamodel.expressions]
    if scale == "output":
        jets = _linked(jets, metamodel)
    stacked = (np.array([getattr(jet, part) for jet in jets]) for part in ("value", "gradient", "hessian"))
    parts = (centred(part) if scale == "score" else part for part in stacked)
    return columns, _Jet(*(part[which, np.arange(count)] for part in parts))


def _linked(jets: list[_Jet], metamodel: Metamodel) -> list[_Jet]:
    scores = np.column_stack([jet.value for jet in jets])
    p = to_output(scores, metamodel.link)[:, 0]
    match metamodel.link:
        case "identity":
            return jets
        case "log":
            slope = p * (scores[:, 0] <= MAX_EXPONENT)
            return [jets[0].through(p, slope, slope)]
        case "logit":
            slope = p * to_output(-scores, "logit")[:, 0]
            return [jets[0].through(p, slope, slope * (1 - 2 * p))]
    shifted = np.exp(scores - scores.max(axis=1, keepdims=True)).T
    odds = [jet.through(value, value, value) for jet, value in zip(jets, shifted, strict=True)]
    total = reduce(_Jet.__add__, odds)
    inverse = total.through(1 / total.value, -(total.value**-2), 2 * total.value**-3)
    return [one * inverse for one in odds]


def _curvature(node: Apply, at: np.ndarray) -> np.ndarray:
    """∂²f/∂u², from the family's SymPy form. A kink counts as straight."""
    import sympy

    u = sympy.Symbol("u", real=True)
    second = FAMILIES[node.family].to_sympy(u, *node.parameters).diff(u, 2)
    smooth = second.replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)
    return np.broadcast_to(sympy.lambdify(u, smooth, "scipy")(at), at.shape)


def _scaled(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row of `values` times its weight, where 0 · ∞ is 0."""
    weights = weights.reshape(-1, *[1] * (values.ndim - 1))
    return np.where((weights == 0) | (values == 0), 0.0, weights * values)
