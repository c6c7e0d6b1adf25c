"""Models that are formulas come back in their own form, or as its image in a smaller space."""

import numpy as np
import pytest
import sympy
from scipy import special

from governance.meijer.catalogue import FAMILIES, SPACES
from governance.metamodel import fit_metamodel
from governance.metamodel.expression import Apply, Inputs, Threshold, Variable, affine, walk
from governance.metamodel.search.projection import project
from governance.tabular import describe, uniform_rows

x, y = sympy.symbols("x y")
TABLE_2 = [sympy.exp(-3 * x), x / (x + 1) ** 2, sympy.sin(x), sympy.besselj(0, 10 * sympy.sqrt(x))]


def fit(formula, span=(0, 1), **options):
    """The fit, and 1 − R² on fresh points."""
    symbols = sorted(formula.free_symbols, key=str)
    function = sympy.lambdify(symbols, formula, [{"lowergamma": FAMILIES["lowergamma"].value}, "scipy"])
    box = {str(symbol): span for symbol in symbols}
    g = fit_metamodel(
        lambda rows: function(*rows.T.to_numpy()), uniform_rows(box, 1000), task="regression", **options
    )
    fresh = uniform_rows(box, 1000, seed=1)
    truth = function(*fresh.T.to_numpy())
    return g, np.mean((truth - g.predict(fresh)) ** 2) / truth.var()


def skeleton(expression):
    """With every constant blanked."""
    return expression.func.__name__ if not expression.is_Number else "c", sorted(
        map(skeleton, expression.args)
    )


@pytest.mark.parametrize("span", [(0, 1), (0.01, 5)])
@pytest.mark.parametrize("formula", TABLE_2, ids=str)
def test_the_papers_functions_come_back_exactly(formula, span):
    g, error = fit(formula, span)
    assert g.to_sympy().doit() == formula and error < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_they_come_back_with_random_constants(seed):
    a, b, k, order = np.random.default_rng(seed).uniform([0.5, 0.3, 2, 0.1], [3, 3, 7, 3]).tolist()
    for formula in (
        a * sympy.exp(-k * x) + b,
        a * x / (x + b) ** 2,
        a * sympy.sin(k * x),
        sympy.besselj(order, 2 * k * sympy.sqrt(x)),
        x**a * sympy.exp(-k * x),
    ):
        g, error = fit(formula)
        assert skeleton(g.to_sympy().doit()) == skeleton(formula) and error < 1e-6, g


@pytest.mark.parametrize(
    "formula",
    [x * y * (1 - y * sympy.exp(-x)), 2 * sympy.cos(5 * x) + y**2, sympy.tanh(3 * x - 2 * y)],
    ids=str,
)
def test_formulas_of_two_columns_come_back(formula):
    g, _ = fit(formula, max_size=30)
    assert sympy.expand(g.to_sympy().doit() - formula) == 0


def test_only_the_analytic_space_has_the_further_special_functions():
    formula = sympy.erf(3 * x - 1)
    assert fit(formula, space="analytic")[0].to_sympy().doit() == formula
    g, error = fit(formula, max_size=20)
    assert not g.to_sympy().has(sympy.erf) and error < 1e-4


@pytest.mark.parametrize(
    ("formula", "papers"), list(zip(TABLE_2, [0.995, 0.985, 0.999, 0.99], strict=True)), ids=str
)
def test_polynomial_fits_at_least_match_the_papers(formula, papers):
    """The paper's last figure is −4.75, which would test nothing."""
    g, error = fit(formula, space="polynomial", max_size=40)
    assert g.to_sympy().is_polynomial(x) and 1 - error > papers


def test_the_algebraic_space_keeps_a_ratio_and_approximates_the_rest():
    assert fit(TABLE_2[1], space="algebraic")[0].to_sympy().doit() == TABLE_2[1]
    g, error = fit(x**1.7 * sympy.exp(-4.2 * x), space="algebraic", max_size=30)
    assert g.to_sympy().is_algebraic_expr(x) and error < 1e-3


@pytest.mark.parametrize("space", SPACES[:2])
def test_the_smaller_spaces_have_no_threshold_tests(space):
    rows = uniform_rows({"x": (-1, 1), "y": (0, 1)}, 1000)
    g = fit_metamodel(
        lambda rows: (rows.x > 0.2) + 2.0 * rows.y.round(1), rows, task="regression", space=space, max_size=20
    )
    nodes = list(walk(g.expressions[0]))
    assert not any(isinstance(node, Threshold) for node in nodes)
    assert {node.family for node in nodes if isinstance(node, Apply)} <= {"power"}
    assert set(g.features) == {"x", "y"}


def test_projection_takes_a_nearby_setting_if_there_is_one_and_else_a_chebyshev_series():
    rows = uniform_rows({"x": (0, 1)}, 500)
    inputs = Inputs.read(rows, describe(rows), ("x",), ())

    def applied(family, *parameters):
        return affine(Apply(family, affine(Variable("x")), parameters))

    assert project(applied("power", 2.04), inputs, "polynomial", 40) == applied("power", 2.0)
    assert project(applied("power", 0.52), inputs, "algebraic", 40) == applied("power", 0.5)
    series = project(applied("besselj", 1.0), inputs, "polynomial", 40)
    assert {node.family for node in walk(series) if isinstance(node, Apply)} == {"power"}
    assert series.evaluate(inputs) == pytest.approx(special.j1(rows.x), abs=1e-4)
