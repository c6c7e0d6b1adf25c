import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from governance.errors import InputError
from governance.programs import from_decision_list, from_decision_set, from_linear, from_tree, parse_rule

rng = np.random.default_rng(0)
# One decimal, so that unseen values fall right on the trees' thresholds.
TABLE = pd.DataFrame(rng.normal(0, 3, size=(3000, 3)).round(1), columns=["a", "b c", "lambda"])
VALUE = TABLE["a"] - 0.5 * TABLE["b c"] + np.sin(TABLE["lambda"]) + rng.normal(size=len(TABLE))
CLASS = pd.cut(VALUE, [-np.inf, -1, 2, np.inf], labels=["low", "middle", "high"]).astype(str)
GAPPED = TABLE.mask(rng.random(TABLE.shape) < 0.15)
FITTED = slice(200)

RULES = [
    ("Ill and Smoker and Age >= 50", "cancer"),
    ("Low", "depression"),
    ("Smoker and Age >= 60", "diabetes"),
    ("Ill and not Smoker", "cancer"),
]
PATIENTS = pd.DataFrame(
    itertools.product([0, 1], [0, 1], [0, 1], [40, 55, 70]), columns=["Ill", "Smoker", "Low", "Age"]
)


@pytest.mark.parametrize("fitted_on", [TABLE, GAPPED])
def test_a_tree_and_its_rule_agree_also_on_missing_values(fitted_on):
    labels = CLASS.mask(fitted_on["a"].isna(), "high")
    model = DecisionTreeClassifier(random_state=0).fit(fitted_on[FITTED], labels[FITTED])
    for label in model.classes_:
        rule = parse_rule(str(from_tree(model, label=label)))
        for frame in GAPPED, GAPPED.astype("float32"):
            assert (rule.predict(frame) == (model.predict(frame) == label)).all()


def test_a_small_tree_reads_as_its_rule():
    model = DecisionTreeClassifier().fit(PATIENTS, (PATIENTS["Age"] > 60) & (PATIENTS["Smoker"] == 1))
    assert sorted(str(from_tree(model, missing=False)).split(" and ")) == ["Age > 62.5", "Smoker > 0.5"]


@pytest.mark.parametrize(
    ("convert", "model"), [(from_tree, DecisionTreeRegressor(max_depth=4)), (from_linear, LinearRegression())]
)
def test_a_regressor_against_a_cut_off(convert, model):
    model.fit(TABLE[FITTED].to_numpy(), VALUE[FITTED])
    rule = convert(model, cut_off=1.5, columns=list(TABLE))
    assert (rule.predict(TABLE) == (model.predict(TABLE.to_numpy()) >= 1.5)).all()
    with pytest.raises(InputError, match="Give cut_off"):
        convert(model)


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC(fit_intercept=False)])
@pytest.mark.parametrize("labels", [CLASS, VALUE > 0])
def test_a_linear_classifier_and_its_rule_agree(model, labels):
    model.fit(TABLE[FITTED], labels[FITTED])
    for label in model.classes_:
        rule = parse_rule(str(from_linear(model, label=label)))
        assert (rule.predict(TABLE) == (model.predict(TABLE) == label)).all()


@pytest.mark.parametrize("label", ["cancer", "depression", "diabetes", "well"])
def test_lists_and_sets_agree_with_their_definitions(label):
    firing = [[given for text, given in RULES if eval(text, row)] for row in PATIENTS.to_dict("records")]
    by_list = [(fired or ["well"])[0] for fired in firing]
    by_set = [min(fired, key=["cancer", "depression", "diabetes"].index, default="well") for fired in firing]
    assert by_list != by_set
    for convert, expected in (from_decision_list, by_list), (from_decision_set, by_set):
        rule = convert(RULES, default="well", label=label)
        assert rule.predict(PATIENTS).tolist() == [given == label for given in expected]


def test_what_cannot_be_converted():
    tree = DecisionTreeClassifier(max_depth=1).fit(TABLE, CLASS)
    with pytest.raises(InputError, match="label must be one of"):
        from_tree(tree)
    with pytest.raises(InputError, match="takes 3 columns"):
        from_tree(tree, label="low", columns=["a"])
    with pytest.raises(InputError, match="fitted scikit-learn tree"):
        from_tree(DecisionTreeClassifier())
    with pytest.raises(InputError, match="linear model"):
        from_linear(tree)
    with pytest.raises(InputError, match="label must be one of"):
        from_decision_list(RULES, default="well", label="flu")
