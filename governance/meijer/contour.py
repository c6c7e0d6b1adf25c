"""Quadrature of the Mellin–Barnes integral, for p <= q and a short range of t = log x.

With real parameters every pole is on the real axis, and the lower half of the contour mirrors the upper, so
G = Im(∫ over the upper half)/π. That half is drawn with straight pieces:

           │ line                       Where the line converges, it crosses the axis where the integrand is
           │       ┌───┐                least, and an arch encloses each run of poles on its wrong side.
    ──○──○─┴─●──●──┴─○─┴─●──●──         Elsewhere there is no line, and arches enclose all the right poles.

No residue is worked out by formula, so poles that coincide, or nearly do, need no care.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial.legendre import leggauss

from governance.meijer.integrand import Integrand, Part

ABSCISSAE, WEIGHTS = leggauss(20)  # exact to rounding on a piece up to 1.4 times as long as a pole is far
NEGLIGIBLE = 40.0  # e^−40 of the largest contribution
MAX_TURN = 20.0  # of the integrand's logarithm along one piece
MAX_POLE = 4000.0
HEIGHTS = 0.5 * 1.5 ** np.arange(22)  # where the size of the integrand along a line is looked up


@dataclass(frozen=True)
class Rule:
    """G(e^t) = Im Σ exp(logs + nodes · t), and each other column likewise, with its multipliers."""

    nodes: np.ndarray
    logs: np.ndarray

    def level(self, t: np.ndarray) -> np.ndarray:
        """The logarithm of the largest term at each t."""
        return (self.logs.real + t[:, None] * self.nodes.real).max(axis=1)

    def sums(
        self, t: np.ndarray, scale: np.ndarray, multipliers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums over e^scale, with shape (len(t), columns), and the size of the terms that made them."""
        terms = np.exp(self.logs + t[:, None] * self.nodes - scale[:, None])
        return (terms @ multipliers).imag, np.abs(terms) @ np.abs(multipliers)


def make_rule(integrand: Integrand, part: Part, low: float, high: float) -> Rule | None:
    """A rule for low <= t <= high, or None if the integral is 0."""
    ends = np.array([low, high])
    speed = 1 + np.abs(ends).max()  # at which x^s changes with s
    if integrand.delta > 0:
        crossing, clearance = _crossing(integrand, part, (low + high) / 2, speed)
        poles, sides = integrand.near_poles[part]
        paths = [_line(integrand, crossing, clearance, ends)]
        enclosed = sides * (poles - crossing) < 0
    else:
        poles, sides = integrand.poles(-integrand.reach - 1, _last_pole(integrand, part, high))[part]
        paths, enclosed = [], sides > 0
    if enclosed.any():
        sizes = _sizes(integrand, poles[enclosed], ends)
        enclosed[enclosed] = (sizes > sizes.max(axis=0) - NEGLIGIBLE).any(axis=1)
        # A higher arch needs fewer nodes, but if m + n < p the integrand grows with the height.
        paths += _arches(
            poles, sides * enclosed, speed, 1.2 if len(integrand.bm) >= len(integrand.ap) else 0.5
        )
    if not paths:
        return None
    starts, stops = (
        np.concatenate([path[:-1] for path in paths]),
        np.concatenate([path[1:] for path in paths]),
    )
    halves = (stops - starts)[:, None] / 2
    nodes = (starts[:, None] + halves * (1 + ABSCISSAE)).ravel()
    logs = (
        integrand.log(nodes)
        + np.log(halves / np.pi).repeat(len(WEIGHTS))
        + np.resize(np.log(WEIGHTS), len(nodes))
    )
    sizes = logs.real + ends[:, None] * nodes.real
    matters = (sizes > sizes.max(axis=1, keepdims=True) - NEGLIGIBLE).any(axis=0)
    return Rule(nodes[matters], logs[matters])


def _sizes(integrand: Integrand, places: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Shape (places, len(t)): log |Φ(s) x^s| just above each place, clear of poles and zeros."""
    return integrand.log(places + 0.5j).real[:, None] + places[:, None] * t


def _last_pole(integrand: Integrand, part: Part, t: float) -> float:
    """How far to the right the residues matter."""
    if integrand.terminates(part):
        return integrand.reach
    places = np.geomspace(integrand.reach, MAX_POLE, 30)
    sizes = _sizes(integrand, places, np.array([t]))[:, 0]
    return places[min(np.flatnonzero(sizes > sizes.max() - NEGLIGIBLE)[-1] + 1, len(places) - 1)] + 2


def _crossing(integrand: Integrand, part: Part, t: float, speed: float) -> tuple[float, float]:
    """Where the line should cross the axis for the least cancellation, and how far the nearest pole is."""
    reach = integrand.reach
    poles, sides = integrand.near_poles[part]
    if not len(poles):
        return 0.0, 0.5
    first_right, last_left = poles[sides > 0].min(initial=np.inf), poles[sides < 0].max(initial=-np.inf)
    margins = np.minimum(np.diff(poles, prepend=-np.inf, append=np.inf) / 2, min(0.5, 2 / speed))
    low, high = sorted([first_right, last_left])
    between = (poles >= low) & (poles <= high)
    places = np.concatenate([(poles - margins[:-1])[between], (poles + margins[1:])[between]])
    if last_left < first_right:  # the line can part the families, and any place between them will do
        # With no left pole the best place is a saddle, as far out as −x^(1/(q − p)).
        far = min(np.exp(min(t / max(1, integrand.excess), 7)), 1000) + 3
        depths = np.arange(1.5, np.sqrt(2 * far + 4 * reach), 0.5) ** 2 / 2
        places = np.concatenate([places, (high - depths) if np.isfinite(high) else (low + depths)])
        places = places[(places > low) & (places < high)]
    clearances = np.abs(places[:, None] - poles).min(axis=1)
    heights = HEIGHTS[: 14 if np.abs(places).max() > 20 else 8 : 2]
    sizes = integrand.log(places[:, None] + 1j * heights).real.max(axis=1) + places * t
    best = np.argmin(sizes - np.log(np.minimum(clearances, 0.5)))
    return places[best], clearances[best]


def _line(integrand: Integrand, crossing: float, clearance: float, ends: np.ndarray) -> np.ndarray:
    """The corners of the pieces up the line, until the integrand is negligible."""
    heights = np.append(0.0, _leg(min(clearance, 0.5), 0.5)[1:-1])
    heights = np.append(heights, HEIGHTS)
    logs = integrand.log(crossing + 1j * np.maximum(heights, 1e-3))
    count = min(
        np.flatnonzero(logs.real > logs.real[-len(HEIGHTS) :].max() - NEGLIGIBLE)[-1] + 2, len(heights)
    )
    heights, steps = heights[:count], np.diff(heights[:count])
    turns = np.abs(np.diff(logs[:count])[:, None] + 1j * steps[:, None] * ends).max(axis=1)
    nearness = np.diff(np.arcsinh(heights / clearance))
    cost = np.append(0, np.cumsum(np.maximum(turns / MAX_TURN, nearness / 1.1)))
    return crossing + 1j * np.interp(np.linspace(0, cost[-1], int(cost[-1]) + 2), cost, heights)


def _leg(clearance: float, height: float) -> np.ndarray:
    """Heights from 0, in steps that grow with the distance from a pole `clearance` away."""
    top = np.arcsinh(height / clearance)
    return clearance * np.sinh(np.linspace(0, top, int(top / 1.15) + 2))


def _arches(poles: np.ndarray, turns: np.ndarray, speed: float, highest: float) -> list[np.ndarray]:
    """The corners of an arch over each run of poles: clockwise where `turns` is 1, the other way where −1."""
    height = min(highest, 8 / speed)
    gaps = np.diff(poles, prepend=poles[0] - 1, append=poles[-1] + 1)
    margins = np.minimum(gaps / 2, min(0.5, 2 / speed))
    breaks = np.flatnonzero((np.diff(turns) != 0) | (gaps[1:-1] > min(1.25, 2.5 * height))) + 1
    arches = []
    for first, stop in pairwise([0, *breaks, len(poles)]):
        if turns[first]:
            left, right = poles[first] - margins[first], poles[stop - 1] + margins[stop]
            top = np.linspace(left, right, int((right - left) / (1.4 * height)) + 2)[1:-1] + 1j * height
            up, down = left + 1j * _leg(margins[first], height), right + 1j * _leg(margins[stop], height)
            arches.append(np.concatenate([up, top, down[::-1]])[:: int(turns[first])])
    return arches
