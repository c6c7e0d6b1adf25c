import html
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import matplotlib
import pytest

from governance.auditing import Comparison, EarlierAudit
from governance.auditing.record import FeatureShift
from governance.auditing.views import TermEffect, Views
from governance.gate import load_policy
from governance.metamodel.expression import Sum
from governance.report import next_steps, reason, render_html, render_summary
from governance.report.tables import program_rows
from governance.report.worked import MAX_NODES, work_through


def text_of(page):
    return " ".join(
        html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", page, flags=re.DOTALL)).split()
    )


def block(page, name):
    return html.unescape(re.sub("</?span>", "", re.search(f'id="{name}">(.*?)</pre>', page, re.DOTALL)[1]))


@pytest.fixture(scope="module")
def page(passed, rendered):
    return rendered(passed)


def test_every_kind_of_model_gets_a_whole_report(any_audit, rendered):
    page = rendered(any_audit)
    text = text_of(page)
    assert all(one.replace("\u202e", "�") in text for one in (reason(any_audit), *next_steps(any_audit)))
    assert page.count('class="chart"') >= 4
    assert not re.search(r"\b(None|nan|inf)\b", text)
    assert not re.search(r'(src|href)="(?!#)|url\((?!#)|<img', page)
    assert len(page.encode()) < 300_000


def test_the_same_audit_gives_the_same_bytes_whatever_matplotlib_is_set_to(passed, page):
    with matplotlib.rc_context({"font.size": 30, "lines.linestyle": ":", "text.usetex": True}):
        assert render_html(passed) == page
        assert matplotlib.rcParams["font.size"] == 30


def test_no_row_identifier_or_rare_level_is_shown(passed, page, rows):
    both = page + render_summary(passed)
    assert "north" in both
    assert "Atlantis" not in both
    assert not set(re.findall(r"C\d{6}", both)) & set(rows["customer"])
    assert not set(re.findall(r"\d{4,}\.\d\d", both.replace(",", ""))) & {
        str(value)[: str(value).index(".") + 3] for value in rows["income"]
    }


def test_an_equation_that_failed_says_so(page, regression, rendered):
    assert "do not take it for the model" in rendered(regression)
    assert "do not take it for the model" not in page


def test_the_worked_case_adds_up(any_audit):
    for working in work_through(any_audit).workings:
        assert sum(line.value for line in working.lines) == pytest.approx(working.score)
        assert any(line.sentence for line in working.lines) or len(working.lines) == 1


@pytest.mark.parametrize("name", ["passed", "regression", "labels_only"])
def test_the_printed_policy_loads_as_the_audit_s_own(request, name, rendered, tmp_path):
    audit = request.getfixturevalue(name)
    (tmp_path / "policy.yaml").write_text(block(rendered(audit), "policy"), encoding="utf-8")
    assert load_policy(tmp_path / "policy.yaml") == audit.policy


def test_the_command_is_quoted_for_a_shell(passed):
    audit = replace(passed, seed=7, data=replace(passed.data, name="a b; $(c).csv"))
    assert shlex.split(block(render_html(audit), "command")) == [
        *("governance", "audit", "models:/credit/3", "--data", "a b; $(c).csv", "--target", "outcome"),
        *("--policy", "policy.yaml", "--seed", "7"),
    ]


def test_earlier_audits_and_the_holder_are_shown(passed, page):
    earlier = EarlierAudit(
        "run-1", datetime(2026, 5, 4, tzinfo=UTC), "fail", "41", passed.data_hash, "x", "deleted"
    )
    change = Comparison(
        "champion", 2, "run-2", "pass", ("age",), ("zip",), (FeatureShift("age", 0, 0.4, 1),), 0.043
    )
    text = text_of(render_html(replace(passed, earlier=(earlier,), comparison=change)))
    assert "1 earlier audit" in text.partition("The equation")[0]
    assert re.search("2026-05-04 00:00 Fail deleted 41 same other run-1", text)
    assert "decide differently on 4.3% of" in text
    assert "no longer uses zip" in text
    assert "champion" not in page


def test_the_least_faithful_program_is_never_folded_away(passed):
    good = replace(passed.programs[0], scores=replace(passed.programs[0].scores, balanced_accuracy=0.9))
    bad = replace(good, scores=replace(good.scores, balanced_accuracy=0.55))
    first, rest = program_rows(replace(passed, programs=(*[good] * 900, bad)))
    assert first[-1] == (901, bad)
    assert len(first + rest) == 60


def test_a_constant_equation_with_nothing_measured_still_renders(passed):
    equation = replace(passed.equation, expressions=(Sum(-1.0),), limits=(), smaller=())
    measures = replace(passed.measures, importances=(), worst_slice=None, accuracy=None)
    bare = replace(passed, equation=equation, measures=measures, views=Views(terms=((),)), programs=())
    text = text_of(render_html(replace(bare, importances=dict.fromkeys(passed.importances, 0.0))))
    assert "0.269" in text
    assert "The equation uses no feature" in text


@pytest.mark.parametrize(("share", "typeset"), [(0.99, True), (20, False)])
def test_the_longest_equations_stay_under_two_megabytes(hostile, share, typeset):
    (expression,) = hostile.equation.expressions
    terms = expression.terms * int(share * MAX_NODES / expression.size)
    equation = replace(hostile.equation, expressions=(Sum(1.0, terms),))
    views = replace(hostile.views, terms=((TermEffect(1, 1),) * len(terms),))
    page = render_html(replace(hostile, equation=equation, views=views))
    assert len(page.encode()) < 2_000_000
    assert ('<table class="terms">' in page) == typeset


def test_importing_the_package_draws_in_no_heavy_library():
    code = "import sys, governance.report; print({'matplotlib', 'sympy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
