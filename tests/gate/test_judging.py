from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance import gate
from governance.errors import InputError
from governance.gate import Estimate, Policy, judge, judge_again, load_policy

NAN, INF = float("nan"), float("inf")
AUDITED = {"segments": ["site"], "forbidden_features": ["noise"], "thresholds": {"r2": 0.8}}


@pytest.fixture(scope="module")
def measures(measured, people, risk):
    labels = 1.0 * (np.random.default_rng(0).random(len(people)) < risk(people))
    return measured(risk, lambda rows: risk(rows) + 0.02, people, AUDITED, labels=labels)


def having(measures, **estimates):
    return replace(measures, estimates=measures.estimates | estimates)


@pytest.mark.parametrize(
    ("name", "found", "outcome"),
    [
        ("r2", (0.95, 0.91, 0.97), "pass"),
        ("r2", (0.95, 0.90, 0.97), "pass"),
        ("r2", (0.95, 0.8999999999, 0.97), "inconclusive"),
        ("r2", (0.85, 0.80, 0.90), "inconclusive"),
        ("r2", (0.85, 0.80, 0.89), "fail"),
        ("r2", (0.99, None, None), "inconclusive"),
        ("r2", (None, 0.95, 0.99), "inconclusive"),
        ("r2", (NAN, NAN, NAN), "inconclusive"),
        ("r2", (NAN, 0.95, 0.99), "inconclusive"),
        ("r2", (INF, INF, INF), "inconclusive"),
        ("auc_gap", (0.01, 0.0, 0.02), "pass"),
        ("auc_gap", (0.01, 0.0, 0.03), "inconclusive"),
        ("auc_gap", (0.01, 0.0, None), "inconclusive"),
        ("auc_gap", (0.01, 0.0, NAN), "inconclusive"),
        ("auc_gap", (0.04, 0.03, None), "fail"),
    ],
)
def test_the_whole_interval_decides(measures, clean_data, name, found, outcome):
    judgement = judge(having(measures, **{name: Estimate(*found)}), Policy(), clean_data)
    assert {check.name: check.outcome for check in judgement.checks} == dict.fromkeys(
        ["r2", "probe_r2", "auc_agreement", "auc_gap", "local_fidelity"], "pass"
    ) | {name: outcome}
    assert judgement.verdict == outcome
    assert judgement.suite.success == (outcome == "pass")


def test_a_fail_outranks_an_inconclusive_and_null_turns_it_off(measures, clean_data):
    mixed = having(measures, r2=Estimate(), probe_r2=Estimate(0.5, 0.4, 0.6))
    assert judge(mixed, Policy(), clean_data).verdict == "fail"
    assert (
        judge(mixed, load_policy({"thresholds": {"r2": None, "probe_r2": None}}), clean_data).verdict
        == "pass"
    )


def test_missing_evidence_never_passes(measures, clean_data):
    assert judge(replace(measures, estimates={}), Policy(), clean_data).verdict == "inconclusive"
    assert judge(measures, Policy(), gate.SuiteResult("data", ())).verdict == "inconclusive"
    assert (
        judge(measures, load_policy({"thresholds": dict.fromkeys(gate.MEASURES)}), clean_data).verdict
        == "inconclusive"
    )


@pytest.mark.parametrize(("blocking", "verdict"), [(True, "fail"), (False, "pass")])
def test_a_failed_expectation_on_the_data_fails_unless_it_is_a_warning(
    measures, clean_data, blocking, verdict
):
    failed = gate.SuiteResult("data", (replace(clean_data.results[0], success=False, blocking=blocking),))
    assert judge(measures, Policy(), failed).verdict == verdict
    assert judge_again(measures, failed, Policy(), Policy(), 10).verdict == verdict


def test_any_text_can_name_a_group(measures, clean_data):
    names = ["${HOME}", "$50K", "a'b\"c", "x\ny", "{0} %s", "", "é.low"]
    odd = replace(measures, segments=tuple(replace(measures.segments[0], group=name) for name in names))
    judgement = judge(odd, load_policy(AUDITED), clean_data)
    assert judgement.verdict == "pass"
    assert {f"r2[site: {name}]" for name in names} < {check.name for check in judgement.checks}


def test_threads_can_judge_at_once(measures, clean_data):
    cases = [measures, having(measures, r2=Estimate(0.1, 0.0, 0.2))] * 2
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda case: judge(case, Policy(), clean_data).verdict, cases))
    assert verdicts == ["pass", "fail"] * 2


def test_groups_that_print_alike_are_each_judged(measures, clean_data):
    good = measures.segments[0]
    twins = replace(measures, segments=(replace(good, r2=Estimate(0.1, 0.0, 0.2)), good))
    policy = load_policy(AUDITED)
    assert judge(twins, policy, clean_data).verdict == "fail"
    assert judge_again(twins, clean_data, policy, policy, 10).verdict == "fail"


@pytest.mark.parametrize(
    ("stricter", "verdict", "culprit"),
    [
        ({}, "pass", None),
        (AUDITED | {"space": "analytic", "decision_threshold": 0.5, "max_size": 50}, "pass", None),
        ({"thresholds": {"rank_correlation": 0.95}}, "pass", None),
        ({"thresholds": {"r2": 0.9999}}, "fail", "r2"),
        ({"thresholds": {"error_p99": 0.01}}, "fail", "error_p99"),
        ({"thresholds": {"r2": 0.95}, "segments": "site"}, "inconclusive", "r2[site: east]"),
        ({"max_size": 49}, "fail", "max_size"),
        ({"segments": "age"}, "inconclusive", "r2[age]"),
        ({"forbidden_features": "site"}, "inconclusive", "forbidden_features[site]"),
        ({"decision_threshold": 0.3}, "inconclusive", "evidence[decision_threshold]"),
        ({"space": "algebraic"}, "inconclusive", "evidence[space]"),
        ({"programs": 100}, "inconclusive", "evidence[programs]"),
        ({"task": "regression"}, "inconclusive", "evidence[task]"),
        ({"positive_class": "no"}, "inconclusive", "evidence[positive_class]"),
        ({"environment": "model"}, "inconclusive", "evidence[environment]"),
        ({"expectations": [{"type": "expect_column_to_exist"}]}, "inconclusive", "evidence[expectations]"),
    ],
)
def test_judging_again_under_a_second_policy(measures, clean_data, stricter, verdict, culprit):
    judgement = judge_again(measures, clean_data, load_policy(AUDITED), load_policy(stricter), 50)
    assert judgement.verdict == verdict
    assert [check.name for check in judgement.checks if check.outcome != "pass"] == (
        [culprit] if culprit else []
    )


def test_a_second_policy_cannot_ask_for_what_does_not_apply(measures, clean_data):
    unlabelled = replace(measures, not_applicable={"auc_gap": "no true labels were given"})
    with pytest.raises(InputError, match="cannot apply"):
        judge_again(unlabelled, clean_data, Policy(), load_policy({"thresholds": {"auc_gap": 0.1}}), 10)


levels = st.sampled_from([None, 0.001, 0.8, 0.88, 0.9999])
policies = st.dictionaries(st.sampled_from(["r2", "auc_gap", "local_fidelity", "error_p99"]), levels)


@settings(max_examples=8)
@given(policies, policies)
def test_two_policies_give_the_worse_of_their_verdicts(measures, clean_data, first, second):
    both = [load_policy({"thresholds": thresholds}) for thresholds in (first, second)]
    alone = [judge(measures, policy, clean_data).verdict for policy in both]
    assert judge_again(measures, clean_data, *both, 10).verdict == min(
        alone, key=["fail", "inconclusive", "pass"].index
    )


@pytest.mark.parametrize(("threshold", "likely"), [(0.9, "pass"), (0.944, "fail")])
def test_about_that_many_more_rows_settle_a_check(measured, clean_data, people, risk, threshold, likely):
    policy = load_policy({"thresholds": {"r2": threshold}})

    def r2_check(count):
        found = measured(
            risk, lambda rows: risk(rows) + 0.08 * np.sign(rows["noise"].to_numpy()), people[:count]
        )
        return judge(found, policy, clean_data).checks[0], found

    check, found = r2_check(500)
    advice = gate.shortfall(check, found)
    assert (check.outcome, advice.unit, advice.likely) == ("inconclusive", "rows", likely)
    assert r2_check(500 + advice.more // 4)[0].outcome == "inconclusive"
    check, found = r2_check(500 + advice.more * 2)
    assert (check.outcome, gate.shortfall(check, found)) == (likely, None)
    assert gate.shortfall(replace(check, outcome="inconclusive", threshold=check.value - 1e-5), found) is None
