"""Trees, linear models, decision lists and decision sets as rules. True stands for one `label`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from governance.errors import InputError
from governance.programs.arithmetic import times
from governance.programs.language import (
    Arithmetic,
    Compare,
    Condition,
    Constant,
    If,
    Missing,
    Number,
    Term,
    Variable,
    both,
    either,
    negate,
)
from governance.programs.parsing import parse_rule
from governance.programs.program import Rule
from governance.programs.simplifying import simplify
from governance.tabular import Level

MAX_DEPTH = 60  # Python cannot read brackets nested without limit

Rules = Sequence[tuple[str, Level]]  # each a condition as Python text, and the label that it gives


def from_tree(
    model: Any,
    *,
    label: Level | None = None,
    cut_off: float | None = None,
    columns: Sequence[str] | None = None,
    missing: bool = True,
) -> Rule:
    """A fitted scikit-learn tree: True where it predicts `label`, or for a regressor at least `cut_off`.

    `label` defaults to the second of two classes, and `columns` to the names that the model was fitted on.
    With `missing=False` the rule reads better, but need not follow the tree where a value is missing.
    """
    if not hasattr(model, "tree_") or model.n_outputs_ != 1:
        raise InputError(
            f"model must be a fitted scikit-learn tree with one output; got {type(model).__name__}."
        )
    tree, names = model.tree_, _columns(model, columns)
    if tree.max_depth > MAX_DEPTH:
        raise InputError(
            f"The tree is {tree.max_depth} levels deep. Fit one with max_depth={MAX_DEPTH} or less."
        )
    if hasattr(model, "classes_"):
        answers = tree.value[:, 0].argmax(axis=1) == _class_index(model, label)
    else:
        answers = tree.value[:, 0, 0] >= _required(cut_off)

    def convert(node: int) -> Condition:
        if tree.children_left[node] < 0:
            return Constant(bool(answers[node]))
        name, left, right = (
            names[tree.feature[node]],
            convert(tree.children_left[node]),
            convert(tree.children_right[node]),
        )
        if np.isinf(tree.threshold[node]):
            return If(Missing(name), right, left)
        # A comparison with a missing value is false, so ask the question whose "no" leads where they go.
        cut = Number(_float32_cut(tree.threshold[node]))
        if tree.missing_go_to_left[node]:
            return If(Compare(Variable(name), ">", cut), right, left)
        return If(Compare(Variable(name), "<=", cut), left, right)

    return Rule(simplify(convert(0), () if missing else names))


def from_linear(
    model: Any,
    *,
    label: Level | None = None,
    cut_off: float | None = None,
    columns: Sequence[str] | None = None,
) -> Rule:
    """A fitted scikit-learn linear classifier or least-squares regressor; the arguments are `from_tree`'s."""
    if not hasattr(model, "coef_"):
        raise InputError(f"model must be a fitted scikit-learn linear model; got {type(model).__name__}.")
    names, slopes = _columns(model, columns), np.atleast_2d(model.coef_)
    weights = np.column_stack([slopes, np.broadcast_to(model.intercept_, len(slopes))]).astype(float)
    if not hasattr(model, "classes_"):
        if len(weights) > 1:
            raise InputError(f"The model has {len(weights)} outputs. Fit one model for each.")
        weights[0, -1] -= _required(cut_off)
        return Rule(_positive(weights[0], names, strictly=False))
    if len(weights) == 1:
        weights = np.vstack([np.zeros_like(weights), weights])
    # The class with the greatest score wins, and the first of equals.
    index = _class_index(model, label)
    wins = [
        _positive(weights[index] - rival, names, strictly=other < index)
        for other, rival in enumerate(weights)
        if other != index
    ]
    return Rule(both(*wins) if len(wins) > 1 else wins[0])


def from_decision_list(rules: Rules, *, default: Level, label: Level) -> Rule:
    """The first rule that holds gives its label; if none holds, the label is `default`."""
    _check_label(label, [*(given for _, given in rules), default])
    if len(rules) > MAX_DEPTH:
        raise InputError(
            f"A decision list may have {MAX_DEPTH} rules; got {len(rules)}. Join some with `or`."
        )
    tree: Condition = Constant(default == label)
    for text, given in reversed(rules):
        tree = If(parse_rule(text).tree, Constant(given == label), tree)
    return Rule(simplify(tree))


def from_decision_set(rules: Rules, *, default: Level, label: Level) -> Rule:
    """Any rule that holds gives its label. Where rules disagree, the label that is listed first wins."""
    _check_label(label, [*(given for _, given in rules), default])
    conditions: dict[Level, list[Condition]] = {}
    for text, given in rules:
        conditions.setdefault(given, []).append(parse_rule(text).tree)
    tree: Condition = Constant(default == label)
    for given, own in reversed(conditions.items()):
        fires = either(Constant(False), *own)
        tree = either(fires, tree) if given == label else both(negate(fires), tree)
    return Rule(simplify(tree))


def _positive(weights: np.ndarray, names: Sequence[str], *, strictly: bool) -> Condition:
    """`weights[:-1] · x + weights[-1] > 0`, with each term on the side where it is added."""

    def side(signed: list[float]) -> Term:
        terms = [times(weight, name) for weight, name in zip(signed, names, strict=False) if weight > 0]
        if signed[-1] > 0 or not terms:
            terms.append(Number(max(0.0, signed[-1])))
        return Arithmetic("+", tuple(terms)) if len(terms) > 1 else terms[0]

    return Compare(side(weights.tolist()), ">" if strictly else ">=", side((-weights).tolist()))


def _float32_cut(threshold: float) -> float:
    """Trees round inputs to float32. The greatest that goes left, or its short decimal if that is greater."""
    last = np.float32(threshold)
    if float(last) > threshold:
        last = np.nextafter(last, np.float32(-np.inf))
    return max(float(last), float(str(last)))


def _columns(model: Any, columns: Sequence[str] | None) -> list[str]:
    names = getattr(model, "feature_names_in_", range(model.n_features_in_)) if columns is None else columns
    if len(names) != model.n_features_in_:
        raise InputError(
            f"The model takes {model.n_features_in_} columns, but {len(names)} are named. Name each."
        )
    return list(map(str, names))


def _class_index(model: Any, label: Level | None) -> int:
    classes = model.classes_.tolist()
    if label is None and len(classes) == 2:
        return 1
    _check_label(label, classes)
    return classes.index(label)


def _check_label(label: Level | None, known: list[Level]) -> None:
    if label not in known:
        raise InputError(f"label must be one of {list(dict.fromkeys(known))}; got {label!r}.")


def _required(cut_off: float | None) -> float:
    if cut_off is None:
        raise InputError("A regressor has no classes. Give cut_off, the output from which the rule is true.")
    return cut_off
