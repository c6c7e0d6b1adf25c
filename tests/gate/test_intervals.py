import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.coverage import SCENARIOS, World, simulate
from governance.gate.agreement import class_agreements, local_fidelity, lowest_agreement
from governance.gate.closeness import error_quantile, r_squared
from governance.gate.ranking import auc, auc_gap, rank_correlation
from governance.gate.resampling import Clusters


def separate(count):
    return Clusters.of(np.arange(count))


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


@pytest.fixture
def scores():
    """With many ties."""
    rng = np.random.default_rng(0)
    model = rng.random(400).round(2)
    return model, (model + 0.1 * rng.normal(size=400)).round(1), 1 * (rng.random(400) < model)


MEASURES = {
    "r2": lambda model, equation, labels, clusters: r_squared(model, equation, clusters, "binary"),
    "auc": lambda model, equation, labels, clusters: auc(equation, labels, clusters),
    "gap": auc_gap,
    "rank": lambda model, equation, labels, clusters: rank_correlation(model, equation, clusters),
    "p99": lambda model, equation, labels, clusters: error_quantile(model, equation, clusters, 0.99),
}


def test_values_are_the_textbook_ones(scores):
    model, equation, labels = scores
    expected = {
        "r2": r2_score(model, equation),
        "auc": roc_auc_score(labels, equation),
        "gap": abs(roc_auc_score(labels, model) - roc_auc_score(labels, equation)),
        "rank": stats.spearmanr(model, equation)[0],
        "p99": np.quantile(abs(model - equation), 0.99),
    }
    for name, value in expected.items():
        found = MEASURES[name](*scores, separate(400))
        assert found.value == pytest.approx(value)
        assert found.low < found.value < found.high


def test_several_classes_give_the_textbook_values():
    rng = np.random.default_rng(0)
    model = rng.dirichlet([1, 2, 3], 500)
    equation = 0.8 * model + 0.2 * rng.dirichlet([1, 1, 1], 500)
    decided = model.argmax(axis=1)
    pooled = r2_score(model, equation, multioutput="variance_weighted")
    assert r_squared(model, equation, separate(500), "multiclass").value == pytest.approx(pooled)
    assert auc(equation, decided, separate(500)).value == pytest.approx(
        roc_auc_score(decided, equation, multi_class="ovr")
    )


@pytest.mark.parametrize("name", MEASURES)
def test_copies_of_rows_add_no_certainty(scores, name):
    once = MEASURES[name](*scores, separate(400))
    copied = MEASURES[name](*(part.repeat(20) for part in scores), Clusters.of(np.arange(400).repeat(20)))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_probes_that_share_a_donor_add_no_certainty():
    rng = np.random.default_rng(0)
    base, donor = np.arange(20_000) % 200, rng.integers(200, size=20_000)
    model = rng.normal(size=20_000)
    equation = model + 0.3 * rng.normal(size=200)[donor]
    aware = r_squared(model, equation, Clusters(base, donor, 200), "binary")
    unaware = r_squared(model, equation, Clusters(base, None, 200), "binary")
    assert aware.high - aware.value > 3 * (unaware.high - unaware.value)


@pytest.mark.parametrize(("agreeing", "count"), [(6, 6), (0, 12), (45, 50), (270, 300)])
def test_a_proportion_gets_the_clopper_pearson_interval(agreeing, count):
    found = class_agreements(np.ones(count), 1 * (np.arange(count) < agreeing), separate(count))[1]
    assert found.ends() == pytest.approx(tuple(stats.binomtest(agreeing, count).proportion_ci()), abs=0.012)


def test_a_perfect_sample_leaves_doubt_that_shrinks_with_rows():
    def doubts(count):
        model, clusters = np.linspace(0, 1, count), separate(count)
        decided = 1 * (model >= 0.5)
        agreement = lowest_agreement(class_agreements(decided, decided, clusters), clusters)
        found = [
            agreement,
            *(MEASURES[name](model, model, decided, clusters) for name in ("r2", "auc", "rank")),
        ]
        assert [one.value for one in found] == pytest.approx([1] * 4)
        return np.array([*(1 - one.low for one in found), auc_gap(model, model, decided, clusters).high])

    assert (doubts(300) < [0.03, 0.06, 0.03, 0.03, 0.02]).all()
    assert (doubts(300) > 5 * doubts(3000)).all()
    assert (doubts(3000) > 0).all()


def test_six_perfectly_ranked_events_do_not_show_an_auc_of_95_percent():
    model = np.linspace(0, 1, 300)
    assert auc(model, 1 * (np.arange(300) >= 294), separate(300)).low < 0.8


def test_too_few_rows_have_no_interval(scores):
    model, equation, _ = scores
    assert ends(r_squared(model[:9], equation[:9], separate(9), "binary")) == (None, None, None)
    assert ends(r_squared(model[:29], model[:29], separate(29), "binary")) == (1, None, None)
    assert error_quantile(model[:367], equation[:367], separate(367), 0.99).high is None
    assert error_quantile(model[:368], equation[:368], separate(368), 0.99).high is not None


def test_stable_decisions_neither_help_nor_harm_local_fidelity():
    poor = [0.55, 0.6, 0.65] * 2
    found = local_fidelity([*poor, *[None] * 24])
    assert ends(found) == ends(local_fidelity(poor))
    assert found.value == pytest.approx(0.6)
    assert "24 of 30" in found.note
    for scores in ([], [None] * 30, [1.0] * 4 + [None] * 26, [0.9] * 29 + [float("nan")]):
        assert local_fidelity(scores).low is None
    assert 0.9 < local_fidelity([1.0] * 30).low < 1


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("balanced", 300),
        ("balanced, 3 copies a row", 300),
        ("2% positive, a tenth missed", 300),
        ("regression, t(3) errors", 300),
        ("2% positive decisions", 5000),
    ],
)
def test_intervals_cover_the_truth_and_seldom_pass_falsely(name, rows):
    """A small run of benchmarks/coverage.py. One measure's rate is noisy here, their mean less so."""
    rates = simulate(World.made_up(SCENARIOS[name], 60_000), rows, 60).values()
    assert min(rate.covered for rate in rates) >= 0.9
    assert max(rate.false_pass for rate in rates) <= 0.07
    assert np.mean([rate.covered for rate in rates]) >= 0.95
    assert np.mean([rate.false_pass for rate in rates]) <= 0.025


def test_a_faithful_equation_passes_on_300_rows():
    rates = simulate(World.made_up(SCENARIOS["balanced, faithful"], 20_000), 300, 20)
    assert min(rate.default_pass for rate in rates.values() if rate.default_pass is not None) >= 0.9
