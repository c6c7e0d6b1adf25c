"""The linear model that an equation must beat to be worth its size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_expit, log_softmax

from governance.metamodel import Metamodel
from governance.metamodel.expression import Inputs, Leaf, Limit, Missing, OneOf, Sum, Term, Variable
from governance.metamodel.links import Link
from governance.tabular import Column

MAX_COEFFICIENTS = 300
MAX_LEVELS = 50
RIDGE = 0.1  # in rows: enough to settle the collinear columns of a category, too little to cost fidelity
STEPS = 80


def fit_linear(like: Metamodel, rows: pd.DataFrame, scores: np.ndarray, features: Sequence[str]) -> Metamodel:
    """A linear or logistic regression of the model's `scores` on `features`, the most important first."""
    schema = like.schema
    members = {feature.name: feature.columns for feature in schema.features}
    leaves = [leaf for name in features for column in members[name] for leaf in _leaves(schema[column])]
    leaves = leaves[: min(MAX_COEFFICIENTS, len(rows) // 4)]
    names = tuple(dict.fromkeys(leaf.column for leaf in leaves))
    numbers = [schema[leaf.column] for leaf in leaves if isinstance(leaf, Variable)]
    limits = tuple(Limit(column.name, column.low, column.high) for column in numbers)
    inputs = Inputs.read(rows, schema, names, limits)
    design = np.array([leaf.evaluate(inputs) for leaf in leaves]).reshape(len(leaves), len(rows)).T
    centre, scale = design.mean(axis=0), np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1.0)
    standard = np.column_stack([np.ones(len(rows)), (design - centre) / scale])

    link: Link = "identity" if like.task == "regression" else "logit" if like.task == "binary" else "softmax"
    expressions = []
    for weights in _weights(standard, scores.reshape(len(rows), -1), link).T:
        slopes = weights[1:] / scale
        terms = tuple(Term(float(slope), (leaf,)) for slope, leaf in zip(slopes, leaves, strict=True))
        expressions.append(Sum(float(weights[0] - slopes @ centre), terms))
    return Metamodel(schema, like.task, like.classes, link, tuple(expressions), limits)


def _leaves(column: Column) -> list[Leaf]:
    missing: list[Leaf] = [Missing(column.name)] if column.has_missing else []
    if column.kind == "category":
        return [*(OneOf(column.name, (level,)) for level in column.levels[:MAX_LEVELS]), *missing]
    return [Variable(column.name), *missing]


def _weights(design: np.ndarray, scores: np.ndarray, link: Link) -> np.ndarray:
    """Least squares, or least cross-entropy against probabilities, with shape (columns, outputs)."""
    from scipy.optimize import minimize

    ridge = np.r_[0.0, np.full(design.shape[1] - 1, RIDGE)]
    if link == "identity":
        return np.linalg.solve(design.T @ design + np.diag(ridge), design.T @ scores)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(design.shape[1], -1)
        linear = design @ weights
        logs = log_expit(linear) if link == "logit" else log_softmax(linear, axis=1)
        rest = ((1 - scores) * (logs - linear)).sum() if link == "logit" else 0.0
        penalty = ridge[:, None] * weights
        value = (penalty * weights).sum() / 2 - (scores * logs).sum() - rest
        return value, (design.T @ (np.exp(logs) - scores) + penalty).ravel()

    start = np.zeros(design.shape[1] * scores.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return found.x.reshape(design.shape[1], -1)
