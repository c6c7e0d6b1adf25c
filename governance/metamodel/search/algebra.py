"""The smallest way to write an equation that changes none of its values.

Sums are flattened, like terms and like factors merged, equal coefficients written once, and every constant
that another can absorb is absorbed: 2·max(3x + 6, 9) + 1 becomes 6·max(x, 1) + 13.
"""

import math
from collections.abc import Container, Iterable

import numpy as np

from governance.meijer.catalogue import FAMILIES
from governance.metamodel.expression import Apply, Factor, Missing, OneOf, Sum, Term, Threshold, affine

OPPOSITE = {"max": "min", "min": "max"}
ODD = {"sin", "tanh", "atan", "erf"}
MAX_EXPONENT = 30  # a larger constant stays inside exp, where it keeps the coefficient readable
GROUP_COST = 3  # a product, the shared coefficient and a sum
Test = Threshold | OneOf | Missing


def tidy(tree: Sum, neat: Container[int] = ()) -> Sum:
    """`neat` holds the `id` of parts that are known to be tidy."""
    constant, terms = tree.constant, []
    for term in tree.terms:
        if id(term) in neat and not is_group(term):
            terms.append(term)
        else:
            part = _tidy_term(term, neat)
            constant += part.constant
            terms += part.terms
    kept: list[Term] = []  # a list, since trees are far quicker to tell apart than to hash
    for term in terms:
        for place, other in enumerate(kept):
            if other.factors == term.factors:
                kept[place] = Term(other.coefficient + term.coefficient, term.factors)
                break
            if (
                other.coefficient == term.coefficient
                and (union := _union(other, term))
                and (constant or not union.negated)
            ):
                kept[place] = Term(term.coefficient, (union,))
                constant += union.negated * term.coefficient
                break
        else:
            kept.append(term)
    return Sum(constant, _grouped(kept))


def _union(first: Term, second: Term) -> OneOf | None:
    """Two tests of different levels of one column as one. Negated, they add up to 1 more than it."""
    match first.factors + second.factors:
        case (OneOf() as one, OneOf() as other) if (one.column, one.negated) == (other.column, other.negated):
            if set(one.levels).isdisjoint(other.levels):
                return OneOf(one.column, one.levels + other.levels, one.negated)
    return None


def is_group(term: Term) -> bool:
    """Whether it is a coefficient that several terms share, as in 0.3·(a + b + c)."""
    return len(term.factors) == 1 and isinstance(term.factors[0], Sum)


def members(term: Term) -> tuple[Term, ...]:
    """The terms that have its coefficient: those of a group, or itself."""
    inner = term.factors[0]
    return scaled(inner, term.coefficient).terms if isinstance(inner, Sum) and is_group(term) else (term,)


def saving(term: Term) -> int:
    """The nodes that its coefficient takes."""
    return GROUP_COST if is_group(term) else 1 + (len(term.factors) == 1)


def _by_coefficient(terms: Iterable[Term]) -> dict[float, list[Term]]:
    found: dict[float, list[Term]] = {}
    for term in terms:
        found.setdefault(term.coefficient, []).append(term)
    return found


def _grouped(terms: list[Term]) -> tuple[Term, ...]:
    grouped = []
    for coefficient, some in _by_coefficient(terms).items():
        if len(some) > 1 and coefficient not in (0, 1) and sum(map(saving, some)) >= GROUP_COST:
            grouped.append(Term(coefficient, (Sum(0.0, tuple(Term(1.0, term.factors) for term in some)),)))
        elif coefficient:
            grouped += some
    return tuple(grouped)


def scaled(tree: Sum, factor: float, shift: float = 0.0) -> Sum:
    """factor · tree + shift."""
    terms = tuple(Term(term.coefficient * factor, term.factors) for term in tree.terms)
    return Sum(tree.constant * factor + shift, terms)


def as_sum(node: Factor | Term) -> Sum:
    if isinstance(node, Term):
        return Sum(0.0, (node,))
    return node if isinstance(node, Sum) else affine(node)


def product(*factors: Factor) -> Sum:
    return Sum(0.0, (Term(1.0, factors),))


def _tidy_term(term: Term, neat: Container[int]) -> Sum:
    coefficient = term.coefficient
    factors: list[Factor] = []
    for factor in term.factors:
        if not isinstance(factor, (Sum, Apply)):
            factors.append(factor)
            continue
        if isinstance(factor, Sum):
            part = tidy(factor, neat)
        else:
            part = _tidy_apply(factor.family, tidy(factor.argument, neat), factor.parameters)
        if not part.terms:
            coefficient *= part.constant
        elif len(part.terms) == 1 and not part.constant:
            coefficient *= part.terms[0].coefficient
            factors.extend(part.terms[0].factors)
        else:
            factors.append(part)
    if len(factors) > 1:
        factors = _merged(factors)
    if not factors:
        return Sum(coefficient)
    if len(factors) == 1:
        return _flat(scaled(_shift_out(factors[0]), coefficient))
    for place, factor in enumerate(factors):
        if isinstance(factor, Sum) and (unit := _unit(factor)) != 1:
            coefficient *= unit
            factors[place] = _divided(factor, unit)
    return Sum(0.0, (Term(coefficient, tuple(factors)),))


def _flat(tree: Sum) -> Sum:
    return Sum(tree.constant, tuple(member for term in tree.terms for member in members(term)))


def _unit(tree: Sum) -> float:
    """The coefficient to divide by: the first of those that take most nodes."""
    if len(tree.terms) == 1:
        return tree.terms[0].coefficient
    shared = _by_coefficient(tree.terms)
    return max(shared, key=lambda value: min(GROUP_COST, sum(map(saving, shared[value]))))


def _divided(tree: Sum, unit: float) -> Sum:
    if unit == 1:
        return tree
    flat = _flat(tree).terms
    return Sum(tree.constant / unit, _grouped([Term(term.coefficient / unit, term.factors) for term in flat]))


def _tidy_apply(family: str, argument: Sum, parameters: tuple[float, ...]) -> Sum:
    """With the scale of the argument moved outside, where the family allows."""
    if not argument.terms:
        return Sum(float(FAMILIES[family].value(np.float64(argument.constant), *parameters)))
    unit = _unit(argument)
    if family in OPPOSITE:
        family, argument = family if unit > 0 else OPPOSITE[family], _divided(argument, unit)
        bound, inner = parameters[0] / unit, argument.terms[0].factors[0]
        if (
            isinstance(inner, Apply) and inner.family == family and argument == affine(inner)
        ):  # one bound is idle
            argument, bound = inner.argument, float(FAMILIES[family].value(bound, *inner.parameters))
        return affine(Apply(family, argument, (bound,)), unit)
    if family in ODD and all(term.coefficient < 0 for term in argument.terms):
        return scaled(_tidy_apply(family, scaled(argument, -1.0), parameters), -1.0)
    if family == "cos" and all(term.coefficient < 0 for term in argument.terms):
        argument = scaled(argument, -1.0)
    if family == "sin" and (turns := round(argument.constant / math.pi)):
        return affine(Apply(family, scaled(argument, 1.0, -turns * math.pi)), (-1.0) ** turns)
    if family == "abs":
        return affine(Apply(family, _divided(argument, unit)), abs(unit))
    if family == "exp" and abs(argument.constant) < MAX_EXPONENT:
        return affine(Apply(family, Sum(0.0, argument.terms)), math.exp(argument.constant))
    if family == "power":
        (exponent,) = parameters
        if exponent in (0, 1):
            return argument if exponent else Sum(1.0)
        if (unit > 0 or FAMILIES[family].lowest(exponent) < 0) and abs(exponent * math.log(abs(unit))) < 200:
            return affine(Apply(family, _divided(argument, unit), parameters), unit**exponent)
    return affine(Apply(family, argument, parameters))


def _shift_out(factor: Factor) -> Sum:
    """A factor that stands alone can hand a constant to the Sum around it."""
    if isinstance(factor, Apply) and factor.family in OPPOSITE and (shift := factor.argument.constant):
        return affine(
            Apply(factor.family, Sum(0.0, factor.argument.terms), (factor.parameters[0] - shift,)), 1.0, shift
        )
    if isinstance(factor, Apply) and factor.family == "log" and (unit := _unit(factor.argument)) > 0:
        return affine(Apply("log", _divided(factor.argument, unit)), 1.0, math.log(unit))
    return as_sum(factor)


def _merged(factors: list[Factor]) -> list[Factor]:
    """One power for each base and one exponential in all, as SymPy would write them."""
    exponents: dict[Factor, float] = {}
    exponentials: list[Apply] = []
    for factor in factors:
        if isinstance(factor, Apply) and factor.family == "exp":
            exponentials.append(factor)
        elif isinstance(factor, Apply) and factor.family == "power":
            lone = factor.argument.terms[0].factors[0]
            base = lone if factor.argument == affine(lone) else factor.argument
            exponents[base] = exponents.get(base, 0.0) + factor.parameters[0]
        else:
            exponents[factor] = exponents.get(factor, 0.0) + 1
    if len(exponentials) > 1:
        exponentials = [
            Apply("exp", tidy(Sum(0.0, tuple(Term(1.0, (one.argument,)) for one in exponentials))))
        ]
    powers = [
        base if exponent == 1 or isinstance(base, Test) else Apply("power", as_sum(base), (exponent,))
        for base, exponent in exponents.items()
        if exponent
    ]
    return [*powers, *exponentials]


def plus(first: Sum, second: Sum) -> Sum:
    return Sum(first.constant + second.constant, first.terms + second.terms)
