"""The Mellin–Barnes integrand, G(x) = 1/(2πi) ∫ Φ(s) x^s ds, and where its poles are.

    Φ(s) = Π Γ(bm − s) Π Γ(1 − an + s) / (Π Γ(1 − bq + s) Π Γ(ap − s))

The contour keeps the right poles, bm + k, on its right, and the left poles, an − 1 − k, on its left.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import loggamma

Part = Literal["value", "slope", "gradient"]

# Results travel together, as the columns G, dG/d(log x), and ∂G/∂θ for θ in an, ap, bm, bq.
COLUMNS: dict[Part, slice] = {"value": slice(0, 1), "slope": slice(1, 2), "gradient": slice(2, None)}
STIRLING = (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12, 0)  # B_2k/2k, k = 7 to 1
SAME = 1e-13  # points this close coincide: 2.3 − 0.3 is meant to be 2


@dataclass(frozen=True)
class Integrand:
    an: tuple[float, ...]
    ap: tuple[float, ...]
    bm: tuple[float, ...]
    bq: tuple[float, ...]

    @property
    def excess(self) -> int:
        """q − p. If it is positive, G can grow, decay or oscillate like exp(ω · excess · x^(1/excess))."""
        return len(self.bm + self.bq) - len(self.an + self.ap)

    @property
    def delta(self) -> float:
        """m + n − (p + q)/2. Along a vertical line, Φ decays like exp(−π · delta · |Im s|)."""
        return (len(self.an + self.bm) - len(self.ap + self.bq)) / 2

    @property
    def spread(self) -> float:
        """Σa − Σb. For p = q, the singular part of G at 1 is a multiple of |1 − x|^(spread − 1)."""
        return sum(self.an + self.ap) - sum(self.bm + self.bq)

    @property
    def width(self) -> int:
        """The number of columns."""
        return 2 + len(self.an + self.ap + self.bm + self.bq)

    @property
    def sign(self) -> int:
        """(−1)^(m + n − p), which the argument of G's hypergeometric series has."""
        return -1 if (len(self.bm) - len(self.ap)) % 2 else 1

    @property
    def singular_at_one(self) -> bool:
        return self.excess == 0 and self.delta <= 0 and self.sign == 1

    def mirrored(self) -> Integrand:
        """That of G(1/x)."""
        return Integrand(*(tuple(1 - v for v in values) for values in (self.bm, self.bq, self.an, self.ap)))

    def count(self, part: Part) -> int:
        """How many of the columns are the part's."""
        return len(range(self.width)[COLUMNS[part]])

    @cached_property
    def _gammas(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Φ = Π Γ(offset + direction · s)^power, one factor a parameter."""
        counts = [len(values) for values in (self.an, self.ap, self.bm, self.bq)]
        direction, power = np.repeat([1, -1, -1, 1], counts), np.repeat([1, -1, 1, -1], counts)
        values = np.array(self.an + self.ap + self.bm + self.bq)
        return np.where(direction > 0, 1 - values, values), direction, power

    def log(self, s: np.ndarray) -> np.ndarray:
        """log Φ(s), continuous in the upper half-plane."""
        offset, direction, power = self._gammas
        return (power * loggamma(offset + direction * s[..., None])).sum(axis=-1)

    def multipliers(self, s: np.ndarray) -> np.ndarray:
        """Shape (nodes, columns): what each column's integrand is, as a multiple of Φ(s) x^s."""
        offset, direction, power = self._gammas
        return np.column_stack(
            [np.ones_like(s), s, -direction * power * _digamma(offset + direction * s[:, None])]
        )

    def poles(self, low: float, high: float) -> dict[Part, tuple[np.ndarray, np.ndarray]]:
        """Each part's poles in [low, high], sorted, and their sides: +1 for a right pole, −1 for a left.

        A pole that a zero cancels is none of the value's, but it is back once a parameter moves.
        """
        offset, direction, power = self._gammas
        found, sides = [np.empty(0)], [np.empty(0)]
        for first, side in zip(-(offset * direction)[power > 0], -direction[power > 0], strict=True):
            near, far = sorted([(low - first) * side, (high - first) * side])
            found.append(first + side * np.arange(max(0, np.ceil(near)), np.floor(far) + 1))
            sides.append(np.full(len(found[-1]), side))
        places = np.concatenate(found)
        order = np.argsort(places)
        places, sides_found = places[order], np.concatenate(sides)[order]
        keep = np.diff(places, prepend=-np.inf) > SAME * (1 + np.abs(places))
        orders = _at_pole(offset + direction * places[:, None]) @ power
        kept: dict[Part, np.ndarray] = {
            "value": keep & (orders > 0),
            "slope": keep & (orders > (np.abs(places) <= SAME)),
            "gradient": keep,
        }
        return {part: (places[some], sides_found[some]) for part, some in kept.items()}

    @cached_property
    def reach(self) -> float:
        """Farther than this from 0, the pattern of poles and zeros only repeats."""
        return float(np.abs(self._gammas[0]).max()) + 2

    @cached_property
    def near_poles(self) -> dict[Part, tuple[np.ndarray, np.ndarray]]:
        """`poles` up to one whole repeat past the reach."""
        return self.poles(-self.reach - 1.5, self.reach + 1.5)

    @cached_property
    def is_generic(self) -> bool:
        """No pole is cancelled, so one contour serves the value, the slope and the gradient."""
        return len({len(places) for places, _ in self.near_poles.values()}) == 1

    def terminates(self, part: Part) -> bool:
        """Whether there are only finitely many right poles."""
        return not (self.near_poles[part][0] > self.reach).any()

    def pinch(self) -> tuple[float, float] | None:
        """An a and a b with a pole in common, so that no contour can pass between them."""
        return next(((a, b) for a in self.an for b in self.bm if _at_pole(np.array(1 - a + b))), None)


def _at_pole(z: np.ndarray) -> np.ndarray:
    return (z < 0.5) & (np.abs(z - z.round()) <= SAME * (1 + np.abs(z)))


def _digamma(z: np.ndarray) -> np.ndarray:
    """To 1e-13, by reflection, recurrence and Stirling's series: several times faster than SciPy's."""
    left = z.real < 0.5
    w = np.where(left, 1 - z, z)
    # 1/w + 1/(w + 1) + … + 1/(w + 5), summed in pairs from both ends.
    product = w * (w + 5)
    skipped = (2 * w + 5) * (1 / product + 1 / (product + 4) + 1 / (product + 6))
    inverse = 1 / (w + 6)
    result = np.log(w + 6) - inverse / 2 - np.polyval(STIRLING, inverse * inverse) - skipped
    result[left] -= np.pi / np.tan(np.pi * (z[left] - z[left].real.round()))
    return result
