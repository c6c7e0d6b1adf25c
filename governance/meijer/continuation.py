"""G beyond the reach of its residues, by its differential equation.

Where no vertical line converges, the sum of residues cancels ever more as x grows, and for p = q it slows to
a halt at x = 1. But with θ = d/dt and t = log x,

    [sign · e^t · Π (θ + 1 − a) − Π (θ − b)] G = 0,

and in just these cases no solution outgrows G exponentially, so it can be followed forwards. Each step solves
for the highest derivative at Chebyshev nodes. The gradient obeys the same equation, with a source term.
"""

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from governance.meijer.contour import make_rule
from governance.meijer.integrand import Integrand
from governance.meijer.panels import DEGREE, NODES, ROUNDING, TO_COEFFICIENTS, Panel, trusted_parts

MAX_STEPS = 1000
MAX_CANCELLATION = 100.0  # in the residues that start it
POINTS = np.append(NODES, 1.0)  # the end of one step starts the next
# From values at NODES to their k-fold integral from −1, at POINTS.
INTEGRALS = [
    chebyshev.chebvander(POINTS, DEGREE + k) @ chebyshev.chebint(TO_COEFFICIENTS, k, lbnd=-1)
    for k in range(4)
]


class Continuation:
    """The panels from `start` onwards, made as they are asked for."""

    def __init__(self, integrand: Integrand) -> None:
        self.integrand = integrand
        upper, lower = np.array(integrand.an + integrand.ap) - 1, np.array(integrand.bm + integrand.bq)
        self.order = len(lower)
        # The coefficients of θ^k in each product, and below them those of its derivative in each parameter.
        self.upper, self.lower = (self._expanded(roots) for roots in (upper, lower))
        self.panels: list[Panel] = []
        self.start, state, noise = self._begin()
        self.end = self.start
        # θ^k of: G, its gradient, and as many solutions as the order, which show how rounding errors grow.
        self.state = np.column_stack([state, noise * np.eye(self.order)])
        self.sizes = np.zeros(state.shape[1] + 1)

    def up_to(self, t: float) -> list[Panel]:
        """They may end before t, after an overflow or too many steps."""
        while self.end < t and len(self.panels) < MAX_STEPS and np.abs(self.state).max() < 1e290:
            self._step()
        return self.panels

    def _expanded(self, roots: np.ndarray) -> np.ndarray:
        table = np.zeros((1 + len(roots), self.order + 1))
        table[0, : len(roots) + 1] = polynomial.polyfromroots(roots)
        for place in range(len(roots)):
            table[1 + place, : len(roots)] = -polynomial.polyfromroots(np.delete(roots, place))
        return table

    def _begin(self) -> tuple[float, np.ndarray, float]:
        """The last t at which the residues still give G and its derivatives well; those; and their error."""
        excess = self.integrand.excess
        radii = np.array([0.5, 1, 2, 3, 4.5, 6, 9, 12])
        places = excess * np.log(radii / excess) if excess else np.array([-4, -3, -2, -1.4, -1, -0.7])
        rule = make_rule(self.integrand, "gradient", places[0], places[-1])
        assert rule is not None  # there are right poles, or nothing would need continuing
        powers = rule.nodes[:, None] ** np.arange(self.order)
        values, masses = rule.sums(places, np.zeros(len(places)), powers)
        losses = masses.max(axis=1) / np.abs(values).max(axis=1).clip(1e-300)
        best = np.flatnonzero(losses <= max(MAX_CANCELLATION, 2 * losses.min()))[-1]
        columns = np.delete(self.integrand.multipliers(rule.nodes), 1, axis=1)
        multipliers = (powers[:, :, None] * columns[:, None]).reshape(len(powers), -1)
        state, _ = rule.sums(places[[best]], np.zeros(1), multipliers)
        return places[best], state.reshape(self.order, -1), ROUNDING * masses[best].max()

    def _width(self) -> float:
        """Short enough that no solution changes by more than a few powers of e."""
        excess = self.integrand.excess
        rate = self.integrand.reach + (np.exp((self.end + 0.5) / excess) if excess else 0)
        width = min(1.0, 6 / rate)
        if self.integrand.singular_at_one:
            return min(width, -self.end * min(0.5, 3 / (3 + abs(self.integrand.spread))))
        return width

    def _step(self) -> None:
        order, half = self.order, self._width() / 2
        t, elapsed = self.end + half * (1 + NODES), half * (1 + POINTS)
        growth = self.integrand.sign * np.exp(t)[:, None]
        weights = growth * self.upper[0] - self.lower[0]  # (nodes, order + 1)
        if self.integrand.singular_at_one:
            weights[:, -1] = np.expm1(t)

        # θ^k y = known[k] + integrals[k] @ θ^order y, where the known part is the Taylor polynomial.
        integrals = np.array([half ** (order - k) * INTEGRALS[order - k] for k in range(order + 1)])
        monomials = elapsed[:, None] ** np.arange(order) / [1, 1, 2][:order]
        known = np.array([monomials[:, : order - k] @ self.state[k:] for k in range(order + 1)])
        matrix = np.einsum("nk,knm->nm", weights, integrals[:, :-1]) / weights[:, -1:]
        solve = np.linalg.inv(matrix) / -weights[:, -1]
        derivatives = known + integrals @ (solve @ np.einsum("nk,knc->nc", weights, known[:, :-1]))
        of_value = derivatives[:, :-1, 0].T
        source = np.column_stack([growth * (of_value @ self.upper[1:].T), -of_value @ self.lower[1:].T])
        derivatives[..., 1:-order] += integrals @ (solve @ source)

        values = np.insert(derivatives[0, :-1, :-order], 1, derivatives[1, :-1, 0], axis=1)
        errors = np.abs(derivatives[:2, :, -order:]).max(axis=(1, 2))
        self.sizes = np.maximum(self.sizes, np.abs(values).max(axis=0))
        errors = np.append(errors, np.full(source.shape[1], 10 * errors[0]))
        coefficients = TO_COEFFICIENTS @ values
        trusted = trusted_parts(errors + np.abs(coefficients[-1]), self.sizes)
        if self.panels:  # an error, once made, is carried along
            trusted &= self.panels[-1].trusted
        self.panels.append(Panel(self.end, self.end + 2 * half, coefficients, trusted))
        self.end, self.state = self.end + 2 * half, derivatives[:order, -1]
