"""The Meijer G-function of a real argument, with exact derivatives in the argument and in every parameter."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from governance.errors import InputError
from governance.meijer.curve import Curve
from governance.meijer.integrand import Integrand, Part
from governance.meijer.limits import at_one, at_zero

MAX_ORDER = 3
MAX_PARAMETER = 50.0


@dataclass(frozen=True, init=False)
class MeijerG:
    """G^{m,n}_{p,q}(an, ap; bm, bq | x) for x >= 0, with the four real parameter lists of `mpmath.meijerg`.

    >>> MeijerG([1, 1], [], [1], [0])([0.0, 1.0])  # log(1 + x)
    array([0.        , 0.69314718])

    At x = 0 each method gives the limit from above, and at a singular x = 1 the limit from below.
    """

    an: tuple[float, ...]
    ap: tuple[float, ...]
    bm: tuple[float, ...]
    bq: tuple[float, ...]

    def __init__(self, an: Iterable[float], ap: Iterable[float], bm: Iterable[float], bq: Iterable[float]):
        for field, values in zip(fields(self), (an, ap, bm, bq), strict=True):
            object.__setattr__(self, field.name, _parameters(field.name, values))
        p, q = len(self.an + self.ap), len(self.bm + self.bq)
        if not 0 < max(p, q) <= MAX_ORDER:
            raise InputError(
                f"The larger of the orders p and q must be 1 to {MAX_ORDER}; got p = {p}, q = {q}."
            )
        if pinch := self._below.integrand.pinch():
            raise InputError(
                f"G does not exist for {pinch[0]:g} in an and {pinch[1]:g} in bm: their difference is a "
                "positive integer, so no contour can separate their poles. Move one of them."
            )

    def __call__(self, x: ArrayLike) -> np.ndarray:
        """The values, in the shape of x."""
        return self._evaluate(x, "value")[..., 0][()]

    def derivative(self, x: ArrayLike) -> np.ndarray:
        """dG/dx, in the shape of x."""
        return self._evaluate(x, "slope")[..., 0][()]

    def parameter_gradient(self, x: ArrayLike) -> np.ndarray:
        """Shape (len(x), p + q): the derivatives in the parameters of an, ap, bm and bq, in that order."""
        return self._evaluate(x, "gradient")

    def to_sympy(self, x: Any = None) -> Any:
        """In familiar functions where there are some, or else `meijerg`. x defaults to a positive symbol."""
        from governance.meijer.symbolic import reduced

        return reduced(self, x)

    @cached_property
    def _below(self) -> Curve:
        return Curve(Integrand(self.an, self.ap, self.bm, self.bq))

    @cached_property
    def _above(self) -> Curve:
        """G as a function of 1/x, which swaps p and q."""
        return Curve(self._below.integrand.mirrored())

    def _evaluate(self, x: ArrayLike, part: Part) -> np.ndarray:
        """Shape (*x.shape, columns of the part)."""
        given = _argument(x)
        order = np.argsort(given, axis=None)  # NaN comes last, and stays NaN
        points, integrand = given.ravel()[order], self._below.integrand
        first, one, past_one, stop = np.searchsorted(points, [5e-324, 1, np.nextafter(1, 2), np.inf])
        if not integrand.singular_at_one:
            one = past_one = stop if integrand.excess >= 0 else first

        result = np.full((len(points), integrand.count(part)), np.nan)
        result[first:one] = self._below(np.log(points[first:one]), part)
        mirrored = self._above(-np.log(points[past_one:stop][::-1]), part)[::-1]
        # The mirror's parameters are 1 − b and then 1 − a, and its t is −t.
        result[past_one:stop] = mirrored if part == "value" else -np.roll(mirrored, len(self.an + self.ap), 1)
        if one < past_one:
            result[one:past_one] = at_one(self._below, part)
        if part == "slope":
            with np.errstate(over="ignore"):
                result[first:] /= points[first:, None]
        if first:
            result[:first] = at_zero(integrand, part)

        unsorted = np.empty_like(result)
        unsorted[order] = result
        return unsorted.reshape(*given.shape, result.shape[1])


def _parameters(name: str, values: Iterable[float]) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, values))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a list of real numbers; got {values!r}.") from None
    if not all(abs(number) <= MAX_PARAMETER for number in numbers):
        raise InputError(
            f"{name} must hold numbers from -{MAX_PARAMETER:g} to {MAX_PARAMETER:g}; got {numbers}."
        )
    return numbers


def _argument(x: ArrayLike) -> np.ndarray:
    values = np.asarray(x)
    if values.dtype.kind not in "biuf":
        raise InputError(f"x must hold real numbers; got type {values.dtype}.")
    if (values < 0).any() or np.isinf(values).any():
        raise InputError(
            "x must be finite and at least 0, since G is complex for a negative x. Shift or square it."
        )
    return values.astype(float)
