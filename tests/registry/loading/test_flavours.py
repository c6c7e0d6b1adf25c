"""One contract for every kind of model: the black box gives the scores of the model that was trained."""

from dataclasses import dataclass, field

import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pydantic
import pytest
import xgboost
from mlflow.models import infer_signature
from mlflow.pyfunc.utils import pyfunc
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from governance.errors import InputError
from governance.registry.loading import load_model
from governance.registry.versions import Version

NUMBERS = ["age years", "income", "rate"]
INPUTS = [*NUMBERS, "region"]
GRADES = ("low", "mid", "top")
FEW = {"n_estimators": 5}
QUIET = {"verbose": -1}


@dataclass
class Case:
    model: object
    scores: np.ndarray
    target: str = "label"
    classes: tuple = (0, 1)
    columns: list = field(default_factory=lambda: INPUTS)
    labels_only: bool = False
    save: dict | None = None


def encoded(estimator):
    encoder = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), ["region"]))
    return make_pipeline(encoder, estimator)


def with_categories(rows):
    """In an order that neither sorting nor the order of appearance gives, with a level that no row has."""
    return rows[INPUTS].astype({"region": pd.CategoricalDtype(["NA", "AF", "AS", "EU"])})


def pipeline(rows):
    model = encoded(LogisticRegression()).fit(rows[INPUTS], rows["label"])
    return Case(model, model.predict_proba(rows[INPUTS])[:, 1])


def pipeline_that_serves_probabilities(rows):
    case = pipeline(rows)
    return Case(case.model, case.scores, save={"pyfunc_predict_fn": "predict_proba"})


def search_with_string_classes(rows):
    model = GridSearchCV(encoded(LogisticRegression()), {}, cv=2).fit(rows[INPUTS], rows["grade"])
    return Case(model, model.predict_proba(rows[INPUTS]), "grade", GRADES)


def regressor(rows):
    unused = make_column_transformer((OneHotEncoder(), []), remainder="passthrough")
    model = make_pipeline(unused, LinearRegression()).fit(rows[NUMBERS], rows["amount"])
    return Case(model, model.predict(rows[NUMBERS]), "amount", (), NUMBERS)


def classifier_without_probabilities(rows):
    model = encoded(RidgeClassifier()).fit(rows[INPUTS], rows["label"])
    return Case(model, model.predict(rows[INPUTS]), labels_only=True)


def xgboost_classifier(rows):
    model = xgboost.XGBClassifier(**FEW, enable_categorical=True).fit(with_categories(rows), rows["label"])
    return Case(model, model.predict_proba(with_categories(rows))[:, 1])


def xgboost_regressor(rows):
    model = xgboost.XGBRegressor(**FEW).fit(rows[NUMBERS], rows["amount"])
    return Case(model, model.predict(rows[NUMBERS]), "amount", (), NUMBERS)


def xgboost_booster(rows):
    matrix = xgboost.DMatrix(with_categories(rows), rows["label"], enable_categorical=True)
    model = xgboost.train({"objective": "binary:logistic"}, matrix, 5)
    return Case(model, model.predict(matrix))


def xgboost_booster_of_labels(rows):
    matrix = xgboost.DMatrix(rows[NUMBERS], rows["label"] + (rows["rate"] > 0.5))
    model = xgboost.train({"objective": "multi:softmax", "num_class": 3}, matrix, 5)
    return Case(model, np.eye(3)[model.predict(matrix).astype(int)], "label", (0, 1, 2), NUMBERS, True)


def lightgbm_classifier(rows):
    model = lightgbm.LGBMClassifier(**FEW, **QUIET).fit(with_categories(rows), rows["grade"])
    return Case(model, model.predict_proba(with_categories(rows)), "grade", GRADES)


def lightgbm_booster(rows):
    data = lightgbm.Dataset(with_categories(rows), rows["label"])
    model = lightgbm.train({"objective": "binary", **QUIET}, data, 5)
    return Case(model, model.predict(with_categories(rows)))


def lightgbm_with_ordered_and_numbered_categories(rows):
    frame = with_categories(rows)
    frame["region"] = frame["region"].cat.as_ordered()
    frame["age years"] = frame["age years"].astype(pd.CategoricalDtype(range(90, 10, -1)))
    model = lightgbm.LGBMRegressor(**FEW, **QUIET, min_data_per_group=2, cat_smooth=1).fit(
        frame, rows["amount"]
    )
    return Case(model, model.predict(frame), "amount", ())


def passed_on_to(booster, rows):
    frame = with_categories(rows).astype({"age years": "category"})
    steps = [(StandardScaler(), ["income", "rate"]), ("passthrough", ["region", "age years"])]
    model = make_pipeline(make_column_transformer(*steps).set_output(transform="pandas"), booster)
    return Case(model.fit(frame, rows["label"]), model.predict_proba(frame)[:, 1])


def pipeline_into_xgboost(rows):
    return passed_on_to(xgboost.XGBClassifier(**FEW, enable_categorical=True), rows)


def pipeline_into_lightgbm(rows):
    return passed_on_to(lightgbm.LGBMClassifier(**FEW, **QUIET), rows)


CASES = [
    pipeline,
    pipeline_that_serves_probabilities,
    search_with_string_classes,
    regressor,
    classifier_without_probabilities,
    xgboost_classifier,
    xgboost_regressor,
    xgboost_booster,
    xgboost_booster_of_labels,
    lightgbm_classifier,
    lightgbm_booster,
    lightgbm_with_ordered_and_numbered_categories,
    pipeline_into_xgboost,
    pipeline_into_lightgbm,
]


@pytest.mark.parametrize("signed", [True, False], ids=["signature", "none"])
@pytest.mark.parametrize("make", CASES)
def test_scores_are_those_of_the_trained_model(make, signed, people, load, tmp_path, capfd, recwarn):
    case = make(people)
    assert np.std(case.scores, axis=0).min() > 0.05
    model = load(case.model, infer_signature(people[case.columns]) if signed else None, save=case.save)
    people.iloc[:, ::-1].to_csv(tmp_path / "rows.csv")
    capfd.readouterr(), recwarn.clear()

    prepared = model.prepare(model.read(tmp_path / "rows.csv"), target=case.target, context=["Grade"])

    box, rows = prepared.box, prepared.rows
    assert rows.inputs.columns.tolist() == case.columns
    np.testing.assert_allclose(box(rows.inputs), case.scores, rtol=1e-6)
    np.testing.assert_allclose(box(rows.inputs.iloc[[7]]), case.scores[[7]], rtol=1e-6)
    assert (box.classes, box.labels_only) == (case.classes, case.labels_only)
    labels = np.array(box.classes)[rows.labels.astype(int)] if box.classes else rows.labels
    assert labels.tolist() == people[case.target].tolist()
    assert rows.context["Grade"].tolist() == people["grade"].tolist()
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list


@pytest.fixture(scope="module")
def nameless(people):
    array = people[NUMBERS].to_numpy(np.float32)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    return model.fit(array, people["label"]), array


@pytest.mark.parametrize("signed", [True, False], ids=["tensor", "none"])
def test_a_model_without_names_gets_columns_by_position_and_never_the_target(
    nameless, signed, people, prepare
):
    model, array = nameless
    data = people[["label", "age years", "grade", "income", "rate"]].assign(**{"Unnamed: 0": 1})
    prepared = prepare(
        model, data, infer_signature(array) if signed else None, target="label", context=["grade"]
    )
    assert prepared.rows.inputs.columns.tolist() == NUMBERS
    np.testing.assert_allclose(
        prepared.box(prepared.rows.inputs), model.predict_proba(array)[:, 1], atol=1e-5
    )
    assert "in the order in which they stand" in prepared.notes[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [([*NUMBERS, "label"], "takes 3 columns by position"), (NUMBERS[::-1], "order of training")],
)
def test_columns_that_cannot_be_the_positional_ones_are_refused(nameless, columns, message, people, prepare):
    with pytest.raises(InputError, match=message):
        prepare(nameless[0], people[columns])


def test_drift_is_not_taken_for_another_order(nameless, people, prepare):
    old = people[NUMBERS].assign(**{"age years": people["age years"] % 3 + 90, "rate": people["rate"] * 100})
    assert len(prepare(nameless[0], old).rows) == len(people)


def test_the_inputs_of_a_batch_are_read_without_calling_the_model(people, load):
    model = load(lambda rows: 1 / 0)
    batches = model.read_batches(people[["rate", "label"]], 300)
    inputs = pd.concat([model.inputs_of(batch, target="label") for batch in batches], ignore_index=True)
    pd.testing.assert_frame_equal(inputs, people[["rate"]])


def test_a_model_of_pydantic_records_takes_their_fields(people, tmp_path):
    class Person(pydantic.BaseModel):
        rate: float
        region: str | None = None

    class Answer(pydantic.BaseModel):
        risk: float

    @pyfunc
    def predict(model_input: list[Person]) -> list[Answer]:
        return [Answer(risk=person.rate / (2 if person.region is None else 1)) for person in model_input]

    mlflow.pyfunc.save_model(tmp_path / "model", python_model=predict, pip_requirements=[])
    known = people["region"] != "EU"
    with load_model(Version("model", 1, None, None, str(tmp_path / "model"))) as model:
        prepared = model.prepare(model.read(people.assign(region=people["region"].where(known))))
        np.testing.assert_allclose(prepared.box(prepared.rows.inputs), people["rate"] / (2 - known))


def test_named_tensors_are_columns(people, prepare):
    signature = infer_signature({name: people[name].to_numpy() for name in NUMBERS})
    prepared = prepare(lambda arrays: arrays["rate"] * arrays["income"], people, signature)
    np.testing.assert_array_equal(prepared.box(prepared.rows.inputs), people["rate"] * people["income"])


@pytest.mark.parametrize(
    ("example", "message"),
    [
        (np.zeros((2, 8, 8)), "not a table"),
        (pd.DataFrame({"x": [[1.0]]}), "type array"),
        (np.zeros((1, 5001)), "limit"),
    ],
)
def test_a_model_that_takes_no_table_is_refused(example, message, load):
    with pytest.raises(InputError, match=message):
        load(lambda rows: rows, infer_signature(example))


def test_a_level_new_to_native_categories_is_missing_and_noted(people, prepare):
    case, rows = xgboost_classifier(people), people.replace({"region": {"EU": "secret"}})
    prepared = prepare(case.model, rows)
    missing = with_categories(people.assign(region=people["region"].mask(people["region"] == "EU")))
    np.testing.assert_array_equal(prepared.box(prepared.rows.inputs), case.model.predict_proba(missing)[:, 1])
    assert "'region' has a level that is new" in prepared.notes[-1]
    assert "secret" not in str(prepared.notes)


def test_category_codes_without_their_levels_are_not_guessed(people, prepare):
    frame = with_categories(people)
    codes = frame.assign(region=frame["region"].cat.codes).to_numpy()
    matrix = xgboost.DMatrix(codes, people["label"], feature_names=INPUTS, feature_types=[*"qqqc"])
    model = xgboost.train({"objective": "binary:logistic"}, matrix, 5)
    with pytest.raises(InputError, match="category codes of 'region'"):
        prepare(model, people)
    prepared = prepare(model, frame)
    np.testing.assert_array_equal(prepared.box(prepared.rows.inputs), model.predict(matrix))


def test_an_encoder_that_learnt_none_gets_none(people, prepare, tmp_path):
    rows = people.assign(region=people["region"].astype(object).where(people["rate"] < 0.7, None))
    case = pipeline(rows)
    rows.to_csv(tmp_path / "rows.csv")
    prepared = prepare(case.model, tmp_path / "rows.csv")
    np.testing.assert_allclose(prepared.box(prepared.rows.inputs), case.scores)


def test_the_target_cannot_be_an_input(people, prepare):
    with pytest.raises(InputError, match="'rate' is one of the model's inputs"):
        prepare(regressor(people).model, people, target="rate")


def test_a_missing_integer_that_the_signature_forbids_is_named(people, prepare):
    rows = people.assign(**{"age years": people["age years"].mask(people.index == 4)})
    with pytest.raises(InputError, match=r"'age years'.*missing value, first in data row 5"):
        prepare(regressor(people).model, rows, infer_signature(people[NUMBERS]))
