"""From a tuned tree to one written for a person: no idle term, round numbers, the largest term first."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from governance.meijer.catalogue import MAX_DENOMINATOR, as_fraction
from governance.metamodel.expression import Apply, Factor, Sum, Term, Threshold
from governance.metamodel.ranges import box_of, is_finite
from governance.metamodel.search.algebra import OPPOSITE, tidy
from governance.metamodel.search.linearised import Linearised, mean
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.scanning import threshold_gains
from governance.metamodel.search.trace import ApplyPart, Trace
from governance.metamodel.search.tuning import Fit, tune, unit_gram
from governance.tabular import round_between, significant

ROUNDING_SHARE = 0.006  # of the loss: what rounding all constants may cost, and again all thresholds
ROUNDING_FLOOR = 1e-8  # what it may cost an exact fit, which leaves four or five digits
MAX_DIGITS = 15
FINAL_ROWS = 6000


def without_idle_terms(tree: Sum, training: Problem, validation: Problem) -> Sum:
    """Drop each term without which the validation rows are fitted no worse."""
    box = box_of(training.inputs.schema)
    while True:
        view = Linearised(Fit(tree, validation.loss(tree)), validation)
        for term in view.terms:
            level = mean(term.value, term.adjoint)
            if np.sum(view.misfit_with(term, level) ** 2) > view.fit.loss:
                continue
            shorter = tune(tidy(view.trace.edited({term: Sum(level)})), training, 3)[0]
            if (
                shorter.size < tree.size
                and is_finite(shorter, box)
                and validation.loss(shorter) <= view.fit.loss
            ):
                tree = shorter
                break
        else:
            return tree


def finish(tree: Sum, problem: Problem, rng: np.random.Generator) -> Sum:
    """Never larger than `tree`, and within a hundredth or so of its loss."""
    box = box_of(problem.inputs.schema)
    neat = tidy(_in_order(tree, problem))  # which gives the coefficient 1 to the leading term of each sum
    neat = _round_thresholds(neat if neat.size <= tree.size else tree, problem)
    sample = problem.informative(neat, FINAL_ROWS, rng)[1]
    for _ in range(3):  # rounding can leave more to tidy: an exponent of 1, say, or a constant of 0
        tuned = tune(neat, sample, 10, tolerance=2e-4)[0]
        tree = _round_constants(tuned if is_finite(tuned, box) else neat, sample)
        if (neat := tidy(tree)) == tree or neat.size > tree.size:
            break
    return _in_order(tree, problem)


def _round_thresholds(tree: Sum, problem: Problem) -> Sum:
    """The roundest value among the neighbouring gaps between observed values that fit almost as well."""
    view = Linearised(Fit(tree, problem.loss(tree)), problem)
    tests = [part for part in view.trace.parts if isinstance(part.node, Threshold)]
    edits = {}
    for part in tests:
        distinct, gains = threshold_gains(view, part)
        now = int(np.searchsorted(distinct, part.node.value))
        dear = np.flatnonzero(gains < -ROUNDING_SHARE * view.fit.loss / len(tests))
        first, last = dear[dear < now].max(initial=0), dear[dear > now].min(initial=len(distinct)) - 1
        edits[part] = replace(part.node, value=round_between(float(distinct[first]), float(distinct[last])))
    return view.trace.edited(edits)


def _round_constants(tree: Sum, problem: Problem) -> Sum:
    """One constant at a time, exponents and orders first, with those still free making up for it.

    Moving θᵢ by d and the others by d·[H⁻¹]ᵢ / [H⁻¹]ᵢᵢ costs d² / [H⁻¹]ᵢᵢ, where H = JJᵀ.
    """
    box = box_of(problem.inputs.schema)
    trace, loss = Trace(tree, problem), problem.loss(tree)
    if not trace.theta:
        return tree
    theta = np.array(trace.theta)
    gram, scales = unit_gram(trace.jacobian(problem.slope(problem.output(trace.root.forward(trace.theta)))))
    inverse = np.linalg.inv(gram + 1e-10 * np.eye(len(gram))) * scales * scales[:, None]
    allowance = (ROUNDING_SHARE * loss + ROUNDING_FLOOR) / len(theta)
    parameters = {
        part.slot for part in trace.parts if isinstance(part, ApplyPart) and part.node.family not in OPPOSITE
    }
    for slot in sorted(range(len(theta)), key=lambda slot: (slot not in parameters, -slot)):
        variance = inverse[slot, slot]
        response = inverse[slot] / variance if variance > 0 else np.zeros(len(theta))
        for value in _rounder(float(theta[slot]), fractions=slot in parameters):
            if (value - theta[slot]) ** 2 > allowance * variance > 0:
                continue
            moved = theta + (value - theta[slot]) * response
            moved[slot] = value
            residual = problem.residual(problem.output(trace.root.forward(moved.tolist())))
            tried = float(residual @ residual)
            if tried <= loss + 2 * allowance and is_finite(trace.at(moved.tolist()), box):
                theta, loss = moved, tried
                break
        inverse -= np.outer(response, inverse[slot])
        inverse[slot] = inverse[:, slot] = 0
    return trace.at(theta.tolist())


def _rounder(value: float, *, fractions: bool) -> Iterator[float]:
    """The simplest first."""
    yield 0.0
    if fractions:
        near = (round(value * parts) / parts for parts in range(1, MAX_DENOMINATOR + 1))
        yield from (one for one in near if as_fraction(one) is not None)
    yield from (significant(value, digits) for digits in range(1, MAX_DIGITS + 1))


def _in_order(tree: Sum, problem: Problem) -> Sum:
    """Terms by falling variance, short factors first, and constant bounds as plain numbers."""

    def ordered(factor: Factor) -> Factor:
        if isinstance(factor, Apply):
            return replace(factor, argument=_in_order(factor.argument, problem))
        return _in_order(factor, problem) if isinstance(factor, Sum) else factor

    terms = [
        Term(term.coefficient, tuple(sorted(map(ordered, term.factors), key=lambda factor: factor.size)))
        for term in tree.terms
    ]
    return Sum(tree.constant, tuple(sorted(terms, key=lambda term: -term.evaluate(problem.inputs).var())))
