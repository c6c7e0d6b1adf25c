import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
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


@contextmanager
def using(uri):
    """Point MLflow, in this process and in its children, at a store and its experiment `tests`."""
    import mlflow

    mlflow.set_tracking_uri(uri)
    mlflow.set_experiment("tests")
    try:
        yield mlflow.MlflowClient()
    finally:
        mlflow.set_tracking_uri(None)
        os.environ.pop("MLFLOW_EXPERIMENT_ID", None)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """A migrated SQLite file to copy, since migrating takes seconds."""
    import mlflow

    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    mlflow.MlflowClient(f"sqlite:///{path}").search_registered_models()
    return path


@pytest.fixture(scope="session")
def store_uri(tmp_path_factory, empty_database):
    import mlflow

    folder = tmp_path_factory.mktemp("store")
    uri = f"sqlite:///{shutil.copy(empty_database, folder)}"
    mlflow.MlflowClient(uri).create_experiment("tests", artifact_location=str(folder / "artifacts"))
    return uri


@pytest.fixture(scope="session")
def server_uri(tmp_path_factory, empty_database):
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    uri = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{shutil.copy(empty_database, folder)}"]
    environment = {**os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"{uri}/health", timeout=5):
                break
            assert process.poll() is None, (folder / "server.log").read_text()
            time.sleep(0.2)
        yield uri
    finally:
        os.killpg(process.pid, 9)
        process.wait()


@pytest.fixture(scope="module")
def store(store_uri):
    """A client of a real SQLite store that all tests share: give each registered model its own name."""
    with using(store_uri) as client:
        yield client


@pytest.fixture
def server(server_uri):
    """A client of a real `mlflow server`, for the length of one test."""
    import mlflow

    before = os.environ.get("MLFLOW_TRACKING_URI")
    with using(server_uri) as client:
        yield client
    if before:
        mlflow.set_tracking_uri(before)
        mlflow.set_experiment("tests")


@pytest.fixture(scope="session")
def table():
    from tests import lending

    return lending.applicants()


@pytest.fixture(scope="module")
def logged(store, table):
    """A logistic model of `table`, logged and not yet registered."""
    from tests import lending

    return lending.log(lending.train(table), table)


@pytest.fixture(scope="module")
def examined(store, table, logged):
    """A pass and a fail of `logged`, by verdict, that belong to no version yet."""
    from tests import lending

    return lending.examine_both(logged, table)
