"""The G-functions that have a familiar name. One entry gives all that is known of a family.

A family is a function f(u; p) of one argument and at most one parameter p, which stands for one or more
of the G-function's own parameters: tuning the exponent of a power moves b in G^{1,0}_{0,1}(–; b), and tuning
the order of a Bessel function moves b₁ and b₂ in G^{1,0}_{0,2}(–; b₁, b₂).
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from importlib import import_module
from typing import Any, Literal, get_args

import numpy as np
from scipy import special

Space = Literal["polynomial", "algebraic", "closed-form", "analytic"]
SPACES: tuple[Space, ...] = get_args(Space)  # each holds those before it

Expr = Any  # a SymPy expression; SymPy is imported only when one is asked for
MAX_DENOMINATOR = 4  # of an exponent that counts as a fraction


@dataclass(frozen=True)
class GForm:
    """offset + prefactor · G(an, ap, bm, bq | z), with the parameter lists of `mpmath.meijerg`."""

    an: tuple[Expr, ...]
    ap: tuple[Expr, ...]
    bm: tuple[Expr, ...]
    bq: tuple[Expr, ...]
    z: Expr
    prefactor: Expr = 1
    offset: Expr = 0

    def to_sympy(self) -> Expr:
        from sympy import meijerg

        return self.offset + self.prefactor * meijerg(self.an, self.ap, self.bm, self.bq, self.z)


@dataclass(frozen=True)
class Family:
    """Each function takes the argument u and then the parameters; the private ones take SymPy first."""

    name: str
    value: Callable[..., np.ndarray]
    slope: Callable[..., np.ndarray]  # ∂f/∂u
    _symbolic: Callable[..., Expr]
    _meijer: Callable[..., GForm]
    parameter_slopes: tuple[Callable[..., np.ndarray], ...] = ()  # ∂f/∂p for each parameter
    _space: Space | Callable[..., Space] = "closed-form"
    _lowest: float | Callable[..., float] = -np.inf

    @property
    def size(self) -> int:
        """The nodes that it adds to those of its argument."""
        return 1 + len(self.parameter_slopes)

    def space(self, *parameters: float) -> Space:
        """The smallest space that holds it."""
        return self._space(*parameters) if callable(self._space) else self._space

    def lowest(self, *parameters: float) -> float:
        """It is real for every u above this, and at this u if its value there is finite."""
        return self._lowest(*parameters) if callable(self._lowest) else self._lowest

    def to_sympy(self, u: Expr, *parameters: float) -> Expr:
        """Left unevaluated, so that the tree has exactly `size` nodes more than u."""
        return self._symbolic(import_module("sympy"), u, *map(_parameter, parameters))

    def as_meijer(self, u: Expr, *parameters: float) -> GForm:
        """The G-function that it equals, for a SymPy expression u."""
        return self._meijer(import_module("sympy"), u, *map(_parameter, parameters))


def number(value: float) -> Expr:
    """One SymPy node: an integer if the value is whole, or else a float."""
    import sympy

    return sympy.Integer(value) if value == round(value) and abs(value) < 1e15 else sympy.Float(value)


def _parameter(value: float) -> Expr:
    """As `number`, but a simple fraction stays exact, so that SymPy knows a root when it sees one."""
    import sympy

    simple = as_fraction(value)
    return number(value) if simple is None else sympy.Rational(simple.numerator, simple.denominator)


def as_fraction(value: float) -> Fraction | None:
    """`value` as a whole number, or as a small number of halves, thirds or quarters."""
    simple = Fraction(value).limit_denominator(MAX_DENOMINATOR)
    return (
        simple if float(simple) == value and abs(value) < (1e15 if simple.denominator == 1 else 4) else None
    )


def step_as_meijer(u: Expr) -> GForm:
    """1 for u > 0 and 0 for u < 0, which is what a threshold test is."""
    return GForm((), (1,), (0,), (), import_module("sympy").exp(-u))


def _gated(u: Expr, prefactor: Expr, offset: Expr) -> GForm:
    step = step_as_meijer(u)
    return GForm(step.an, step.ap, step.bm, step.bq, step.z, prefactor, offset)


def _power_space(p: float) -> Space:
    if p >= 0 and p == round(p):
        return "polynomial"
    return "closed-form" if as_fraction(p) is None else "algebraic"


def _lower_gamma(u: np.ndarray, a: float) -> np.ndarray:
    return special.gamma(a) * special.gammainc(a, u)


def _in_order(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """∂f/∂p by a central difference, good to about 1e-9: these derivatives have no closed form."""
    step = 1e-5
    return lambda u, p: (
        np.nan_to_num(function(np.asarray(u, float), p + step) - function(np.asarray(u, float), p - step))
        / (2 * step)
    )


def _named(name: str) -> Callable[..., Expr]:
    """SymPy's function of this name, whose parameter comes first."""
    return lambda s, u, *parameters: getattr(s, name)(*parameters, u, evaluate=False)


_ENTRIES = (
    Family(
        "power",
        lambda u, p: u**p,
        lambda u, p: p * u ** (p - 1),
        lambda s, u, p: s.Pow(u, p, evaluate=False),
        lambda s, u, p: GForm((), (), (p,), (), u, s.exp(u)),
        (lambda u, p: u**p * np.log(np.abs(u) + (u == 0)),),
        _power_space,
        lambda p: -np.inf if _power_space(p) == "polynomial" else 0.0,
    ),
    Family("exp", np.exp, np.exp, _named("exp"), lambda s, u: GForm((), (), (0,), (), -u)),
    Family(
        "log",
        np.log,
        lambda u: 1 / u,
        _named("log"),
        lambda s, u: GForm((1, 1), (), (1,), (0,), u - 1),
        _lowest=0.0,
    ),
    Family(
        "tanh",
        np.tanh,
        lambda u: 1 - np.tanh(u) ** 2,
        _named("tanh"),
        lambda s, u: GForm((1,), (), (1,), (), s.exp(2 * u), 2, -1),
    ),
    Family(
        "atan",
        np.arctan,
        lambda u: 1 / (1 + u * u),
        _named("atan"),
        lambda s, u: GForm((s.S.Half, 0), (), (0,), (-s.S.Half,), u**2, u / 2),
    ),
    Family(
        "sin",
        np.sin,
        np.cos,
        _named("sin"),
        lambda s, u: GForm((), (), (0,), (-s.S.Half,), u**2 / 4, s.sqrt(s.pi) * u / 2),
    ),
    Family(
        "cos",
        np.cos,
        lambda u: -np.sin(u),
        _named("cos"),
        lambda s, u: GForm((), (), (0,), (s.S.Half,), u**2 / 4, s.sqrt(s.pi)),
    ),
    Family("abs", np.abs, np.sign, _named("Abs"), lambda s, u: _gated(u, 2 * u, -u)),
    Family(
        "max",
        np.maximum,
        lambda u, t: (u > t).astype(u.dtype),
        _named("Max"),
        lambda s, u, t: _gated(u - t, u - t, t),
        (lambda u, t: (u <= t).astype(u.dtype),),
    ),
    Family(
        "min",
        np.minimum,
        lambda u, t: (u < t).astype(u.dtype),
        _named("Min"),
        lambda s, u, t: _gated(t - u, u - t, t),
        (lambda u, t: (u >= t).astype(u.dtype),),
    ),
    Family(
        "besselj",
        lambda u, order: special.jv(order, u),
        lambda u, order: special.jvp(order, u),
        _named("besselj"),
        lambda s, u, order: GForm((), (), (order / 2,), (-order / 2,), u**2 / 4),
        (_in_order(lambda u, order: special.jv(order, u)),),
        _lowest=0.0,
    ),
    Family(
        "erf",
        special.erf,
        lambda u: 2 / np.pi**0.5 * np.exp(-u * u),
        _named("erf"),
        lambda s, u: GForm((s.S.Half,), (), (0,), (-s.S.Half,), u**2, u / s.sqrt(s.pi)),
        _space="analytic",
    ),
    Family(
        "lowergamma",
        _lower_gamma,
        lambda u, a: u ** (a - 1) * np.exp(-u),
        _named("lowergamma"),
        lambda s, u, a: GForm((1,), (), (a,), (0,), u),
        (_in_order(_lower_gamma),),
        "analytic",
        0.0,
    ),
    Family(
        "besseli",
        lambda u, order: special.iv(order, u),
        lambda u, order: special.ivp(order, u),
        _named("besseli"),
        lambda s, u, order: GForm(
            (), ((order + 1) / 2,), (order / 2,), (-order / 2, (order + 1) / 2), u**2 / 4, s.pi
        ),
        (_in_order(lambda u, order: special.iv(order, u)),),
        "analytic",
        0.0,
    ),
)

FAMILIES: dict[str, Family] = {family.name: family for family in _ENTRIES}
