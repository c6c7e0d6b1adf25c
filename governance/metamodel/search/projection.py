"""Algorithm 1 of the paper: an equation moved into a smaller space, factor by factor.

A factor goes to a nearby setting of its parameter that lies in the space, if there is one, and otherwise to a
Chebyshev approximation. The caller refits.
"""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from governance.meijer.catalogue import MAX_DENOMINATOR, Space
from governance.metamodel.expression import (
    Apply,
    Factor,
    Inputs,
    Sum,
    Term,
    Threshold,
    Variable,
    affine,
    columns_of,
    walk,
)
from governance.metamodel.search.algebra import scaled, tidy
from governance.metamodel.search.shapes import lies_in

NEARBY = 0.13  # how far an exponent may move
MAX_DEGREE = 12
NODES_PER_DEGREE = 5
TOLERANCE = 1e-7  # of a factor's variance: a lower degree that leaves no more is enough


def project(tree: Sum, inputs: Inputs, space: Space, max_size: int) -> Sum:
    """The polynomials share `max_size` among them, so the result is about that long at most."""
    count = sum(isinstance(node, Apply | Threshold) for term in tree.terms for node in term.factors)
    degree = int(np.clip(max_size // (NODES_PER_DEGREE * max(count, 1)), 1, MAX_DEGREE))

    def moved_sum(old: Sum) -> Sum:
        return Sum(
            old.constant, tuple(Term(one.coefficient, tuple(map(moved, one.factors))) for one in old.terms)
        )

    def moved(factor: Factor) -> Factor:
        if isinstance(factor, Sum):
            return moved_sum(factor)
        if not isinstance(factor, Apply | Threshold):
            return factor
        if isinstance(factor, Apply) and (parameters := _nearby(factor, space)) is not None:
            return Apply(factor.family, moved_sum(factor.argument), parameters)
        (column, *others), values = columns_of(factor), factor.evaluate(inputs)
        if isinstance(factor, Apply) and (
            others or not any(isinstance(one, Variable) for one in walk(factor))
        ):
            # Each power repeats the whole argument, so a long one gets only a parabola.
            argument = moved_sum(factor.argument)
            return _chebyshev(argument, argument.evaluate(inputs), values, min(degree, 2))
        return _chebyshev(affine(Variable(column)), inputs.values[column], values, degree)

    return tidy(moved_sum(tree))


def _nearby(node: Apply, space: Space) -> tuple[float, ...] | None:
    if node.family != "power":
        return node.parameters if lies_in(node.family, node.parameters, space) else None
    (exponent,) = node.parameters
    for parts in range(1, MAX_DENOMINATOR + 1):
        simple = round(exponent * parts) / parts
        if abs(simple - exponent) <= NEARBY / parts and lies_in("power", (simple,), space):
            return (simple,)
    return None


def _chebyshev(argument: Sum, u: np.ndarray, values: np.ndarray, max_degree: int) -> Sum:
    """The least-squares Chebyshev series of `values` in u, written in powers of u."""
    if np.ptp(u) == 0:
        return Sum(float(values.mean()))
    for degree in range(1, max_degree + 1):
        series = Chebyshev.fit(u, values, degree, full=True)[0]
        if np.mean((series(u) - values) ** 2) <= TOLERANCE * values.var():
            break
    centre = float(u.mean()) if abs(u.mean()) > 3 * u.std() else 0.0  # powers far from zero would cancel
    powers = series.convert(kind=Polynomial, domain=[centre - 1, centre + 1])
    constant, *coefficients = np.asarray(powers.coef, dtype=float).tolist()
    base = scaled(argument, 1.0, -centre)
    terms = (
        Term(value, (Apply("power", base, (float(power),)),)) for power, value in enumerate(coefficients, 1)
    )
    return Sum(constant, tuple(terms))
