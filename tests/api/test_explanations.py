import numpy as np
import pandas as pd
import pytest

import governance
from tests import lending


@pytest.fixture(scope="module")
def uri(logged, examined):
    return lending.publish_to(lending.register(logged)[1], examined["pass"]).model.uri


@pytest.fixture(scope="module")
def new_rows():
    rows = lending.applicants(12, seed=5).drop(columns="default")
    rows.loc[3, ["income", "home"]] = 9e6, "boat"
    return rows


@pytest.fixture(scope="module")
def lines(uri, new_rows):
    return governance.explain(uri, new_rows)


def test_each_row_gets_outputs_reasons_and_a_program(lines, new_rows, table, examined):
    assert list(lines.row) == list(range(1, 13))
    np.testing.assert_allclose(lines.model_output, lending.train(table).predict_proba(new_rows)[:, 1])
    np.testing.assert_allclose(lines.equation_output, examined["pass"].equation.predict(new_rows))
    assert (lines.contribution_1.abs() >= lines.contribution_2.abs()).all()
    assert set(lines.feature_1) <= {"debt", "income", "home"}
    for line, row in zip(lines.itertuples(), new_rows.to_dict("records"), strict=True):
        assert eval(line.program, row) == bool(line.model_decision)


def test_rows_outside_the_audited_ranges_are_flagged(lines):
    assert lines.outside_range[lines.outside_range != ""].to_dict() == {3: "income, home"}


def test_rows_where_the_equation_decides_otherwise_are_flagged(logged, examined):
    uri = lending.publish_to(lending.register(logged)[1], examined["fail"]).model.uri
    lines = governance.explain(uri, lending.applicants(25, seed=6))
    assert lines.decisions_differ.any()
    assert lines.decisions_differ.equals((lines.model_output >= 0.5) != (lines.equation_output >= 0.5))


def test_a_row_alone_is_explained_as_in_its_file(uri, lines, new_rows):
    alone = governance.explain(uri, new_rows.iloc[[7]])
    pd.testing.assert_series_equal(alone.iloc[0, 1:], lines.iloc[7, 1:], check_names=False)
