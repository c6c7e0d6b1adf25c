from itertools import product

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from governance.errors import InputError
from governance.meijer import MeijerG, curve

ORDERS = [(m, n, p, q) for m, n, p, q in product(range(4), repeat=4) if m <= q and n <= p and p + q]
POINTS = np.array([0.02, 0.3, 0.7, 1.5, 4.0, 25.0])
x = sympy.Symbol("x", positive=True)
KNOWN = [
    (([2], [2, 2], [], [1]), x),
    (([], [], [0], []), sympy.exp(-x)),
    (([], [], [1.7], []), x ** sympy.Rational(17, 10) * sympy.exp(-x)),
    (([1], [], [], []), sympy.exp(-1 / x)),
    (([1, 1], [], [1], [0]), sympy.log(1 + x)),
    (([0], [], [1], []), x / (1 + x) ** 2),
    (([], [], [0], [0.5]), sympy.cos(2 * sympy.sqrt(x)) / sympy.sqrt(sympy.pi)),
    (([0.5, 1], [], [0.5], [0]), 2 * sympy.atan(sympy.sqrt(x))),
    (([1], [], [0.5], [0]), sympy.sqrt(sympy.pi) * sympy.erf(sympy.sqrt(x))),
    (([], [], [0], [0]), sympy.besselj(0, 2 * sympy.sqrt(x))),
    (([], [], [-1], [1]), sympy.besselj(2, 2 * sympy.sqrt(x))),
    (([], [], [0, 0], []), 2 * sympy.besselk(0, 2 * sympy.sqrt(x))),
    (([], [1], [0, 0], []), -sympy.Ei(-x)),
    (([], [1], [0], []), sympy.Piecewise((1, x <= 1), (0, True))),
    (([], [2], [0], []), sympy.Piecewise((1 - x, x <= 1), (0, True))),
    (([1], [], [], [0]), sympy.Piecewise((0, x <= 1), (1, True))),
]


@pytest.fixture
def doubles_only(monkeypatch):
    """Or a comparison with mpmath could be one of mpmath with itself."""
    monkeypatch.setattr(curve, "in_high_precision", lambda *_: pytest.fail("it fell back on mpmath"))


def split(values, orders):
    m, n, p, _ = orders
    return [list(values[:n]), list(values[n:p]), list(values[p : p + m]), list(values[p + m :])]


def oracle(lists, point):
    an, ap, bm, bq = lists
    past_singularity = len(an + ap) == len(bm + bq) and (len(bm) - len(ap)) % 2 == 0 and point > 1
    series = 2 if past_singularity else None  # where mpmath may otherwise go round x = 1 and turn complex
    return mpmath.meijerg([an, ap], [bm, bq], point, series=series, zeroprec=1000).real


def assert_values(lists, points, least_scale=0):
    expected = np.array([float(oracle(lists, point)) for point in points])
    # The scale is taken nearby, so that a huge value at one end can't hide errors at the other.
    padded = np.pad(np.abs(expected), 1)
    scale = np.max([padded[:-2], padded[1:-1], padded[2:]], axis=0).clip(least_scale)
    assert (np.abs(MeijerG(*lists)(points) - expected) <= 1e-10 * scale).all()


def assert_derivatives(lists, point, rng):
    """Along one random direction in x and all parameters, which a fault in any of them would spoil."""
    function = MeijerG(*lists)
    found = np.append(function.parameter_gradient([point])[0], function.derivative(point))
    direction = rng.normal(size=len(found))

    def moved(step):
        shifts = iter(step * float(value) for value in direction)
        return oracle([[value + next(shifts) for value in values] for values in lists], point + next(shifts))

    with mpmath.workdps(30):
        step = mpmath.mpf(1e-10)
        expected = float((moved(step) - moved(-step)) / (2 * step))
    assert found @ direction == pytest.approx(expected, abs=1e-7 * np.abs(found).max())


@pytest.mark.parametrize("orders", ORDERS, ids=str)
def test_every_order_matches_mpmath_without_its_help(orders, doubles_only):
    rng = np.random.default_rng(orders)
    lists = split(rng.uniform(-2.5, 2.5, sum(orders[2:])).tolist(), orders)
    assert_values(lists, POINTS)
    assert_derivatives(lists, rng.choice(POINTS), rng)


@settings(max_examples=60)
@given(
    st.sampled_from(ORDERS), st.lists(st.integers(-12, 12), min_size=6, max_size=6), st.sampled_from(POINTS)
)
def test_quarters_where_poles_coincide_and_cancel_match_mpmath(orders, quarters, point):
    lists = split([count / 4 for count in quarters[: sum(orders[2:])]], orders)
    if any(a > b and (a - b).is_integer() for a in lists[0] for b in lists[2]):
        with pytest.raises(InputError, match="does not exist"):
            MeijerG(*lists)
        return
    # mpmath resolves coinciding poles slowly, so it gets parameters that are apart by next to nothing.
    with mpmath.workdps(100):
        nudges = iter(mpmath.sqrt(prime) * 1e-30 for prime in (2, 3, 5, 7, 11, 13))
        apart = [[value + next(nudges) for value in values] for values in lists]
        expected = np.array([float(oracle(apart, near)) for near in (point, 0.6 * point)])
    assert MeijerG(*lists)(point) == pytest.approx(expected[0], abs=1e-10 * np.abs(expected).max() + 1e-14)


@pytest.mark.parametrize(
    "lists",
    [
        ([2.3], [], [-1.4], [0.2]),  # interleaved
        ([2.9, 1.2], [0.3], [-2.2, -0.5], [1.1]),
        ([1.00001], [], [0], [0.4]),  # nearly pinched
        ([], [], [0.5, 0.5, 0.5], []),  # triple poles
        ([], [], [0, 1], [0.3]),
        ([0.2], [], [0.3, 0.3 + 1e-9], []),  # nearly double
        ([], [3], [0], [0.5]),  # a polynomial, whose gradient is not one
        ([], [], [-1], [1]),  # its first poles are cancelled
        ([], [0.4, 1.9], [0.1], [0.6]),  # m + n < p: its series, continued past 1
    ],
    ids=str,
)
def test_awkward_poles(lists, doubles_only):
    assert_values(lists, POINTS[:-1])
    assert_derivatives(lists, 1.5, np.random.default_rng(0))


@pytest.mark.parametrize(
    "lists",
    [
        ([], [0.4], [0.1], []),
        ([0.3], [1.2], [0.1], [-0.6]),
        ([], [1.3, 0.9], [0.1, 0.45], []),
        ([0.3, 0.8], [], [], [0.2, -0.9]),
        ([0.3, 0.7], [], [0.1], [-0.6]),
        ([0.3, 0.7], [], [0.1, 0.25], []),
    ],
    ids=str,
)
def test_both_sides_of_one(lists, doubles_only):
    gaps = np.array([0.1, 1e-3, 1e-7, 1e-13])
    for points in (1 - gaps, 1 + gaps):
        assert_values(lists, points, least_scale=1e-3)  # some vanish at 1
    assert_derivatives(lists, 0.999, np.random.default_rng(0))
    assert_derivatives(lists, 1.001, np.random.default_rng(0))


def test_three_by_three_near_one_where_it_is_a_fractional_integral(doubles_only):
    # A pair cancels, and G^{2,0}_{2,2} = x^b₁ (1 − x)^(c − 1) ₂F₁(a₂ − b₂, a₁ − b₂; c; 1 − x) / Γ(c).
    points, c = 1 - np.geomspace(1e-12, 0.5, 9), 1.3 + 0.2 - 0.1 - 0.9
    expected = (
        points**0.1 * (1 - points) ** (c - 1) * special.hyp2f1(-0.7, 0.4, c, 1 - points) / special.gamma(c)
    )
    np.testing.assert_allclose(
        MeijerG([], [1.3, 0.2, 0.55], [0.1, 0.9, 0.55], [])(points), expected, rtol=1e-10
    )


def test_the_limit_at_a_singular_one():
    lists = ([0.3], [0.5], [0.1], [-0.4])  # it nears its limit only as (1 − x)^0.1
    assert MeijerG(*lists)(1) == pytest.approx(float(oracle(lists, 1)), rel=1e-10)
    assert MeijerG(*lists).derivative(1) in (np.inf, -np.inf)
    assert_derivatives(([0.3], [2.2], [0.1], [-0.9]), 1.0, np.random.default_rng(0))
    assert MeijerG([], [1], [0], [])(1) == pytest.approx(1)
    assert MeijerG([], [0.5], [0], [])(1) == np.inf


@pytest.mark.parametrize(
    ("lists", "value", "slope"),
    [
        (([], [], [0], []), 1, -1),
        (([], [], [0.5], []), 0, np.inf),
        (([], [], [-0.5], []), np.inf, -np.inf),
        (([1, 1], [], [1], [0]), 0, 1),
        (([], [], [0, 0], []), np.inf, -np.inf),  # a logarithm
        (([], [], [-1], [1]), 0, 0.5),  # its poles at −1 and 0 are cancelled
        (([1], [], [], []), 0, 0),
        (([2], [2, 2], [], [1]), 0, 1),
        (([1], [0.5], [], []), np.nan, np.nan),  # cos(2/√x)
        (([1], [1], [], []), 0, np.nan),  # J₀(2/√x)
    ],
    ids=str,
)
def test_the_limit_at_zero(lists, value, slope):
    function = MeijerG(*lists)
    np.testing.assert_allclose([function(0), function.derivative(0)], [value, slope], atol=1e-12)


def test_the_gradient_at_zero():
    # Γ(1 − a + b) x^b (1 + x)^(a − b − 1)
    found = MeijerG([-1.5], [], [0], []).parameter_gradient([0])
    np.testing.assert_allclose(found, [[-special.gamma(2.5) * special.digamma(2.5), -np.inf]])


@pytest.mark.parametrize(("lists", "form"), KNOWN, ids=str)
def test_familiar_functions(lists, form, doubles_only):
    function, points = MeijerG(*lists), np.geomspace(3e-3, 300, 200)
    for found, exact in ((function, form), (function.derivative, form.diff(x))):
        expected = sympy.lambdify(x, exact, "scipy")(points)
        np.testing.assert_allclose(found(points), expected, rtol=1e-10, atol=1e-12)
    assert function.to_sympy() == form


def test_small_values_keep_their_digits(doubles_only):
    points = np.geomspace(1e-60, 600, 30)
    function = MeijerG([], [], [0], [])
    np.testing.assert_allclose(function(points), np.exp(-points), rtol=1e-10)
    np.testing.assert_allclose(function.derivative(points), -np.exp(-points), rtol=1e-10)
    assert function(1e6) == 0
    assert MeijerG([1, 1], [], [1], [0])(1e100) == pytest.approx(100 * np.log(10), rel=1e-11)


def test_where_doubles_would_fail_the_answer_is_still_right():
    lists = ([], [2.5, 2], [-1.5, 1], [1.5])  # the solution that grows like e^x has a coefficient of just 0
    assert_values(lists, np.array([40.0, 60.0]))
    assert MeijerG([], [0.5], [0], [0.3])(2000) == np.inf
    assert MeijerG([], [], [0], [0])(1e12) == pytest.approx(special.j0(2e6), rel=1e-7)


def test_with_no_familiar_form_it_stays_a_g_function():
    form = MeijerG([0.3], [1.1], [0.2, 0.75], [0.4]).to_sympy(sympy.Symbol("z") ** 2)
    assert (form.func, form.argument) == (sympy.meijerg, sympy.Symbol("z") ** 2)
    assert form.an == (sympy.Rational(3, 10),)


def test_shapes_follow_the_argument_and_nan_stays_nan():
    function = MeijerG([0.5], [0.2], [0.1], [])
    grid = np.array([[3, np.nan, 0.5], [1, 2, 3]])
    np.testing.assert_allclose(function(grid), [[function(value) for value in row] for row in grid])
    assert np.isnan(function(grid)).sum() == 1
    assert isinstance(function(2), float)
    assert function.parameter_gradient([1, 2]).shape == (2, 3)
    assert function.parameter_gradient([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("lists", "point", "message"),
    [
        (([2.3], [], [0.3], []), 1, "does not exist for 2.3 in an and 0.3 in bm"),
        (([], [], [], []), 1, "must be 1 to 3"),
        (([], [], [0, 1], [2, 3]), 1, "q = 4"),
        (([np.nan], [], [0], []), 1, "an must hold numbers"),
        (([], [], [1j], []), 1, "bm must be a list of real numbers"),
        (([], [], 0, []), 1, "bm must be a list"),
        (([], [], [0], []), -1, "at least 0"),
        (([], [], [0], []), np.inf, "finite"),
        (([], [], [0], []), 1j, "real numbers"),
    ],
)
def test_bad_input_is_named(lists, point, message):
    with pytest.raises(InputError, match=message):
        MeijerG(*lists)(point)
