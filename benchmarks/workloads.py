"""Made-up tables of any size, and models of them registered in a throw-away store."""

import os
import time
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

TARGET = "outcome"
TRAINING_ROWS = 10_000
CELLS_PER_CHUNK = 5_000_000


def make_rows(count: int, width: int, seed: int) -> pd.DataFrame:
    """Correlated columns, a third of them skewed; the outcome is a curved function of the first ten."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, width)) + 0.5 * rng.normal(size=(count, 1))
    score = x[:, :6] @ [1.2, -0.9, 0.7, 0.5, -0.4, 0.3] + x[:, 6] * x[:, 0] / 2 + np.abs(x[:, 7]) - 1
    score += np.tanh(2 * x[:, 8]) + 0.6 * (x[:, 9] > 0.5)
    x[:, ::3] = np.exp(x[:, ::3] / 2)
    rows = pd.DataFrame(x.round(4), columns=[f"x{place}" for place in range(width)])
    return rows.assign(**{TARGET: (score + rng.logistic(size=count) > 0).astype(int)})


class Slow(mlflow.pyfunc.PythonModel):
    """A model behind a slow service: 50 ms a call and 0.1 ms a row."""

    def __init__(self, model: XGBClassifier) -> None:
        self.model = model

    def predict(self, context, model_input, params=None):
        time.sleep(0.05 + 1e-4 * len(model_input))
        return self.model.predict_proba(model_input)


class Workloads:
    """Makes each file and model once, and keeps them in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        os.chdir(self.folder)
        mlflow.set_tracking_uri(f"sqlite:///{self.folder}/mlflow.db")
        mlflow.set_experiment("benchmarks")

    def data(self, count: int, width: int) -> Path:
        path, step = self.folder / f"{count}x{width}.parquet", CELLS_PER_CHUNK // width
        if not path.exists():
            schema = pa.Schema.from_pandas(make_rows(1, width, 0), preserve_index=False)
            with pq.ParquetWriter(path, schema) as writer:
                for start in range(0, count, step):
                    chunk = make_rows(min(step, count - start), width, 1 + start)
                    writer.write_table(pa.Table.from_pandas(chunk, schema))
        return path

    def model(self, kind: str, width: int) -> str:
        """`kind` is boosted, network or slow."""
        name = f"{kind}-{width}"
        if not mlflow.search_registered_models(filter_string=f"name = '{name}'"):
            rows = make_rows(TRAINING_ROWS, width, 0)
            labels = rows.pop(TARGET)
            if kind == "network":
                network = MLPClassifier((64, 32), alpha=1e-2, early_stopping=True, random_state=0)
                model = make_pipeline(StandardScaler(), network).fit(rows, labels)
            else:
                model = XGBClassifier(n_estimators=200, max_depth=4, learning_rate=0.05).fit(rows, labels)
            signature = mlflow.models.infer_signature(rows)
            shared = {"name": "model", "registered_model_name": name, "signature": signature}
            shared["pip_requirements"] = ["scikit-learn", "xgboost"]
            with mlflow.start_run():
                if kind == "slow":
                    mlflow.pyfunc.log_model(python_model=Slow(model), **shared)
                elif kind == "boosted":
                    mlflow.xgboost.log_model(model, **shared)
                else:
                    mlflow.sklearn.log_model(model, serialization_format="cloudpickle", **shared)
        return f"models:/{name}/1"
