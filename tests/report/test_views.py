import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from governance import gate
from governance.auditing.views import Views, make_views
from governance.auditing.views.agreement import make_bands, roc_points
from governance.auditing.views.baseline import fit_linear
from governance.auditing.views.binning import bins
from governance.auditing.views.curves import make_curves
from governance.metamodel import Metamodel
from governance.metamodel.expression import OneOf, Sum, Term, Variable
from governance.tabular import MIN_SHARED, BlackBox, Rows, describe


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (3000, 3)), columns=["a", "b", "c"])
    frame["code"] = rng.choice([10, 20, 70], len(frame)).astype("int8")
    frame["kind"] = rng.choice(["x", "y"], len(frame))
    frame.loc[:4, "kind"] = "rare"
    return frame


def truth(rows):
    assert rows["code"].dtype == "int8" and rows["code"].isin([10, 20, 70]).all()
    return (
        3 * rows["a"]
        + rows["a"] * rows["b"]
        + 2 * rows["c"] ** 2
        + (rows["kind"] == "x")
        + rows["code"] / 100
    ).to_numpy()


def views_of(table, predict=truth, **options):
    """The views of an equation that is exact, but for leaving out c."""
    a, b = Variable("a"), Variable("b")
    terms = Term(3, (a,)), Term(1, (a, b)), Term(1, (OneOf("kind", ("x",)),)), Term(0.01, (Variable("code"),))
    fitting, held_out = table[:2000], table[2000:].reset_index(drop=True)
    equation = Metamodel(describe(fitting), "regression", (), "identity", (Sum(2 / 3, terms),))
    equation = replace(equation, smaller=(replace(equation, expressions=(Sum(1.5, terms[:1]),)),))
    box = BlackBox(truth, "regression")
    seen = gate.observe(box, equation.predict, equation.schema, Rows(held_out), gate.Policy(), seed=0)
    measures = gate.measure(seen, [], gate.CutOff(1.5, ""))
    return make_views(
        replace(box, predict=predict), equation, seen, fitting, measures, seed=0, **options
    ), measures


@pytest.fixture(scope="module")
def views(table):
    return views_of(table)[0]


def test_curves_follow_the_model_and_the_equation_apart(views):
    curves = {curve.feature: curve for curve in views.curves}
    assert views.curves[0].feature == "a"
    x, model, equation = np.array([(one.state, one.model, one.equation) for one in curves["c"].points]).T
    assert np.ptp(model - 2 * x**2) < 0.1
    assert np.ptp(equation) == 0
    assert [point.state for point in curves["code"].points] == [10, 20, 70]
    first, second = curves["kind"].points  # five rows are too few for a point
    assert (first.state, first.model - second.model) == ("x", pytest.approx(1, abs=0.01))


def test_a_curve_of_many_levels_keeps_the_one_that_matters():
    rows = pd.DataFrame({"town": np.repeat([f"t{number}" for number in range(20)], np.arange(40, 20, -1))})
    rows["x"] = np.arange(len(rows))
    equation = Metamodel(describe(rows), "regression", (), "identity", (Sum(0.0),))
    box = BlackBox(lambda rows: (rows["town"] == "t19").to_numpy(float), "regression")
    (curve,) = make_curves(box, equation, rows, ["town"], np.random.default_rng(0), 10_000)
    assert (curve.points[0].state, curve.points[0].model, curve.omitted) == ("t19", 1, 10)


def test_the_error_lies_in_the_feature_left_out(views):
    assert (views.error_sources[0].features, views.error_sources[0].weight) == (("c",), 1.0)


def test_the_only_interaction_is_found(views):
    (found,) = views.interactions
    assert (found.features, found.weight) == (("a", "b"), pytest.approx(0.25, abs=0.04))


def test_the_last_size_is_the_gate_s_own_figure(table):
    views, measures = views_of(table)
    small, full = views.sizes
    assert (full.held_out, full.probes) == (measures.estimates["r2"], measures.estimates["probe_r2"])
    assert small.held_out.value < views.linear.held_out.value < full.held_out.value


@pytest.mark.parametrize("budget", [0, 100, 700, 5000])
def test_the_budget_of_calls_holds(table, budget):
    sent = []
    views, _ = views_of(table, lambda rows: sent.append(len(rows)) or truth(rows), max_calls=budget)
    assert sum(sent) <= budget
    assert views.bands and bool(views.curves) == bool(views.linear) == (budget >= 700)


def test_views_survive_strict_json(any_audit):
    adapter = TypeAdapter(Views)
    text = adapter.dump_json(any_audit.views)
    json.loads(text, parse_constant=pytest.fail)
    assert adapter.validate_json(text, strict=True) == any_audit.views


@given(st.lists(st.tuples(st.floats(-2, 2), st.integers(0, 60)), max_size=200))
def test_every_bin_has_enough_distinct_rows_and_no_row_is_lost(pairs):
    values, identity = np.array(pairs).reshape(-1, 2).T
    found = bins(values, identity, -1, 1, 32)
    assert all(len(set(identity[members])) >= MIN_SHARED for members in found)
    kept = sorted(place for members in found for place in members)
    assert kept == (list(range(len(pairs))) if len(set(identity)) >= MIN_SHARED else [])


def test_bands_show_the_error_where_it_is():
    model = np.linspace(0, 1, 2000)
    equation = model + 0.2 * (model > 0.5)
    bands = make_bands(model, equation, model > 0.5, np.arange(2000))
    assert sum(band.share for band in bands) == pytest.approx(1, abs=0.002)
    assert {(band.errors[2], band.disagreement) for band in bands if band.output < 0.48} == {(0, 0)}
    assert {(band.errors[2], band.disagreement) for band in bands if band.output > 0.52} == {(0.2, 1)}


@pytest.mark.parametrize("decimals", [0, 6])
def test_the_area_under_a_roc_curve_is_the_auc_even_with_ties(decimals):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=4000)
    scores = (truth + rng.normal(size=4000)).round(decimals)
    false, true = roc_points(scores, truth, np.arange(4000))
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(truth, scores), abs=0.003)
    assert roc_points(scores, np.zeros(4000), np.arange(4000)) is None


@pytest.mark.parametrize(
    ("task", "link"),
    [
        ("regression", lambda score: 1e6 * score),
        ("binary", expit),
        ("multiclass", lambda score: softmax(score[:, None] * [0, 1, -2], axis=1)),
    ],
)
def test_the_baseline_recovers_a_linear_model(table, task, link):
    scores = link((2 * table["a"] - table["code"] / 50 + (table["kind"] == "y")).to_numpy())
    like = Metamodel(describe(table), task, (), "identity", ())
    linear = fit_linear(like, table, scores, list(table))
    assert np.abs(linear.predict(table) - scores).mean() < 0.005 * scores.std()
