"""Random trees go through the evaluator, Python itself, the parser, the simplifier and JSON."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.errors import InputError
from governance.programs import Program, Rule, Scores, parse_rule, programs_from_json, programs_to_json
from governance.programs import language as lang
from governance.programs.program import branch_taken
from governance.programs.simplifying import simplify

NUMBERS = ["N", "lambda", "a %", "a b", "a_b", "row", "pd", "µ", "it's\n\"", "True", "0"]
LEVELS = ["x", "it's", "'); import os #", "é\\"]
rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {name: rng.choice([-1, 0, 0.5, 1, 2, np.nan, np.inf], 60) for name in NUMBERS}
    | {
        "Married": rng.choice([0, 1, np.nan], 60),
        "job": pd.Series(rng.choice(np.array([*LEVELS, "rare", None], dtype=object), 60), dtype="category"),
        "opened": pd.to_datetime(rng.choice(["2020-01-01", "2020-06-01", "2021-01-01", "NaT"], 60)),
    }
)
RECORDS = FRAME.astype(object).where(FRAME.notna(), np.nan).to_dict("records")

relations = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
numbers = st.sampled_from([-1.0, 0.0, 0.5, 1.0, 1e-7]).map(lang.Number)
variables = st.sampled_from(NUMBERS).map(lang.Variable)


def several(parts):
    return st.lists(parts, min_size=2, max_size=3).map(tuple)


terms = st.recursive(
    numbers | variables,
    lambda inner: st.builds(lang.Arithmetic, st.sampled_from("+-*"), several(inner)),
    max_leaves=4,
)
predicates = st.one_of(
    st.builds(lang.Constant, st.booleans()),
    st.just(lang.Flag("Married")),
    st.builds(lang.Missing, st.sampled_from(["N", "job", "opened"])),
    st.builds(
        lang.Among, st.just("job"), st.lists(st.sampled_from(LEVELS), min_size=1, max_size=3).map(tuple)
    ),
    st.builds(lang.Compare, st.just(lang.Variable("N")), relations, numbers),
    st.builds(lang.Compare, terms, relations, terms),
    st.builds(lang.CompareDate, st.just("opened"), relations, st.just("2020-06-01")),
)
trees = st.recursive(
    predicates,
    lambda inner: st.one_of(
        st.builds(lang.Not, inner),
        st.builds(lang.Logic, st.sampled_from(["and", "or"]), several(inner)),
        st.builds(lang.If, inner, inner, inner),
    ),
    max_leaves=7,
)


def run_in_python(text):
    code = compile(text, "<program>", "eval")
    return [bool(eval(code, {**record, "row": record, "pd": pd})) for record in RECORDS]


def as_program(tree, row=0):
    cells = lang.Cells.of(FRAME.iloc[[row]])
    decision = bool(cells.truth(tree)[0])
    return Program(
        tree, "yes", decision, branch_taken(tree, cells), "faithful", Scores(0.5, 0.8), "usual", 10
    )


@settings(max_examples=80)
@given(trees)
def test_every_form_of_a_program_gives_the_same_answers(tree):
    rule, simple = Rule(tree), Rule(simplify(tree))
    answers = rule.predict(FRAME).tolist()
    assert run_in_python(str(rule)) == answers
    assert parse_rule(str(rule)).predict(FRAME).tolist() == answers
    assert simple.predict(FRAME).tolist() == answers
    assert simple.size <= rule.size
    assert (~Rule(lang.negate(tree)).predict(FRAME)).tolist() == answers
    program = as_program(simple.tree)
    assert (
        programs_from_json(programs_to_json([program])) == [program] == [pickle.loads(pickle.dumps(program))]
    )


@given(trees, st.integers(0, len(FRAME) - 1))
def test_the_branch_holds_for_its_row_and_settles_the_answer(tree, row):
    program = as_program(simplify(tree), row)
    along = parse_rule(program.reason).predict(FRAME)
    assert along[row]
    assert (program.predict(FRAME)[along] == program.decision).all()

    # Python must reach the marked line, and no other.
    lines = [
        line + "; marked = True" * marked for line, marked in map(split_mark, program.listing.split("\n"))
    ]
    names = {**RECORDS[row], "row": RECORDS[row], "pd": pd}
    exec("\n".join(lines), names)
    assert program.listing.count("  # this row") == 1
    assert (bool(names["decision"]), names["marked"]) == (program.decision, True)


def split_mark(line):
    return line.removesuffix("  # this row"), line.endswith("  # this row")


def test_two_thresholds_on_one_column_simplify_soundly():
    tests = [f"N {sign} {cut}" for sign in ("<", "<=", ">", ">=", "==", "!=") for cut in (0, 1)]
    tests += [f"not {test}" for test in tests]
    cells = lang.Cells.of(FRAME)
    for first, second in itertools.product(tests, repeat=2):
        tree = parse_rule(f"{first} and {second}").tree
        assert (cells.truth(simplify(tree)) == cells.truth(tree)).all(), (first, second)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("True", 1),
        ("not Age >= 50", 1),
        ("Debt > 0.4 * Income", 1),
        ("a + b + c > 1", 3),
        ("a and b and c", 5),
        ("not (a or b)", 4),
        ("(CapitalGain > 0 if Hours <= 40 else True) and Married", 6),
    ],
)
def test_size(text, size):
    assert parse_rule(text).size == size


@pytest.mark.parametrize(
    ("text", "simple"),
    [
        ("Married if Gain > 0 else False", "Gain > 0 and Married"),
        ("Age >= 30 and Age >= 50", "Age >= 50"),
        ("Age >= 50 and Age < 30", "False"),
        ("not (a or not b)", "not a and b"),
        ("b if not a else c", "c if a else b"),
        ("(b if a else c) if a else d", "b if a else d"),
        ("job == 'x' and job != 'y'", "job == 'x'"),
        ("not Age >= 50", "Age < 50"),
        ("not Income >= 50", "not (Income >= 50)"),  # true for a missing income, unlike Income < 50
    ],
)
def test_simplify(text, simple):
    assert str(Rule(simplify(parse_rule(text).tree, complete={"Age"}))) == simple


@pytest.mark.parametrize(
    "text", ["print(1)", "a / b > 1", "a is None", "a >", "a.b", "x > 1e999", "a in ()", "1"]
)
def test_text_outside_the_language_is_refused(text):
    with pytest.raises(InputError):
        parse_rule(text)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match=r"'married' is missing.*Closest: 'Married'"):
        parse_rule("married").predict(FRAME)


def test_a_file_of_format_1_opens():
    age = {"kind": "variable", "column": "Age"}
    test = {"kind": "compare", "left": age, "relation": ">=", "right": {"kind": "number", "value": 50}}
    scores = {"f1": None, "balanced_accuracy": 0.9, "precision": 1.0}
    stored = {"tree": test, "meaning": "yes", "decision": True, "branch": [test], "status": "faithful"}
    stored |= {"scores": scores, "reach": "usual", "neighbours": 1000}
    text = json.dumps({"format": 1, "text": ["Age >= 50"], "programs": [stored]})
    (program,) = programs_from_json(text)
    assert (str(program), program.scores) == ("Age >= 50", Scores(None, 0.9, 1.0))
    for broken in (
        "",
        text.replace('"format": 1', '"format": 2'),
        text.replace("0.9", "NaN"),
        text.replace('">="', '"is"'),
    ):
        with pytest.raises(InputError, match="not a file of programs"):
            programs_from_json(broken)
