import re
from dataclasses import replace

import pytest

from governance.auditing.views import Fit
from governance.gate import Estimate, shortfall
from governance.report import next_steps


@pytest.fixture
def growing(passed, judged, check):
    """A failed audit at its full size of 100, whose unexplained share falls as `size ** -power`."""

    def make(power, size=100):
        def fit(nodes):
            value = 1 - 0.15 * (nodes / 100) ** -power
            return Fit(nodes, Estimate(value), Estimate(value))

        return judged(
            check("r2", 0.85, 0.84, 0.86, 0.9, "fail"),
            views=replace(passed.views, sizes=(fit(25), fit(50), fit(100))),
            policy=passed.policy.model_copy(update={"max_size": 100}),
            equation_size=size,
        )

    return make


def test_a_pass_needs_no_steps(passed):
    assert passed.verdict == "pass"
    assert next_steps(passed) == []


def test_a_steep_trend_gives_the_size_at_which_the_whole_interval_clears(growing):
    size = int(re.match(r"Raise max_size to about (\d+)", next_steps(growing(1.0))[0])[1])
    assert 160 <= size <= 180  # 0.16 · 100 / size = 0.10


@pytest.mark.parametrize("power", [0.1, 0.0, -0.2])
def test_a_flat_trend_does_not_send_the_user_after_a_larger_size(growing, power):
    assert next_steps(growing(power))[0].startswith("A larger size is unlikely to be enough")


def test_an_equation_far_below_its_budget_needs_no_larger_one(growing):
    assert "stopped at 40 of 100 nodes" in next_steps(growing(1.0, size=40))[0]


def test_the_open_check_that_needs_most_rows_sets_their_number(judged, check):
    near = check("probe_r2", 0.86, 0.83, 0.89, 0.85, "inconclusive")
    audit = judged(check("r2", 0.92, 0.89, 0.95, 0.9, "inconclusive"), near)
    (step,) = next_steps(audit)
    assert f"about {shortfall(near, audit.measures).more:,} more rows" in step
    assert "would then pass" in step


def test_more_rows_are_not_sold_as_a_cure_for_a_value_that_misses(judged, check):
    steps = next_steps(judged(check("r2", 0.88, 0.85, 0.91, 0.9, "inconclusive")))
    assert "would make it a fail" in steps[0]
    assert any("size" in step for step in steps[1:])


def test_a_forbidden_feature_asks_for_another_model(hostile):
    assert next_steps(hostile)[0].startswith(
        f"Train the model again without {hostile.policy.forbidden_features[0]}"
    )


def test_the_error_is_traced_to_the_feature_that_the_equation_cannot_follow(regression):
    assert regression.verdict == "fail"
    assert any(step.startswith("Look at how the model uses age (") for step in next_steps(regression))


@pytest.mark.parametrize("outcome", ["fail", "inconclusive"])
@pytest.mark.parametrize("name", ["auc_gap", "local_fidelity", "error_p99", "r2[region: west]"])
def test_whatever_misses_there_is_a_step(judged, check, name, outcome):
    assert next_steps(
        judged(check(name, 0.5, 0.4, 0.6, 0.45 if name in ("auc_gap", "error_p99") else 0.55, outcome))
    )
    assert next_steps(judged(check(name, None, None, None, 0.5, "inconclusive", "too few rows")))
