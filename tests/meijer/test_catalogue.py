import mpmath
import numpy as np
import pytest
import sympy

from governance.meijer.catalogue import FAMILIES, as_fraction, step_as_meijer

U = sympy.Symbol("u")
SETTINGS = [
    (family, parameters)
    for family in FAMILIES.values()
    for parameters in ([(0.5,), (1.7,), (3.0,)] if family.parameter_slopes else [()])
]
every_family = pytest.mark.parametrize(
    ("family", "parameters"), SETTINGS, ids=[f"{family.name}{list(p)}" for family, p in SETTINGS]
)


def points(family, parameters):
    u = np.array([-2.3, -0.4, 0.3, 0.9, 1.4, 4.1])
    return u[u > family.lowest(*parameters)]


def by_mpmath(form, u):
    an, ap, bm, bq = ([float(value) for value in part] for part in (form.an, form.ap, form.bm, form.bq))
    z, prefactor, offset = (float(sympy.sympify(e).subs(U, u)) for e in (form.z, form.prefactor, form.offset))
    return offset + prefactor * complex(mpmath.meijerg([an, ap], [bm, bq], z))


@every_family
def test_value_equals_the_g_function_and_the_sympy_form(family, parameters):
    u = points(family, parameters)
    value = family.value(u, *parameters)
    assert value == pytest.approx([by_mpmath(family.as_meijer(U, *parameters), at) for at in u], abs=1e-12)
    form = family.to_sympy(U, *parameters)
    assert value == pytest.approx([float(form.subs(U, at)) for at in u], abs=1e-12)
    assert len(list(sympy.preorder_traversal(form))) == family.size + 1


@every_family
def test_slopes_equal_differences_of_the_g_function(family, parameters):
    u, step = points(family, parameters), 1e-5

    def g(shift, *moved):
        return np.array([by_mpmath(family.as_meijer(U, *moved), at + shift) for at in u])

    expected = (g(step, *parameters) - g(-step, *parameters)) / (2 * step)
    assert family.slope(u, *parameters) == pytest.approx(expected, rel=1e-6, abs=1e-7)
    for slope, parameter in zip(family.parameter_slopes, parameters, strict=True):
        expected = (g(0, parameter + step) - g(0, parameter - step)) / (2 * step)
        assert slope(u, parameter)[u > 0] == pytest.approx(expected[u > 0], rel=1e-6, abs=1e-7)


def test_a_threshold_test_is_a_g_function():
    assert [by_mpmath(step_as_meijer(U), u) for u in (-1.0, 0.5)] == [0, 1]


@pytest.mark.parametrize(
    ("exponent", "space"), [(2, "polynomial"), (-1, "algebraic"), (1 / 3, "algebraic"), (1.7, "closed-form")]
)
def test_the_space_of_a_power_depends_on_its_exponent(exponent, space):
    assert FAMILIES["power"].space(exponent) == space


def test_only_small_fractions_are_written_as_fractions():
    assert (as_fraction(0.5), as_fraction(7073.0), as_fraction(7073.5)) == (0.5, 7073, None)
