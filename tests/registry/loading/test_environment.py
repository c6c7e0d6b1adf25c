"""A model runs here if it can be trusted to, and otherwise in one worker in its own environment."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import mlflow
import numpy as np
import pytest
from uv import find_uv_bin

from governance.errors import GovernanceError, InputError
from governance.registry.loading import load_model
from governance.registry.loading.environment import differences
from governance.registry.versions import Version

OLD = ["mlflow-skinny==2.22.0", "scikit-learn==1.4.2", "numpy==1.26.4", "pandas==2.2.3", "scipy==1.13.1"]
TRAIN = """
import json, sys
import mlflow.sklearn, pandas
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

rows = pandas.read_csv("rows.csv", keep_default_na=False, float_precision="round_trip")
inputs = rows[["age years", "rate", "region"]]
encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
model = make_pipeline(encoder, RandomForestClassifier(10, max_depth=4)).fit(inputs, rows["grade"])
signature = mlflow.models.infer_signature(inputs)
mlflow.sklearn.save_model(model, "model", signature=signature, pip_requirements=sys.argv[1:])
print(json.dumps(model.predict_proba(inputs).tolist()))
"""


def at(path):
    return Version("model", 1, None, None, str(path))


def test_a_model_of_an_older_scikit_learn_gives_its_own_probabilities(people, tmp_path):
    people.to_csv(tmp_path / "rows.csv")
    (tmp_path / "old.txt").write_text("\n".join(OLD))
    command = [find_uv_bin(), "run", "--no-project", "--isolated", "--python", "3.11"]
    command += ["--with-requirements", "old.txt", "python", "-c", TRAIN, *OLD]
    trained = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert trained.returncode == 0, trained.stderr

    with load_model(at(tmp_path / "model")) as model:
        prepared = model.prepare(model.read(people), target="grade")
        np.testing.assert_allclose(prepared.box(prepared.rows.inputs), json.loads(trained.stdout))
        assert model.environment.startswith("the model's own environment")
        assert "scikit-learn==1.4.2" in model.environment
        with pytest.raises(InputError, match="raised ValueError") as refusal:
            prepared.box(prepared.rows.inputs.assign(region="secret"))
        assert "secret" not in str(refusal.value)
        assert prepared.box(prepared.rows.inputs[:3]).shape == (3, 3)


@pytest.mark.parametrize(
    ("line", "matters"),
    [
        (f"scikit-learn=={version('scikit-learn')}", []),
        ("scikit_learn>=1.0  # any will do", []),
        ("scikit-learn==1.4.2", [True]),
        ("xgboost==1.7.6 --hash=sha256:00", [True]),
        ("not-installed-anywhere", [True]),
        ("not-installed-anywhere; python_version < '3'", []),
        ("wheels/private-1.0-py3-none-any.whl", [True]),
        ("mlflow==2.22.0", [False]),
        ("numpy==2.0.0rc1", [False]),
        ("numpy==1.26.4", [True]),
        ("--extra-index-url https://example.org/simple", []),
    ],
)
def test_which_requirements_can_change_a_prediction(line, matters, tmp_path):
    (tmp_path / "requirements.txt").write_text("-r more.txt\n")
    (tmp_path / "more.txt").write_text(line)
    assert [flag for _, flag in differences(tmp_path / "requirements.txt")] == matters


def test_the_policy_can_keep_a_model_here_and_the_difference_is_recorded(load):
    model = load(lambda rows: rows, save={"pip_requirements": ["xgboost==1.7.6"]}, environment="current")
    assert model.environment.startswith("the current environment, though the model asks for xgboost==1.7.6")


def test_an_environment_that_cannot_be_built_is_one_clear_error(load, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(GovernanceError, match=r"cannot be started.*environment: current") as failure:
        load(lambda rows: rows, save={"pip_requirements": ["numpy==0.0.1"]})
    assert failure.value.exit_code == 3


LOADER = """
import os

class Scorer:
    def __init__(self, path):
        pass

    def predict(self, rows):
        print(rows)
        if len(rows) == 1:
            os._exit(7)
        return rows["rate"] + os.getpid()

_load_pyfunc = Scorer
"""


def test_a_model_with_its_own_modules_gets_one_process_that_ends_with_it(people, tmp_path, capfd):
    (tmp_path / "scoring.py").write_text(LOADER)
    code = [str(tmp_path / "scoring.py")]
    mlflow.pyfunc.save_model(tmp_path / "model", "scoring", code_paths=code, pip_requirements=[])
    capfd.readouterr()
    with load_model(at(tmp_path / "model")) as model:
        box = model.prepare(model.read(people)).box
        (process,) = {int(score) for _ in range(3) for score in box(people)}
        assert process != os.getpid()
        with pytest.raises(GovernanceError, match="ended with code 7"):
            box(people[:1])
    assert "scoring" not in sys.modules
    assert capfd.readouterr() == ("", "")


def test_a_model_that_cannot_be_loaded_says_why(tmp_path):
    mlflow.pyfunc.save_model(tmp_path / "model", "no_such_module", pip_requirements=[])
    with pytest.raises(InputError, match=r"cannot be loaded.*no_such_module"):
        load_model(at(tmp_path / "model"))
    (tmp_path / "model" / "MLmodel").write_text("flavors: [")
    with pytest.raises(InputError, match="damaged"):
        load_model(at(tmp_path / "model"))
