"""A made-up lending table with a known rule, and models of it, small enough to audit in a second."""

import itertools
import os
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from governance.auditing import examine
from governance.gate import load_policy
from governance.registry.connection import store_errors
from governance.registry.publishing import publish
from governance.registry.subjects import load_under, subject_of
from governance.registry.versions import resolve

QUICK = {"max_size": 20, "programs": 9}
TOO_SHORT = QUICK | {"max_size": 3}  # no equation this small is faithful

_numbers = itertools.count()


def applicants(count=2500, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "income": rng.normal(50_000, 12_000, count).round(2),
            "debt": rng.gamma(4, 3000, count).round(2),
            "age": rng.integers(18, 80, count),
            "home": rng.choice(["rent", "own", "family"], count),
        }
    )
    score = rows.debt / 3000 - rows.income / 8000 + 1.5 * (rows.home == "rent") + 1.5
    return rows.assign(default=(score + rng.logistic(size=count) > 0).astype(int))


def train(table, estimator=None, numbers=("income", "debt", "age"), target="default"):
    encoder = make_column_transformer(
        (StandardScaler(), list(numbers)), (OneHotEncoder(handle_unknown="ignore"), ["home"])
    )
    pipeline = make_pipeline(encoder, LogisticRegression() if estimator is None else estimator)
    return pipeline.fit(table.drop(columns=target), table[target])


def log(model, table, target="default"):
    rows = table.drop(columns=target)
    with mlflow.start_run():
        return mlflow.sklearn.log_model(
            model,
            name="model",
            signature=mlflow.models.infer_signature(rows, model.predict(rows)),
            serialization_format="cloudpickle",
            pip_requirements=["scikit-learn"],
        )


def register(logged, name=None, description=None):
    """A new version, of a new registered model unless `name` is given. Returns its name and URI."""
    client = mlflow.MlflowClient()
    if name is None:
        name = client.create_registered_model(f"lending-{os.getpid()}-{next(_numbers)}").name
    version = client.create_model_version(name, logged.model_uri, logged.run_id, description=description)
    return name, f"models:/{name}/{version.version}"


def aliases(name):
    return {
        alias: int(number)
        for alias, number in mlflow.MlflowClient().get_registered_model(name).aliases.items()
    }


def examine_both(logged, table):
    version = resolve(register(logged)[1])
    with load_under(version, load_policy(None)) as model:
        subject = subject_of(model, model.read(table), "default", load_policy(None))
        audits = [examine(subject, load_policy(policy), seed=0) for policy in (QUICK, TOO_SHORT)]
    assert [audit.verdict for audit in audits] == ["pass", "fail"]
    return {audit.verdict: audit for audit in audits}


def publish_to(uri, audit):
    """Publish an audit for another version of the same logged model, which saves fitting again."""
    version = resolve(uri)
    with store_errors():
        return publish(
            replace(audit, model=replace(audit.model, name=version.name, version=version.number)), version
        )[0]
