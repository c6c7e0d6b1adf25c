"""Special functions as plain arithmetic, for the exports that have no SciPy to call.

Each is its power series up to a switch, and its expansion at infinity beyond (DLMF 8.7.1, 10.2.2, 10.17.3,
10.25.2, 10.40.1). The parameter is a constant, so every gamma function is worked out here, once.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from governance.errors import InputError

SPECIAL = ("besselj", "besseli", "lowergamma", "erf")
MAX_ORDER = 25.0  # above it the two expansions of J no longer meet within 1e-10
NEGLIGIBLE = 1e-17
TERMS = 200


class Arithmetic(Protocol):
    def number(self, value: float) -> str: ...

    def call(self, function: str, *arguments: str) -> str: ...

    def polynomial(self, variable: str, coefficients: np.ndarray) -> str:
        """Σ coefficients[k] · variable^k, in a form that can stand in a product."""


@dataclass(frozen=True)
class Expansions:
    """The function is `near` where |u| <= switch, and `far` elsewhere."""

    switch: float
    near: str
    far: str


def expand(family: str, parameters: tuple[float, ...], u: str, write: Arithmetic) -> Expansions:
    if any(abs(value) > MAX_ORDER for value in parameters):
        raise InputError(
            f"{family} can be exported up to order {MAX_ORDER:g}; got {parameters[0]:g}. "
            "Use the JSON form, or fit again with space='algebraic'."
        )
    if family == "erf":  # = γ(1/2, u²)/√π, with the sign of u
        switch = 5.5
        series = _gamma_series(0.5, switch**2, f"{u} * {u}", write)
        return Expansions(switch, f"{write.number(np.pi**-0.5)} * {u} * {series}", write.call("sign", u))
    (order,) = parameters
    if family == "lowergamma":
        switch = float(np.ceil(max(1, special.gammainccinv(order, 1e-14))))
        near = f"{write.call('power', u, write.number(order))} * {_gamma_series(order, switch, u, write)}"
        return Expansions(switch, near, write.number(special.gamma(order)))
    return _bessel(order, u, write, modified=family == "besseli")


def _gamma_series(a: float, switch: float, u: str, write: Arithmetic) -> str:
    """γ(a, u)/u^a = e^(−u) Σ u^k / (a (a + 1) … (a + k))."""
    terms = np.cumprod(switch / (a + np.arange(TERMS))) / switch
    series = write.polynomial(f"{u} / {write.number(switch)}", _trimmed(terms))
    return f"{write.call('exp', f'-{u}')} * {series}"


def _bessel(order: float, u: str, write: Arithmetic, *, modified: bool) -> Expansions:
    number, call = write.number, write.call
    sign = 1.0
    if order < 0 and order == round(order):  # the series would start with 0 · ∞ at u = 0
        order, sign = -order, 1.0 if modified else (-1.0) ** order
    switch = float(np.ceil(max(20, order**2 / 8) if modified else max(13, abs(order))))
    k = np.arange(1, TERMS)
    ratios = (1 if modified else -1) * (switch / 2) ** 2 / (k * (k + order))
    terms = sign * special.rgamma(order + 1) * np.cumprod([1, *ratios])
    series = write.polynomial(f"{u} * {u} / {number(switch**2)}", _trimmed(terms))
    near = f"{call('power', f'{u} / {number(2)}', number(order))} * {series}"

    # Hankel's series diverges: it is cut where its terms at the switch begin to grow again.
    ratios = (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * switch)
    useful = (k <= abs(order) + 1) | (np.abs(ratios) < 1)
    hankel = _trimmed(np.cumprod([1, *ratios[useful]]))
    if modified:
        growth = call("exp", f"{u} - {number(0.5)} * {call('log', f'{number(2 * np.pi)} * {u}')}")
        return Expansions(switch, near, f"{growth} * {write.polynomial(f'{number(-switch)} / {u}', hankel)}")
    square = f"{number(-(switch**2))} / ({u} * {u})"
    even, odd = (write.polynomial(square, part) for part in (hankel[::2], np.append(hankel, 0)[1::2]))
    phase = f"{u} - {number(np.pi * (order / 2 + 0.25))}"
    waves = f"{even} * {call('cos', phase)} - {number(switch)} / {u} * {odd} * {call('sin', phase)}"
    return Expansions(switch, near, f"{number(sign * (2 / np.pi) ** 0.5)} / {call('sqrt', u)} * ({waves})")


def _trimmed(terms: np.ndarray) -> np.ndarray:
    """Without the tail that is lost in the rounding of the largest term."""
    return terms[: np.flatnonzero(np.abs(terms) > NEGLIGIBLE * np.abs(terms).max())[-1] + 1]
