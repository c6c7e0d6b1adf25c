"""What `fit_metamodel` promises, on models whose right equation is known."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from governance.errors import InputError
from governance.metamodel import Metamodel, fit_metamodel
from governance.metamodel.expression import Apply, Missing, OneOf, Threshold, Variable, affine, walk
from governance.metamodel.objective import Objective
from governance.metamodel.sampling import draw
from governance.metamodel.search.legibility import illegible_nodes
from governance.tabular import BlackBox, describe, make_probes

pytestmark = pytest.mark.filterwarnings("error")


def table(count=1500, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, count),
            "income": rng.lognormal(10, 0.5, count),
            "score": rng.normal(size=count),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot", "smith"], count),
            "owner": rng.random(count) < 0.4,
        }
    )


ROWS, FRESH = table(), table(seed=1)


def r2(g, model, rows):
    truth = np.asarray(model(rows), dtype=float)
    return 1 - np.sum((truth - g.predict(rows)) ** 2) / np.sum((truth - truth.mean(axis=0)) ** 2)


def parts(g, kind):
    return [node for expression in g.expressions for node in walk(expression) if isinstance(node, kind)]


def linear_score(rows):
    return 0.04 * rows.age - 2e-5 * rows.income + 0.7 * rows.score + 1.5 * (rows.job == "pilot") - 1.25


def bumpy(rows):
    steps = (rows.age > 40) * (1 + rows.owner) + np.minimum(rows.income, 30_000) / 9000
    return expit(steps * np.tanh(rows.score) - 0.5 * np.abs(rows.score * (rows.age - 50) / 20))


@pytest.mark.parametrize(
    ("task", "link", "through"),
    [("regression", "identity", np.asarray), ("regression", "log", np.exp), ("binary", "logit", expit)],
)
def test_a_linear_model_comes_back_as_itself(task, link, through):
    g = fit_metamodel(lambda rows: through(linear_score(rows)), ROWS, task=task)
    (score,) = g.expressions
    assert (g.link, score.constant, g.size) == (link, -1.25, 14)
    found = {term.factors[0].column: term.coefficient for term in score.terms}
    assert found == {"age": 0.04, "income": -2e-5, "score": 0.7, "job": 1.5}
    assert list(found) == ["age", "score", "job", "income"]  # by the variance of each term


def test_a_level_too_rare_to_name_does_not_spoil_a_linear_model():
    rows = ROWS.assign(job=ROWS.job.where(ROWS.index > 2, "astronaut"))
    g = fit_metamodel(
        lambda rows: linear_score(rows) + 0.3 * (rows.job == "astronaut"), rows, task="regression"
    )
    assert g.size == 14 and not parts(g, Apply | Threshold) and "astronaut" not in g.to_json()


def test_a_multinomial_logistic_model_comes_back_linear():
    def model(rows):
        return softmax(
            np.column_stack([0 * rows.age, linear_score(rows), 2 * rows.score - rows.owner]), axis=1
        )

    g = fit_metamodel(model, ROWS, task="multiclass", classes=("a", "b", "c"))
    assert g.classes == ("a", "b", "c") and not parts(g, Apply | Threshold)
    assert g.predict(FRESH) == pytest.approx(model(FRESH), abs=1e-3)


def test_several_classes_get_one_equation_each_within_the_budget():
    def model(rows):
        scores = [2 * (rows.age >= 50), np.abs(rows.score), 1.5 * rows.job.isin(["cook", "smith"])]
        return softmax(np.column_stack(scores), axis=1)

    g = fit_metamodel(model, ROWS, task="multiclass", max_size=20)
    assert len(g.expressions) == 3 and g.size <= 20
    assert g.predict(FRESH).sum(axis=1) == pytest.approx(1)
    assert r2(g, model, FRESH) > 0.995


def test_planted_tests_are_found_with_round_thresholds_and_grouped_levels():
    def model(rows):
        gate = rows.job.isin(["cook", "smith"])
        return 3 * (rows.income >= 25_000) + 2.5 * gate * rows.score - 4 * (rows.age < 37)

    g = fit_metamodel(model, ROWS, task="regression")
    assert {(test.column, test.value) for test in parts(g, Threshold)} == {("income", 25_000), ("age", 37)}
    assert [set(test.levels) for test in parts(g, OneOf)] == [{"cook", "smith"}]
    assert g.size <= 17 and r2(g, model, FRESH) > 0.999


def test_an_outer_function_of_a_sum_is_found():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 8)), columns=list("abcdefgh"))

    def network(rows):
        return np.maximum(rows.a - 2 * rows.b + 0.5 * rows.c, 0.3) + 0.2 * (rows.d + rows.e - rows.f + rows.g)

    g = fit_metamodel(network, rows[:1500], task="regression", max_size=40)
    assert any(len(node.argument.terms) == 3 for node in parts(g, Apply))
    assert r2(g, network, rows[1500:]) > 0.9999


def test_a_product_with_no_main_effects_is_found():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 10))).add_prefix("x")
    g = fit_metamodel(lambda rows: expit(3 * rows.x3 * rows.x7), rows, task="binary")
    assert str(g.to_sympy()) == "logistic(3*x3*x7)"


def test_a_feature_that_the_model_ignores_gets_no_term_however_well_it_correlates():
    rows = ROWS.assign(echo=bumpy(ROWS))  # on real rows, a perfect equation of one node
    g = fit_metamodel(bumpy, rows, task="binary", max_size=28)
    assert set(g.features) == {"age", "income", "score", "owner"}


def test_probes_gain_weight_while_an_equation_leans_on_a_correlated_stand_in():
    rows = ROWS.assign(echo=ROWS.score)
    box = BlackBox(lambda rows: rows.score + 0.01 * rows.echo, "regression")
    objective = Objective(draw(box, rows, describe(rows), None, np.random.default_rng(0)), "identity")
    for column, share in (("score", 0.3), ("echo", 0.6)):
        sample = objective.rebalanced([affine(Variable(column))]).sample
        assert (sample.weights[sample.probe].sum(), sample.weights.sum()) == pytest.approx((share, 1))


def test_the_few_features_that_matter_are_found_in_a_wide_table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.poisson(0.3, (600, 400))).add_prefix("c")
    g = fit_metamodel(lambda rows: rows.c7 * rows.c311 + 2.0 * (rows.c120 > 0), rows, task="regression")
    assert g.features == ("c7", "c120", "c311")


def test_missing_is_a_state_that_the_equation_can_test():
    rows = ROWS.assign(score=ROWS.score.where(ROWS.age % 7 > 0))
    g = fit_metamodel(lambda rows: (rows.score * rows.owner).fillna(5), rows, task="regression")
    assert parts(g, Missing)
    assert g.predict(rows) == pytest.approx((rows.score * rows.owner).fillna(5), abs=1e-2)


def test_a_tiny_coefficient_on_a_huge_feature_survives_rounding():
    rows = ROWS.assign(income=1e7 + ROWS.income * 100)
    g = fit_metamodel(lambda rows: 1e-7 * rows.income + rows.score, rows, task="regression")
    assert sorted(term.coefficient for term in g.expressions[0].terms) == [1e-7, 1]


def test_awkward_names_are_kept():
    names = {"age": "lambda", "income": "a %", "score": "N", "job": "a b", "owner": "a_b"}
    back = {new: old for old, new in names.items()}
    g = fit_metamodel(
        lambda rows: linear_score(rows.rename(columns=back)), ROWS.rename(columns=names), task="regression"
    )
    assert g.features == ("lambda", "a %", "N", "a b")


@pytest.mark.parametrize("labels_only", [False, True])
def test_outputs_of_exactly_0_and_1_give_a_finite_fit(labels_only):
    columns = ["age", "score"]
    forest = RandomForestClassifier(5, random_state=0).fit(ROWS[columns], ROWS.score + (ROWS.age > 50) > 0.5)

    def model(rows):
        return forest.predict(rows[columns]) if labels_only else forest.predict_proba(rows[columns])[:, 1]

    assert np.isin(model(ROWS), (0, 1)).mean() > 0.9
    g = fit_metamodel(model, ROWS, task="binary", max_size=20)
    assert Metamodel.from_json(g.to_json()) == g and np.isfinite(g.scores(FRESH)).all()
    assert r2(g, model, FRESH) > 0.95


@pytest.mark.parametrize(
    ("task", "value"), [("regression", 0.0), ("regression", 7.3), ("binary", 0.2), ("binary", 1.0)]
)
def test_a_constant_model_gives_a_constant(task, value):
    g = fit_metamodel(lambda rows: np.full(len(rows), value), ROWS, task=task)
    assert g.size == 1 and g.predict(FRESH) == pytest.approx(value, abs=1e-6)


def test_noise_buys_almost_no_terms():
    rng = np.random.default_rng(0)
    g = fit_metamodel(
        lambda rows: rows.score + rng.normal(size=len(rows)), ROWS, task="regression", max_size=40
    )
    assert g.size < 20 and r2(g, lambda rows: rows.score, FRESH) > 0.99


def test_every_input_gets_a_finite_answer():
    def model(rows):
        return np.log(rows.income) * rows.age**0.7 + (rows.job == "cook")

    g = fit_metamodel(model, ROWS, task="regression", max_size=20)
    odd = FRESH.head(6).assign(income=[-5, 0, np.nan, np.inf, -np.inf, 1e308], age=-3, job=["new", None] * 3)
    assert parts(g, Apply) and np.isfinite(g.predict(odd)).all()


def test_an_approximation_is_not_followed_to_absurd_values():
    def model(rows):
        return np.exp(rows.score + rows.owner + (rows.age / 30).round(1))

    g = fit_metamodel(model, ROWS, task="regression", max_size=10)
    assert g.link == "log"
    assert g.predict(FRESH.assign(score=50.0)).max() < 10 * model(ROWS).max()


@pytest.mark.parametrize("max_size", [1, 2, 4, 7])
def test_a_tiny_budget_is_kept(max_size):
    assert fit_metamodel(bumpy, ROWS, task="binary", max_size=max_size).size <= max_size


def test_the_order_of_rows_changes_nothing_and_the_seed_does():
    def fit(rows, seed):
        return fit_metamodel(bumpy, rows, task="binary", max_size=20, seed=seed, max_calls=1500)

    assert fit(ROWS, 3) == fit(ROWS.sample(frac=1, random_state=0), 3) != fit(ROWS, 4)


def test_the_model_sees_few_enough_rows_with_only_their_own_dtypes_and_values():
    rows, seen, shares = ROWS.astype({"age": "int8", "score": "float32", "job": "category"}), [], []

    def model(frame):
        seen.append(frame)
        return bumpy(frame)

    fit_metamodel(model, rows, task="binary", max_size=10, max_calls=700, progress=shares.append)
    sent = pd.concat(seen)
    assert len(sent) <= 700 and sent.dtypes.equals(rows.dtypes)
    assert all(sent[name].isin(rows[name]).all() for name in rows)
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": "closed"}, "space must be one of"),
        ({"max_size": 0}, "max_size must be"),
        ({"max_size": 12.5}, "max_size must be"),
        ({"seed": -1}, "seed must be"),
        ({"max_calls": 5}, "at least 100 model calls"),
        ({"task": "ranking"}, "task must be one of"),
        ({"classes": ("a", "b", "c")}, "2 classes, but 3"),
        ({"rows": ROWS.head(3)}, "at least 10 rows"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit_metamodel(bumpy, **{"rows": ROWS, "task": "binary"} | options)


def test_xgboost_on_adult_is_matched_by_a_legible_equation_of_honest_size(adult):
    rows = adult.iloc[:12_000, :-1]
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    booster = XGBClassifier(
        n_estimators=100, max_depth=4, learning_rate=0.1, enable_categorical=True, n_jobs=1
    )
    booster.fit(rows[:9000], adult.iloc[:9000, -1])

    def model(rows):
        return booster.predict_proba(rows)[:, 1]

    g = fit_metamodel(model, rows[:9000], task="binary", max_size=80)
    probes = make_probes(rows[9000:], describe(rows), 3000, np.random.default_rng(0)).frame
    assert r2(g, model, rows[9000:]) > 0.94 and r2(g, model, probes) > 0.92
    ladder = [*g.smaller, g]
    fidelities = [r2(one, model, rows[9000:]) for one in ladder]
    assert len(ladder) == 4 and fidelities == sorted(fidelities)
    for one, budget in zip(ladder, (10, 20, 40, 80), strict=True):
        counted = len(list(sympy.preorder_traversal(one.to_sympy().args[0])))
        assert one.size == counted + sum(len(test.levels) - 1 for test in parts(one, OneOf)) <= budget
        assert illegible_nodes(one.expressions[0]) == 0
