import json

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter
from scipy.special import expit, softmax
from sklearn.metrics import r2_score, roc_auc_score

from governance import gate
from governance.errors import GovernanceError
from governance.tabular import BlackBox, Rows, describe, split


def stored(measures):
    """As strict JSON, which must read back the same."""
    adapter = TypeAdapter(gate.Measures)
    text = json.dumps(adapter.dump_python(measures), allow_nan=False)
    assert adapter.validate_json(text) == measures
    return text


def three_classes(rows):
    return softmax(np.column_stack([2 * rows["dose"], (rows["age"] - 54) / 10, 0 * rows["age"]]), axis=1)


def test_fidelity_and_accuracy_are_kept_apart(measured, people, risk):
    labels = 1.0 * (people["noise"] + people["dose"] > 0).to_numpy()
    labels[::7] = np.nan

    def equation(rows):
        return expit(rows["noise"].to_numpy() + rows["dose"].to_numpy())

    found = measured(risk, equation, people, labels=labels)
    held = split(Rows(people, labels)).held_out
    known = ~np.isnan(held.labels)
    area = roc_auc_score(held.labels[known], risk(held.inputs)[known])
    assert (found.accuracy.model.value, found.accuracy.equation.value) == pytest.approx((area, 1))
    assert found.estimates["auc_gap"].value == pytest.approx(1 - area)
    assert found.estimates["r2"].value == pytest.approx(r2_score(risk(held.inputs), equation(held.inputs)))
    assert set(found.estimates) == set(gate.MEASURES)
    stored(found)


def test_the_order_of_rows_changes_nothing(measured, people, risk):
    def run(frame):
        return measured(
            risk, lambda rows: risk(rows) ** 1.1, frame, {"segments": "age", "forbidden_features": "dose"}
        )

    assert run(people) == run(people.sample(frac=1, random_state=1))


def test_probes_and_importances_expose_a_correlated_stand_in(judged, measured, people):
    frame = people.assign(twin=people["dose"] + 0.01 * people["noise"])
    pair = (
        (lambda rows: expit(2 * rows["dose"].to_numpy())),
        (lambda rows: expit(2 * rows["twin"].to_numpy())),
    )
    verdict, checks = judged(*pair, frame, {"thresholds": {"importance_agreement": 0.8}})
    assert verdict == "fail"
    assert [checks[name].outcome for name in ("r2", "probe_r2", "importance_agreement")] == [
        "pass",
        "fail",
        "fail",
    ]
    first, second, *_ = measured(*pair, frame).importances
    assert (first.feature, first.equation, second.feature, second.model) == ("dose", 0, "twin", 0)


def test_multiclass(judged, measured, people):
    box, labels = BlackBox(three_classes, "multiclass", ("a", "b", "c")), three_classes(people).argmax(axis=1)
    assert judged(box, three_classes, people, labels=1.0 * labels)[0] == "pass"
    found = measured(box, lambda rows: three_classes(rows) * [1, 1, 0], people)
    assert [(one.label, one.agreement.value) for one in found.classes] == [("a", 1), ("b", 1), ("c", 0)]
    assert found.estimates["decision_agreement"].value == 0
    stored(found)


def test_regression(judged, measured, people):
    def cost(rows):
        return 1e9 + 1e-3 * rows["age"].to_numpy() ** 2

    verdict, checks = judged(BlackBox(cost, "regression"), cost, people, labels=cost(people))
    assert verdict == "pass"
    assert checks["auc_agreement"].outcome == checks["auc_gap"].outcome == "not applicable"
    found = measured(BlackBox(cost, "regression"), lambda rows: cost(rows) + 1, people, labels=cost(people))
    assert (found.accuracy.metric, found.accuracy.model.value) == ("R²", 1)
    assert found.accuracy.equation.value == found.estimates["r2"].value < 0.9
    assert found.estimates["error_p99"].value == pytest.approx(1)


def test_a_model_that_gives_only_labels_is_judged_on_decisions(judged, people, risk):
    box = BlackBox(lambda rows: 1.0 * (risk(rows) >= 0.5), "binary", labels_only=True)
    labels = 1.0 * (np.random.default_rng(0).random(len(people)) < risk(people))
    _, checks = judged(box, risk, people, {"segments": "dose"}, labels=labels)
    assert checks["r2"].outcome == checks["probe_r2"].outcome == "not applicable"
    assert checks["decision_agreement"].outcome == checks["probe_agreement"].outcome == "pass"
    assert "only labels" in checks["decision_agreement"].note
    assert checks["auc_gap"].value == 0
    assert sum(name.startswith("decision_agreement[dose") for name in checks) == 4
    assert judged(box, risk, people)[0] == "pass"
    assert judged(box, lambda rows: risk(rows) ** 2, people)[0] == "fail"
    assert judged(box, risk, people, {"thresholds": {"r2": 0.9}})[1]["r2"].outcome == "fail"


@pytest.mark.parametrize(("task", "level"), [("binary", 0.0), ("binary", 0.1), ("regression", 7.7)])
def test_a_constant_model_never_passes(judged, measured, people, task, level):
    def constant(rows):
        return np.full(len(rows), level)

    verdict, checks = judged(BlackBox(constant, task), constant, people, programs=[None] * 30)
    assert verdict == "inconclusive"
    assert "constant" in checks["r2"].note
    stored(
        measured(
            BlackBox(constant, task), constant, people, {"segments": "site"}, labels=np.ones(len(people))
        )
    )


def test_a_constant_equation_fails(judged, people, risk):
    verdict, checks = judged(
        risk, lambda rows: np.full(len(rows), 0.5), people, {"thresholds": {"rank_correlation": 0.5}}
    )
    assert (verdict, checks["auc_agreement"].value, checks["rank_correlation"].value) == ("fail", 0.5, 0)


def test_an_equation_that_gives_nan_is_an_error(measured, people, risk):
    with pytest.raises(GovernanceError, match="finite"):
        measured(risk, lambda rows: np.where(rows["age"] == 40, np.nan, risk(rows)), people)


@pytest.mark.parametrize(
    ("scores", "policy", "share", "rule"),
    [
        (np.linspace(0, 1, 5000), {}, 0.5, "the default"),
        (np.linspace(0, 0.51, 5000), {}, 0.02, "the default"),
        (np.linspace(0, 0.3, 5000), {}, 0.05, "the 95% quantile of the scores, since 0.0% reach 0.5"),
        (np.linspace(0.7, 1, 5000), {}, 0.95, "the 5% quantile"),
        (np.repeat([0.01, 0.2], [4900, 100]), {}, 0.02, "the 98% quantile"),
        (np.linspace(0, 0.3, 5000), {"decision_threshold": 0.5}, 0, "set by the policy"),
    ],
)
def test_rare_events_get_a_stated_quantile(scores, policy, share, rule):
    cut_off = gate.choose_cut_off(BlackBox(None, "binary"), scores, gate.load_policy(policy))
    assert gate.decisions(scores, "binary", cut_off).mean() == pytest.approx(share, abs=0.006)
    assert cut_off.rule.startswith(rule)


def test_a_regression_that_is_mostly_zero_still_has_two_decisions():
    scores = np.linspace(-7, 3, 1000).clip(0)
    cut_off = gate.choose_cut_off(BlackBox(None, "regression"), scores, gate.Policy())
    assert gate.decisions(scores, "regression", cut_off).mean() == pytest.approx(0.3, abs=0.006)


def test_a_wide_table_has_its_few_features_found_within_the_budget():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 400)).astype("float32")).add_prefix("x")
    calls = []

    def equation(rows):
        return (3 * rows["x7"] + 2 * rows["x399"] + 0.5 * rows["x8"]).to_numpy()

    def model(rows):
        calls.append(len(rows))
        return (3 * rows["x7"] + 2 * rows["x399"] + rows["x200"]).to_numpy()

    box = BlackBox(model, "regression")
    seen = gate.observe(box, equation, describe(frame), Rows(frame), gate.Policy(), seed=0, max_calls=12_000)
    found = gate.measure(seen, [], gate.CutOff(0.0, "zero"))
    assert sum(calls) <= 12_000
    assert [one.feature for one in found.importances[:4]] == ["x7", "x399", "x200", "x8"]
    assert found.importances[-1] == gate.Importance("(360 others)", 0, 0, 360)
    agreement = found.estimates["importance_agreement"]
    assert agreement.low < 1 - 1.5 / 11.5 < agreement.high


@pytest.mark.parametrize("budget", [100, 1000, 9000])
def test_the_budget_of_calls_is_kept(people, risk, budget):
    calls = []
    box = BlackBox(lambda rows: calls.append(len(rows)) or risk(rows), "binary")
    policy = gate.load_policy({"forbidden_features": ["noise", "site"], "segments": ["site"]})
    seen = gate.observe(box, risk, describe(people), Rows(people), policy, seed=0, max_calls=budget)
    assert 0.8 * budget < sum(calls) <= budget
    found = gate.measure(seen, [], gate.CutOff(0.5, "the default"))
    assert [one.largest for one in found.forbidden] == [0.0 if budget == 9000 else None] * 2
    assert sum(segment.rows for segment in found.segments) == found.rows


def test_any_other_surrogate_is_scored_on_the_same_rows(people, risk):
    def rough(rows):
        return risk(rows).round(1)

    def observed(equation):
        return gate.observe(
            BlackBox(risk, "binary"), equation, describe(people), Rows(people), gate.Policy(), seed=0
        )

    own = gate.measure(observed(rough), [], gate.CutOff(0.5, "the default")).estimates
    assert gate.r2_of(observed(risk), rough) == own["r2"]
    assert gate.r2_of(observed(risk), rough, probes=True) == own["probe_r2"]
