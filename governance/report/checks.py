"""The checks and the verdict in words."""

from collections.abc import Iterable
from dataclasses import dataclass

from governance.auditing.record import Record
from governance.gate import MEASURES, Check
from governance.report.numbers import UNDEFINED, decimals_for, exact, fixed, number
from governance.report.wording import count, listed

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
    named = listed(describe_check(check).title for check in others)
    names = named if len(others) <= 2 and len(named) <= 60 else count(len(others), "other check")
    if record.verdict == "fail":
        return f"{_finding(first)}; {names} {'fails' if len(others) == 1 else 'fail'} too."
    return f"{_finding(first)}; {names} {'is' if len(others) == 1 else 'are'} open too."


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
        opening = f"The {who} not follow the model closely enough: " if check.measure in MEASURES else ""
        return f"{opening}{text.title} is {text.value}, {side} {_threshold(check)}"
    if check.value is None or check.low is None or check.high is None:
        return f"{text.title} cannot be judged" + (f": {check.note}" if check.note else "")
    spans = f"its interval, {text.interval}, spans the threshold of {_threshold(check)}"
    return f"The evidence does not settle it: {text.title} is {text.value}, but {spans}"


def _threshold(check: Check) -> str:
    if check.threshold is None:
        return UNDEFINED
    if check.measure == "forbidden_features":  # a tolerance for rounding, which nobody chose digit by digit
        return number(check.threshold, 2)
    two = fixed(check.threshold, 2)
    return (
        two
        if round(check.threshold, 2) == check.threshold and check.measure not in COUNTS
        else exact(check.threshold)
    )


def _rounded(check: Check) -> list[str]:
    """The value and both ends, with enough decimals to keep each on its own side of the threshold."""
    values, threshold = (check.value, check.low, check.high), check.threshold
    known = [value for value in values if value is not None]
    if threshold is None or not known:
        return [fixed(value) for value in values]

    def keeps_sides(decimals: int) -> bool:
        return all(_side(round(value, decimals), threshold) == _side(value, threshold) for value in known)

    largest = max(map(abs, known))
    fewest = 0 if check.measure in COUNTS else 3 if largest < 10 else decimals_for(largest)
    decimals = next((decimals for decimals in range(fewest, 9) if keeps_sides(decimals)), None)
    if decimals is None:
        return [UNDEFINED if value is None else exact(value) for value in values]
    return [fixed(value, decimals) for value in values]


def _side(value: float, threshold: float) -> int:
    return int(value > threshold) - int(value < threshold)
