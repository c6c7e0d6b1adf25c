import numpy as np
import pandas as pd
import pytest

from governance.tabular import Rows, row_hashes, split
from governance.tabular.splitting import HELD_OUT_PERCENT


def wrong_where(risk, condition, by=0.2):
    return lambda rows: risk(rows) + by * condition(rows).to_numpy()


def test_a_bad_group_blocks_a_pass_that_the_whole_would_get(judged, people, risk):
    equation = wrong_where(risk, lambda rows: rows["site"] == "east")
    assert judged(risk, equation, people)[0] == "pass"
    verdict, checks = judged(risk, equation, people, {"segments": ["site"]})
    assert verdict == "fail"
    assert [checks[f"r2[site: {site}]"].outcome for site in ("north", "south", "east")] == [
        "pass",
        "pass",
        "fail",
    ]


def test_a_segment_need_not_be_an_input(measured, people, risk):
    context = pd.DataFrame({"ward": np.where(people["noise"] > 0, "A", None)})
    found = measured(
        risk,
        wrong_where(risk, lambda rows: rows["noise"] <= 0),
        people,
        {"segments": "ward"},
        context=context,
    )
    assert [(one.group, round(one.rmse, 6)) for one in found.segments] == [("A", 0), ("(missing)", 0.2)]


def test_a_segment_with_one_class_has_no_auc_and_nothing_crashes(measured, people, risk):
    context = pd.DataFrame({"flagged": risk(people) >= 0.5})
    segments = measured(risk, risk, people, {"segments": "flagged"}, context=context).segments
    assert [(one.r2.value, one.auc_agreement.value, one.decision_agreement.value) for one in segments] == [
        (1, None, None)
    ] * 2


def test_rare_levels_are_checked_together_and_never_named(judged, measured, people, risk):
    frame = people.assign(site=[f"secret {n // 5}" if n < 400 else "town" for n in range(len(people))])
    frame = pd.concat([frame, *[frame[:1]] * 30])  # copies of one row do not make its level common
    equation = wrong_where(risk, lambda rows: rows["site"] != "town")
    verdict, checks = judged(risk, equation, frame, {"segments": "site"})
    assert (verdict, checks["r2[site: (rare levels)]"].outcome) == ("fail", "fail")
    assert "secret" not in repr(measured(risk, equation, frame, {"segments": "site"}))


@pytest.mark.parametrize("held_out", [0, 3, 20])
def test_a_group_with_too_few_rows_is_inconclusive(judged, people, risk, held_out):
    held = row_hashes(people) % 100 < HELD_OUT_PERCENT
    context = pd.DataFrame({"ward": ["large"] * len(people)})
    context.loc[[*np.flatnonzero(held)[:held_out], *np.flatnonzero(~held)[:12]], "ward"] = "small"
    verdict, checks = judged(risk, risk, people, {"segments": "ward"}, context=context)
    small = checks["r2[ward: small]"]
    assert (verdict, small.outcome, small.count) == ("inconclusive", "inconclusive", held_out)


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        (np.arange(4000) % 3, ["0", "1", "2"]),
        (np.arange(4000) % 100, ["under 25", "25 to 49", "50 to 74", "75 or more"]),
        (np.arange(4000) / 4000, ["under 0.25", "0.25 to under 0.5", "0.5 to under 0.75", "0.75 or more"]),
        (
            np.r_[np.zeros(3600), np.arange(500, 800), [np.nan] * 99, np.inf],
            ["under 300", "300 or more", "(missing)"],
        ),
        (
            pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(4000) % 28, unit="D"),
            [
                "before 2024-01-08",
                "2024-01-08 to 2024-01-14",
                "2024-01-15 to 2024-01-21",
                "2024-01-22 or later",
            ],
        ),
    ],
    ids=["codes", "whole", "real", "mostly zero", "dates"],
)
def test_numbers_and_dates_are_grouped_by_value_or_quartile(measured, people, risk, values, groups):
    found = measured(risk, risk, people, {"segments": "x"}, context=pd.DataFrame({"x": values}))
    assert [one.group for one in found.segments] == groups
    assert sum(one.rows for one in found.segments) == found.rows


def test_the_worst_slice_is_found_without_being_declared(measured, people, risk):
    def planted(rows):
        return (rows["site"] == "south") & (rows["age"] >= 74)

    worst = measured(risk, wrong_where(risk, planted), people).worst_slice
    assert set(worst.columns) == {"site", "age"}
    assert "site: south" in worst.description
    assert worst.error_share == pytest.approx(1)
    assert worst.rows < 1.3 * planted(split(Rows(people)).held_out.inputs).sum()
    assert measured(risk, risk, people).worst_slice is None
    assert measured(risk, lambda rows: risk(rows) + 0.01, people).worst_slice is None
