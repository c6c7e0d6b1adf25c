"""A SQLite store in a folder of its own, and scikit-learn models registered in it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import mlflow.sklearn
import pandas as pd

from governance.registry.connection import store_errors
from governance.registry.runs import EXPERIMENT, EXPERIMENT_TAGS, chosen_experiment
from governance.registry.stores import Stores

ELSEWHERE = ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID", "MLFLOW_EXPERIMENT_NAME")


def sandbox_uri(folder: Path) -> str:
    return f"sqlite:///{folder.absolute().as_posix()}/mlflow.db"


@contextmanager
def sandbox(folder: Path) -> Iterator[None]:
    """Inside, MLflow uses the store in `folder`, whatever the user's own settings are."""
    with ExitStack() as restore:
        restore.callback(Stores().use)
        restore.callback(
            os.environ.update, {name: os.environ.pop(name) for name in ELSEWHERE if name in os.environ}
        )
        Stores(sandbox_uri(folder), sandbox_uri(folder)).use()
        with store_errors():
            if mlflow.get_experiment_by_name(EXPERIMENT) is None:
                mlflow.create_experiment(EXPERIMENT, str(folder.absolute() / "artifacts"), EXPERIMENT_TAGS)
        yield


def register(model: Any, name: str, examples: pd.DataFrame, description: str) -> str:
    """Log a training run with `model`, register it, and return the version's URI."""
    with store_errors(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Hint: Inferred schema contains integer")
        with mlflow.start_run(experiment_id=chosen_experiment(), run_name=f"Training of {name}") as run:
            logged = mlflow.sklearn.log_model(
                model,
                name="model",
                signature=mlflow.models.infer_signature(examples, model.predict(examples)),
                serialization_format="cloudpickle",
                pip_requirements=[f"{one}=={version(one)}" for one in ("scikit-learn", "xgboost", "pandas")],
            )
        client = mlflow.MlflowClient()
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        made = client.create_model_version(
            name, logged.model_uri, run.info.run_id, description=description, model_id=logged.model_id
        )
    return f"models:/{name}/{made.version}"
