"""Properties that every tree must have, on random ones."""

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit

from governance.metamodel.expression import (
    Apply,
    Inputs,
    Missing,
    OneOf,
    Sum,
    Term,
    Threshold,
    Variable,
    affine,
    walk,
)
from governance.metamodel.ranges import box_of, is_finite, widest_limits
from governance.metamodel.search.algebra import tidy
from governance.metamodel.search.legibility import illegible_nodes
from governance.metamodel.search.linearised import Linearised
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.pruning import cuts, ties
from governance.metamodel.search.trace import Trace
from governance.metamodel.search.tuning import Fit, tune
from governance.metamodel.symbolic import to_sympy
from governance.tabular import describe

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {"x": RNG.uniform(-2, 2, 300), "y": RNG.uniform(0.5, 3, 300), "c": RNG.choice(list("abcd"), 300)}
)
ROWS.loc[::9, "x"] = np.nan
SCHEMA = describe(ROWS)
INPUTS = Inputs.read(ROWS, SCHEMA, ("x", "y", "c"), ())
X, Y = Variable("x"), Variable("y")

numbers = st.sampled_from([1.0, 1.0, -1.0, 0.3, 0.3, -0.7, 2.1])
leaves = st.one_of(
    st.sampled_from([X, Y, Missing("x"), Threshold("y", 1.5), Threshold("x", 0.1, negated=True)]),
    st.builds(OneOf, st.just("c"), st.sampled_from([("a",), ("b",), ("b", "c")]), st.booleans()),
)
SETTINGS = [("max", (0.21,)), ("min", (0.63,)), ("power", (2.0,)), ("power", (1.3,)), ("besselj", (0.7,))]
SETTINGS += [(name, ()) for name in ("abs", "tanh", "sin", "cos", "exp", "log")]


def sums(factors):
    terms = st.builds(Term, numbers, st.lists(factors, min_size=1, max_size=2).map(tuple))
    return st.builds(Sum, st.just(0.0) | numbers, st.lists(terms, min_size=1, max_size=3).map(tuple))


def nested(factors):
    return sums(factors) | st.builds(
        lambda pair, u: Apply(pair[0], u, pair[1]), st.sampled_from(SETTINGS), sums(factors)
    )


trees = sums(st.recursive(leaves, nested, max_leaves=5))
finite_trees = trees.filter(
    lambda tree: is_finite(tree, box_of(SCHEMA)) and np.abs(tree.evaluate(INPUTS)).max() < 1e3
)


def problem_for(target, link="identity"):
    return Problem(INPUTS, target, np.full(len(ROWS), 1 / np.sqrt(len(ROWS) * target.var())), link)


@given(trees)
def test_size_is_the_count_of_sympy_nodes_with_one_for_each_level(tree):
    further_levels = sum(len(node.levels) - 1 for node in walk(tree) if isinstance(node, OneOf))
    assert tree.size == len(list(sympy.preorder_traversal(to_sympy(tree)))) + further_levels


@given(finite_trees)
def test_tidying_changes_no_value(tree):
    expected = tree.evaluate(INPUTS)
    assert tidy(tree).evaluate(INPUTS) + 0 * expected == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("tree", "written"),
    [
        (affine(Apply("max", affine(X, 3, 6), (9.0,)), 2, 1), "6*Max(1, x) + 13"),
        (affine(Apply("max", affine(X, -2), (4.0,)), 3), "-6*Min(-2, x)"),
        (Sum(0, (Term(3, (affine(X, 2, 4), Y)),)), "6*y*(x + 2)"),
        (Sum(0, (Term(2, (X,)), Term(2, (Y,)), Term(1, (X, X)))), "x**2 + 2*(x + y)"),
        (Sum(0, (Term(2, (OneOf("c", ("a",)),)), Term(2, (OneOf("c", ("b",)),)))), "2*[c in {'a', 'b'}]"),
    ],
)
def test_tidying_saves_nodes(tree, written):
    assert str(to_sympy(tidy(tree))) == written and tidy(tree).size < tree.size


@given(finite_trees, st.sampled_from(["identity", "logit"]))
def test_the_jacobian_equals_differences(tree, link):
    near = expit(tree.evaluate(INPUTS) + ROWS.y.to_numpy() / 3)  # far from it, the slope is raised on purpose
    problem = Problem(INPUTS, near, np.full(len(ROWS), 0.1), link)
    trace = Trace(tree, problem)
    assume(
        trace.theta
        and not any(isinstance(node, Apply) and node.family in ("abs", "max", "min") for node in walk(tree))
    )
    with np.errstate(all="ignore"):
        jacobian = trace.jacobian(problem.slope(problem.output(trace.root.forward(trace.theta))))
        for row, step in zip(jacobian, 1e-7 * np.eye(len(jacobian)), strict=True):
            ahead, behind = (trace.at((trace.theta + sign * step).tolist()) for sign in (1, -1))
            assume(is_finite(ahead, box_of(SCHEMA)) and is_finite(behind, box_of(SCHEMA)))
            change = problem.output(ahead.evaluate(INPUTS)) - problem.output(behind.evaluate(INPUTS))
            assert row == pytest.approx(problem.scale * change / 2e-7, rel=1e-3, abs=1e-5)


def test_a_factor_that_is_only_a_constant_has_its_row_of_the_jacobian():
    trace = Trace(Sum(0, (Term(1, (Y,)), Term(1, (Sum(0.0),)))), problem_for(ROWS.y.to_numpy()))
    trace.root.forward(trace.theta)
    assert (trace.jacobian(np.full(len(ROWS), 0.37)) == 0.37).all()


@given(finite_trees)
def test_a_tree_is_finite_throughout_its_limits(tree):
    limits = widest_limits((tree,), SCHEMA, lambda column, value: True)
    wild = ROWS.assign(**{name: RNG.normal(size=300) * 10.0 ** RNG.integers(-3, 9, 300) for name in "xy"})
    assert np.isfinite(tree.evaluate(Inputs.read(wild, SCHEMA, ("x", "y", "c"), limits))).all()


def test_limits_stop_at_a_pole_and_are_wide_elsewhere():
    tree = Sum(0, (Term(1, (Apply("power", affine(Y, 1, 0.1), (-1.0,)),)), Term(2, (X,))))
    y, x = widest_limits((tree,), SCHEMA, lambda column, value: True)
    assert -0.1 < y.low < 0.5 and y.high > 1000 and x.low < -1000


def test_tuning_moves_the_parameters_of_g_functions():
    def tree(exponent, order):
        return Sum(
            0,
            (Term(1, (Apply("power", affine(Y), (exponent,)), Apply("besselj", affine(Y, 2.0), (order,)))),),
        )

    tuned, loss = tune(tree(1.1, 0.9), problem_for(tree(1.7, 1.35).evaluate(INPUTS)), 30)
    assert [node.parameters[0] for node in tuned.terms[0].factors] == pytest.approx(
        [1.7, 1.35]
    ) and loss < 1e-15


def test_the_estimated_cost_of_a_cut_or_a_tie_is_exact_for_a_linear_equation():
    problem = problem_for(1.3 * INPUTS.values["x"] + np.sin(ROWS.y.to_numpy()) + 0.8 * ROWS.y.to_numpy())
    start = Sum(0.1, (Term(0.1, (X,)), Term(0.2, (Y,)), Term(0.3, (Threshold("y", 1.5),))))
    view = Linearised(fit := Fit(*tune(start, problem, 5)), problem)
    moves = [move for move in cuts(view) + ties(view) if move.key[-1] in ("term", "tie")]
    assert len(moves) >= 5
    for move in moves:
        assert fit.loss - tune(tidy(move.build()), problem, 5)[1] == pytest.approx(move.gain, rel=1e-2)


def test_informative_rows_estimate_the_loss_better_than_a_plain_sample():
    problem = problem_for(np.exp(2 * INPUTS.values["x"]))
    tree, rng = affine(X, 8, 5), np.random.default_rng(0)
    informative = [problem.informative(tree, 60, rng)[1].loss(tree) for _ in range(200)]
    plain = [problem.take(rng.permutation(300)[:60]).loss(tree) for _ in range(200)]
    assert np.mean(informative) == pytest.approx(problem.loss(tree), rel=0.02)
    assert np.std(informative) < 0.7 * np.std(plain)


def test_a_long_term_is_legible_only_as_a_gate_before_a_list():
    steps = Sum(1, tuple(Term(0.1 * k + 2, (Threshold("y", 0.2 * k),)) for k in range(9)))
    assert illegible_nodes(Sum(0, (Term(2, (X, steps)),))) == 0
    assert illegible_nodes(Sum(0, (Term(2, (steps, steps)),))) == 2 + 2 * steps.size
