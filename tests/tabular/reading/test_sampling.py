"""Past the limit, content alone decides the sample."""

import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.tabular import row_hashes
from governance.tabular.reading import Expected, read_column, read_table, sources

TYPES = {"n": "long", "x": "float", "kind": "string", "flag": "boolean", "day": "datetime"}
LIMIT = 500


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sources, "CELLS_PER_BATCH", 1)


@pytest.fixture(scope="module")
def rows():
    """Each combination of inputs comes many times, with labels that differ."""
    rng, count = np.random.default_rng(0), 10_000
    return pd.DataFrame(
        {
            "n": rng.integers(4, size=count),
            "x": rng.choice([0.1, 2.5, np.nan], count).astype(np.float32),
            "kind": pd.Series(["a", "NA", "007", None]).take(rng.integers(4, size=count)).array,
            "flag": rng.random(count) < 0.5,
            "day": pd.Timestamp("2024-01-20") + pd.to_timedelta(rng.integers(3, size=count), unit="D"),
            "label": rng.integers(2, size=count),
        }
    )


def sample(data, inputs):
    table = read_table(data, inputs, beside=["label"], limit=LIMIT)
    frame = pd.DataFrame({each.name: read_column(table, each.name, each) for each in inputs})
    assert (len(table), table.total) == (LIMIT, 10_000)
    return sorted(row_hashes(frame.assign(label=read_column(table, "label", Expected("label")))))


@pytest.mark.parametrize("declared", [True, False])
def test_order_format_and_other_columns_change_nothing(rows, declared, tmp_path):
    inputs = [Expected(name, kind if declared or name == "x" else "any") for name, kind in TYPES.items()]
    other = rows.sample(frac=1, random_state=1).assign(note=np.arange(len(rows))).iloc[:, ::-1]
    other.to_csv(tmp_path / "rows.csv", sep=";", decimal=",")
    other.to_parquet(tmp_path / "rows.parquet", row_group_size=3000)
    expected = sample(rows, inputs)
    assert sample(tmp_path / "rows.csv", inputs) == expected
    assert sample(tmp_path / "rows.parquet", inputs) == expected


def test_positions_point_at_the_sampled_rows(rows):
    table = read_table(rows.assign(place=np.arange(len(rows))), [Expected("n", "long")], limit=LIMIT)
    assert table["place"].to_pylist() == table.positions.tolist()


def test_a_common_row_and_its_labels_keep_their_shares():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": np.where(rng.random(40_000) < 0.6, 0, rng.random(40_000))})
    cells = read_table(rows.assign(y=rng.random(40_000) < 0.2), [Expected("x", "double")], limit=4000).cells
    common = cells.to_pandas().query("x == 0")
    assert len(common) / 4000 == pytest.approx(0.6, abs=0.03)
    assert common["y"].mean() == pytest.approx(0.2, abs=0.03)


def test_a_sample_has_enough_distinct_rows_if_the_source_has():
    rows = pd.DataFrame({"x": np.append(np.zeros(20_000), np.arange(150))})
    assert len(read_table(rows, limit=LIMIT)["x"].unique()) >= 100


def test_a_bad_cell_is_refused_whether_it_is_sampled_or_not(file):
    path = file("x\n" + "".join(f"{row}\n" for row in range(9000)) + "oops\n")
    with pytest.raises(InputError, match="first in data row 9,001"):
        read_table(path, [Expected("x", "long")], limit=10)
