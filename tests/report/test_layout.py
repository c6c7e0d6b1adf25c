import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.metamodel import Metamodel
from governance.metamodel.expression import Apply, OneOf, Sum, Term, Threshold, Variable
from governance.report.layout import FITS, break_term, highlight
from governance.tabular import Column, Feature, Schema

LEVELS = ("<b>, + ·", "a rather long level", "another of those")
COLUMNS = Column("hours per week", "number"), Column("job", "category", levels=LEVELS)
SCHEMA = Schema(COLUMNS, tuple(Feature(column.name, (column.name,)) for column in COLUMNS))


def plain(markup):
    return html.unescape(re.sub("<[^>]*>", "", str(markup))).replace("\xa0", " ")


LEAVES = Variable("hours per week"), Threshold("hours per week", -2), OneOf("job", LEVELS)
FAMILIES = ("power", (2,)), ("abs", ()), ("max", (-5,)), ("besselj", (1,))


def random_term(rng, depth):
    def factor():
        if not depth or rng.random() < 0.5:
            return rng.choice(LEAVES)
        inside = Sum(
            rng.choice([0, -4, 7]), tuple(random_term(rng, depth - 1) for _ in range(rng.randint(1, 3)))
        )
        family, parameters = rng.choice(FAMILIES)
        return rng.choice([inside, Apply(family, inside, parameters)])

    return Term(rng.choice([1, -1, 0.25, -3e-9]), tuple(factor() for _ in range(rng.randint(1, 3))))


def mathml_of(term):
    return Metamodel(SCHEMA, "regression", (), "identity", (Sum(1, (term,)),)).written_terms()[0][1].mathml


@given(st.randoms(use_true_random=True))
def test_breaking_a_term_keeps_every_symbol_in_order_and_in_short_pieces(rng):
    mathml = mathml_of(random_term(rng, 3))
    sign, markup = break_term(mathml)
    assert (sign + plain(markup)).replace(" ", "") == plain(mathml).replace(" ", "")
    assert markup.count("<msup>") == mathml.count("<msup>")
    assert "<b>" not in markup
    for piece in map(plain, re.findall("<math.*?</math>", markup)):
        assert len(piece) < 2 * FITS
        assert piece[0] not in ")]},"


def test_a_root_is_written_with_brackets():
    inside = Sum(1, (Term(2, (OneOf("job", LEVELS),)),))
    assert re.fullmatch(
        r"√\(2·\[job.*\]\+1\)", plain(break_term(mathml_of(Term(1, (Apply("power", inside, (0.5,)),))))[1])
    )


@pytest.mark.parametrize("name", ["a-b", "it's", "</code><b> # or", "\\"])
def test_highlighted_code_is_the_same_code(name):
    line = f"    decision = row[{name!r}] < 3 or job == {name!r}  # this row"
    assert plain(highlight(line)) == line
    assert re.findall("<b>(.*?)</b>", str(highlight(line))) == ["or"]
