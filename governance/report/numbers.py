"""Numbers as a reader wants them."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from governance.tabular import significant

UNDEFINED = "–"
HUGE, MAX_DECIMALS = 1e12, 8
LAST_DAY = (date.max - date(1970, 1, 1)).days
FIRST_DAY = (date.min - date(1970, 1, 1)).days


def number(value: float | None, digits: int = 3) -> str:
    """So many significant digits, without trailing zeros, and with an exponent only for extreme sizes."""
    return UNDEFINED if value is None else exact(significant(value, digits))


def exact(value: float) -> str:
    """The shortest text that is this number. Four digits take no separator, since they may be a year."""
    if value and not 1e-5 <= abs(value) < HUGE:
        return _scientific(value)
    if abs(value) >= 1e4:
        return _minus(f"{value:,}".removesuffix(".0"))
    return _minus(np.format_float_positional(value + 0.0, trim="-"))


def fixed(value: float | None, decimals: int = 3) -> str:
    """So many decimals, for figures that line up in a column; at extreme scales, four digits instead."""
    if value is None:
        return UNDEFINED
    return (
        number(value, 4)
        if abs(value) >= HUGE or decimals > MAX_DECIMALS
        else _minus(f"{round(value, decimals) + 0.0:,.{decimals}f}")
    )


def decimals_for(scale: float, digits: int = 3) -> int:
    """The decimals that give a number of this size so many digits."""
    return max(0, digits - 1 - math.floor(math.log10(scale))) if scale > 0 else digits


def percent(share: float | None) -> str:
    """A share that is not quite none or all never reads as 0% or 100%."""
    if share is None:
        return UNDEFINED
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def tick(place: float, ticks: Sequence[float]) -> str:
    """The label of one of an axis's `ticks`, in the unit that suits them all."""
    largest = max(map(abs, ticks))
    step = ticks[1] - ticks[0] if len(ticks) > 1 else largest
    if abs(place) <= step / 1e6:
        return "0"
    if not 1e-3 <= largest < 1e15:
        return _scientific(significant(place, 9))
    for unit, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if largest >= max(unit, 1e4) and step >= unit / 10:
            return number(place / unit, 12) + letter
    return fixed(place, decimals_for(step * 1.001, 1)).replace(",", "")


def day(days: float) -> str:
    """Days since 1970-01-01 as a date."""
    return (date(1970, 1, 1) + timedelta(days=min(max(days, FIRST_DAY), LAST_DAY))).isoformat()


def _scientific(value: float) -> str:
    return _minus(np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", ""))


def _minus(text: str) -> str:
    return text.replace("-", "−")
