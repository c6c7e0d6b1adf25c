"""One table of awkward equations runs through every export, and each must give the evaluator's numbers."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import duckdb
import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.errors import InputError
from governance.meijer.catalogue import FAMILIES
from governance.metamodel import Metamodel
from governance.metamodel.expression import (
    Apply,
    Leaf,
    Limit,
    Missing,
    OneOf,
    Sum,
    Term,
    Threshold,
    Variable,
    affine,
    walk,
)
from governance.metamodel.symbolic import to_sympy
from governance.tabular import Column, Feature, Schema

NAMES = [
    *("N", "S", "lambda", "a %", "a b", "a_b", "np", "frame", "score", "select", "x1", "7", "größe", "年齢"),
    *('say "hi"', "it's", "a\nb", "back\\slash", "`tick`", "$x^2_{i}$ & #~", "<script>alert(1)</script>"),
    *('"; DROP TABLE data; --', "'''\"\"\"\nraise SystemExit", "\\end{align*}\\input{x}", "{0} %s ?"),
]
LEVELS = (*NAMES, "NA", "None", "007", "", " padded ", "nul\0inside")
TASKS = {"identity": "regression", "log": "regression", "logit": "binary", "softmax": "multiclass"}


def equation(columns, *expressions, link="identity", classes=(), limits=()):
    schema = Schema(tuple(columns), tuple(Feature(column.name, (column.name,)) for column in columns))
    return Metamodel(schema, TASKS[link], classes, link, expressions, tuple(limits))


def weighted(*factors, constant=0.25):
    """A different weight for each factor, so that no two can be mistaken for each other."""
    weights = ((-1) ** place * (place + 2) / 8 for place in range(len(factors)))
    return Sum(constant, tuple(Term(weight, (one,)) for weight, one in zip(weights, factors, strict=True)))


def number(name):
    return Column(name, "number", low=0, high=10, typical=3)


def one_function(family, parameters, values):
    function = Apply(family, affine(Variable("x")), parameters)
    return equation([number("x")], affine(function)), pd.DataFrame({"x": values})


def cases():
    x, y, rng = Variable("x"), Variable("y"), np.random.default_rng(0)
    xy = [number("x"), number("y")]
    plain = pd.DataFrame({"x": [0.5, 2, 3, 9], "y": [4.0, 1, 0, 7]})
    wild = pd.DataFrame(
        {"x": [np.nan, -np.inf, np.inf, -5, 1e300, 2], "y": [1, np.inf, np.nan, 2, -1e300, 5]}
    )
    limits = [Limit("x", 0.1, 20), Limit("y", -10, 20)]
    curved = weighted(
        Apply("log", affine(x)), Apply("power", affine(x), (-1 / 3,)), y, Missing("x"), Missing("y", True)
    )
    yield (
        "names",
        (
            equation([*map(number, NAMES)], weighted(*map(Variable, NAMES), *map(Missing, NAMES))),
            pd.DataFrame({name: [*rng.random(3), None] for name in NAMES}),
        ),
    )
    tests = [OneOf("c", (level,)) for level in LEVELS]
    for dtype in ("object", "string", "category"):
        yield (
            f"levels as {dtype}",
            (
                equation(
                    [Column("c", "category", LEVELS)],
                    weighted(*tests, OneOf("c", LEVELS[:3], True), Missing("c")),
                ),
                pd.DataFrame({"c": pd.Series([*LEVELS, "unseen", "n", "7.0", None], dtype=dtype)}),
            ),
        )
    for levels, other in (((1, -2, 2**60), 2**60 + 1), ((0.1, -2.5), 7.0), ((True,), False)):
        yield (
            f"levels of {type(other).__name__}",
            (
                equation(
                    [Column("c", "category", levels)], weighted(*(OneOf("c", (one,)) for one in levels))
                ),
                pd.DataFrame({"c": pd.Categorical([*levels, other])}),
            ),
        )
    for link in ("identity", "log", "logit"):
        yield (
            f"missing, infinite and out of range, {link}",
            (equation(xy, curved, link=link, limits=limits), wild),
        )
        yield f"extreme scores, {link}", (equation(xy, affine(x, 400, -1500), link=link), plain)
    yield (
        "classes",
        (
            equation(
                xy, curved, Sum(), affine(y, 90), link="softmax", classes=tuple(NAMES[-4:-1]), limits=limits
            ),
            wild,
        ),
    )
    yield "unnamed classes", (equation(xy, affine(x), affine(y), link="softmax"), plain)
    yield "constant", (equation(xy, Sum(-0.4), link="logit", classes=("no", NAMES[-3])), plain)
    yield "on a threshold", (equation(xy, weighted(Threshold("x", 2), Threshold("x", 3, True))), plain)
    yield "tiny and huge", (equation(xy, Sum(1e-7, (Term(1.5e-17, (x, y)), Term(-3e-7, (x,))))), plain * 1e7)
    nested = Term(-1, (affine(x, -1, 2), Apply("power", affine(y, -1), (2,)), Sum(-2.0)))
    stacked = Apply("power", affine(Apply("power", affine(x), (2,))), (3,))
    yield "signs and brackets", (equation(xy, Sum(0, (nested, Term(1 / 3, (stacked,))))), plain)
    inner = Apply("besselj", affine(Apply("power", affine(x), (0.5,)), 10), (0,))
    yield "special within special", (equation(xy, affine(Apply("erf", weighted(inner, y)))), plain)
    types = {"int8": [100, -7], "float32": [0.1, 2.7], "Int64": [None, 4], "bool": [True, False]}
    types |= {"boolean": [None, True], "uint8": [0, 255]}
    yield (
        "flags and narrow types",
        (
            equation(
                [Column(name, "flag" if "bool" in name else "number", typical=1) for name in types],
                Sum(0, tuple(Term(place + 1, (Variable(name),) * 2) for place, name in enumerate(types))),
            ),
            pd.DataFrame({name: pd.Series(values, dtype=name) for name, values in types.items()}),
        ),
    )
    moments = pd.Series(pd.to_datetime(["2020-01-01 00:00", "2019-12-31 23:59", "1931-05-06 07:08", None]))
    when = Column("when", "date", low=17000, high=19000, typical=18000.5)
    dated = weighted(affine(Variable("when"), 1, -18262), Threshold("when", 18262), Missing("when"))
    yield "dates", (equation([when], dated), moments.to_frame("when"))
    zoned = moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    yield "dates in a zone", (equation([when], dated), zoned.to_frame("when"))
    for name, family in FAMILIES.items():
        parameters = (1.7,) * len(family.parameter_slopes)
        values = np.array([-30, -5.4, -1, 0.01, 0.3, 1.7, 4, 25])
        yield name, one_function(name, parameters, values[values > family.lowest(*parameters)])


CASES = dict(cases())


def by_json(metamodel, rows):
    text = metamodel.to_json()
    json.loads(text, parse_constant=pytest.fail)
    assert Metamodel.from_json(text) == metamodel
    return Metamodel.from_json(text).predict(rows)


def by_python(metamodel, rows):
    module = {}
    exec(metamodel.to_python(), module)
    return module["predict"](rows)


def by_duckdb(metamodel, rows):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("data", rows)
        return np.array(connection.execute(metamodel.to_sql()).fetchall(), dtype=float)


def by_sqlite(metamodel, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE data ({', '.join(quoted(name) for name in rows)})")
        cells = [[cell(value) for value in row] for row in rows.astype(object).to_numpy()]
        connection.executemany(f"INSERT INTO data VALUES ({', '.join('?' * rows.shape[1])})", cells)
        return np.array(connection.execute(metamodel.to_sql(dialect="sqlite")).fetchall(), dtype=float)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cell(value):
    return None if pd.isna(value) else value.isoformat() if isinstance(value, pd.Timestamp) else value


def by_sympy(metamodel, rows):
    inputs = metamodel.inputs(rows)
    leaves = [node for one in metamodel.expressions for node in walk(one) if isinstance(node, Leaf)]
    leaves = [Variable(leaf.column) if isinstance(leaf, Threshold) else leaf for leaf in leaves]
    values = {to_sympy(leaf): leaf.evaluate(inputs) for leaf in leaves}
    form = metamodel.to_sympy()
    results = [
        form.xreplace({symbol: sympy.Float(column[row]) for symbol, column in values.items()})
        for row in range(len(rows))
    ]
    if metamodel.link == "softmax":
        return np.array([[float(sympy.exp(s) / sum(map(sympy.exp, row))) for s in row] for row in results])
    return np.minimum([float(result.doit()) for result in results], np.exp(700))


def assert_agrees(export, metamodel, rows):
    expected = metamodel.predict(rows)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(
        export(metamodel, rows).reshape(expected.shape), expected, rtol=1e-9, atol=1e-10
    )


def assert_typeset_safely(metamodel):
    lines = sum(map(len, metamodel.written_terms())) + (metamodel.link != "identity")
    assert len(str(metamodel).splitlines()) == lines
    table = ElementTree.fromstring(metamodel.to_mathml())
    assert len(table[0]) == lines
    assert all(element.tag.partition("}")[2].startswith("m") for element in table.iter())
    latex = metamodel.to_latex()
    assert len(latex.splitlines()) == lines + 2
    bare = re.sub(r"\\[#$%&_{}]", "", latex)
    assert bare.count("{") == bare.count("}")
    assert (bare.count("&"), bare.count("\\end"), bare.count("\\input")) == (lines, 1, 0)
    assert not set(bare) & set("#$%~")


@pytest.mark.parametrize("export", [by_json, by_python, by_duckdb, by_sqlite, by_sympy])
@pytest.mark.parametrize("case", CASES)
def test_every_export_gives_the_same_numbers(case, export):
    assert_agrees(export, *CASES[case])


@pytest.mark.parametrize("case", CASES)
def test_users_text_stays_text_and_each_term_has_one_line(case):
    assert_typeset_safely(CASES[case][0])


@pytest.mark.parametrize("case", ["signs and brackets", "tiny and huge", "special within special", "max"])
def test_the_printed_formula_works_out_to_the_prediction(case):
    metamodel, rows = CASES[case]
    formula = sympy.sympify(" ".join(str(metamodel).removeprefix("prediction =").split()))
    worked = [float(formula.subs(row)) for row in rows.to_dict("records")]
    np.testing.assert_allclose(worked, metamodel.predict(rows), rtol=1e-12)


@pytest.mark.parametrize("export", [by_python, by_duckdb, by_sqlite])
@pytest.mark.parametrize(
    ("family", "order"),
    [
        *(("besselj", order) for order in (0, 0.5, -0.3, -3, 2.2, 8, 13.4, 19, 25)),
        *(("besseli", order) for order in (0, -2, -0.4, 3.3, 12.6, 25)),
        *(("lowergamma", order) for order in (0.05, 1, 6.5, 25)),
    ],
)
def test_special_functions_hold_across_their_switch(family, order, export):
    values = np.concatenate([np.geomspace(1e-6, 600, 60), np.arange(1, 100, 0.5), np.arange(1, 100) + 1e-9])
    if order >= 0 or order == round(order):
        values[0] = 0
    assert_agrees(export, *one_function(family, (order,), values))


def test_an_order_too_high_to_export_exactly_is_refused():
    with pytest.raises(InputError, match="up to order 25"):
        one_function("besselj", (60,), [1.0])[0].to_python()


@st.composite
def random_cases(draw):
    text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6)
    names = draw(st.lists(text | st.sampled_from(NAMES), min_size=1, max_size=4, unique_by=str.lower))
    columns, rows, leaves, limits = [], {}, [], []
    for name in names:
        negated = draw(st.booleans())
        if draw(st.booleans()):
            levels = draw(st.lists(text | st.sampled_from(LEVELS[:-1]), min_size=2, max_size=4, unique=True))
            columns.append(Column(name, "category", tuple(levels[1:])))
            cells, dtype = st.sampled_from(levels), draw(st.sampled_from(["object", "string"]))
            leaves.append(OneOf(name, tuple(levels[1:3]), negated))
        else:
            columns.append(number(name))
            limits.append(Limit(name, -4, 12))
            dtype = draw(st.sampled_from(["float64", "float32", "Int8", "boolean"]))
            cells = {"Int8": st.integers(-9, 99), "boolean": st.booleans()}.get(dtype, st.floats(width=32))
            leaves += [Variable(name), Threshold(name, 1, negated)]
        leaves.append(Missing(name, negated))
        rows[name] = pd.Series([draw(cells), *draw(st.tuples(*[st.none() | cells] * 4))], dtype=dtype)

    def sums(factors):
        weights = st.sampled_from([-1, 1, 0.3, -2.5e-5, 2 / 3])
        terms = st.builds(Term, weights, st.lists(factors, min_size=1, max_size=2).map(tuple))
        return st.builds(Sum, st.just(0.0) | weights, st.lists(terms, min_size=1, max_size=3).map(tuple))

    inner = sums(st.sampled_from(leaves))
    functions = st.builds(Apply, st.sampled_from(["tanh", "atan", "sin", "abs", "erf"]), inner)
    hinges = st.builds(Apply, st.sampled_from(["max", "min"]), inner, st.just((-0.5,)))
    link = draw(st.sampled_from(list(TASKS)))
    expressions = [draw(sums(inner | functions | hinges)) for _ in range(3 if link == "softmax" else 1)]
    return equation(columns, *expressions, link=link, limits=limits), pd.DataFrame(rows)


@settings(max_examples=30)
@given(random_cases())
def test_exports_agree_on_random_schemas(case):
    for export in (by_json, by_python, by_duckdb, by_sqlite):
        assert_agrees(export, *case)
    assert_typeset_safely(case[0])


def test_the_text_states_the_link_the_terms_and_the_rules():
    columns = [number("age"), Column("home town", "category", ("Ayr", "Ely", "Rye")), number("unused")]
    score = Sum(
        -1.5,
        (
            Term(0.04, (Apply("power", affine(Variable("age"), 1, -2), (2,)),)),
            Term(-1, (OneOf("home town", ("Ayr", "Rye")), Threshold("age", 5))),
        ),
    )
    metamodel = equation(columns, score, link="logit", classes=("no", "yes"), limits=[Limit("age", -5, 15)])
    assert metamodel.to_text().splitlines() == [
        "P('yes') = 1 / (1 + exp(-score))",
        "score = -1.5",
        "    + 0.04 * (age - 2)^2",
        "    - [`home town` in {'Ayr', 'Rye'}] * [age >= 5]",
        "",
        "A test in [brackets] is 1 where it holds and 0 elsewhere.",
        "",
        "Inputs:",
        "  age: valid from 0 to 10; a value outside -5 to 15 counts as the nearer end; "
        "a missing value counts as 3.",
        "  `home town`: a category; a missing, rare or unseen level is none of the levels named.",
    ]
    assert r"&\quad + 0.04 \cdot \left(\text{age} - 2\right)^{2} \\" in metamodel.to_latex()
    ((constant, square, test),) = metamodel.written_terms()
    assert (constant.features, square.features, test.features) == ((), ("age",), ("home town", "age"))
    shown = "".join(ElementTree.fromstring(test.mathml).itertext())
    assert shown == "−[home\xa0town∈{“Ayr”,“Rye”}]·[age≥5]"


def test_the_written_terms_add_up_to_the_scores():
    metamodel, rows = CASES["classes"]
    inputs = metamodel.inputs(rows)
    for terms, scores in zip(metamodel.written_terms(), metamodel.scores(rows).T, strict=True):
        np.testing.assert_allclose(sum(term.expression.evaluate(inputs) for term in terms), scores)


@pytest.mark.parametrize("case", ["special within special", "on a threshold", "classes", "max", "tanh"])
def test_each_factor_equals_its_g_function(case):
    metamodel, rows = CASES[case]
    inputs = metamodel.inputs(pd.DataFrame({"x": [0.7, 2.6], "y": [1.3, np.nan]})[list(rows)])
    for shown in metamodel.to_meijer():
        function = sympy.lambdify(sympy.Symbol("u"), shown.form.to_sympy(), "mpmath")
        for u, expected in zip(shown.argument.evaluate(inputs), shown.factor.evaluate(inputs), strict=True):
            assert complex(function(mpmath.mpf(u or 1e-30))) == pytest.approx(expected, abs=1e-10)


def test_a_g_function_is_written_with_its_orders():
    assert (
        str(CASES["tanh"][0].to_meijer()[0])
        == "tanh(x) = -1 + 2 * G^{1,1}_{1,1}(1; 1 | exp(2*u)), where u = x"
    )


def test_the_python_file_runs_without_scipy_or_this_package(tmp_path):
    metamodel, rows = CASES["special within special"]
    (tmp_path / "equation.py").write_text(metamodel.to_python(), encoding="utf-8")
    program = (
        "import sys; sys.modules.update(scipy=None, sympy=None, governance=None); import equation, pandas;"
        f"print(equation.predict(pandas.DataFrame({rows.to_dict('list')})).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", program], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(printed), metamodel.predict(rows), rtol=1e-9)


def test_sql_keeps_keys_tells_cases_apart_and_takes_nan_for_missing():
    metamodel = equation([number("a"), number("A")], weighted(Variable("a"), Variable("A")))
    rows = pd.DataFrame({"a": [1.0, 2], "A": [5.0, 7]})
    assert_agrees(by_duckdb, metamodel, rows)
    with duckdb.connect() as connection:
        connection.execute("""CREATE TABLE "my rows" AS SELECT 'k' AS x1, 'NaN'::DOUBLE AS a, 2 AS A_1""")
        result = connection.execute(metamodel.to_sql(table="my rows", keep=["x1"])).df()
    assert result.to_dict("records") == [{"x1": "k", "prediction": 0.25 + 3 / 4 - 2 * 3 / 8}]


def test_the_default_sql_runs_on_sqlite_and_misses_no_column_in_silence():
    metamodel, rows = CASES["classes"]
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("data", connection)
        found = connection.execute(metamodel.to_sql()).fetchall()
    np.testing.assert_allclose(found, metamodel.predict(rows), atol=1e-12)
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        by_sqlite(metamodel, rows[["x"]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', "format 1"),
        ('"family":"log"', '"family":"__import__"', "unknown function"),
        ('"family":"log"', '"family":"power"', "does not take 0 parameters"),
        ('"column":"y","kind"', '"column":"z","kind"', "unknown column 'z'"),
        ('"constant":0.25', '"constant":NaN', "not finite"),
        ('"constant":0.25', '"constant":"0.25"', "format 1"),
        ('"link":"softmax"', '"link":"logit"', "can't have the link"),
        ('"classes":[', '"classes":["more",', "3 equations"),
        ('"low":0.1', '"low":99', "limit on 'x'"),
        ('"kind":"number"', '"kind":"category"', "typical level"),
        ('"columns":["y"]', '"columns":["x"]', "belong to one feature"),
        ('"factors":[{"column":"y","kind":"variable"}]', '"factors":[]', "no factor"),
        ('"kind":"variable"', '"kind":"one_of","levels":[1]', "kind 'one_of'"),
        ("{", "[" * 5000, "format 1"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message):
    text = CASES["classes"][0].to_json()
    assert old in text
    with pytest.raises(InputError, match=message):
        Metamodel.from_json(text.replace(old, new))


def test_an_equation_that_could_not_be_loaded_is_not_saved():
    metamodel, _ = CASES["levels as object"]
    unknown = replace(metamodel, expressions=(affine(OneOf("c", ("private",))),))
    with pytest.raises(InputError, match="must name some of its levels"):
        replace(metamodel, smaller=(unknown,)).to_json()
