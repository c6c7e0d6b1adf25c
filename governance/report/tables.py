"""The rows of the report's tables, where choosing or measuring them takes more than a loop."""

from dataclasses import dataclass

from governance.auditing.record import Audit, Record
from governance.gate import Check, Importance, Segment
from governance.programs import Program
from governance.report.checks import CheckText, describe_check, part_of, worst_first

MAX_SEGMENTS = 100
MAX_FEATURES = 15
FIRST_PROGRAMS = 6
MAX_PROGRAMS = 60
REACH = 46  # per cent of a strip's width, on each side of the threshold


@dataclass(frozen=True)
class Strip:
    """An interval in per cent of a line that has the threshold at 50 and the better side on the right."""

    value: float
    worse: float
    better: float
    bounded: bool


@dataclass(frozen=True)
class CheckRow:
    check: Check
    text: CheckText
    part: str
    strip: Strip | None
    stands_for: int = 1  # more if it is the worst of several segments or forbidden features


@dataclass(frozen=True)
class Driver:
    feature: str
    permuted: Importance | None
    share: float | None  # of the equation's Shapley importance; None where the equation does not use it


def check_row(check: Check, stands_for: int = 1) -> CheckRow:
    return CheckRow(check, describe_check(check), part_of(check), strip_of(check), stands_for)


def strip_of(check: Check) -> Strip | None:
    """The scale reaches the measure's ideal value, or further if the interval does."""
    if check.value is None or check.threshold is None:
        return None
    threshold, sign = check.threshold, 1 if check.direction == "at least" else -1
    ideal = 1.0 if sign > 0 else 0.0
    reach = max(
        abs(one - threshold) for one in (ideal, check.value, check.low, check.high) if one is not None
    )

    def place(value: float | None, unbounded: float) -> float:
        return (
            unbounded if value is None else round(50 + sign * REACH * (value - threshold) / (reach or 1.0), 2)
        )

    worse, better = (check.low, check.high)[::sign]
    return Strip(place(check.value, 50), place(worse, 0), place(better, 100), None not in (worse, better))


def headline_rows(record: Record) -> list[CheckRow]:
    """Every check on all rows, and of each kind with many parts the worst, so that one screen holds them."""
    live = [check for check in record.checks if check.outcome != "not applicable"]
    rows = [check_row(check) for check in live if not part_of(check)]
    for measure in dict.fromkeys(check.measure for check in live if part_of(check)):
        parts = worst_first(check for check in live if part_of(check) and check.measure == measure)
        rows.append(check_row(parts[0], len(parts)))
    return rows


def forbidden_rows(record: Record) -> list[CheckRow]:
    return [check_row(check) for check in record.checks if check.measure == "forbidden_features"]


def segment_rows(record: Record) -> list[tuple[Segment, CheckRow | None]]:
    """Each group with its check, if the policy has one. Of very many, the worst are kept."""
    checks = [
        check for check in record.checks if check.measure in ("r2", "decision_agreement") and part_of(check)
    ]
    if not checks:
        return [(segment, None) for segment in record.measures.segments[:MAX_SEGMENTS]]
    kept = worst_first(checks)[:MAX_SEGMENTS]
    names = {f"{segment.column}: {segment.group}": segment for segment in record.measures.segments}
    return [
        (names[part_of(check)], check_row(check))
        for check in checks
        if check in kept and part_of(check) in names
    ]


def driver_rows(record: Record) -> list[Driver]:
    """The features that matter most to the model or to the equation, in the model's order."""
    total = sum(record.importances.values())
    shares = {name: value / total for name, value in record.importances.items() if value}
    measured = record.measures.importances
    if not measured:
        return [Driver(name, None, share) for name, share in shares.items()][:MAX_FEATURES]
    kept = sorted(measured, key=lambda one: -max(one.model, one.equation))[:MAX_FEATURES]
    return [Driver(one.feature, one, shares.get(one.feature)) for one in measured if one in kept]


def program_rows(audit: Audit) -> tuple[list[tuple[int, Program]], list[tuple[int, Program]]]:
    """The numbered programs to show at once, always with the least faithful among them, and those to fold."""
    numbered = list(enumerate(audit.programs, 1))
    scored = [
        (score, row) for row, program in numbered if (score := program.scores.balanced_accuracy) is not None
    ]
    worst = [min(scored)[1]] if scored else []
    first = list(dict.fromkeys([*worst, *range(1, FIRST_PROGRAMS + 1)]))[:FIRST_PROGRAMS]
    rest = [pair for pair in numbered if pair[0] not in first]
    return [pair for pair in numbered if pair[0] in first], rest[: MAX_PROGRAMS - FIRST_PROGRAMS]
