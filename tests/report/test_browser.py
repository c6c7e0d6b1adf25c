"""The report in Chromium: alone, and where its readers meet it, in the frame of a real MLflow server."""

from dataclasses import replace

import mlflow.sklearn
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import governance
from governance.auditing.views import TermEffect
from governance.meijer.catalogue import FAMILIES
from governance.metamodel import Metamodel
from governance.metamodel.expression import (
    Apply,
    Limit,
    Missing,
    OneOf,
    Sum,
    Term,
    Threshold,
    Variable,
    affine,
)
from governance.tabular import describe, summarise


def watch(context):
    """Every page's script errors, dialogs and content refusals, and its requests, as they come."""
    trouble, requests = [], []
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    context.on("console", lambda said: "Content Security Policy" in said.text and trouble.append(said.text))
    context.on("request", lambda request: requests.append(request))
    return trouble, requests


def results(frame):
    return [float(one.get_attribute("value")) for one in frame.locator(".result data").all()]


def enter(frame, audit, row):
    """Type a row's values into the calculator, by the names that the reader sees."""
    for name in audit.equation.features:
        control = frame.locator(f"label:has(> span:text-matches('^{name}\\\\b')) > :is(input, select)")
        if audit.equation.schema[name].kind == "category":
            control.select_option(label=row[name])
        else:
            control.fill(str(row[name]))


@pytest.fixture
def show(browser, rendered, tmp_path):
    """Open an audit's report. It must raise no error and ask for nothing but itself."""
    opened = []

    def open_report(audit, width=625, **options):
        (tmp_path / "report.html").write_text(rendered(audit), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 520}, **options)
        opened.append((page, *watch(page.context)))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    for page, trouble, requests in opened:
        page.close()
        assert (trouble, [one.url for one in requests[1:] if not one.url.startswith("data:")]) == ([], [])


def test_one_click_from_the_version_s_page_opens_a_working_report(browser, server, server_uri, rows):
    inputs = rows.drop(columns="customer")[3:]
    labels = (inputs["age"] / 20 + (inputs["region"] == "west") - inputs["income"] / 2e4 > 1.5).astype(int)
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder=StandardScaler())
    model = make_pipeline(encoder, LogisticRegression(C=0.01)).fit(inputs, labels)
    with mlflow.start_run():
        mlflow.sklearn.log_model(
            model,
            name="model",
            registered_model_name="in-the-browser",
            serialization_format="cloudpickle",
            pip_requirements=[],
        )
    audit = governance.audit("models:/in-the-browser/1", inputs, policy={"max_size": 30, "programs": 10})

    page = browser.new_context(viewport={"width": 1280, "height": 900}).new_page()
    trouble, requests = watch(page.context)
    # MLflow's own page may look for news and fonts. Nothing leaves this machine, and every try is recorded.
    page.context.route(
        lambda url: url.startswith("http") and not url.startswith(server_uri), lambda route: route.abort()
    )
    page.goto(f"{server_uri}/#/models/in-the-browser/versions/1")
    with page.expect_popup(timeout=90_000) as new_tab:
        page.get_by_role("link", name="Open the transparency report").click(timeout=90_000)
    frame = new_tab.value.frame_locator("iframe[sandbox]")
    assert frame.locator(".verdict strong").inner_text(timeout=90_000) == "Pass"
    assert frame.locator("h1").inner_text().split() == ["in-the-browser", "version", "1"]
    assert frame.locator(".formula").count() == len(audit.equation.written_terms()[0])

    for title in ("Errors", "Equation"):
        frame.get_by_role("link", name=title).click()
        assert abs(frame.locator(f"#{title.lower()}").evaluate("one => one.getBoundingClientRect().top")) < 40
        frame.locator("nav [aria-current]", has_text=title).wait_for()

    typical, row = results(frame), {"age": 61, "income": 31234.5, "region": "west"}
    enter(frame, audit, row)
    assert results(frame) == pytest.approx(audit.equation.predict(pd.DataFrame([row])), rel=1e-12)
    assert results(frame) != typical
    frame.get_by_role("button", name="Reset").click()
    assert results(frame) == pytest.approx(typical, rel=1e-12)

    assert trouble == []
    assert [one.url for one in requests if one.frame.parent_frame and not one.url.startswith("blob:")] == []


def test_the_first_screen_holds_the_verdict_and_nothing_overflows(show, any_audit):
    page = show(any_audit)
    assert page.locator("#verdict .checks").evaluate("one => one.getBoundingClientRect().bottom") <= 520
    for width in (480, 625, 1200):
        page.set_viewport_size({"width": width, "height": 520})
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    before = results(page)
    page.locator("#calculator button").click()  # the script works the case that Python printed
    assert results(page) == pytest.approx(before, rel=1e-12)


def test_without_script_the_worked_case_and_the_charts_are_there(show, passed):
    page = show(passed, java_script_enabled=False)
    assert page.locator(".terms .total data").inner_text() == f"{results(page)[0]:.3f}"
    assert page.locator("#calculator input").first.is_disabled()
    assert page.locator(".chart").first.is_visible()


def test_printing_opens_what_is_folded(show, multiclass):
    page = show(multiclass)
    assert not page.locator(".terms").last.is_visible()
    assert page.pdf().startswith(b"%PDF")
    page.emulate_media(media="print")
    assert page.locator(".terms").last.is_visible()
    assert not page.locator("nav").is_visible()


def with_equation(audit, table, terms, limits=()):
    schema = describe(table)
    equation = Metamodel(schema, "binary", audit.model.classes, "identity", (Sum(0.0, tuple(terms)),), limits)
    views = replace(
        audit.views, terms=((TermEffect(0, 1),) * len(terms),), curves=(), bands=(), rocs=(), sizes=()
    )
    return replace(audit, equation=equation, views=views, marginals=summarise(table, schema))


def term_values(page):
    cells = page.eval_on_selector_all("[data-term]", "all => all.map(one => [+one.dataset.term, +one.value])")
    return [value for _, value in sorted(cells)]


def test_the_calculator_knows_every_family_of_the_catalogue(show, passed):
    x = affine(Variable("x"))
    terms = [
        Term(1, (Apply(name, x, (parameter,) * len(family.parameter_slopes)),))
        for name, family in FAMILIES.items()
        for parameter in (0.3, 1, 4.5, *((0, -1, -1.4) if "bessel" in name else ()))
    ]
    terms.append(Term(1, (Apply("erf", affine(Variable("x"), -1)),)))
    audit = with_equation(passed, pd.DataFrame({"x": np.linspace(0.01, 9, 50)}), terms)
    page = show(audit)
    for value in (0.001, 0.7, 3, 13.9, 14.1, 18.6, 60, 400):
        page.locator("#calculator input").fill(str(value))
        inputs = audit.equation.inputs(pd.DataFrame({"x": [value]}))
        expected = [term.evaluate(inputs).item() for term in terms]
        assert term_values(page) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_the_calculator_treats_awkward_values_as_python_does(show, passed):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "__proto__": rng.uniform(1, 9, 200),
            "kind": rng.choice(["a", "1", "b"], 200),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=200), unit="D"),
        }
    ).join(pd.get_dummies(rng.choice(["x", "y", "z"], 200), prefix="zone"))
    factors = [
        *(Variable("__proto__"), Missing("__proto__"), Threshold("__proto__", 20, True)),
        *(OneOf("kind", ("1", "b")), OneOf("kind", ("a",), True), Missing("kind", True)),
        *(Variable("opened"), Variable("zone_x"), Variable("zone_y")),
    ]
    audit = with_equation(passed, table, [Term(2, (one,)) for one in factors], (Limit("__proto__", 0.5, 20),))
    page = show(audit)
    number, date = page.locator("[type=number]"), page.locator("[type=date]")
    kind, zone = page.locator("#calculator select").all()
    for typed, level, label, day, chosen, remark in [
        ("", None, "(missing)", "2021-03-04", "zone_x", "missing"),
        ("500", "new", "(any other)", "", "zone_y", "held at a limit"),
        ("12", "1", "1", "1960-01-01", "zone_z", "outside the audited range"),
    ]:
        number.fill(typed)
        date.fill(day)
        kind.select_option(label=label)
        zone.select_option(label=chosen)
        row = {"__proto__": float(typed or "nan"), "kind": level, "opened": day or None}
        inputs = audit.equation.inputs(
            pd.DataFrame([row | {name: name == chosen for name in table.columns[3:]}])
        )
        assert term_values(page) == [2 * one.evaluate(inputs).item() for one in factors]
        assert remark in page.locator(".remark").first.inner_text()
