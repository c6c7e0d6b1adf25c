import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from governance.report import reason, render_description, render_summary
from governance.report.markdown import escape

LINK = "#/experiments/1/runs/abc/artifacts/transparency/report.html"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def pieces(markdown):
    return [child for token in PARSER.parse(markdown) for child in token.children or ()]


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>|~&#!-+=.:@1a \n", "&amp;", "123", "<!--"]), min_size=1).map(
        "".join
    )
)
def test_escaped_text_is_one_paragraph_of_that_text(text):
    for given_text in (text, text + " end"):
        tokens = PARSER.parse(escape(given_text))
        assert [token.type for token in tokens] in ([], ["paragraph_open", "inline", "paragraph_close"])
        assert {piece.type for piece in pieces(escape(given_text))} <= {"text"}
        shown = "".join(piece.content for piece in pieces(escape(given_text)))
        assert shown.replace("\u2060", "") == " ".join(given_text.split())


@pytest.mark.parametrize(
    "text", ["https://example.com", "www.example.com", "@team", "a@example.com", ":tada:"]
)
def test_what_github_would_link_is_broken_up(text):
    assert text not in escape(text)


def test_plain_names_stay_as_they_are():
    assert escape("credit_risk-2 (v1.5)") == "credit_risk-2 (v1.5)"


def test_the_description_gives_verdict_model_figures_and_link(passed):
    text = render_description(replace(passed, report_link=LINK))
    assert text.startswith("**Pass: credit version 3**")
    assert f"[Open the transparency report]({LINK})" in text.splitlines()[0]
    assert reason(passed) in text
    assert f"R² {passed.checks[0].value:.3f}" in text


def test_the_description_stays_short_and_has_one_link_whatever_the_names(hostile, check):
    long = check(f"r2[{'*_<' * 900}]", 0.1, 0.0, 0.2, 0.9, "fail")
    model = replace(hostile.model, name=hostile.model.name * 50)
    audit = replace(hostile, report_link=LINK, model=model, checks=(long,))
    assert len(render_description(audit)) < 900
    text = render_description(audit, ["# Overridden: [why](https://example.com) <!-- end -->\n\n- x"])
    assert [piece.attrs["href"] for piece in pieces(text) if piece.type == "link_open"] == [LINK]
    assert not {piece.type for piece in pieces(text)} & {"html_inline", "image"}
    assert "-->" not in text


def test_the_summary_has_a_row_for_each_check_and_no_markup_of_users(any_audit):
    text = render_summary(any_audit)
    assert text.startswith(f"## {any_audit.verdict.capitalize()}: ")
    live = [check for check in any_audit.checks if check.outcome != "not applicable"]
    assert PARSER.render(text).count("<td") == 5 * len(live)
    assert not {piece.type for piece in pieces(text)} & {"html_inline", "link_open", "image"}


def test_a_summary_of_many_checks_keeps_the_failure_and_fits_a_comment(judged, check):
    groups = [check(f"r2[town: {number}]", 0.95, 0.93, 0.97, 0.9, "pass") for number in range(500)]
    text = render_summary(judged(*groups, check("r2[town: last]", 0.7, 0.6, 0.8, 0.9, "fail")))
    assert re.search(r"town: last.*\*\*fail\*\*", text)
    assert "489 more checks, of which 489 pass" in text
    assert len(text.splitlines()) < 40
