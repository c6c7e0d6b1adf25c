"""A G-function in familiar functions. Importing this imports SymPy."""

from __future__ import annotations

from typing import TYPE_CHECKING

import mpmath
import numpy as np
import sympy

from governance.meijer.integrand import Integrand

if TYPE_CHECKING:
    from governance.meijer.function import MeijerG

CHECKS = np.array([0.13, 0.62, 1.7, 4.3])


def reduced(function: MeijerG, argument: sympy.Expr | None) -> sympy.Expr:
    """The shortest form that gives G's values. They are checked, since SymPy can land on another branch."""
    x = sympy.Symbol("x", positive=True)
    lists = (function.an, function.ap, function.bm, function.bq)
    general = sympy.meijerg(*([_exact(value) for value in values] for values in lists), x)
    if Integrand(*lists).singular_at_one:
        below, above = (_expanded(general, x, side) for side in (0, sympy.oo))
        familiar = sympy.Piecewise((below, x <= 1), (above, True))
    else:
        familiar = _expanded(general, x, 0 if len(general.ap) <= len(general.bq) else sympy.oo)
    forms = [form for form in (familiar, *_special(general, x)) if not form.has(sympy.meijerg)]
    values = function(CHECKS)
    result = min((form for form in forms if _agrees(form, x, values)), key=sympy.count_ops, default=general)
    return result if argument is None else result.subs(x, argument)


def _exact(value: float) -> sympy.Rational:
    """The fraction that the number was most likely typed as."""
    simple = sympy.Rational(value).limit_denominator(1000)
    return simple if float(simple) == value else sympy.Rational(repr(value))


def _expanded(general: sympy.meijerg, x: sympy.Symbol, side: sympy.Expr) -> sympy.Expr:
    """The sum of the residues on one side, in named functions if SymPy's tables have them."""
    if not (general.bm if side == 0 else general.an):
        return sympy.S.Zero
    expanded = sympy.hyperexpand(general, place=side)
    inside = sympy.Rational(1, 2) if side == 0 else 2
    expanded = expanded.replace(
        lambda part: part.is_Piecewise,
        lambda part: next(
            (value for value, holds in part.args if holds.subs(x, inside) == sympy.true), general
        ),
    )
    return sympy.gammasimp(sympy.factor_terms(expanded.replace(sympy.exp_polar, sympy.exp)))


def _special(general: sympy.meijerg, x: sympy.Symbol) -> list[sympy.Expr]:
    """Bessel and incomplete gamma functions, which SymPy misses where poles coincide or cancel."""
    match [list(values) for values in (general.an, general.aother, general.bm, general.bother)]:
        case [[], [], [b], [c]]:
            return [x ** ((b + c) / 2) * sympy.besselj(b - c, 2 * sympy.sqrt(x))]
        case [[], [], [b, c], []]:
            return [2 * x ** ((b + c) / 2) * sympy.besselk(abs(b - c), 2 * sympy.sqrt(x))]
        case [[], [a], [b, c], []] if a - 1 in (b, c):
            return [x ** (a - 1) * sympy.uppergamma(b + c - 2 * (a - 1), x)]
    return []


def _agrees(form: sympy.Expr, x: sympy.Symbol, values: np.ndarray) -> bool:
    found = [form.subs(x, point).evalf(20) for point in CHECKS]
    tolerance = 1e-9 * np.abs(values).max()
    return all(
        one.is_finite and mpmath.almosteq(complex(one), value, 0, tolerance)
        for one, value in zip(found, values, strict=True)
    )
