"""The gate: a policy, measures of fidelity with intervals, Great Expectations suites, and the verdict."""

from governance.gate.catalogue import CONDITIONS, MEASURES, Measure
from governance.gate.loading import load_policy
from governance.gate.policy import Policy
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
    "Outcome",
    "Policy",
    "Segment",
    "Slice",
    "SuiteResult",
    "Verdict",
    "load_policy",
]
