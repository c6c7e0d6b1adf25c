import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.errors import InputError
from governance.tabular import OTHER, Feature, describe, draw_rows, round_between, summarise
from governance.tabular.rounding import round_outwards

numbers = st.floats(-1e15, 1e15).filter(lambda value: value == 0 or abs(value) > 1e-15)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": np.append(rng.lognormal(10, 1, 1198), [np.nan, 9_876_543.21]),
            "owner": rng.random(1200) < 0.3,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 1200), "D"),
            "job": ["clerk"] * 700 + ["NA"] * 491 + ["astronaut"] * 9,
            "patient_id": [f"P{number % 60}" for number in range(1200)],
            "note": [f"spoke on day {number}" for number in range(1200)],
        }
    )


def test_each_kind_of_column_is_recognised(people):
    schema = describe(people)
    assert [column.kind for column in schema.columns] == ["number", "flag", "date"] + ["category"] * 3
    assert schema["income"].has_missing
    assert schema["since"].encode(pd.DataFrame({"since": ["1970-01-03"]})) == [2]


def test_rare_levels_identifiers_free_text_and_extremes_are_not_kept(people):
    schema = describe(people)
    kept = repr((schema, summarise(people, schema)))
    assert schema["job"].levels == ("clerk", "NA")
    assert schema["income"].high == 9_900_000
    for private in ("astronaut", "P17", "spoke", "9876543"):
        assert private not in kept


def test_copies_of_one_row_do_not_make_its_level_common(people):
    repeated = pd.concat([people, *[people.tail(1)] * 20])
    assert "astronaut" not in describe(repeated)["job"].levels


def test_unseen_and_missing_levels_have_their_own_codes(people):
    codes = describe(people)["job"].encode(pd.DataFrame({"job": ["NA", "pilot", None]}))
    np.testing.assert_equal(codes, [1, OTHER, np.nan])


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"prefix": "colour"}, "colour"),
        ({"prefix": "colour", "drop_first": True}, "colour"),
        ({}, "b | g | r"),
    ],
)
def test_one_hot_columns_are_one_feature(options, name):
    rng = np.random.default_rng(0)
    dummies = pd.get_dummies(pd.Series(rng.choice(list("rgb"), 600)), dtype=int, **options)
    rows = dummies.assign(smoker=rng.integers(2, size=600), age=rng.normal(size=600))
    assert describe(rows).features == (
        Feature(name, tuple(dummies)),
        Feature("smoker", ("smoker",)),
        Feature("age", ("age",)),
    )


def test_sparse_flags_that_miss_each_other_by_chance_stay_apart():
    rows = pd.DataFrame({"has_cat": np.arange(500) < 5, "has_dog": np.arange(500) > 494})
    assert len(describe(rows).features) == 2


def test_a_missing_column_is_named_with_its_nearest(people):
    with pytest.raises(InputError, match=r"'income' is missing.*'Income'"):
        describe(people).encode(people.rename(columns={"income": "Income"}))


def test_drawn_rows_follow_each_feature_and_keep_groups_whole(people):
    colours = pd.get_dummies(pd.Series(list("rrgb") * 300), prefix="colour", dtype=int)
    rows = people.join(colours)
    schema = describe(rows)
    drawn = draw_rows(summarise(rows, schema), schema, 4000, seed=0)
    assert (drawn[colours.columns].sum(axis=1) == 1).all()
    assert drawn["colour_r"].mean() == pytest.approx(0.5, abs=0.03)
    assert drawn["income"].median() == pytest.approx(rows["income"].median(), rel=0.1)
    assert drawn["since"].dt.year.between(2019, 2022).all()
    assert set(drawn["job"]) == {"clerk", "NA"}


@given(numbers, numbers)
def test_round_numbers_stay_on_the_right_side(first, second):
    low, high = sorted([first, second])
    wide_low, wide_high = round_outwards(low, high)
    assert wide_low <= low <= high <= wide_high
    assert low == high or low < round_between(low, high) <= high


@pytest.mark.parametrize(
    ("low", "high", "roundest"), [(5013, 5178, 5100), (39, 40, 40), (-2, 7, 0), (1.1, 1.9, 1.5)]
)
def test_the_roundest_number_is_chosen(low, high, roundest):
    assert round_between(low, high) == roundest
