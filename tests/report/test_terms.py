import numpy as np
import pytest

from governance.metamodel import Metamodel
from governance.metamodel.expression import Apply, Inputs, Missing, OneOf, Term, Threshold, Variable, affine
from governance.report.terms import describe_term
from governance.tabular import Column, Feature, Schema

COLUMNS = (
    Column("age", "number", low=20, high=80, typical=40, integer=True),
    Column("debt", "number", low=1, high=1000, typical=50),
    Column("region", "category", levels=("north", "south", "west")),
    Column("owner", "flag", high=1),
    Column("opened", "date", low=18262, high=19000, typical=18500, integer=True),
)
SCHEMA = Schema(COLUMNS, tuple(Feature(column.name, (column.name,)) for column in COLUMNS))
AGE, DEBT = Variable("age"), Variable("debt")
RNG = np.random.default_rng(0)
POPULATION = Inputs(
    SCHEMA,
    {one.name: RNG.integers(one.low, (one.high or 2) + 1, 200).astype(float) for one in COLUMNS},
    {one.name: np.zeros(200, dtype=bool) for one in COLUMNS},
)


def sentence(coefficient, *factors, link="identity"):
    equation = Metamodel(SCHEMA, "regression", (), link, ())
    return describe_term(Term(coefficient, factors), 0.25, equation, {"age": "years"}, POPULATION)


@pytest.mark.parametrize(
    ("coefficient", "factors", "expected"),
    [
        (-2, [Threshold("age", 30, True)], "Subtracts 2 where age is under 30 years (25% of rows)."),
        (
            3,
            [OneOf("region", ("north", "west")), Missing("debt")],
            "Adds 3 where region is north or west and debt is missing (25% of rows).",
        ),
        (1, [Threshold("opened", 18628)], "Adds 1 where opened is 2021-01-01 or later (25% of rows)."),
        (0.03, [AGE], "Each rise of 10 years in age adds 0.3."),
        (
            -0.5,
            [DEBT, Variable("owner")],
            "Where owner is true (25% of rows), each rise of 100 in debt subtracts 50.",
        ),
        (
            0.1,
            [Apply("min", affine(AGE), (50,))],
            "This rises by 3 as age goes from 20 to 50 years, and is flat above that.",
        ),
        (-1, [Apply("log", affine(DEBT))], "This falls by 6.9 as debt goes from 1 to 1000."),
        (
            -0.01,
            [Apply("power", affine(AGE, 1, -60), (2,))],
            "This rises by 16 as age goes from 20 to 60 years, then falls by 4 up to 80.",
        ),
        (1, [Apply("sin", affine(AGE, 0.5))], "This goes up and down with age, within a span of 2."),
        (1, [AGE, affine(DEBT, -1, 1000)], "On average this falls with debt, and rises with age."),
        (
            1,
            [affine(OneOf("region", ("west",)), -1, 2), affine(DEBT, 1, 1e5)],
            "On average this is lower where region is west; it depends less on debt.",
        ),
        (1, [affine(AGE, 1, -50), DEBT], "On average this rises with age, and varies with debt."),
    ],
)
def test_a_term_is_told_as_it_behaves(coefficient, factors, expected):
    assert sentence(coefficient, *factors) == expected


def test_a_shift_inside_a_link_is_told_as_a_factor():
    assert sentence(0.693, Variable("owner"), link="logit").startswith("Multiplies the odds by 2 where")
    assert sentence(-0.0693, AGE, link="log").endswith("multiplies the prediction by 0.5.")
