"""Numbers with few digits."""

import math


def significant(value: float, digits: int) -> float:
    """`value` rounded to so many significant digits."""
    return float(f"{value:.{digits - 1}e}")


def round_between(low: float, high: float) -> float:
    """The roundest t with low < t <= high, so that `x >= t` holds for `high` and not for `low`."""
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(top, top - 16, -1):
        for unit in (10, 5):
            count = round((low / 2 + high / 2) / (unit * 10.0 ** (exponent - 1)))
            for nearby in (count, count + 1):
                candidate = float(f"{nearby * unit}e{exponent - 1}")
                if low < candidate <= high:
                    return candidate
    return float(high)


def round_outwards(low: float, high: float) -> tuple[float, float]:
    """A round range that holds [low, high], and so does not show anyone's extreme value in full."""
    spread = high - low or abs(high) or 1.0

    def outwards(value: float, direction: int) -> float:
        # An end nearer to zero than the spread keeps its sign, and with it logarithms and ratios.
        exponent = math.floor(math.log10(min(spread, abs(value) or spread))) - 1
        count = round(value / 10.0**exponent)
        rounded = float(f"{count}e{exponent}")
        return rounded if (rounded - value) * direction >= 0 else float(f"{count + direction}e{exponent}")

    return outwards(low, -1), outwards(high, 1)
