"""G on a short range of t = log x as a Chebyshev series, so that a point costs a few multiplications."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from governance.meijer.contour import make_rule
from governance.meijer.integrand import COLUMNS, Integrand, Part

DEGREE = 31
NODES = chebyshev.chebpts1(DEGREE + 1)
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE))
ROUNDING = 5e-16  # of a sum, relative to the size of its terms
TOLERANCE: dict[Part, float] = {"value": 1e-11, "slope": 1e-10, "gradient": 1e-8}
MAX_BEND = 4.0  # how far log |G| may leave a straight line, so that small values keep their digits too
UNDERFLOW = -760.0


@dataclass(frozen=True)
class Panel:
    """On [low, high], with u in [−1, 1]: each column is exp(level + trend · u) · Σ coefficients[k] T_k(u)."""

    low: float
    high: float
    coefficients: np.ndarray  # (DEGREE + 1, columns)
    trusted: frozenset[Part]  # the parts that rounding has not spoilt
    level: float = 0.0
    trend: float = 0.0


@np.errstate(over="ignore", invalid="ignore")
def evaluate(panels: list[Panel], t: np.ndarray, part: Part, count: int) -> np.ndarray:
    """The part's `count` columns at the sorted points t, and NaN where no panel is to be trusted."""
    spans = [slice(*t.searchsorted([panel.low, panel.high], "right")) for panel in panels]
    used = [(panel, span) for panel, span in zip(panels, spans, strict=True) if span.start < span.stop]
    u = np.zeros(len(t))
    for panel, span in used:
        u[span] = (2 * t[span] - (panel.low + panel.high)) / (panel.high - panel.low)
    basis = chebyshev.chebvander(u, DEGREE)
    result = np.full((len(t), count), np.nan)
    for panel, span in used:
        if part in panel.trusted:
            series = basis[span] @ panel.coefficients[:, COLUMNS[part]]
            result[span] = series * np.exp(panel.level + panel.trend * u[span])[:, None]
    return result


def trusted_parts(errors: np.ndarray, sizes: np.ndarray) -> frozenset[Part]:
    """The parts whose errors are small beside their sizes; both are given by column."""
    sizes = np.maximum(sizes, 1e-3 * sizes[0])  # a slope of about 0 is known to the digits of the value
    return frozenset(
        part
        for part, columns in COLUMNS.items()
        if errors[columns].max() <= TOLERANCE[part] * sizes[columns].max()
    )


def integrate(integrand: Integrand, part: Part, low: float, high: float, t: np.ndarray) -> list[Panel]:
    """Panels from the contour integral that cover the sorted points t, by halving [low, high] as needed."""
    rule = make_rule(integrand, part, low, high)
    nodes = (low + high) / 2 + (high - low) / 2 * NODES
    levels = np.full(len(nodes), -np.inf) if rule is None else rule.level(nodes)
    if rule is None or levels.max() < UNDERFLOW:
        return [Panel(low, high, np.zeros((DEGREE + 1, integrand.width)), frozenset(COLUMNS))]
    level, trend = (levels[-1] + levels[0]) / 2, (levels[-1] - levels[0]) / (2 * NODES[-1])
    scale = level + trend * NODES
    if np.abs(levels - scale).max() <= MAX_BEND or high - low < 1e-3:
        values, masses = rule.sums(nodes, scale, integrand.multipliers(rule.nodes))
        coefficients, sizes = TO_COEFFICIENTS @ values, np.abs(values).max(axis=0)
        noise = ROUNDING * masses.max(axis=0) * (1 + abs(level) / 10)
        tail = np.abs(coefficients[-2:]).max(axis=0)
        if (tail <= 10 * noise + 1e-14 * sizes).all() or high - low < 1e-3:
            return [Panel(low, high, coefficients, trusted_parts(noise + tail, sizes), level, trend)]
    middle = (low + high) / 2
    halves = ((low, middle, t[t <= middle]), (middle, high, t[t > middle]))
    return [panel for half in halves if len(half[2]) for panel in integrate(integrand, part, *half)]
