"""Whatever the names, dtypes and gaps, the model is only called with frames that its signature accepts."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mlflow.models import infer_signature

from governance.registry.loading import worker
from governance.tabular import describe, make_probes, row_hashes

COUNT = 60
AWKWARD = ["N", "S", "lambda", "a %", "a b", "a_b", "A B", "x;y", 'q"r', "größe", "class", "0", " padded"]


def text(rng, levels):
    return pd.Series(rng.choice(levels, COUNT).tolist())


def integers(rng, dtype):
    return pd.Series(rng.integers(0, 120, COUNT), dtype=dtype)


KINDS = {
    **{
        dtype: partial(integers, dtype=dtype)
        for dtype in ("int8", "uint8", "int32", "int64", "Int32", "Int64")
    },
    "float32": lambda rng: pd.Series(rng.normal(size=COUNT), dtype="float32"),
    "heavy tails": lambda rng: pd.Series(rng.standard_cauchy(COUNT) ** 9),
    "infinities": lambda rng: pd.Series(rng.choice([np.inf, -np.inf, 0.5, 999], COUNT)),
    "constant": lambda rng: pd.Series(np.full(COUNT, 2.0)),
    "all missing": lambda rng: pd.Series(np.full(COUNT, np.nan)),
    "bool": lambda rng: pd.Series(rng.random(COUNT) < 0.5),
    "boolean": lambda rng: pd.Series(rng.random(COUNT) < 0.5, dtype="boolean"),
    "levels": partial(text, levels=["NA", "None", "007", "7", "true", " x"]),
    "free text": partial(text, levels=['He said "no", twice', "one\ntwo", "a;b", "naïve"]),
    "identifier": lambda rng: pd.Series([f"{value:09}" for value in rng.integers(10**8, size=COUNT)]),
    "date": lambda rng: pd.Series(pd.to_datetime(rng.integers(2 * 10**9, size=COUNT), unit="s")),
}
NEVER_MISSING = ("int8", "uint8", "int32", "int64", "bool")


@st.composite
def tables(draw):
    names = st.sampled_from(AWKWARD) | st.text("abAB _.é", min_size=1, max_size=4).filter(str.strip)
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    columns = {}
    for name in draw(st.lists(names, min_size=1, max_size=6, unique=True)):
        kind = draw(st.sampled_from(list(KINDS)))
        values = KINDS[kind](rng)
        gaps = kind not in NEVER_MISSING and draw(st.booleans())
        columns[name] = values.mask(rng.random(COUNT) < 0.2) if gaps else values
    return pd.DataFrame(columns)


@pytest.mark.filterwarnings("ignore:Hint")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(tables())
def test_real_and_made_up_rows_pass_the_signature(load, tmp_path, rows):
    model = load(lambda rows: rows.isna().sum(axis=1) + 1.5, infer_signature(rows))
    saved = rows.assign(row=range(COUNT))
    saved.to_parquet(tmp_path / "rows.parquet")
    saved.to_csv(tmp_path / "rows.csv", index=False)
    clean, text = (model.prepare(model.read(tmp_path / name)) for name in ("rows.parquet", "rows.csv"))
    inputs = text.rows.inputs
    pd.testing.assert_frame_equal(inputs, clean.rows.inputs, check_exact=True)
    for name in rows:
        assert inputs[name].dropna().tolist() == rows[name].dropna().tolist()
    assert (row_hashes(inputs) == row_hashes(clean.rows.inputs)).all()
    pd.testing.assert_frame_equal(worker.unpack(worker.pack(inputs)), inputs)

    probes = make_probes(inputs, describe(inputs), 50, np.random.default_rng(0)).frame
    for batch in (probes, probes.dropna(), probes.iloc[:1], probes[probes.iloc[:, 0].isna()]):
        if len(batch):
            np.testing.assert_array_equal(text.box(batch), batch.isna().sum(axis=1) + 1.5)
