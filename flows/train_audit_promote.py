"""Train, register, audit and promote. Copy this file and replace `train`.

    python flows/train_audit_promote.py governance/demo/adult.parquet income

It exits with 0 if the new version took the alias, and with 1 if it did not.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.exceptions import ExecutionException
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

PROJECT = str(Path(__file__).resolve().parents[1])  # a checkout of mlflow-governance, or its Git URL


def train(rows: pd.DataFrame, labels: pd.Series) -> Pipeline:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (one_hot, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    return make_pipeline(encoder, HistGradientBoostingClassifier(max_depth=3, random_state=0)).fit(
        rows, labels
    )


def register(model: Pipeline, rows: pd.DataFrame, name: str) -> str:
    with mlflow.start_run(run_name=f"Training of {name}"):
        logged = mlflow.sklearn.log_model(
            model,
            name="model",
            registered_model_name=name,
            signature=mlflow.models.infer_signature(rows, model.predict(rows)),
            serialization_format="cloudpickle",
            pip_requirements=mlflow.sklearn.get_default_pip_requirements(include_cloudpickle=True),
        )
    return f"models:/{name}/{logged.registered_model_version}"


def step(entry_point: str, **parameters: str) -> None:
    """Run a step of the project in this environment. It raises ExecutionException unless it says yes."""
    mlflow.projects.run(PROJECT, entry_point, parameters=parameters, env_manager="local")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train, register, audit and promote a classifier.")
    parser.add_argument("data", help="a Parquet file")
    parser.add_argument("target", help="its column of labels")
    parser.add_argument("--name", default="my-model")
    parser.add_argument("--alias", default="champion")
    parser.add_argument("--policy", default="", help="a YAML file")
    given = parser.parse_args()

    training, unseen = train_test_split(pd.read_parquet(given.data), test_size=0.5, random_state=0)
    rows = training.drop(columns=given.target)
    model_uri = register(train(rows, training[given.target]), rows, given.name)

    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "unseen.parquet")
        unseen.to_parquet(data, index=False)
        try:
            step("main", model_uri=model_uri, data=str(data), target=given.target, policy=given.policy)
            # A person's approval, or other checks, would go here. With none, pass promote=ALIAS above.
            step("promote", model_uri=model_uri, alias=given.alias)
        except ExecutionException:
            sys.exit(f"{model_uri} was not promoted. The reason is above.")


if __name__ == "__main__":
    main()
