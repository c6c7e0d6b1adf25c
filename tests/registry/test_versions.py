"""Resolving every kind of version, and fingerprinting its files."""

import pickle
import shutil
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from governance.errors import InputError
from governance.registry.loading import load_model
from governance.registry.versions import fingerprint, fingerprint_files, resolve

ROWS = pd.DataFrame({"x": [0.0, 1.0, 2.0]})
MODEL = LinearRegression().fit(ROWS, [1.0, 3.0, 5.0])
OPTIONS = {"serialization_format": "cloudpickle", "pip_requirements": []}


@pytest.fixture
def saved(tmp_path):
    mlflow.sklearn.save_model(MODEL, tmp_path / "saved", **OPTIONS)
    (tmp_path / "saved" / "notes").mkdir()
    (tmp_path / "saved" / "notes" / "read me.txt").write_text("A file in a folder.")
    return tmp_path / "saved"


@pytest.mark.parametrize("backend", ["store", "server"])
def test_every_kind_of_version_loads(backend, saved, request, capfd):
    client, name = request.getfixturevalue(backend), "kinds of version"
    with mlflow.start_run() as run:
        logged = mlflow.sklearn.log_model(MODEL, name="new", registered_model_name=name, **OPTIONS)
        mlflow.log_artifacts(saved, "old")
    run_id = run.info.run_id
    client.create_model_version(name, f"runs:/{run_id}/old", run_id)
    client.create_model_version(name, f"{run.info.artifact_uri}/old", run_id)
    client.copy_model_version(f"models:/{name}/1", name)
    client.copy_model_version(f"models:/{name}/2", name)
    client.create_model_version(name, f"runs:/{run_id}/new", run_id)
    if backend == "store":  # a server takes no path of ours
        client.create_model_version(name, str(saved))
    capfd.readouterr()

    versions = [resolve(f"models:/{name}/{number}") for number in range(1, 7 + (backend == "store"))]
    for version in versions:
        with load_model(pickle.loads(pickle.dumps(version))) as model:
            assert model.prepare(model.read(ROWS)).box(ROWS) == pytest.approx([1, 3, 5])
            assert model.fingerprint == fingerprint(version)
    assert [version.model_id for version in versions[:5]] == [
        logged.model_id,
        None,
        None,
        logged.model_id,
        None,
    ]
    assert {fingerprint(versions[place]) for place in (1, 2, 4)} == {fingerprint_files(saved)}
    assert len({fingerprint(versions[place]) for place in (0, 3, 5)}) == 1
    assert resolve(f"models:/{name}/latest") == versions[-1]
    assert capfd.readouterr() == ("", "")

    before = fingerprint(versions[0])
    (saved.parent / "evidence" / "transparency").mkdir(parents=True)
    (saved.parent / "evidence" / "transparency" / "audit.json").write_text("{}")
    client.log_model_artifacts(logged.model_id, str(saved.parent / "evidence"))
    assert fingerprint(versions[0]) == before
    client.log_model_artifacts(logged.model_id, str(saved))
    assert fingerprint(versions[0]) != before


def test_any_change_to_a_model_file_changes_the_fingerprint(saved):
    seen = [fingerprint_files(saved)]
    for path in sorted(filter(Path.is_file, saved.rglob("*"))):
        path.write_bytes(path.read_bytes() + b" ")
        seen.append(fingerprint_files(saved))
    (saved / "code" / "transparency").mkdir(parents=True)
    (saved / "code" / "transparency" / "rules.py").touch()
    seen.append(fingerprint_files(saved))
    (saved / "model.pkl").rename(saved / "model.pkm")
    seen.append(fingerprint_files(saved))
    assert len(set(seen)) == len(seen) > 5

    (saved / "code" / "__pycache__").mkdir()
    for name in ("registered_model_meta", "code/__pycache__/rules.pyc"):
        Path(saved, name).touch()
    assert fingerprint_files(saved) == seen[-1]


@pytest.fixture(scope="module")
def registered(store, tmp_path_factory):
    store.create_registered_model("resolved")
    store.create_registered_model("versionless")
    for _ in range(2):
        store.create_model_version("resolved", str(tmp_path_factory.mktemp("nothing")))
    store.set_registered_model_alias("resolved", "champion", "1")


@pytest.mark.parametrize(("suffix", "number"), [("/2", 2), ("@champion", 1), ("/latest", 2), ("/1/", 1)])
def test_a_uri_becomes_a_number(registered, suffix, number):
    assert resolve(f"models:/resolved{suffix}").uri == f"models:/resolved/{number}"


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("models:/resolvd/1", "No model is registered as 'resolvd'.*Closest: 'resolved'"),
        ("models:/resolved/3", "no version 3. Its latest is 2"),
        ("models:/resolved@champ", "no alias 'champ'.*Closest: 'champion'"),
        ("models:/versionless/latest", "has no versions"),
        ("models:/resolved", "Write models:/name/3"),
        ("models:/resolved/Production", "Write models:/name/3"),
        ("runs:/abc/model", "Write models:/name/3"),
    ],
)
def test_a_wrong_uri_says_what_there_is(registered, uri, message):
    with pytest.raises(InputError, match=message):
        resolve(uri)


def test_a_version_whose_files_are_gone_is_an_input_error(store, saved):
    store.create_registered_model("gone")
    store.create_model_version("gone", str(saved))
    shutil.rmtree(saved)
    with pytest.raises(InputError, match="has no MLmodel file"):
        fingerprint(resolve("models:/gone/1"))
