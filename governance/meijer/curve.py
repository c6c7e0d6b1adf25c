"""G for p <= q as a function of t = log x: which method serves each point."""

from functools import cached_property

import mpmath
import numpy as np

from governance.meijer.continuation import Continuation
from governance.meijer.integrand import COLUMNS, Integrand, Part
from governance.meijer.panels import Panel, evaluate, integrate

WIDTH = 3.0  # of the cells of t. They are fixed, so that a point's method does not depend on the others.


class Curve:
    """Keeps the panels that it has made, so that the value and its derivatives share the work."""

    def __init__(self, integrand: Integrand) -> None:
        self.integrand = integrand
        self._cells: dict[tuple[Part, float, float], list[Panel]] = {}

    @cached_property
    def _continuation(self) -> Continuation:
        return Continuation(self.integrand)

    def __call__(self, t: np.ndarray, part: Part) -> np.ndarray:
        """The part's columns at the sorted points t. If G is singular at 1, all t must be negative."""
        if not len(t):
            return np.empty((0, self.integrand.count(part)))
        result = evaluate(self._panels(t, part), t, part, self.integrand.count(part))
        for place in np.flatnonzero(np.isnan(result[:, 0])):
            result[place] = in_high_precision(self.integrand, t[place], part)
        return result

    def _panels(self, t: np.ndarray, part: Part) -> list[Panel]:
        # The gradient's contour encloses every pole, and so serves all parts unless some are cancelled.
        shared: Part = "gradient" if self.integrand.is_generic else part
        continued = self.integrand.delta <= 0 and not self.integrand.terminates(shared)
        origin = self._continuation.start if continued else 0.0
        near = t[t <= origin] if continued else t
        panels = []
        cells = np.arange(np.floor((t[0] - origin) / WIDTH) - 1, np.ceil((t[-1] - origin) / WIDTH) + 1)
        edges = origin + WIDTH * np.append(cells, cells[-1] + 1)
        bounds = np.searchsorted(near, edges, "right")
        for cell in np.flatnonzero(np.diff(bounds)):
            low, high, points = edges[cell], edges[cell + 1], near[bounds[cell] : bounds[cell + 1]]
            made = self._cells.setdefault((shared, low, high), [])
            for panel in made:
                points = points[(points <= panel.low) | (points > panel.high)]
            if len(points):
                made += integrate(self.integrand, shared, low, high, points)
            panels += made
        return panels + (self._continuation.up_to(t[-1]) if continued else [])


def in_high_precision(integrand: Integrand, t: float, part: Part) -> list[float]:
    """One point by mpmath, for the rare places where doubles cannot hold the tolerance."""
    lists = (integrand.an, integrand.ap, integrand.bm, integrand.bq)

    def function(log_x: mpmath.mpf, *parameters: mpmath.mpf) -> mpmath.mpf:
        given = iter(parameters)
        an, ap, bm, bq = ([next(given) for _ in values] for values in lists)
        return mpmath.meijerg([an, ap], [bm, bq], mpmath.exp(log_x), zeroprec=3000).real

    point = [t, *sum(lists, ())]
    orders = np.eye(1 + len(point), len(point), -1, dtype=int)[COLUMNS[part]]
    with mpmath.workdps(25 + max(0, int(-np.log10(abs(t) or 1)))):
        return [
            float(mpmath.diff(function, list(map(mpmath.mpf, point)), order.tolist())) for order in orders
        ]
