"""G where t = log x cannot reach: at x = 0, and at x = 1 where that is a singular point."""

import numpy as np

from governance.meijer.curve import Curve
from governance.meijer.integrand import COLUMNS, SAME, Integrand, Part

CIRCLE = np.exp(2j * np.pi * (np.arange(48) + 0.5) / 48)
MAX_ORDER = 4  # three coinciding poles, and one more from a derivative


def at_zero(integrand: Integrand, part: Part) -> np.ndarray:
    """The limit from above, with the slope as dG/dx. It is NaN where G is not led by a power of x.

    A pole at s₀ adds −x^s₀ Σ_j c_j (log x)^j / j!, where c_j is the coefficient of (s − s₀)^(−j−1) in Φ.
    """
    finite_at = 1.0 if part == "slope" else 0.0
    width = integrand.count(part)
    if not _led_by_powers(integrand, part, finite_at):
        return np.full(width, np.nan)
    limits, decided = np.zeros(width), np.zeros(width, dtype=bool)
    poles, sides = integrand.near_poles["gradient"]
    # With p > q and no line to integrate along, G is a sum over its left poles, which turn the other way.
    side = (
        -1 if integrand.excess < 0 and integrand.delta <= 0 and integrand.mirrored().terminates(part) else 1
    )
    for pole in poles[(sides == side) & (poles <= finite_at + SAME)]:
        circle = CIRCLE * np.abs(poles[poles != pole] - pole).min(initial=1) / 3
        nodes = pole + circle
        terms = (np.exp(integrand.log(nodes)) * circle)[:, None] * integrand.multipliers(nodes)[
            :, COLUMNS[part]
        ]
        for power in reversed(range(MAX_ORDER)):
            coefficient = -side * (terms * CIRCLE[:, None] ** power).mean(axis=0).real
            leads = ~decided & (np.abs(coefficient) > 1e-11 * np.abs(terms).max(axis=0))
            unbounded = power > 0 or pole < finite_at - SAME
            limits[leads] = coefficient[leads] * ((-1) ** power * np.inf if unbounded else 1)
            decided |= leads
    return limits


def _led_by_powers(integrand: Integrand, part: Part, finite_at: float) -> bool:
    """For p > q, or for the far side of p = q, there can be more to G near 0 than its right poles."""
    excess = integrand.excess
    if excess >= 0 or integrand.delta > 0 or integrand.mirrored().terminates(part):
        return True
    if integrand.delta < 0:
        return False
    # It oscillates ever faster, with an amplitude of x to this power.
    return (integrand.spread + (excess - 1) / 2) / -excess > finite_at * (1 - 1 / excess)


def at_one(curve: Curve, part: Part) -> np.ndarray:
    """The limit from below, for p = q.

    Near t = 0 each column is its limit plus (A + B log |t|) |t|^ρ, where ρ = Σa − Σb − 1, or one less for the
    slope. Three points in geometric progression eliminate A and B.
    """
    integrand, ratio = curve.integrand, 2.0**-6
    rho = integrand.spread - 1 - (part == "slope")
    far, middle, near = curve(-(2.0**-50) * ratio ** np.arange(3), part)
    if rho > SAME:
        shrink = ratio**rho
        return (near - 2 * shrink * middle + shrink**2 * far) / (1 - shrink) ** 2
    settled = np.abs(near - middle) <= 1e-9 * (1 + np.abs(near))
    return np.where(settled, near, np.copysign(np.inf, near - middle))
