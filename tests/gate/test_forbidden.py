import numpy as np
import pandas as pd
import pytest

from governance import gate
from governance.tabular import BlackBox, Rows, describe, row_hashes
from governance.tabular.splitting import HELD_OUT_PERCENT


def test_the_model_is_probed_and_not_the_equation(judged, people, risk):
    def model(rows):
        return risk(rows) * (1 - 0.001 * ((rows["site"] == "east") & (rows["age"] > 85)).to_numpy())

    verdict, checks = judged(model, risk, people, {"forbidden_features": ["site", "noise"]})
    assert verdict == "fail"
    assert [name for name, check in checks.items() if check.outcome == "fail"] == ["forbidden_features[site]"]
    assert checks["forbidden_features[noise]"].outcome == "pass"


@pytest.mark.parametrize("name", ["site", "site_east", "site_north", "Site East"])
def test_a_one_hot_group_is_probed_with_rows_that_could_exist(measured, people, risk, name):
    def model(rows):
        assert (rows.filter(like="site_").sum(axis=1) == 1).all()
        return risk(rows) * (1 - 0.1 * rows["site_east"].to_numpy())

    (found,) = measured(model, risk, pd.get_dummies(people), {"forbidden_features": name}).forbidden
    assert found.moved > 0.1 * found.probes


def test_a_column_of_the_data_is_traced_to_the_input_named_after_it(judged, people, risk):
    frame, context = (
        people.assign(sex_Male=people["noise"] > 0),
        pd.DataFrame({"sex": people["noise"] > 0, "faith": 1}),
    )

    def model(rows):
        return risk(rows) * (1 - 0.01 * rows["sex_Male"].to_numpy())

    _, checks = judged(model, risk, frame, {"forbidden_features": ["sex", "faith"]}, context=context)
    assert checks["forbidden_features[sex]"].outcome == "fail"
    assert "sex_Male" in checks["forbidden_features[sex]"].note
    assert checks["forbidden_features[faith]"].outcome == "pass"
    assert "does not take" in checks["forbidden_features[faith]"].note


def test_a_level_that_one_fitting_row_has_is_tried(measured, people, risk):
    frames = (people.assign(site=people["site"].mask(people.index == place, "west")) for place in range(20))
    frame = next(
        one for one in frames if (row_hashes(one[one["site"] == "west"]) % 100 >= HELD_OUT_PERCENT).all()
    )

    def model(rows):
        return risk(rows) * (rows["site"] != "west").to_numpy()

    assert measured(model, risk, frame, {"forbidden_features": "site"}).forbidden[0].moved > 1000


def test_a_feature_that_cannot_be_varied_is_inconclusive(judged, people, risk):
    assert judged(risk, risk, people.assign(sex="F"), {"forbidden_features": "sex"})[0] == "inconclusive"


@pytest.mark.parametrize(
    ("offset", "effect", "moves"), [(0, 1e-8, False), (0, 1e-3, True), (1e7, 1e-2, True)]
)
def test_rounding_is_not_movement_but_a_small_effect_is(people, risk, offset, effect, moves):
    box = BlackBox(
        lambda rows: offset + risk(rows) + effect * np.tanh(rows["noise"].to_numpy()), "regression"
    )
    policy = gate.load_policy({"forbidden_features": "noise"})
    (found,) = gate.observe(box, box, describe(people), Rows(people), policy, seed=0).forbidden
    assert (found.largest > found.tolerance) == moves
