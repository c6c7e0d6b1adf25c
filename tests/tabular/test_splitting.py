import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.tabular import Rows, row_hashes, split, splitting


@pytest.fixture
def rows(adult):
    table = pd.concat([adult.head(2000), adult.head(500)], ignore_index=True)
    return Rows(table.drop(columns="income"), np.random.default_rng(0).integers(2, size=2500).astype(float))


def test_copies_stay_on_one_side_whatever_their_labels(rows):
    parts = split(rows)
    assert len(parts.fitting) + len(parts.held_out) == 2500
    assert len(parts.held_out) == pytest.approx(750, abs=100)
    assert parts.fitting.inputs.merge(parts.held_out.inputs).empty


@pytest.mark.parametrize("cap", [1000, 50_000])
def test_the_order_of_rows_changes_nothing(rows, cap, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_ROWS", cap)
    first, second = split(rows), split(rows.take(np.random.default_rng(1).permutation(len(rows))))
    assert len(first.fitting) + len(first.held_out) == min(cap, 2500)
    assert first.digest == second.digest
    pd.testing.assert_frame_equal(first.held_out.inputs, second.held_out.inputs)
    np.testing.assert_equal(first.held_out.labels, second.held_out.labels)


def test_one_changed_cell_or_label_changes_the_digest(rows):
    inputs, labels = rows.inputs.copy(), rows.labels.copy()
    inputs.loc[7, "age"] += 1
    labels[7] = 1 - labels[7]
    assert (
        len({split(each).digest for each in (rows, Rows(inputs, rows.labels), Rows(rows.inputs, labels))})
        == 3
    )


def test_hashes_ignore_dtypes_and_the_order_of_columns(rows):
    other = rows.inputs.astype({"age": "float32", "workclass": "category", "sex": object}).iloc[:, ::-1]
    np.testing.assert_equal(row_hashes(other), row_hashes(rows.inputs))


def test_many_copies_of_few_rows_are_too_few(rows):
    with pytest.raises(InputError, match="20 distinct rows"):
        split(rows.take(np.arange(2000) % 20))
