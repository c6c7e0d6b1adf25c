"""Data that a store holds."""

import mlflow
import pytest
from sklearn.linear_model import LinearRegression

from governance.errors import InputError
from governance.registry.loading import load_model
from governance.registry.versions import resolve

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:mlflow")


@pytest.fixture
def trained(store, people, tmp_path, request):
    """A loaded model whose training run holds rows.csv and has logged these files as data sets."""

    def trained(**contexts):
        people.to_csv(tmp_path / "rows.csv", index=False)
        with mlflow.start_run():
            mlflow.log_artifact(tmp_path / "rows.csv")
            for context, frame in contexts.items():
                frame.to_parquet(path := tmp_path / f"{context}.parquet")
                mlflow.log_input(mlflow.data.from_pandas(frame, source=str(path), name=context), context)
            mlflow.log_input(mlflow.data.from_pandas(people, name="from code"), "training")
            mlflow.sklearn.log_model(
                LinearRegression().fit(people[["rate"]], people["amount"]),
                name="model",
                registered_model_name=request.node.name,
                serialization_format="cloudpickle",
                pip_requirements=[],
            )
        return load_model(resolve(f"models:/{request.node.name}/1"))

    return trained


def test_data_can_be_an_artifact(trained, tmp_path):
    with trained() as model:
        assert len(model.read(f"runs:/{model.version.run_id}/rows.csv")) == 400
        assert len(model.read((tmp_path / "rows.csv").as_uri())) == 400
        with pytest.raises(InputError, match="No data can be downloaded"):
            model.read(f"runs:/{model.version.run_id}/other.csv")
        with pytest.raises(InputError, match=r"no data set with a file.*--data"):
            model.read(None)


def test_without_data_a_logged_set_that_fits_is_used_and_held_out_rows_come_first(trained, people, tmp_path):
    with trained(eval=people[["income"]], training=people, validation=people[:150]) as model:
        table = model.read(None)
        assert len(table) == 150
        assert "'validation' (validation.parquet)" in model.prepare(table).notes[0]
        for name in ("training", "validation"):
            (tmp_path / f"{name}.parquet").unlink()
        with pytest.raises(InputError, match=r"cannot be used.*--data"):
            model.read(None)
