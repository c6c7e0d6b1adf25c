"""How much more evidence would settle an inconclusive check."""

import math
from dataclasses import dataclass
from typing import Literal

from governance.gate.closeness import MIN_ROWS
from governance.gate.policy import MAX_PROGRAMS
from governance.gate.records import Check, Measures
from governance.tabular import significant
from governance.tabular.splitting import HELD_OUT_PERCENT, MAX_ROWS


@dataclass(frozen=True)
class Shortfall:
    more: int
    unit: Literal["rows", "programs"]  # rows of the whole data, of which a share is held out
    likely: Literal["pass", "fail"]  # the outcome, if the value stays where it is


def shortfall(check: Check, measures: Measures) -> Shortfall | None:
    """About how much more would move the interval off the threshold, if the value stays where it is.

    None if the check is settled, has no value, or lies too close to the threshold for the largest audit.
    """
    if check.outcome != "inconclusive" or check.value is None or check.threshold is None:
        return None
    if check.value == check.threshold:
        return None
    above, margin = check.value > check.threshold, abs(check.value - check.threshold)
    if check.low is None or check.high is None:
        needed = 400 if check.measure == "error_p99" else 2 * MIN_ROWS
        growth = max(2.0, needed / max(1, check.count))
    else:
        # The interval's shorter arm shrinks with √n. The rest of an arm is the unseen row's, and shrinks
        # with n. Solve sampling/√growth + unseen/growth = margin.
        arms = check.value - check.low, check.high - check.value
        sampling, unseen = min(arms), arms[0 if above else 1] - min(arms)
        growth = ((sampling + math.sqrt(sampling**2 + 4 * unseen * margin)) / (2 * margin)) ** 2
    programs = check.measure == "local_fidelity"
    now = check.count if programs else measures.rows * 100 / HELD_OUT_PERCENT
    if now * growth > (MAX_PROGRAMS if programs else MAX_ROWS):
        return None
    more = math.ceil(significant(max(1.0, now * (growth - 1)), 2))
    return Shortfall(
        more,
        "programs" if programs else "rows",
        "pass" if above == (check.direction == "at least") else "fail",
    )
