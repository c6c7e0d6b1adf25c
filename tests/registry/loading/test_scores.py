"""What a model serves, read as scores: the right column, task and class, or a clear refusal."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

from governance.errors import InputError
from governance.registry.loading import load_model
from governance.registry.versions import Version

RATE = np.linspace(0.001, 0.999, 200)
ROWS = pd.DataFrame(
    {"rate": RATE, "y": (RATE > 0.6).astype(int), "word": np.where(RATE > 0.6, "bad", "good")}
)
CALLS = iter(range(99))
HIGH = (RATE > 0.5).astype(float)
THIRDS = np.column_stack([RATE / 2, RATE / 2, 1 - RATE])


def two(rows):
    return pd.DataFrame({"p_good": 1 - rows["rate"], "p_bad": rows["rate"]})


@pytest.mark.parametrize(
    ("serve", "options", "scores", "classes"),
    [
        (lambda rows: rows["rate"].to_numpy(), {"target": "y"}, RATE, (0, 1)),
        (lambda rows: rows["rate"], {}, RATE, (0, 1)),
        (lambda rows: rows["rate"].tolist(), {"task": "regression"}, RATE, ()),
        (lambda rows: rows[["rate"]] * 9, {}, RATE * 9, ()),
        (lambda rows: rows["rate"], {"target": "word", "positive_class": "bad"}, RATE, ("good", "bad")),
        (lambda rows: two(rows).to_numpy(), {}, RATE, (0, 1)),
        (lambda rows: two(rows).to_numpy(), {"positive_class": 0}, 1 - RATE, (1, 0)),
        (two, {"target": "word"}, 1 - RATE, ("bad", "good")),
        (two, {"target": "word", "positive_class": "bad"}, RATE, ("good", "bad")),
        (two, {"target": "word", "output_column": "p_bad"}, RATE, ("good", "bad")),
        (lambda rows: two(rows).to_numpy(), {"output_column": "0"}, 1 - RATE, (1, 0)),
        (
            lambda rows: {"risk": rows["rate"], "id": np.random.rand(len(rows))},
            {"output_column": "risk"},
            RATE,
            (0, 1),
        ),
        (lambda rows: [{"risk": rate} for rate in rows["rate"]], {}, RATE, (0, 1)),
        (lambda rows: np.column_stack([rows["rate"] / 2] * 2 + [1 - rows["rate"]]), {}, THIRDS, (0, 1, 2)),
    ],
)
def test_scores_of_a_custom_model(serve, options, scores, classes, prepare):
    prepared = prepare(serve, ROWS, **options)
    np.testing.assert_allclose(prepared.box(prepared.rows.inputs), scores)
    assert (prepared.box.classes, prepared.box.labels_only) == (classes, False)
    if target := options.get("target"):
        assert target not in prepared.rows.inputs
        assert [classes[int(label)] for label in prepared.rows.labels] == ROWS[target].tolist()


@pytest.mark.parametrize(
    ("serve", "options", "scores", "classes"),
    [
        (lambda rows: rows["rate"] > 0.5, {}, HIGH, (False, True)),
        (lambda rows: (rows["rate"] > 0.5) * 1, {}, HIGH, (0, 1)),
        (lambda rows: (rows["rate"] > 0.5) * 1.0, {}, HIGH, (0, 1)),
        (
            lambda rows: np.where(rows["rate"] > 0.5, "bad", "good"),
            {"positive_class": "bad"},
            HIGH,
            ("good", "bad"),
        ),
        (
            lambda rows: (rows["rate"] * 3).astype(int),
            {"task": "multiclass"},
            np.eye(3)[(RATE * 3).astype(int)],
            (0, 1, 2),
        ),
        (lambda rows: ["b"] * len(rows), {"classes": ("a", "b")}, np.ones(200), ("a", "b")),
    ],
)
def test_labels_alone_are_audited_as_decisions_and_said_to_be(serve, options, scores, classes, prepare):
    prepared = prepare(serve, ROWS, **options)
    np.testing.assert_array_equal(prepared.box(prepared.rows.inputs), scores)
    assert (prepared.box.classes, prepared.box.labels_only) == (classes, True)
    assert "agreement with its decisions" in prepared.notes[-1]


def test_outcomes_that_are_amounts_make_a_share_a_regression(prepare):
    assert prepare(lambda rows: rows["rate"], ROWS.assign(y=RATE**2), target="y").box.task == "regression"


def chatty(rows):
    print(rows)
    raise ValueError(f"cannot score {rows}")


@pytest.mark.parametrize(
    ("serve", "options", "message"),
    [
        (chatty, {}, "raised ValueError"),
        (lambda rows: rows["rate"] + np.random.rand(len(rows)) / 100, {}, "answers differently"),
        (lambda rows: rows["rate"].sort_values(), {}, "answers differently"),
        (
            lambda rows: rows["rate"] + next(CALLS),
            {"task": "regression"},
            "answers differently",
        ),
        (lambda rows: rows["rate"].mask(rows["rate"] > 0.9), {}, "NaN for 20 of 200"),
        (lambda rows: two(rows).mask(rows["rate"] > 0.9), {}, "NaN .* for 20 of 200"),
        (lambda rows: rows["rate"][1:], {}, "gave 199 answers"),
        (lambda rows: two(rows).assign(note="a"), {}, "`output_column`"),
        (two, {"output_column": "p_bda"}, "Closest: 'p_bad'"),
        (two, {"positive_class": "baad"}, "no class 'baad'"),
        (two, {"task": "multiclass"}, "has 2 classes"),
        (lambda rows: rows["rate"] * 9, {"task": "binary"}, "must give probabilities"),
        (lambda rows: (rows["rate"] * 5).round(), {}, "classes or amounts"),
        (lambda rows: rows["rate"].astype(str), {}, "200 classes, and the limit is 50"),
        (lambda rows: rows["rate"], {"target": "word"}, "`positive_class`"),
        (lambda rows: rows["rate"], {"target": "word", "positive_class": "worse"}, "2 others"),
        (lambda rows: rows["rate"], {"target": "wrd"}, "Closest: 'word'"),
    ],
)
def test_a_model_that_cannot_be_read_is_refused_with_no_row_shown(serve, options, message, prepare, capfd):
    with pytest.raises(InputError, match=message) as refusal:
        prepare(serve, ROWS, **options)
    shown = str(refusal.value) + "".join(capfd.readouterr())
    assert "0.999" not in shown
    assert "0.001" not in shown
    assert refusal.value.__cause__ is None


def test_a_model_that_writes_to_its_input_does_not_change_the_rows(prepare):
    def serve(rows):
        rows.loc[:, "rate"] *= 9
        return rows["rate"]

    np.testing.assert_array_equal(prepare(serve, ROWS).rows.inputs["rate"], RATE)


@pytest.fixture(scope="module")
def logistic():
    return LogisticRegression(C=100).fit(ROWS[["rate"]], ROWS["word"])


@pytest.mark.parametrize(("positive", "place"), [(None, 1), ("bad", 0)])
def test_the_positive_class_chooses_the_probability(logistic, positive, place, prepare):
    prepared = prepare(logistic, ROWS, target="word", positive_class=positive)
    np.testing.assert_allclose(
        prepared.box(prepared.rows.inputs), logistic.predict_proba(ROWS[["rate"]])[:, place]
    )
    assert prepared.rows.labels.tolist() == (ROWS["word"] == logistic.classes_[place]).tolist()
    assert prepared.cut_off is None


@pytest.mark.parametrize(("positive", "cut_off"), [(None, 0.2), ("bad", 0.8)])
def test_a_threshold_other_than_a_half_is_found(logistic, positive, cut_off, prepare):
    model = FixedThresholdClassifier(logistic, threshold=0.2).fit(ROWS[["rate"]], ROWS["word"])
    prepared = prepare(model, ROWS, positive_class=positive)
    assert not prepared.box.labels_only
    assert prepared.cut_off == pytest.approx(cut_off)


def overriding(when):
    class Overriding(LogisticRegression):
        def predict(self, rows):
            return np.where(when(rows["rate"]), "bad", super().predict(rows))

    return Overriding(C=100).fit(ROWS[["rate"]], ROWS["word"])


def test_a_rule_on_top_of_the_probabilities_is_audited_as_served(prepare):
    model = overriding(lambda rate: rate < 0.002)
    prepared = prepare(model, ROWS)
    assert prepared.box.labels_only
    np.testing.assert_array_equal(prepared.box(prepared.rows.inputs), model.predict(ROWS[["rate"]]) == "good")


def test_a_rule_that_only_made_up_rows_meet_is_refused(prepare):
    prepared = prepare(overriding(lambda rate: rate < 0), ROWS)
    with pytest.raises(InputError, match="On made-up rows"):
        prepared.box(-prepared.rows.inputs)


LOADER = """
import pickle

class Halved:
    def __init__(self, path):
        with open(path, "rb") as file:
            self.model = pickle.load(file)

    def get_raw_model(self):
        return self.model

    def predict(self, rows):
        return self.model.predict_proba(rows[["rate"]])[:, 1] / 2

_load_pyfunc = Halved
"""


def test_a_loader_that_changes_its_raw_model_is_audited_as_served(logistic, tmp_path, monkeypatch):
    (tmp_path / "halving_loader.py").write_text(LOADER)
    monkeypatch.syspath_prepend(tmp_path)
    pd.to_pickle(logistic, tmp_path / "raw.pkl")
    mlflow.pyfunc.save_model(
        tmp_path / "model", "halving_loader", str(tmp_path / "raw.pkl"), pip_requirements=[]
    )
    with load_model(Version("model", 1, None, None, str(tmp_path / "model"))) as model:
        prepared = model.prepare(model.read(ROWS))
        np.testing.assert_allclose(
            prepared.box(prepared.rows.inputs), logistic.predict_proba(ROWS[["rate"]])[:, 1] / 2
        )
