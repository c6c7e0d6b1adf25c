from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.metamodel import Metamodel
from governance.metamodel.expression import (
    Apply,
    Limit,
    Missing,
    OneOf,
    Sum,
    Term,
    Threshold,
    Variable,
    affine,
)
from governance.tabular import describe

a, b, c = map(Variable, "abc")


def table(count, seed=0):
    """Correlated numbers, one with a heavy tail and one with gaps; a category; a one-hot group."""
    rng = np.random.default_rng(seed)
    first = rng.normal(size=count)
    colours = pd.get_dummies(pd.Categorical(rng.choice(list("rgb"), count), list("rgb")), prefix="colour")
    numbers = {
        "a": first,
        "b": rng.lognormal(first / 2, 0.7),
        "c": np.where(rng.random(count) < 0.1, np.nan, rng.uniform(1, 3, count)),
        "job": rng.choice(["clerk", "cook", "vet"], count),
        "unused": first + 1,
    }
    return pd.DataFrame(numbers).join(colours).set_axis(np.arange(count)[::-1])


SCHEMA = describe(table(300))
RIDGE = Sum(0.3, (Term(1.5, (a,)), Term(-0.8, (b,)), Term(0.6, (c,))))
PRODUCT = Sum(1.0, (Term(0.5, (b, c)),))
COOK = OneOf("job", ("cook",))
SCORES = {
    "products": Sum(
        1,
        (
            Term(2, (a, Threshold("b", 1), COOK)),
            Term(-1, (Missing("c"), c)),
            Term(3, (Variable("colour_r"), Sum(2, (Term(1, (a, a)), Term(-1, (Variable("colour_g"), b)))))),
        ),
    ),
    "smooth ridge": Sum(0, (Term(2, (Apply("tanh", RIDGE), COOK)),)),
    "narrow bump": affine(Apply("exp", affine(Apply("power", RIDGE, (2,)), -400))),
    "hinges": Sum(
        0,
        (
            Term(1, (Apply("max", RIDGE, (0.4,)), a)),
            Term(2, (Apply("min", RIDGE, (-1.0,)),)),
            Term(-1, (Apply("abs", RIDGE),)),
        ),
    ),
    "of a product": Sum(0, (Term(1, (Apply("log", PRODUCT),)), Term(1, (Apply("max", PRODUCT, (2.0,)),)))),
    "tangled": Sum(
        0,
        (
            Term(1, (Apply("sin", RIDGE), Apply("besselj", PRODUCT, (0.5,)))),
            Term(1, (Apply("atan", Sum(0, (Term(1, (a, COOK)), Term(1, (b, Missing("c", True)))))),)),
        ),
    ),
}


def regression(score, link="identity"):
    return Metamodel(SCHEMA, "regression", (), link, (score,), (Limit("a", -5, 5),))


SMOOTH = Sum(0, (*SCORES["tangled"].terms, Term(0.2, (a, a, b)), Term(1, (Apply("max", RIDGE, (0.4,)),))))
CLASSES = Metamodel(SCHEMA, "multiclass", ("x", "y", "z"), "softmax", (SMOOTH, RIDGE, SCORES["smooth ridge"]))
LINKED = {
    "identity": regression(SMOOTH),
    "log": regression(SMOOTH, "log"),
    "logit": replace(regression(SMOOTH), task="binary", link="logit"),
    "softmax": CLASSES,
}


def shapley_by_definition(metamodel, rows, reference):
    players = [feature for feature in SCHEMA.features if feature.name in metamodel.features]
    own = rows.iloc[np.repeat(np.arange(len(rows)), len(reference))].reset_index(drop=True)
    others = pd.concat([reference] * len(rows), ignore_index=True)
    worth = {}
    for size in range(len(players) + 1):
        for subset in combinations(players, size):
            mixed = others.assign(**{name: own[name] for feature in subset for name in feature.columns})
            worth[frozenset(subset)] = metamodel.scores(mixed).reshape(len(rows), -1).mean(axis=1)
    result = pd.DataFrame(0.0, rows.index, [feature.name for feature in SCHEMA.features])
    for subset, value in worth.items():
        for player in set(players) - subset:
            weight = 1 / (len(players) * comb(len(players) - 1, len(subset)))
            result[player.name] += weight * (worth[subset | {player}] - value)
    return result


@pytest.mark.parametrize("size", [1, 20, 600])  # the largest is interpolated
@pytest.mark.parametrize("name", SCORES)
def test_contributions_are_the_shapley_values(name, size):
    metamodel, rows, reference = regression(SCORES[name]), table(12, seed=1), table(size, seed=2)
    rows.iloc[0, :2] = [9, 40]  # beyond the reference and the limit
    expected = shapley_by_definition(metamodel, rows, reference)
    found = metamodel.contributions(rows, reference=reference)
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("reference", ["typical", table(400, seed=2)], ids=["typical", "rows"])
@pytest.mark.parametrize("name", SCORES)
def test_contributions_add_up_and_do_not_depend_on_the_batch(name, reference):
    metamodel, rows = regression(SCORES[name]), table(150)
    whole = metamodel.contributions(rows, reference=reference)
    total = whole.sum(axis=1) + metamodel.baseline(rows, reference=reference)
    np.testing.assert_allclose(total, metamodel.predict(rows), atol=1e-11)
    for batch in (rows.iloc[[7]], rows.iloc[::-3], rows.iloc[:0]):
        found = metamodel.contributions(batch, reference=reference)
        pd.testing.assert_frame_equal(found, whole.loc[batch.index], check_exact=True)


def test_the_typical_row_is_its_own_baseline():
    metamodel = regression(SCORES["products"])
    assert metamodel.typical_row().at[0, "job"] == SCHEMA["job"].levels[0]
    assert not metamodel.contributions(metamodel.typical_row(), reference="typical").to_numpy().any()


def test_a_linear_score_has_the_known_importances_and_ranks():
    rows = table(200)
    metamodel = regression(Sum(5, (Term(3, (a,)), Term(-0.5, (b,)))))
    deviations = (rows[["a", "b"]] - rows[["a", "b"]].mean()).abs() * [3, 0.5]
    expected = {**deviations.mean(), "c": 0, "job": 0, "unused": 0, "colour": 0}
    assert metamodel.importances(rows).to_dict() == pytest.approx(expected)
    ranks = metamodel.ranks(rows)
    assert ranks["a"].tolist() == np.where(deviations["a"] > deviations["b"], 1, 2).tolist()
    assert set(ranks["a"]) == {1, 2}
    assert set(ranks["unused"]) == {4.5}
    assert set(metamodel.ranks(rows, by="gradients")["a"]) == {1}
    assert metamodel.interactions(rows).empty


def test_interactions_of_each_order_are_told_apart():
    signs = pd.MultiIndex.from_product([[-1.0, 1.0]] * 3, names=list("abc")).to_frame(index=False)
    metamodel = regression(Sum(0, (Term(7, (a,)), Term(2, (b, c)), Term(-0.5, (a, b, c)))))
    pairs = metamodel.interactions(signs)
    assert list(pairs.items()) == [(("b", "c"), 2), (("a", "b"), 0), (("a", "c"), 0)]
    assert metamodel.interactions(signs, order=3).to_dict() == {("a", "b", "c"): 0.5}


def test_a_constant_equation_explains_nothing():
    metamodel, rows = regression(Sum(2.0)), table(5)
    for explanation in (metamodel.contributions, metamodel.gradients, metamodel.importances):
        assert not explanation(rows).to_numpy().any()
    assert metamodel.taylor(rows.iloc[0]).predict(rows).tolist() == [2] * 5


def test_classes_are_explained_against_their_mean_and_by_default_the_likeliest():
    rows = table(40)
    scores = CLASSES.scores(rows)
    each = np.array([CLASSES.contributions(rows, of=label) for label in CLASSES.classes])
    centred = scores - scores.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(each.sum(axis=2).T, centred - centred.mean(axis=0), atol=1e-12)
    likeliest = scores.argmax(axis=1)
    assert len(set(likeliest)) == 3
    np.testing.assert_array_equal(CLASSES.contributions(rows), each[likeliest, np.arange(40)])
    np.testing.assert_allclose(CLASSES.importances(rows), np.abs(each).mean(axis=(0, 1)))
    shared = Term(5, (Variable("unused"),))
    shifted = replace(
        CLASSES, expressions=tuple(replace(s, terms=(*s.terms, shared)) for s in CLASSES.expressions)
    )
    np.testing.assert_allclose(shifted.importances(rows), CLASSES.importances(rows), atol=1e-12)


@pytest.mark.parametrize("link", LINKED)
def test_gradients_and_hessians_match_differences(link):
    metamodel, rows, step = LINKED[link], table(30), 1e-6
    rows.iloc[1, 0] = -7  # beyond the limit, where there is one
    of = "y" if link == "softmax" else None
    gradients, expansion = metamodel.gradients(rows, of=of), metamodel.taylor(rows.iloc[0], of=of)
    assert not gradients[["job", "unused", "colour"]].to_numpy().any()
    for name in "abc":
        up, down = (rows.assign(**{name: rows[name] + sign * step}) for sign in (1, -1))
        slopes = (metamodel.predict(up) - metamodel.predict(down)) / (2 * step)
        np.testing.assert_allclose(gradients[name], slopes[:, 1] if of else slopes, rtol=1e-6, atol=1e-7)
        bends = (metamodel.gradients(up, of=of) - metamodel.gradients(down, of=of)) / (2 * step)
        np.testing.assert_allclose(expansion.hessian[name], bends.iloc[0][list("abc")], rtol=1e-6, atol=1e-7)


def test_the_expansion_of_a_quadratic_score_is_the_score():
    rows = table(20)
    score = Sum(1, (Term(2, (a, b)), Term(-1, (Apply("power", affine(a, 1, -3), (2,)),))))
    metamodel = regression(score, "log")
    expansion = metamodel.taylor(rows.iloc[[4]], scale="score")
    np.testing.assert_allclose(expansion.predict(rows), metamodel.scores(rows)[:, 0])
    assert float(expansion.to_sympy().subs({"a": 1, "b": 5})) == pytest.approx(1 + 10 - 4)


def test_an_infinite_slope_stays_with_its_own_feature():
    metamodel = regression(Sum(0, (Term(1, (Apply("power", affine(b), (0.5,)),)), Term(2, (a,)))))
    found = metamodel.gradients(pd.DataFrame({"a": [1.0], "b": [0.0]}))
    assert found.loc[0, ["a", "b"]].tolist() == [2, np.inf]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda rows: CLASSES.contributions(rows, of="w"), "one of 'x', 'y', 'z'"),
        (lambda rows: LINKED["logit"].gradients(rows, of=1), "binary model"),
        (lambda rows: CLASSES.contributions(rows, reference="mean"), "reference must be"),
        (lambda rows: CLASSES.contributions(rows, reference=rows[:0]), "at least one row"),
        (lambda rows: CLASSES.importances(rows.to_numpy()), "must be a pandas DataFrame"),
        (lambda rows: CLASSES.interactions(rows, order=1), "2 or more"),
        (lambda rows: CLASSES.gradients(rows, scale="odds"), "output, score"),
        (lambda rows: CLASSES.ranks(rows, by="size"), "contributions, gradients"),
        (lambda rows: CLASSES.ranks(rows, by="gradients", reference="typical"), "two or more reference rows"),
        (lambda rows: CLASSES.taylor(rows), "at one row"),
    ],
)
def test_a_wrong_argument_is_named(ask, message):
    with pytest.raises(InputError, match=message):
        ask(table(5))


@pytest.mark.parametrize(("name", "whole"), [("smooth ridge", True), ("tangled", False)])
def test_only_an_entangled_equation_takes_part_of_many_rows_as_its_reference(name, whole):
    g, rows = Metamodel(SCHEMA, "regression", (), "identity", (SCORES[name],)), table(600)
    shares, start = g.contributions(rows), g.baseline(rows)
    np.testing.assert_allclose(shares.sum(axis=1) + start, g.predict(rows), atol=1e-9)
    assert np.isclose(start.iloc[0], g.predict(rows).mean(), atol=1e-12) == whole
    pd.testing.assert_frame_equal(g.contributions(rows[::-1])[::-1], shares)
