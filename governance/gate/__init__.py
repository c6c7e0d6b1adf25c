"""The gate: a policy, measures of fidelity with intervals, Great Expectations suites, and the verdict."""

from governance.gate.advice import Shortfall, shortfall
from governance.gate.catalogue import CONDITIONS, MEASURES, Measure
from governance.gate.data_suite import check_data
from governance.gate.deciding import choose_cut_off, decisions
from governance.gate.judging import judge, judge_again
from governance.gate.loading import load_policy
from governance.gate.measuring import measure, r2_of
from governance.gate.observing import Observations, observe
from governance.gate.policy import Policy
from governance.gate.preflight import check_policy
from governance.gate.records import (
    Accuracy,
    Check,
    ClassAgreement,
    CutOff,
    Estimate,
    ExpectationResult,
    Importance,
    Influence,
    Judgement,
    Measures,
    Outcome,
    Segment,
    Slice,
    SuiteResult,
    Verdict,
)

__all__ = [
    "CONDITIONS",
    "MEASURES",
    "Accuracy",
    "Check",
    "ClassAgreement",
    "CutOff",
    "Estimate",
    "ExpectationResult",
    "Importance",
    "Influence",
    "Judgement",
    "Measure",
    "Measures",
    "Observations",
    "Outcome",
    "Policy",
    "Segment",
    "Shortfall",
    "Slice",
    "SuiteResult",
    "Verdict",
    "check_data",
    "check_policy",
    "choose_cut_off",
    "decisions",
    "judge",
    "judge_again",
    "load_policy",
    "measure",
    "observe",
    "r2_of",
    "shortfall",
]
