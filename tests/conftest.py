import os
from importlib.resources import files

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
os.environ["OMP_NUM_THREADS"] = "1"  # the tests already run on every core

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def adult():
    return pd.read_parquet(files("governance") / "demo" / "adult.parquet")
