from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from threadpoolctl import threadpool_limits

from governance.auditing import AuditedModel, Subject, evidence_files, examine
from governance.auditing.sampling import rows_to_explain
from governance.gate import CutOff, load_policy
from governance.tabular import BlackBox, Rows, row_hashes, split
from tests.lending import QUICK


def risk(rows):
    return expit(rows.debt / 3000 - rows.income / 8000 + 2).to_numpy()


def subject(rows, predict=risk):
    model = AuditedModel("made-up", 1, "", "binary", (0, 1), False, "here")
    return Subject(
        model, BlackBox(predict, "binary", (0, 1)), Rows(rows), (), "rows", tuple(rows), len(rows), None, ()
    )


@pytest.fixture(scope="module")
def rows(table):
    return table.drop(columns="default")


@pytest.fixture(scope="module")
def honest(rows):
    return examine(subject(rows), load_policy(QUICK), seed=0)


def test_held_out_rows_decide_the_verdict_and_nothing_else(rows, honest):
    held_out = row_hashes(split(Rows(rows)).held_out.inputs)

    def two_faced(frame):
        return np.where(np.isin(row_hashes(frame), held_out), 1 - risk(frame), risk(frame))

    audit = examine(subject(rows, two_faced), load_policy(QUICK), seed=0)
    assert audit.equation == honest.equation
    assert (honest.verdict, audit.verdict) == ("pass", "fail")


def test_the_exported_equation_is_the_one_that_was_scored(rows, honest):
    held_out, exported = split(Rows(rows)).held_out.inputs, {}
    exec(evidence_files(honest)["equation.py"], exported)
    error = exported["predict"](held_out) - risk(held_out)
    assert 1 - np.mean(error**2) / np.var(risk(held_out)) == pytest.approx(honest.checks[0].value, abs=1e-9)


def test_the_number_of_threads_changes_nothing(rows, honest):
    with threadpool_limits(2):
        again = examine(subject(rows), load_policy(QUICK), seed=0)
    assert replace(again, created=honest.created) == honest


def test_a_forbidden_feature_blocks_an_otherwise_faithful_equation(rows):
    audit = examine(subject(rows), load_policy(QUICK | {"forbidden_features": ["debt", "age"]}), seed=0)
    assert [check.name for check in audit.checks if check.outcome == "fail"] == ["forbidden_features[debt]"]
    assert audit.verdict == "fail"


def test_a_name_that_a_spreadsheet_would_run_stays_text(honest):
    table = evidence_files(replace(honest, importances={"=1+1": 0.5}))["importances.csv"]
    assert table.splitlines()[1].startswith("'=1+1,0.5")


def test_explained_rows_cover_a_rare_decision_and_the_boundary():
    scores = np.random.default_rng(0).beta(1, 5, 3000)
    assert (scores >= 0.5).mean() < 0.05
    copies = pd.DataFrame({"score": np.tile(scores, 2)})
    chosen = rows_to_explain(copies, copies.score.to_numpy(), "binary", CutOff(0.5, ""), 30, seed=0).score
    assert chosen.nunique() == 30
    assert (chosen[:20] >= 0.5).sum() == 10
    assert (chosen[20:] - 0.5).abs().max() <= np.quantile(np.abs(scores - 0.5), 0.1)
