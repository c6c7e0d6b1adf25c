"""The checks and the verdict in words."""

from collections.abc import Iterable
from dataclasses import dataclass

from governance.auditing.record import Record
from governance.gate import MEASURES, Check
from governance.report.numbers import HUGE, MAX_DECIMALS, UNDEFINED, decimals_for, exact, fixed
from governance.report.wording import count, in_prose, listed
from governance.tabular import significant

SIGNS = {"at least": "≥", "at most": "≤"}
SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2, "not applicable": 3}
COUNTS = ("data_suite", "max_size")


@dataclass(frozen=True)
class CheckText:
    """A check as plain text. Each number lies on the same side of the threshold as its unrounded self."""

    title: str  # "R²", "R² (sex: Female)"
    value: str  # "0.961"
    interval: str  # "0.955 to 0.967"; empty for an exact or undefined value
    threshold: str  # "≥ 0.90"
    outcome: str
    note: str


def describe_check(check: Check) -> CheckText:
    value, low, high = _rounded(check)
    part = part_of(check)
    return CheckText(
        title=check.definition.title + (f" ({part})" if part else ""),
        value=value,
        interval="" if check.low == check.high else f"{low} to {high}",
        threshold=f"{SIGNS[check.direction]} {_threshold(check)}",
        outcome=check.outcome,
        note=check.note,
    )


def part_of(check: Check) -> str:
    """The segment or feature that a check is about, if any."""
    return check.name[len(check.measure) + 1 : -1]


def worst_first(checks: Iterable[Check]) -> list[Check]:
    """Failures, then open checks, then passes; within each, those on all rows first, then by their margin."""

    def rank(check: Check) -> tuple[int, bool, float]:
        worse_end = check.low if check.direction == "at least" else check.high
        if not part_of(check) or worse_end is None or check.threshold is None:
            return SEVERITY[check.outcome], bool(part_of(check)), float("-inf")
        margin = worse_end - check.threshold
        return SEVERITY[check.outcome], True, margin if check.direction == "at least" else -margin

    return sorted(checks, key=rank)


def reason(record: Record) -> str:
    """Why this verdict, in one sentence of plain text."""
    live = [check for check in record.checks if check.outcome != "not applicable"]
    if record.verdict == "pass":
        checks = (
            "the only check clears its threshold"
            if len(live) == 1
            else f"all {len(live)} checks clear their thresholds"
        )
        rows = count(record.measures.rows, "held-out row")
        return f"The explanations are as faithful as the policy asks: {checks} on {rows}."
    deciding = worst_first(check for check in live if check.outcome == record.verdict)
    if not deciding:
        return "No check could be made, so nothing supports a pass."
    first, *others = deciding
    if not others:
        return f"{_finding(first)}."
    named = listed(in_prose(describe_check(check).title) for check in others)
    names = named if len(others) <= 2 and len(named) <= 60 else count(len(others), "other check")
    if record.verdict == "fail":
        return f"{_finding(first)}; {names} {'fails' if len(others) == 1 else 'fail'} too."
    return f"{_finding(first)}; {names} {'is' if len(others) == 1 else 'are'} inconclusive too."


def _finding(check: Check) -> str:
    text = describe_check(check)
    if check.outcome == "fail":
        if check.measure == "forbidden_features":
            return (
                f"The model's output moves by up to {text.value} with the forbidden feature {part_of(check)}"
            )
        if check.measure == "data_suite":
            return f"The data fails {text.value} of its {count(check.count, 'expectation')}"
        side = "below the required" if check.direction == "at least" else "above the allowed"
        who = "programs do" if check.measure == "local_fidelity" else "equation does"
        finding = f"{text.title} is {text.value}, {side} {_threshold(check)}"
        if check.measure not in MEASURES:
            return finding
        return f"The {who} not follow the model closely enough: {in_prose(finding)}"
    if check.value is None or check.low is None or check.high is None:
        return f"{text.title} cannot be judged" + (f" ({check.note})" if check.note else "")
    spans = f"its interval, {text.interval}, spans the threshold of {_threshold(check)}"
    return f"The evidence does not settle it: {in_prose(text.title)} is {text.value}, but {spans}"


def _limit(check: Check) -> float | None:
    """The threshold. A forbidden feature's is a computed tolerance, so it is rounded where that is safe."""
    if check.measure != "forbidden_features" or check.threshold is None:
        return check.threshold
    short, value = significant(check.threshold, 2), check.value or 0.0
    return short if _side(value, short) == _side(value, check.threshold) else check.threshold


def _threshold(check: Check) -> str:
    if (limit := _limit(check)) is None:
        return UNDEFINED
    return fixed(limit, 2) if 0 < round(limit, 2) == limit < 1 else exact(limit)


def _rounded(check: Check) -> list[str]:
    """The value and both ends, with enough decimals to keep each on its own side of the threshold."""
    values, limit = (check.value, check.low, check.high), _limit(check)
    known = [value for value in values if value is not None]
    if limit is None or not known:
        return [fixed(value) for value in values]
    scale = max(abs(limit), *map(abs, known))
    fewest = decimals_for(scale) if scale >= 10 else max(3, decimals_for(scale, 2))
    for decimals in range(0 if check.measure in COUNTS or not any(known) else fewest, MAX_DECIMALS + 1):
        if scale < HUGE and all(
            _side(round(value, decimals), limit) == _side(value, limit) for value in known
        ):
            return [fixed(value, decimals) for value in values]
    return [UNDEFINED if value is None else exact(value) for value in values]


def _side(value: float, threshold: float) -> int:
    return int(value > threshold) - int(value < threshold)
