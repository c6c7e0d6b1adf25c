import pickle
import re

import numpy as np
import pandas as pd
import pytest

from benchmarks import planting
from governance.errors import InputError
from governance.programs import (
    Inducer,
    induce_programs,
    parse_rule,
    programs_from_json,
    programs_to_json,
    rescore,
)
from governance.tabular import describe

TABLE = planting.table(2000, seed=0)
UNSEEN = planting.table(3000, seed=1)
ROWS = UNSEEN.head(3)


def smooth(frame):
    score = (
        frame["score"] + (frame["age"] - 50) / 20 - 2 * frame["usage"] + frame["smoker"] + frame["visits"] / 5
    )
    return (1 / (1 + np.exp(-score))).to_numpy()


def explain(predict, rows=ROWS, reference=TABLE, task="binary", **options):
    return induce_programs(predict, rows, reference=reference, task=task, **options)


def agreement(program, predict, frame=UNSEEN):
    return np.mean(program.predict(frame) == predict(frame))


class Recorder:
    def __init__(self, predict):
        self.predict, self.frames = predict, []

    def __call__(self, frame):
        self.frames.append(frame)
        return self.predict(frame)


@pytest.fixture(scope="module")
def programs():
    return explain(smooth)


@pytest.mark.parametrize(
    "text",
    [
        "age >= 43",
        "debt >= 0.4 * income",
        "pd.isna(bmi)",
        "bmi < 25",
        "not (bmi >= 25)",
        "job in ('a', 'd')",
        "usage * age >= 20",
    ],
)
def test_a_single_predicate_comes_back_as_written(text):
    (program,) = explain(parse_rule(text).predict, ROWS[:1])
    assert str(program) == text
    assert (program.status, program.scores.balanced_accuracy) == ("faithful", 1.0)


@pytest.mark.parametrize(
    "text",
    [
        "married and debt > 0.3 * income",
        "score + 3 * usage > 2 and not smoker",
        "(score > 0.2 if married else usage < 0.3) if age > 40 else region == 'east'",
        "smoker if married else not smoker",
    ],
)
def test_a_planted_program_is_recovered(text):
    hidden = parse_rule(text)
    for program in explain(hidden.predict, ROWS[:2]):
        assert agreement(program, hidden.predict) > 0.98
        assert set(program.features) == set(hidden.features)
        assert program.size <= hidden.size


def test_a_program_gives_the_models_decision_and_marks_its_branch(programs):
    for at, program in enumerate(programs):
        row = ROWS.iloc[[at]]
        assert program.predict(row)[0] == program.decision == (smooth(row)[0] >= 0.5)
        assert parse_rule(program.reason).predict(row)[0]
        assert 1 < program.size <= 7


def test_only_the_seed_and_the_content_matter(programs):
    shuffled = TABLE.sample(frac=1, random_state=0).iloc[:, ::-1].assign(target=0)
    assert explain(smooth, ROWS.iloc[[2, 0, 2], ::-1], shuffled) == [programs[2], programs[0], programs[2]]
    inducer = Inducer(smooth, reference=TABLE, task="binary")
    assert inducer.explain(UNSEEN.iloc[[9, 1]])[1:] + inducer.explain(ROWS[:1]) == [programs[1], programs[0]]
    assert explain(smooth, ROWS[:1], seed=1)[0].scores != programs[0].scores


def test_scores_are_the_printed_programs_on_rows_that_the_search_never_saw():
    model = Recorder(smooth)
    (program,) = explain(model, ROWS[:1])
    *searched, fresh = model.frames
    truth, answers = smooth(fresh) >= 0.5, parse_rule(str(program)).predict(fresh)
    assert program.scores.balanced_accuracy == pytest.approx(
        (answers[truth].mean() + 1 - answers[~truth].mean()) / 2
    )
    assert len(fresh) == program.neighbours
    assert len(fresh.merge(pd.concat(searched).drop_duplicates())) < 0.05 * len(fresh)


def test_noise_has_no_faithful_program():
    def noise(frame):
        return (pd.util.hash_pandas_object(frame, index=False) % 5 == 0).to_numpy()

    found = explain(noise)
    assert {program.status for program in found} == {"unfaithful"}
    assert np.mean([program.scores.balanced_accuracy for program in found]) == pytest.approx(0.5, abs=0.03)


def test_stored_programs_get_the_same_scores_again_and_worse_ones_from_another_model(programs):
    stored = programs_from_json(programs_to_json(pickle.loads(pickle.dumps(programs))))
    assert rescore(stored, smooth, ROWS, reference=TABLE, task="binary") == programs
    again = rescore(stored, lambda frame: 1 - smooth(frame), ROWS, reference=TABLE, task="binary")
    assert all(program.status == "unfaithful" and program.scores.balanced_accuracy < 0.3 for program in again)
    with pytest.raises(InputError, match="2 programs for 3 rows"):
        rescore(stored[:2], smooth, ROWS, reference=TABLE, task="binary")


def test_a_rare_class_gets_programs_on_both_sides_with_a_learnt_threshold():
    hidden = parse_rule("score >= 2.6")
    assert 0 < hidden.predict(TABLE).mean() < 0.01
    rows = UNSEEN.iloc[[UNSEEN["score"].argmin(), UNSEEN["score"].argmax()]]
    common, rare = explain(hidden.predict, rows)
    assert (common.decision, common.reach, rare.decision) == (False, "wider", True)
    for program in common, rare:
        assert (program.status, program.features) == ("faithful", ("score",))
        assert agreement(program, hidden.predict) > 0.998


def test_a_decision_that_never_changes_is_stable():
    (program,) = explain(lambda frame: np.full(len(frame), 0.9), ROWS[:1])
    assert (str(program), program.status, program.scores.balanced_accuracy) == ("True", "stable", None)


def test_a_decision_that_no_neighbour_shares_counts_as_chance():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(101, 60)))
    (program,) = explain(lambda frame: (frame == wide.iloc[0]).all(axis=1), wide[:1], wide[1:])
    assert (program.reach, program.status, program.scores.balanced_accuracy) == (
        "narrower",
        "unfaithful",
        0.5,
    )


def test_multiclass_explains_the_predicted_class_against_the_rest():
    def predict(frame):
        return np.eye(3)[np.digitize(frame["age"], [30, 60])]

    found = explain(
        predict, ROWS.assign(age=[20, 45, 70]), task="multiclass", classes=("young", "middle", "old")
    )
    assert [sorted(str(program).split(" and ")) for program in found] == [
        ["age < 30"],
        ["age < 60", "age >= 30"],
        ["age >= 60"],
    ]
    assert (found[1].meaning, found[1].decision) == ("the model predicts 'middle'", True)


@pytest.mark.parametrize(("cut_off", "used"), [(None, 10 * TABLE["age"].median()), (700, 700)])
def test_regression_is_explained_against_a_stated_cut_off(cut_off, used):
    (program,) = explain(lambda frame: 10.0 * frame["age"], ROWS[:1], task="regression", cut_off=cut_off)
    assert (str(program), program.meaning) == (
        f"age >= {used / 10:g}",
        f"the model's output is at least {used:g}",
    )


def test_neighbours_keep_dtypes_and_one_hot_groups_and_share_calls():
    table = pd.get_dummies(TABLE, columns=["region"], dtype="int8").astype(
        {"age": "int32", "usage": "float32", "visits": "Int64", "job": pd.CategoricalDtype(list("gfedcba"))}
    )
    model = Recorder(lambda frame: (frame["region_east"] == 1) & (frame["age"] > 88))
    explain(model, table[:8], table.astype({"age": float}).assign(job=TABLE["job"].astype("category")))
    assert len(model.frames) == 5  # the rows, two search samples, the reference, and the fresh sample
    for frame in model.frames:
        assert frame.dtypes.equals(table.dtypes)
        assert list(frame["job"].cat.categories) == list("gfedcba")
        assert (frame.filter(like="region_").sum(axis=1) == 1).all()
        assert frame["income"].isin(table["income"]).all()


def test_dates_and_a_value_that_only_the_row_lacks():
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(len(TABLE)), unit="D")
    table = TABLE[["usage"]].assign(opened=days)
    (program,) = explain(lambda frame: frame["opened"] >= "2018-01-01", table[:1], table)
    assert str(program) == "pd.to_datetime(opened, utc=True) >= pd.Timestamp('2018-01-01', tz='UTC')"
    (program,) = explain(lambda frame: frame["usage"].isna(), table[:1].assign(usage=np.nan), table)
    assert str(program) == "pd.isna(usage)"


def test_no_rare_level_and_none_of_the_rows_numbers_is_shown():
    table = TABLE.assign(name=[f"person {at}" for at in range(len(TABLE))])
    row = table[:1].assign(job="astronaut", income=41234.56)

    def predict(frame):
        return (frame["job"] == "astronaut") & (frame["income"] >= 41234.56) | (frame["name"] == "person 0")

    for model in predict, parse_rule("income >= 41234.56").predict:
        found = explain(model, row, pd.concat([table, row]))
        assert not re.search("astronaut|person|4123", programs_to_json(found))
        assert found[0].predict(row)[0]


def test_annealing_takes_over_for_larger_sizes_and_other_losses():
    hidden = parse_rule("(married and age > 40 and usage > 0.3) or (smoker and score > 0)")
    (short,), (long,) = (explain(hidden.predict, ROWS[:1], max_size=size) for size in (7, 9))
    assert agreement(short, hidden.predict) < 0.97 < 0.99 < agreement(long, hidden.predict)
    assert long.size == 9

    def fear_of_misses(decisions, answers):
        return 50 * np.mean(decisions & ~answers) + np.mean(answers & ~decisions)

    (wary,) = explain(hidden.predict, ROWS[:1], max_size=3, loss=fear_of_misses, steps=500)
    assert wary.predict(UNSEEN)[hidden.predict(UNSEEN)].mean() > 0.99
    assert wary.size == 3

    simple = parse_rule("married and age > 40")
    assert agreement(explain(simple.predict, ROWS[:1], search="annealing")[0], simple.predict) == 1


def test_the_two_columns_that_matter_are_found_among_1500():
    table = pd.DataFrame(np.random.default_rng(0).poisson(1.0, size=(400, 1500)))
    (program,) = explain(lambda frame: (frame[700] > 0) & (frame[1400] < 2), table[:1], table)
    assert (program.scores.f1, set(program.features)) == (1.0, {"700", "1400"})


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": [1.0]}),
        pd.DataFrame(
            {"x": np.arange(50.0), "empty": np.nan, "same": 3, "text": [f"t{at}" for at in range(50)]}
        ),
        pd.DataFrame({"x": [-np.inf, *range(48), np.inf], "y": [np.inf, 1e300, -1e300, 1e-300, 0.0] * 10}),
        pd.DataFrame({"x": 1e9 + np.arange(50) * 1e-3, "y": np.arange(50)[::-1] * 1e-12}),
    ],
)
def test_awkward_tables(table):
    def predict(frame):
        return frame["x"] >= table["x"].median()

    (program,) = explain(predict, table[:1], table)
    assert agreement(program, predict, table) >= 0.96


def test_a_table_with_nothing_to_name():
    table = pd.DataFrame({"text": [f"t{at}" for at in range(50)]})
    (program,) = explain(lambda frame: frame["text"] < "t3", table[:1], table)
    assert (str(program), program.status) == ("True", "unfaithful")


def test_a_budget_of_calls_is_kept_and_progress_ends_at_one():
    model, shares = Recorder(lambda frame: frame["score"] > 2.5), []
    options = {"reference": TABLE, "task": "binary", "max_calls": 3000, "schema": describe(TABLE)}
    found = induce_programs(model, ROWS, progress=shares.append, **options)
    assert sum(map(len, model.frames)) <= 3000
    assert shares[-1] == 1
    assert rescore(found, model, ROWS, **options) == found
    assert explain(model, ROWS[:0]) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": ROWS.iloc[0]}, "rows must be a pandas DataFrame"),
        ({"rows": ROWS.assign(extra=1)}, "'extra' of the rows is not in the reference"),
        ({"rows": ROWS.assign(age="old")}, "'age' must hold numbers"),
        ({"reference": TABLE[:0]}, "reference is empty"),
        ({"task": "ranking"}, "task must be one of"),
        ({"max_size": 0}, "max_size must be"),
        ({"seed": -1}, "seed must be"),
        ({"cut_off": np.nan}, "cut_off must be"),
        ({"search": "beam"}, "search must be"),
        ({"max_calls": 100}, "needs 837 model calls"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        explain(smooth, **options)
