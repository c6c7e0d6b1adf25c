"""Decide again from a stored audit, without trusting the verdict that is written in it."""

import math
from dataclasses import replace

from governance.auditing.record import Audit
from governance.gate import Check, Policy, judge, judge_again

TOLERANCE = 1e-3  # another machine may round a model's float32 differently and flip a row at the cut-off


def rejudge(audit: Audit, stricter: Policy | None) -> Audit:
    """The audit as judged now, under its own policy and `stricter`. What did not pass then never does."""
    if stricter is None:
        judgement = judge(audit.measures, audit.policy, audit.data_suite)
    else:
        judgement = judge_again(audit.measures, audit.data_suite, audit.policy, stricter, audit.equation.size)
    if audit.verdict != "pass" and judgement.verdict != "fail":
        return audit
    return replace(audit, verdict=judgement.verdict, checks=judgement.checks, fidelity_suite=judgement.suite)


def unreproduced(stored: tuple[Check, ...], recomputed: tuple[Check, ...]) -> list[str]:
    """The stored checks whose value did not come out again."""
    again = {check.name: check.value for check in recomputed}
    return [
        check.name
        for check in stored
        if check.value is not None
        and (
            (value := again.get(check.name)) is None
            or not math.isclose(value, check.value, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        )
    ]
