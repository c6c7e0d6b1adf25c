import json
from contextlib import contextmanager
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

import governance
from governance.auditing import digest, read_audit
from governance.stages import logged as log_stage
from tests import lending
from tests.lending import QUICK

CONTRACT = {
    "audit.json",
    "equation.json",
    "equation.txt",
    "equation.tex",
    "equation.py",
    "equation.sql",
    "importances.csv",
    "programs.json",
    "expectations.json",
    "report.html",
    "summary.md",
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def passed(table, logged, out):
    _, uri = lending.register(logged, description="Owned by *risk*.")
    return governance.audit(uri, data=table, target="default", policy=QUICK, promote="champion", out=out)


def test_a_faithful_equation_passes_and_takes_the_alias(passed):
    assert passed.verdict == "pass"
    assert [check.name for check in passed.checks] == [
        "r2",
        "probe_r2",
        "auc_agreement",
        "auc_gap",
        "local_fidelity",
    ]
    assert set(list(passed.importances)[:2]) == {"debt", "income"}
    assert {program.decision for program in passed.programs} == {True, False}
    assert lending.aliases(passed.model.name) == {"champion": 1}


def test_the_files_are_the_same_in_the_run_the_model_and_the_folder(passed, out, tmp_path):
    in_run = mlflow.artifacts.download_artifacts(
        f"runs:/{passed.run_id}/transparency", dst_path=tmp_path / "a"
    )
    in_model = mlflow.artifacts.download_artifacts(passed.model.uri, dst_path=tmp_path / "b")
    folders = out, Path(in_run), Path(in_model, "transparency", passed.run_id)
    files, *copies = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in folders)
    assert copies == [files, files]
    assert files.keys() >= CONTRACT
    assert json.loads(files["audit.json"])["files"] == {
        name: digest(content) for name, content in files.items() if name != "audit.json"
    }
    assert read_audit(files) == passed


def test_the_run_and_the_version_show_the_result(passed, store, logged):
    run, version = store.get_run(passed.run_id), store.get_model_version(passed.model.name, "1")
    assert run.info.status == "FINISHED"
    assert run.data.metrics["r2_low"] == passed.checks[0].low
    assert run.data.params["max_size"] == "20"
    assert "governance.r2" in {metric.key for metric in store.get_logged_model(logged.model_id).metrics}
    assert (version.tags["governance.verdict"], version.tags["governance.run_id"]) == ("pass", passed.run_id)
    assert version.description.startswith("Owned by *risk*.\n\n<!--")
    assert f"runs/{passed.run_id}/artifacts/transparency/report.html" in version.description


def test_the_equation_is_served_without_pickle(passed, table, tmp_path):
    folder = mlflow.artifacts.download_artifacts(passed.equation_model, dst_path=tmp_path)
    assert not list(Path(folder).rglob("*.pkl"))
    served = mlflow.pyfunc.load_model(folder).predict(table)
    np.testing.assert_allclose(served, passed.equation.predict(table), atol=1e-9)


def test_the_order_of_rows_and_the_format_change_nothing_and_the_earlier_audit_is_listed(
    passed, table, tmp_path
):
    table.sample(frac=1, random_state=1).iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    again = governance.audit(passed.model.uri, tmp_path / "rows.csv", target="default", policy=QUICK)
    assert (again.equation, again.programs, again.checks) == (passed.equation, passed.programs, passed.checks)
    assert again.data_hash == passed.data_hash
    assert [(one.run_id, one.verdict) for one in again.earlier] == [(passed.run_id, "pass")]


def test_a_forest_on_random_labels_fails_with_a_report_and_is_compared_with_the_holder(passed, table, store):
    noise = table.assign(default=np.random.default_rng(0).integers(2, size=len(table)))
    forest = lending.train(noise, RandomForestClassifier(10, random_state=0), numbers=["income", "age"])
    name, uri = lending.register(lending.log(forest, table), passed.model.name)
    audit = governance.audit(uri, table, policy=QUICK, promote="champion")

    assert audit.verdict == "fail"
    assert lending.aliases(name) == {"champion": 1}
    assert "transparency/report.html" in {
        one.path for one in store.list_artifacts(audit.run_id, "transparency")
    }
    assert audit.comparison.version == 1
    assert "debt" in audit.comparison.lost
    assert audit.comparison.changed_decisions == pytest.approx(0.5, abs=0.1)
    assert {shift.feature: shift.after for shift in audit.comparison.shifts}["debt"] == 0


def test_an_alias_that_moves_during_the_audit_does_not_change_what_is_judged(store, table, logged):
    name, _ = lending.register(logged)
    lending.register(logged, name)
    store.set_registered_model_alias(name, "candidate", "1")

    @contextmanager
    def moving(label):
        store.set_registered_model_alias(name, "candidate", "2")
        with log_stage(label) as progress:
            yield progress

    audit = governance.audit(
        f"models:/{name}@candidate", table, policy=QUICK, promote="champion", stage=moving
    )
    assert audit.model.version == 1
    assert lending.aliases(name) == {"candidate": 2, "champion": 1}
    assert store.get_model_version(name, "2").tags == {}


def test_nothing_private_is_published(store, tmp_path, caplog):
    table = lending.applicants(seed=3).assign(
        email=lambda rows: [f"person{place}@example.org" for place in rows.index],
        note=lambda rows: [f"confided secret {place}" for place in rows.index],
    )
    table.loc[:8, "home"] = "lighthouse"
    table.loc[9, "income"] = 1_234_567.89
    name, uri = lending.register(lending.log(lending.train(table), table))
    with caplog.at_level("INFO", "governance"):
        audit = governance.audit(
            uri, table, target="default", policy=QUICK | {"segments": ["home"]}, out=tmp_path
        )

    said = [path.read_text() for path in tmp_path.iterdir()]
    said += [caplog.text, str(store.get_run(audit.run_id)), str(store.get_model_version(name, "1"))]
    everything = "\n".join(said)
    assert "rent" in everything
    for private in ("example.org", "confided", "lighthouse", "1234567", "1,234,567"):
        assert private not in everything
    exact = table.income[table.income * 100 % 10 > 0.5].astype(str)
    assert not [value for value in exact if value in everything]


def test_a_regression_inside_a_training_run_gets_a_child_run_and_keeps_to_its_budget(
    store, table, monkeypatch
):
    amounts = table.assign(default=0.3 * table.income - 2 * table.debt)
    _, uri = lending.register(lending.log(lending.train(amounts, LinearRegression()), amounts))
    sent, predict = [], LinearRegression.predict
    monkeypatch.setattr(
        LinearRegression, "predict", lambda self, rows: sent.append(len(rows)) or predict(self, rows)
    )
    with mlflow.start_run() as training:
        audit = governance.audit(uri, amounts, target="default", policy=QUICK | {"max_model_calls": 9000})

    assert audit.verdict == "pass"
    assert 3000 < sum(sent) <= 9000
    assert {check.name for check in audit.checks if check.outcome == "not applicable"} == {
        "auc_agreement",
        "auc_gap",
    }
    assert store.get_run(audit.run_id).data.tags["mlflow.parentRunId"] == training.info.run_id
    assert store.get_run(training.info.run_id).data.metrics == {}


def test_several_classes_are_audited_and_explained(store, table):
    grades = table.assign(default=pd.qcut(table.debt / 3 - table.income / 8, 3, ["A", "B", "C"]).astype(str))
    model = lending.train(grades)
    _, uri = lending.register(lending.log(model, grades))
    audit = governance.audit(uri, grades, target="default", policy=QUICK)
    assert (audit.verdict, audit.model.classes) == ("pass", ("A", "B", "C"))

    lines, rows = governance.explain(uri, grades.head(6)), grades.head(6).drop(columns="default")
    assert list(lines.model_decision) == list(model.predict(rows))
    np.testing.assert_allclose(lines.model_output, model.predict_proba(rows).max(axis=1))
