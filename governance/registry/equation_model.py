"""The equation as an MLflow model of its own: source code, no pickle, to serve in the black box's place."""

import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run

from governance.metamodel import Metamodel

WRAPPER = """

import mlflow


class Equation(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input: pd.DataFrame, params=None):
        return predict(model_input)


mlflow.models.set_model(Equation())
"""


def log_equation(equation: Metamodel, run: Run, tags: dict[str, str]) -> str:
    """Log it as an output of `run`, and return its URI."""
    client = MlflowClient()
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "equation.py"), Path(scratch, "model")
        source.write_text(equation.to_python() + WRAPPER, encoding="utf-8")
        mlflow.pyfunc.save_model(
            folder,
            python_model=source,
            signature=False,
            pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow", "numpy", "pandas")],
        )
        logged = client.create_logged_model(run.info.experiment_id, "equation", run.info.run_id, tags)
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.info.run_id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
    return str(logged.model_uri)
