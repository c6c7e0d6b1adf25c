import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from governance.cli import main
from tests import lending


@pytest.fixture(autouse=True)
def files(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_parquet("rows.parquet")
    table.head(40).to_csv("few.csv", index=False)
    table.rename(columns={"debt": "debts"}).to_csv("renamed.csv", index=False)
    policies = {"quick": lending.QUICK, "short": lending.TOO_SHORT, "typo": {"max_sise": 3}}
    for name, policy in (policies | {"gap": {"thresholds": {"auc_gap": 0.1}}}).items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(policy))


def run(line):
    return CliRunner().invoke(main, line.split())


def test_a_pass_through_every_command(logged):
    name, uri = lending.register(logged)
    assert run(f"promote {uri} --alias champion").exit_code == 1

    audited = run(f"audit {uri} --data rows.parquet --target default --policy quick.yaml --out report")
    assert audited.exit_code == 0
    for part in (f"PASS: {name} version 1", "local_fidelity", "debt", "report.html"):
        assert part in audited.stdout
    assert "Fitting the equation" in audited.stderr
    assert "Fitting" not in audited.stdout

    assert run(f"promote {uri} --alias champion").exit_code == 0
    assert run(f"verify models:/{name}@champion").exit_code == 0
    assert "Row 40:" in run(f"explain {uri} --data few.csv").stdout
    for out, read in (
        ("lines.csv", pd.read_csv),
        ("lines.jsonl", lambda path: pd.read_json(path, lines=True)),
    ):
        assert run(f"explain {uri} --data few.csv --out {out}").exit_code == 0
        assert list(read(out).row) == list(range(1, 41))
    assert run(f"explain {uri} --data few.csv --out few.csv").exit_code == 2
    assert run(f"explain {uri} --data renamed.csv --out lines.csv").exit_code == 2
    assert len(pd.read_csv("lines.csv")) == 40


def test_a_fail_exits_1_and_json_prints_only_the_record(logged, tmp_path):
    name, uri = lending.register(logged)
    result = run(
        f"audit {uri} --data rows.parquet --policy short.yaml --promote champion --json --out report"
    )
    assert result.exit_code == 1
    assert result.stdout == (tmp_path / "report" / "audit.json").read_text()
    assert json.loads(result.stdout)["verdict"] == "fail"
    assert lending.aliases(name) == {}
    assert run(f"verify {uri}").exit_code == 1


def test_many_versions_give_a_table(logged):
    name, _ = lending.register(logged)
    lending.register(logged, name)
    result = run(f"audit models:/{name}/* --data rows.parquet --policy short.yaml --workers 1")
    assert result.exit_code == 1
    assert [line.split()[:2] for line in result.stdout.splitlines() if line.startswith("models:")] == [
        [f"models:/{name}/{number}", "fail"] for number in (1, 2)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("models:/nobody/1 --data rows.parquet", "No model is registered"),
        ("models:/{name}@champion --data rows.parquet", "no alias"),
        ("{uri} --data absent.csv", "absent.csv"),
        ("{uri} --data renamed.csv", "Closest: 'debts'"),
        ("{uri} --data few.csv", "40 distinct rows"),
        ("{uri} --data rows.parquet --target defualt", "Closest: 'default'"),
        ("{uri} --data rows.parquet --policy typo.yaml", "Closest: 'max_size'"),
        ("{uri} --data rows.parquet --policy gap.yaml", "cannot apply"),
        ("{uri} --data rows.parquet --promote latest", "cannot be an alias"),
        ("{uri} --data rows.parquet --promote=", "cannot be an alias"),
        ("{uri} --data rows.parquet --seed -1", "seed"),
        ("{uri} --data rows.parquet --out few.csv/report", "Cannot write"),
        ("{uri}", "--data"),
    ],
)
def test_bad_input_exits_2_before_fitting_and_writes_nothing(store, logged, arguments, message):
    name, uri = lending.register(logged)

    def state():
        experiments = [one.experiment_id for one in store.search_experiments()]
        return store.get_model_version(name, "1"), len(store.search_runs(experiments))

    before = state()
    result = run("audit " + arguments.format(name=name, uri=uri))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Fitting" not in result.stderr
    assert state() == before


@pytest.mark.parametrize("accident", [SystemExit(0), KeyError("a private value"), KeyboardInterrupt()])
def test_an_accident_is_never_a_yes_or_a_no(logged, monkeypatch, accident):
    def fit(*_, **__):
        raise accident

    monkeypatch.setattr("governance.auditing.flow.fit_metamodel", fit)
    result = run(f"audit {lending.register(logged)[1]} --data rows.parquet")
    assert result.exit_code == 3
    assert "private" not in result.output


@pytest.mark.parametrize(("arguments", "code"), [("--help", 0), ("audit", 2), ("promote models:/a/1", 2)])
def test_help_and_usage_errors_import_nothing_heavy(arguments, code):
    command = [sys.executable, "-X", "importtime", "-m", "governance", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == code
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "mlflow", "pydantic", "great_expectations"}
