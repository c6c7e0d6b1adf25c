"""The equation as a SymPy tree with the very nodes that its size counts. Importing this imports SymPy.

A column is a plain symbol of its name. A test of levels or of a missing value is a 0/1 symbol, as a one-hot
column would be. A threshold test is `at_least(x, t)` or `below(x, t)`. These two and `logistic` work under
`subs`, `diff` and `lambdify`, and `rewrite(Piecewise)` and `rewrite(exp)` spell them out.
"""

from functools import cmp_to_key
from typing import Any

import numpy as np
import sympy
from scipy.special import expit

from governance.meijer.catalogue import FAMILIES, number
from governance.metamodel.expression import Apply, Missing, Node, OneOf, Sum, Term, Threshold, Variable


class _Comparison(sympy.Function):
    nargs = 2
    is_real = True
    relation: Any

    @classmethod
    def eval(cls, value: sympy.Expr, bound: sympy.Expr) -> sympy.Expr | None:
        if value.is_comparable and bound.is_comparable:
            return sympy.Integer(bool(cls.relation(value, bound)))
        return None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.S.Zero

    def _eval_rewrite_as_Piecewise(self, value: sympy.Expr, bound: sympy.Expr, **_: object) -> sympy.Expr:
        return sympy.Piecewise((1, self.relation(value, bound)), (0, True))


class at_least(_Comparison):
    """1 where the first argument is at least the second, and 0 elsewhere."""

    relation = sympy.Ge
    _imp_ = staticmethod(lambda value, bound: np.greater_equal(value, bound) * 1.0)


class below(_Comparison):
    """1 where the first argument is less than the second, and 0 elsewhere."""

    relation = sympy.Lt
    _imp_ = staticmethod(lambda value, bound: np.less(value, bound) * 1.0)


class logistic(sympy.Function):
    """1 / (1 + exp(−s)), the link of a binary model."""

    nargs = 1
    _imp_ = staticmethod(expit)

    @classmethod
    def eval(cls, score: sympy.Expr) -> sympy.Expr | None:
        return 1 / (1 + sympy.exp(-score)) if score.is_number else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self * (1 - self)

    def _eval_rewrite_as_exp(self, score: sympy.Expr, **_: object) -> sympy.Expr:
        return 1 / (1 + sympy.exp(-score))


def to_sympy(node: Node) -> sympy.Expr:
    match node:
        case Variable(column):
            return sympy.Symbol(column)
        case Threshold(column, value, negated):
            return (below if negated else at_least)(sympy.Symbol(column), number(value))
        case OneOf(column, levels, negated):
            return sympy.Symbol(
                f"[{column} {'not in' if negated else 'in'} {{{', '.join(map(repr, levels))}}}]"
            )
        case Missing(column, negated):
            return sympy.Symbol(f"[{column} is {'not missing' if negated else 'missing'}]")
        case Apply(family, argument, parameters):
            return FAMILIES[family].to_sympy(to_sympy(argument), *parameters)
        case Term(coefficient, factors):
            return _joined(sympy.Mul, coefficient, [to_sympy(factor) for factor in factors])
        case Sum(constant, terms):
            return _joined(sympy.Add, constant, [to_sympy(term) for term in terms])


def _joined(operation: Any, constant: float, parts: list[sympy.Expr]) -> sympy.Expr:
    """Unevaluated, since SymPy would multiply sums out, but in SymPy's own order, so that `==` works."""
    written = [] if constant == float(operation.identity) else [number(constant)]
    return operation(*written, *sorted(parts, key=cmp_to_key(sympy.Basic.compare)), evaluate=False)
