"""Contributions, and all that follows from them, as tables by row and by feature."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.metamodel.explanations.classes import centred, chosen
from governance.metamodel.explanations.derivatives import gradients
from governance.metamodel.explanations.mixing import Mixer
from governance.metamodel.explanations.shapley import Shares, joint_effects, shapley_values
from governance.metamodel.expression import Apply, Node, Sum, columns_of, walk
from governance.tabular import Column, Level, Schema, row_hashes

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

Reference: TypeAlias = pd.DataFrame | Literal["typical"] | None
RankBy = Literal["contributions", "gradients"]

# An entangled equation costs rows × reference rows, so past the first many it is compared with the second.
MAX_OWN_REFERENCE, ENTANGLED_REFERENCE = 500, 200


def typical_row(schema: Schema) -> pd.DataFrame:
    """One made-up row: each column's rounded median or commonest level."""

    def typical(column: Column) -> object:
        if column.kind == "date":
            return pd.Timestamp(0, unit="s") + pd.Timedelta(seconds=round(column.typical * 86_400))
        if column.kind != "category":
            return column.typical
        return column.levels[int(column.typical)] if column.levels else "other"

    return pd.DataFrame({column.name: [typical(column)] for column in schema.columns})


def baseline(metamodel: Metamodel, rows: pd.DataFrame, reference: Reference, of: Level | None) -> pd.Series:
    means = centred(metamodel.scores(_reference(metamodel, rows, reference)).mean(axis=0))
    return pd.Series(means[chosen(metamodel, rows, of)], rows.index, name="baseline")


def contributions(
    metamodel: Metamodel, rows: pd.DataFrame, reference: Reference, of: Level | None
) -> pd.DataFrame:
    which, names = chosen(metamodel, rows, of), _names(metamodel)
    table = np.zeros((len(rows), len(names)))
    for (feature,), values in _gathered(shapley_values, metamodel, rows, reference).items():
        table[:, feature] = values[which, np.arange(len(rows))]
    return pd.DataFrame(table, rows.index, names)


def importances(metamodel: Metamodel, rows: pd.DataFrame, reference: Reference) -> pd.Series:
    table = pd.Series(0.0, pd.Index(_names(metamodel), name="feature"), name="importance")
    for (feature,), values in _gathered(shapley_values, metamodel, _some(rows), reference).items():
        table.iloc[feature] = np.abs(values).mean()
    return table


def interactions(metamodel: Metamodel, rows: pd.DataFrame, order: int, reference: Reference) -> pd.Series:
    if not isinstance(order, int | np.integer) or order < 2:
        raise InputError(f"order is how many features act together, 2 or more; got {order!r}.")
    names, split = _names(metamodel), partial(joint_effects, order=order)
    strengths = {
        tuple(names[feature] for feature in subset): np.abs(values).mean()
        for subset, values in _gathered(split, metamodel, _some(rows), reference).items()
    }
    index = pd.MultiIndex.from_tuples(list(strengths), names=[None] * order)
    table = pd.Series(list(strengths.values()), index, dtype=float, name="strength")
    return table.sort_values(ascending=False, kind="stable")


def ranks(
    metamodel: Metamodel, rows: pd.DataFrame, by: RankBy, reference: Reference, of: Level | None
) -> pd.DataFrame:
    if by not in get_args(RankBy):
        raise InputError(f"by must be one of {', '.join(get_args(RankBy))}; got {by!r}.")
    if by == "contributions":
        weights = contributions(metamodel, rows, reference, of)
    else:
        others = metamodel.inputs(_reference(metamodel, rows, reference)).values
        if any(len(values) < 2 for values in others.values()):
            raise InputError(
                "Gradients are ranked by each feature's spread. Give two or more reference rows."
            )
        slopes = gradients(metamodel, rows, "score", of)
        weights = slopes * [others[name].std() if name in others else 0.0 for name in slopes]
    return weights.fillna(0).abs().rank(axis=1, ascending=False)


def _names(metamodel: Metamodel) -> list[str]:
    return [feature.name for feature in metamodel.schema.features]


def _some(rows: pd.DataFrame) -> pd.DataFrame:
    if not len(rows):
        raise InputError("A mean over no rows is not defined. Give at least one row.")
    return rows


def _reference(metamodel: Metamodel, rows: pd.DataFrame, reference: Reference) -> pd.DataFrame:
    if isinstance(reference, pd.DataFrame):
        return _some(reference)
    if reference is None and len(rows) > MAX_OWN_REFERENCE and any(map(_entangled, metamodel.expressions)):
        by_content = np.argsort(row_hashes(rows), kind="stable")
        return rows.iloc[by_content[np.linspace(0, len(rows) - 1, ENTANGLED_REFERENCE).astype(int)]]
    if reference is None:
        return rows if len(rows) else typical_row(metamodel.schema)
    if not isinstance(reference, str) or reference != "typical":
        raise InputError("reference must be a DataFrame, 'typical', or None for the rows themselves.")
    return typical_row(metamodel.schema)


def _entangled(expression: Sum) -> bool:
    """Whether a mean over the reference may need every pair of rows: see `mixing`."""

    def joint_functions(node: Node) -> list[Apply]:
        return [part for part in walk(node) if isinstance(part, Apply) and len(columns_of(part)) > 1]

    return any(len(joint_functions(term)) > 1 for term in expression.terms) or any(
        len(columns_of(term)) > 1
        for function in joint_functions(expression)
        for term in function.argument.terms
    )


def _gathered(
    split: Callable[[Sum, Mixer], Shares], metamodel: Metamodel, rows: pd.DataFrame, reference: Reference
) -> dict[tuple[int, ...], np.ndarray]:
    """For each set of features that gets a share, its total with shape (equations, rows)."""
    inputs, others = metamodel.inputs(rows), metamodel.inputs(_reference(metamodel, rows, reference))
    if not inputs.values:
        return {}
    mixer, shape = Mixer(inputs, others), (len(metamodel.expressions), len(rows))
    totals: dict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.zeros(shape))
    for place, expression in enumerate(metamodel.expressions):
        for features, share in split(expression, mixer):
            totals[features][place] += share
    return {features: centred(totals[features]) for features in sorted(totals)}
