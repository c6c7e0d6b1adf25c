import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import mlflow
import pytest
import yaml

from tests import lending

ROOT = Path(__file__).parents[2]


def run(*command, folder, **settings):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        [sys.executable, *map(str, command)],
        cwd=folder,
        env=environment | settings,
        capture_output=True,
        text=True,
    )


@pytest.fixture
def inputs(tmp_path):
    lending.applicants(12_000).to_parquet(tmp_path / "my rows.parquet")
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump(lending.QUICK))
    (tmp_path / "short.yaml").write_text(yaml.safe_dump(lending.TOO_SHORT))
    return tmp_path


def test_the_flow_trains_audits_and_promotes_through_a_server(server, inputs):
    flow = ROOT / "flows" / "train_audit_promote.py"
    done = run(flow, "my rows.parquet", "default", "--name", "flow", "--policy", "quick.yaml", folder=inputs)
    assert done.returncode == 0, done.stdout + done.stderr

    version = server.get_model_version_by_alias("flow", "champion")
    audit = server.get_run(version.tags["governance.run_id"])
    assert audit.data.tags["mlflow.project.entryPoint"] == "main"
    assert audit.info.experiment_id == server.get_experiment_by_name("tests").experiment_id
    files = mlflow.artifacts.download_artifacts("models:/flow/1", dst_path=inputs / "download")
    assert Path(files, "transparency", audit.info.run_id, "report.html").exists()


def test_a_refusal_under_mlflow_run_is_told_from_a_crash(store, logged, inputs):
    name, uri = lending.register(logged)
    parameters = [f"model_uri={uri}", "data=my rows.parquet", "policy=short.yaml", "promote=champion"]
    arguments = [part for parameter in parameters for part in ("-P", parameter)]
    done = run("-m", "mlflow", "run", ROOT, "--env-manager", "local", *arguments, folder=inputs)

    assert done.returncode == 1, done.stdout + done.stderr
    audit = store.get_run(store.get_model_version(name, "1").tags["governance.run_id"])
    assert (audit.info.status, audit.data.tags["governance.exit"]) == ("FAILED", "refused")
    assert lending.aliases(name) == {}


def test_a_relative_store_under_mlflow_run_is_named_and_no_second_one_is_made(tmp_path):
    settings = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "MLFLOW_RUN_ID": "0" * 32}
    done = run("-m", "governance", "audit", "models:/a/1", folder=tmp_path, **settings)
    assert done.returncode == 2
    assert "absolute path" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_demo_passes_one_model_and_fails_the_other_in_its_own_store(tmp_path):
    elsewhere = f"sqlite:///{tmp_path}/elsewhere.db"
    done = run(
        "-m", "governance", "demo", folder=tmp_path, MLFLOW_TRACKING_URI=elsewhere, MLFLOW_EXPERIMENT_ID="99"
    )
    assert done.returncode == 0, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["governance-demo"]
    assert "Warning" not in done.stderr

    client = mlflow.MlflowClient(*[shlex.split(done.stdout.splitlines()[-1])[-1]] * 2)
    good, bad = (client.get_model_version("census-income", number) for number in "12")
    assert (good.aliases, bad.aliases) == (["champion"], [])
    assert float(good.tags["governance.r2"]) >= 0.96
    assert bad.tags["governance.verdict"] == "fail"


def test_the_projects_environment_has_the_packages_dependencies():
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((ROOT / "python_env.yaml").read_text())["dependencies"] == package["dependencies"]
