"""From measures and a policy to a verdict. Everything here is a function of stored data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from governance.gate.catalogue import CONDITIONS, MEASURES, STAND_INS
from governance.gate.policy import Expectation, Policy
from governance.gate.preflight import refuse_inapplicable
from governance.gate.records import Check, Estimate, Judgement, Measures, Outcome, SuiteResult, Verdict
from governance.gate.suites import run_suite
from governance.meijer.catalogue import SPACES

NOT_AUDITED = Estimate(note="the audit did not measure this; audit again under this policy")


def judge(measures: Measures, policy: Policy, data_suite: SuiteResult) -> Judgement:
    """Pass only if every check passes; fail if any fails; otherwise inconclusive."""
    return _decide([*_checks(measures, policy), *_data_checks(data_suite, policy)])


def judge_again(
    measures: Measures, data_suite: SuiteResult, audited: Policy, stricter: Policy, equation_size: int
) -> Judgement:
    """Judge stored evidence under the policy of its audit and a second one: it must meet both.

    So no second policy turns a fail into a pass, and what it asks that the audit did not measure is
    inconclusive.
    """
    refuse_inapplicable(stricter, measures.not_applicable)
    tightest: dict[tuple[str, float | None, float | None], Check] = {}
    for check in (*_checks(measures, audited), *_checks(measures, stricter)):
        key = check.name, check.low, check.high
        tightest[key] = max(tightest.get(key, check), check, key=_tightness)
    checks = [*tightest.values(), *_data_checks(data_suite, audited)]
    if equation_size > stricter.max_size:
        checks.append(_check("max_size", _exactly(equation_size), stricter.max_size))
    for part, note in _unanswered(measures, audited, stricter):
        checks.append(_check("evidence", Estimate(note=f"{note}; audit again under this policy"), 1.0, part))
    return _decide(checks)


def _check(measure: str, found: Estimate, threshold: float, part: str | None = None) -> Check:
    """A check that is not decided yet. If any of its numbers is NaN or infinite, all are undefined."""
    numbers = found.value, found.low, found.high
    if any(number is not None and not math.isfinite(number) for number in numbers):
        found = Estimate(count=found.count, note="the measure is not a finite number")
    name = measure if part is None else f"{measure}[{part}]"
    direction = (MEASURES | CONDITIONS)[measure].direction
    return Check(
        name,
        found.value,
        found.low,
        found.high,
        threshold,
        "inconclusive",
        measure,
        direction,
        found.count,
        found.note,
    )


def _exactly(value: float | None, count: int = 0, note: str = "") -> Estimate:
    return Estimate(value, value, value, count, note)


def _tightness(check: Check) -> float:
    if check.outcome == "not applicable" or check.threshold is None:
        return -math.inf
    return check.threshold if check.direction == "at least" else -check.threshold


def _checks(measures: Measures, policy: Policy) -> Iterator[Check]:
    in_force = policy.in_force(labels_only=measures.labels_only)
    for name, written in policy.thresholds.items():
        if name in in_force and name not in measures.not_applicable:
            found = measures.estimates.get(name, NOT_AUDITED)
            if measures.labels_only and name in STAND_INS.values() and not found.note:
                found = replace(
                    found, note="the model gives only labels, so fidelity is agreement on decisions"
                )
            yield _check(name, found, in_force[name])
        elif written is not None:
            reason = (
                measures.not_applicable.get(name) or f"the model gives only labels; see {STAND_INS[name]}"
            )
            yield replace(_check(name, Estimate(note=reason), written), outcome="not applicable")

    within = "decision_agreement" if measures.labels_only and "r2" not in in_force else "r2"
    for column in policy.segments if within in in_force else ():
        groups = [segment for segment in measures.segments if segment.column == column]
        for segment in groups:
            yield _check(within, getattr(segment, within), in_force[within], f"{column}: {segment.group}")
        if not groups:
            yield _check(within, NOT_AUDITED, in_force[within], column)

    probed = {influence.feature: influence for influence in measures.forbidden}
    for name in policy.forbidden_features:
        if one := probed.get(name):
            yield _check(
                "forbidden_features", _exactly(one.largest, one.probes, one.note), one.tolerance, name
            )
        else:
            yield _check("forbidden_features", NOT_AUDITED, 0.0, name)


def _data_checks(suite: SuiteResult, policy: Policy) -> Iterator[Check]:
    if not suite.results:
        yield _check("data_suite", NOT_AUDITED, 0.0)
    elif suite.failures or policy.expectations:
        note = "; ".join(f"not met: {failure.description}" for failure in suite.failures[:3])
        yield _check("data_suite", _exactly(len(suite.failures), len(suite.results), note), 0.0)


def _unanswered(measures: Measures, audited: Policy, stricter: Policy) -> Iterator[tuple[str, str]]:
    """The keys of `stricter` that ask for another audit than the one that was made, each with the reason."""
    if SPACES.index(stricter.space) < SPACES.index(audited.space):
        yield "space", f"the equation was fitted in the {audited.space} space"
    cut_off = measures.cut_off.value
    if "decision_threshold" in stricter.named and stricter.decision_threshold != (
        0.5 if cut_off is None else cut_off
    ):
        yield "decision_threshold", "decisions were measured at another cut-off"
    if stricter.thresholds["local_fidelity"] is not None and stricter.programs > audited.programs:
        yield "programs", f"the audit explained {audited.programs} rows"
    if any(expectation not in audited.expectations for expectation in stricter.expectations):
        yield "expectations", "the data was not checked against all of these expectations"
    if stricter.task not in (None, measures.task):
        yield "task", f"the model was audited as {measures.task}"
    for key, unset in (("output_column", None), ("positive_class", None), ("environment", "auto")):
        if getattr(stricter, key) not in (unset, getattr(audited, key)):
            yield key, f"the audit did not use this {key}"


def _decide(checks: Sequence[Check]) -> Judgement:
    """Let the fidelity suite decide. It expects two things of each check's interval: that its worse end
    clears the threshold, which is a pass, and that its better end does, without which it is a fail."""
    live = {index: check for index, check in enumerate(checks) if check.outcome != "not applicable"}
    ends: dict[str, list[float]] = {}
    expectations = []
    for index, check in live.items():
        # Great Expectations lets a missing value pass. An undefined end bounds nothing, so it is infinite.
        low = -math.inf if check.low is None or check.value is None else check.low
        high = math.inf if check.high is None or check.value is None else check.high
        at_least, bound = check.direction == "at least", f"{check.direction} {check.threshold:g}"
        pair = [("low", low), ("high", high)]
        for (end, value), part in zip(pair if at_least else pair[::-1], ("all", "some"), strict=True):
            column = f"{check.name}.{end}"
            column += f".{index}" if column in ends else ""  # two levels can print alike
            ends[column] = [float(value)]
            expectations.append(
                Expectation(
                    type="expect_column_values_to_be_between",
                    kwargs={"column": column, "min_value" if at_least else "max_value": check.threshold},
                    description=f"{check.name}: {part} of the interval is {bound}",
                )
            )
    results = [replace(result, detail="") for result in run_suite(pd.DataFrame(ends), expectations)]
    outcomes: dict[int, Outcome] = {
        index: "fail" if not some.success else "pass" if whole.success else "inconclusive"
        for index, whole, some in zip(live, results[::2], results[1::2], strict=True)
    }
    suite = SuiteResult("fidelity", tuple(results))
    verdict: Verdict = "pass" if suite.success else "fail" if "fail" in outcomes.values() else "inconclusive"
    decided = (
        replace(check, outcome=outcomes.get(index, check.outcome)) for index, check in enumerate(checks)
    )
    return Judgement(verdict, tuple(decided), suite)
