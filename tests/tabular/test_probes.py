import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.tabular import describe, make_probes, score, uniform_rows


def test_probes_keep_dtypes_values_and_one_hot_groups():
    rng = np.random.default_rng(0)
    colours = pd.get_dummies(pd.Series(rng.choice(list("rgb"), 300)), prefix="colour", dtype="int8")
    rows = colours.assign(
        weight=rng.normal(size=300).astype("float32"),
        visits=pd.array([*rng.integers(9, size=299), None], dtype="Int32"),
        grade=pd.Categorical(rng.choice(list("CAB"), 300), categories=list("CAB")),
        town=pd.Series(rng.choice(["x", "y"], 300), dtype=object),
    )
    schema = describe(rows)
    probes = make_probes(rows, schema, 1000, rng)

    pd.testing.assert_series_equal(probes.frame.dtypes, rows.dtypes)
    assert (probes.frame[colours.columns].sum(axis=1) == 1).all()
    assert set(probes.swapped.sum(axis=1)) == {1, 2}
    source = np.where(probes.swapped[:, schema.feature_index], probes.donor[:, None], probes.base[:, None])
    np.testing.assert_equal(schema.encode(probes.frame), np.take_along_axis(schema.encode(rows), source, 0))


@pytest.mark.parametrize(
    ("predict", "task", "message"),
    [
        (lambda rows: np.where(rows.x > 0, np.nan, 0.5), "binary", "NaN"),
        (lambda rows: rows.x * 5, "binary", "probabilities"),
        (lambda rows: np.full((len(rows), 2), 0.5), "binary", "positive class"),
        (lambda rows: rows.x.abs(), "multiclass", "each class"),
        (lambda rows: ["yes"] * len(rows), "binary", "not labels"),
        (lambda rows: rows.x, "ranking", "task must be"),
    ],
)
def test_answers_that_are_not_scores_are_refused(predict, task, message):
    with pytest.raises(InputError, match=message):
        score(predict, uniform_rows({"x": (-1, 1)}), task)
