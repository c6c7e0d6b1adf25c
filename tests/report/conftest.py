import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from governance.auditing import AuditedModel, Subject, examine
from governance.gate import Check, load_policy
from governance.gate.catalogue import CONDITIONS, MEASURES
from governance.report import render_html
from governance.tabular import BlackBox, Rows

MARKUP = '<img src=x onerror="alert(1)"></script>'
LONG = "days_between_the_first_and_the_second_missed_instalment_" * 2


def people(count):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "income": rng.lognormal(10, 0.5, count),
            "region": rng.choice(["north", "south", "west"], count),
            "customer": [f"C{number:06d}" for number in range(count)],
        }
    )


def risk(rows):
    return (
        0.08 * (rows["age"] - 50) - 1.5 * (np.log(rows["income"]) - 10) + (rows["region"] == "north")
    ).to_numpy()


def audited(name, box, rows, labels=None, **policy):
    model = AuditedModel(name, 3, "f" * 64, box.task, box.classes, box.labels_only, "the current environment")
    target = None if labels is None else "outcome"
    subject = Subject(
        model, box, Rows(rows, labels, rows), (), "rows.csv", tuple(rows), len(rows), target, ()
    )
    return examine(subject, load_policy({"programs": 8, "max_size": 30} | policy), seed=0)


@pytest.fixture(scope="session")
def rows():
    table = people(3000)
    table.loc[:2, "region"] = "Atlantis"
    return table


@pytest.fixture(scope="session")
def passed(rows):
    box = BlackBox(lambda rows: expit(risk(rows)), "binary", ("repaid", "default"))
    labels = (np.random.default_rng(1).random(len(rows)) < box(rows)).astype(float)
    return audited("credit", box, rows, labels, units={"age": "years"})


@pytest.fixture(scope="session")
def hostile():
    """A failed audit in which every text that a user can choose is markup, or very long."""
    rows = people(900).drop(columns="customer")
    names = {"age": f"age {MARKUP}", "income": LONG, "region": "地域 | $x$\u202e"}
    rows["region"] = rows["region"].replace({"south": MARKUP})

    def predict(rows):
        plain = rows.set_axis(list(names), axis=1)
        return expit(risk(plain) - 2 * (plain["region"] == MARKUP).to_numpy())

    return audited(
        f"[click](https://example.com) {MARKUP}",
        BlackBox(predict, "binary", ("**no**", MARKUP)),
        rows.rename(columns=names),
        units={LONG: MARKUP},
        segments=[names["region"]],
        forbidden_features=[names["age"]],
    )


@pytest.fixture(scope="session")
def multiclass():
    box = BlackBox(
        lambda rows: softmax(risk(rows)[:, None] * [-1, 0, 1] + [0, 1, 0], axis=1), "multiclass", (1, 2, 3)
    )
    return audited("grades", box, people(600), max_size=15)


@pytest.fixture(scope="session")
def regression():
    box = BlackBox(lambda rows: 2e5 + 3e4 * risk(rows) + 4e4 * np.sin(rows["age"].to_numpy()), "regression")
    return audited("prices", box, people(600), max_size=12)


@pytest.fixture(scope="session")
def labels_only():
    box = BlackBox(lambda rows: (risk(rows) > 0) * 1.0, "binary", ("no", "yes"), labels_only=True)
    return audited("approvals", box, people(600), max_size=15)


@pytest.fixture(params=["passed", "hostile", "multiclass", "regression", "labels_only"])
def any_audit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def rendered():
    """`render_html`, once for each audit that the tests share."""
    pages = {}

    def render(audit):
        if id(audit) not in pages:
            pages[id(audit)] = audit, render_html(audit)  # holding the audit keeps its id from being reused
        return pages[id(audit)][1]

    return render


@pytest.fixture(scope="session")
def check():
    def make(name, value, low, high, threshold, outcome, note="", count=900):
        measure = name.partition("[")[0]
        direction = (MEASURES | CONDITIONS)[measure].direction
        return Check(name, value, low, high, threshold, outcome, measure, direction, count, note)

    return make


@pytest.fixture(scope="session")
def judged(passed):
    """The passed audit with other checks, and the verdict that follows from them."""

    def make(*checks, **changes):
        outcomes = [check.outcome for check in checks]
        verdict = next((one for one in ("fail", "inconclusive") if one in outcomes), "pass")
        return replace(passed, checks=checks, verdict=verdict, **changes)

    return make


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing = pytest.fail if os.environ.get("REQUIRE_BROWSER") == "1" else pytest.skip
        missing("no chromium on PATH; install it to test the report in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
