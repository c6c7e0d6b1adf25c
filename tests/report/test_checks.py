import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from governance.report import describe_check, reason
from governance.report.numbers import exact, percent, tick
from governance.report.tables import headline_rows, strip_of


def read(text):
    return float(text.replace("−", "-").replace(",", ""))


def test_a_check_reads_as_value_interval_and_threshold(check):
    text = describe_check(check("r2[sex: Female]", 0.96123, 0.9549, 0.9672, 0.9, "pass"))
    assert (text.title, text.value, text.interval) == ("R² (sex: Female)", "0.961", "0.955 to 0.967")
    assert text.threshold == "≥ 0.90"


@given(
    threshold=st.sampled_from([0.9, 0.02, 0.955, 1 / 3, 0.0, 1.0, 12345.678, 1e-7]),
    gap=st.floats(-1, 1),
    scale=st.integers(-17, 3),
)
@example(threshold=0.9, gap=-1, scale=-5)
@example(threshold=0.9, gap=-1, scale=-15)
def test_rounding_never_moves_a_number_onto_or_over_its_threshold(check, threshold, gap, scale):
    value = threshold + gap * 10.0**scale
    text = describe_check(check("error_p99", value + 1, value, value + 2, threshold, "inconclusive"))
    shown, limit = read(text.interval.split(" to ")[0]), read(text.threshold[2:])
    assert limit == threshold
    assert (shown < limit, shown > limit) == (value < threshold, value > threshold)


def test_a_rounded_tolerance_does_not_hide_a_miss(check):
    far, near = (
        describe_check(check("forbidden_features[sex]", value, value, value, 1.26e-5, "fail"))
        for value in (0.4, 1.28e-5)
    )
    assert (far.value, far.interval, far.threshold) == ("0.400", "", "≤ 0.000013")
    assert read(near.value) > read(near.threshold[2:])


def test_the_reason_for_a_fail_names_the_failures_and_not_the_open_checks(check, judged):
    audit = judged(
        check("auc_agreement", 0.95, 0.94, 0.96, 0.95, "inconclusive"),
        check("r2", 0.8, 0.78, 0.82, 0.9, "fail"),
        check("auc_gap", 0.05, 0.04, 0.06, 0.02, "fail"),
    )
    assert reason(audit).endswith(": R² is 0.800, below the required 0.90; AUC gap fails too.")


def test_the_reason_for_an_open_verdict_gives_the_interval_or_why_there_is_none(check, judged):
    spanning = judged(check("r2", 0.91, 0.89996, 0.93, 0.9, "inconclusive"))
    assert "0.89996 to 0.93000, spans the threshold of 0.90" in reason(spanning)
    undefined = judged(check("r2", None, None, None, 0.9, "inconclusive", "the output is constant"))
    assert reason(undefined) == "R² cannot be judged (the output is constant)."


def test_a_pass_counts_only_the_checks_that_apply(check, judged):
    good = [check(name, 0.99, 0.98, 1.0, 0.9, "pass") for name in ("r2", "probe_r2")]
    assert "all 2 checks" in reason(judged(*good, check("auc_gap", None, None, None, 0.02, "not applicable")))


@pytest.mark.parametrize(
    ("name", "low", "high", "threshold", "sides"),
    [
        ("r2", 0.91, 0.95, 0.9, (True, True)),
        ("r2", 0.89, 0.95, 0.9, (False, True)),
        ("r2", -40.0, -30.0, 0.9, (False, False)),
        ("auc_gap", 0.0, 0.01, 0.02, (True, True)),
        ("auc_gap", 0.01, 0.03, 0.02, (False, True)),
    ],
)
def test_a_strip_has_the_better_side_on_the_right(check, name, low, high, threshold, sides):
    strip = strip_of(check(name, (low + high) / 2, low, high, threshold, "inconclusive"))
    assert 0 <= strip.worse < strip.value < strip.better <= 100
    assert (strip.worse > 50, strip.better > 50) == sides


def test_the_worst_segment_stands_for_all_on_the_first_screen(check, judged):
    groups = [check(f"r2[town: {number}]", 0.95, 0.93, 0.97, 0.9, "pass") for number in range(30)]
    groups[17] = check("r2[town: 17]", 0.7, 0.6, 0.8, 0.9, "fail")
    rows = headline_rows(judged(check("r2", 0.95, 0.94, 0.96, 0.9, "pass"), *groups))
    assert [(row.check.name, row.stands_for) for row in rows] == [("r2", 1), ("r2[town: 17]", 30)]


def test_a_share_reads_as_none_or_all_only_if_it_is():
    assert [percent(share) for share in (0, 1e-5, 0.004, 0.5, 0.996, 0.99999, 1)] == [
        *("0%", "<0.1%", "0.4%", "50%", "99.6%", ">99.9%", "100%")
    ]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_an_exact_number_reads_back(value):
    assert read(exact(value)) == value


@pytest.mark.parametrize(
    ("ticks", "labels"),
    [
        ([0, 5000, 10_000], ["0", "5k", "10k"]),
        ([1990, 2000], ["1990", "2000"]),
        ([0.1, 0.15, 0.2], ["0.10", "0.15", "0.20"]),
        ([-2e-6, 0, 2e-6], ["−2e−6", "0", "2e−6"]),
        ([1_000_010, 1_000_020], ["1000010", "1000020"]),
    ],
)
def test_ticks_are_short_and_distinct(ticks, labels):
    assert [tick(place, ticks) for place in ticks] == labels
