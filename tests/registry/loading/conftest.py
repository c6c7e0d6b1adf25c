from contextlib import ExitStack
from uuid import uuid4

import mlflow
import numpy as np
import pandas as pd
import pytest

from governance.registry.loading import load_model
from governance.registry.versions import Version


@pytest.fixture(scope="session")
def people():
    """Inputs, a binary `label`, a `grade` of three classes, and an `amount`."""
    rng, count = np.random.default_rng(0), 400
    rows = pd.DataFrame(
        {
            "age years": rng.integers(18, 80, count),
            "income": rng.lognormal(10, 0.5, count),
            "rate": rng.random(count),
            "region": rng.choice(["NA", "EU", "AS"], count),
        }
    )
    score = (rows["age years"] - 50) / 15 + 2 * (rows["region"] == "NA") - 2 * rows["rate"]
    return rows.assign(
        label=(score + rng.normal(size=count) > 0).astype(int),
        grade=np.array(["low", "mid", "top"])[np.digitize(score, [-1, 0.5])],
        amount=score * 100,
    )


@pytest.fixture
def load(tmp_path):
    """Save a model in its flavour, or a function of a frame as a custom pyfunc, and load it to audit it."""

    def load(model, signature=None, *, save=None, **policy):
        path = tmp_path / uuid4().hex
        options = {"path": path, "signature": signature or False, "pip_requirements": [], **(save or {})}
        library = type(model).__module__.split(".")[0]
        if library == "builtins":

            class Custom(mlflow.pyfunc.PythonModel):
                _skip_type_hint_validation = True

                def predict(self, context, model_input):
                    return model(model_input)

            mlflow.pyfunc.save_model(python_model=Custom(), **options)
        elif library == "xgboost":
            mlflow.xgboost.save_model(model, **options)
        else:
            flavour = mlflow.lightgbm if library == "lightgbm" else mlflow.sklearn
            flavour.save_model(model, serialization_format="cloudpickle", **options)
        return stack.enter_context(load_model(Version("model", 1, None, None, str(path)), **policy))

    with ExitStack() as stack:
        yield load


@pytest.fixture
def prepare(load):
    def prepare(model, data, signature=None, *, target=None, context=(), **options):
        loaded = load(model, signature, **options)
        return loaded.prepare(loaded.read(data), target=target, context=context)

    return prepare
