"""The demo: a model that passes and one that fails, on the Adult census table.

The table is by Barry Becker and Ronny Kohavi (1996), UCI Machine Learning Repository, CC BY 4.0.
"""

import shlex
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from governance.api import audit
from governance.api.writing import check_folder
from governance.auditing import Audit
from governance.registry.sandbox import register, sandbox, sandbox_uri
from governance.stages import Stages, logged

__all__ = ["ALIAS", "NAME", "run_demo", "ui_command"]

NAME, ALIAS, TARGET = "census-income", "champion", "income"
TRAINING_ROWS = 32_561  # the table's own split
NOISE_ROWS = 4000


def run_demo(folder: Path, *, stage: Stages = logged) -> Iterator[Audit]:
    """Train, register and audit each model, asking for the alias both times."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    census = pd.read_parquet(files(__package__) / "adult.parquet")
    data = folder / "census.parquet"
    census[TRAINING_ROWS:].to_parquet(data, index=False)
    rows, earns_more = census.drop(columns=TARGET)[:TRAINING_ROWS], census[TARGET][:TRAINING_ROWS]
    coin_flips = np.random.default_rng(0).integers(2, size=NOISE_ROWS)
    models = {
        "XGBoost": (XGBClassifier(n_estimators=200, max_depth=4, learning_rate=0.05), rows, earns_more),
        "a forest on random labels": (
            RandomForestClassifier(20, random_state=0),
            rows[:NOISE_ROWS],
            coin_flips,
        ),
    }
    with sandbox(folder):
        for title, (estimator, inputs, labels) in models.items():
            with stage(f"Training {title}"):
                model = _pipeline(estimator, inputs).fit(inputs, labels)
                uri = register(
                    model, NAME, inputs[:1000], f"Whether a person earns over $50,000 a year, by {title}."
                )
            out = folder / f"version-{uri.rpartition('/')[2]}"
            yield audit(uri, data, target=TARGET, promote=ALIAS, out=out, stage=stage)


def ui_command(folder: Path) -> str:
    return shlex.join([sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", sandbox_uri(folder)])


def _pipeline(estimator: object, rows: pd.DataFrame) -> Pipeline:
    text = list(rows.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, text), remainder="passthrough"), estimator)
