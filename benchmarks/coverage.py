"""Do the gate's intervals cover the truth, and how often does a model just short of a threshold pass?

    python -m benchmarks.coverage [--repeats 1000] [--rows 300 5000] [--only NAME ...] [--data FOLDER]

Each scenario is a model, an equation and a population of rows. The true measures come from the whole
population, by scikit-learn's and SciPy's formulas. Samples then go through the gate's own `observe` and
`measure`. A NAME is one of SCENARIOS, or a table of benchmarks.tasks, which gets a real model and equation.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, softmax
from sklearn.metrics import r2_score, recall_score, roc_auc_score

from governance.gate import MEASURES, Estimate, Policy, choose_cut_off, decisions, measure, observe
from governance.tabular import BlackBox, Predict, Rows, Task, describe, make_probes

POPULATION = 400_000
PROGRAMS = 30
USUAL_PROGRAMS = (6.0, 2.0, 0.0)  # their scores are Beta(a, b) on [0.5, 1], and this share are 0.5
Function = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Scenario:
    """`model` and `equation` are functions of four standard normal features, the first two correlated."""

    task: Task
    model: Function
    equation: Function
    mean_copies: float = 1.0
    labels_only: bool = False
    programs: tuple[float, float, float] = USUAL_PROGRAMS


def student(normal: np.ndarray) -> np.ndarray:
    """Student's t with three degrees of freedom, whose square has no variance, scaled to variance 1."""
    grid = np.linspace(-6, 6, 241)
    return np.sinh(np.interp(normal, grid, _STUDENT)) / np.sqrt(3)


_STUDENT = np.arcsinh(stats.t.ppf(stats.norm.cdf(np.linspace(-6, 6, 241)), 3))


def smooth(a: np.ndarray, b: np.ndarray, c: np.ndarray, shift: float, missed: float) -> np.ndarray:
    return expit(1.5 * a + b + missed * a * c + shift)


def classes(a: np.ndarray, b: np.ndarray, c: np.ndarray, missed: float) -> np.ndarray:
    return softmax(np.column_stack([2 * a, -a + 2 * c + missed * a * b, 2 * b - c - 3]), axis=1)


SCENARIOS = {
    "balanced": Scenario(
        "binary", lambda a, b, c, d: smooth(a, b, c, 0, 1.0), lambda a, b, c, d: smooth(a, b, c, 0, 0)
    ),
    "balanced, faithful": Scenario(
        "binary",
        lambda a, b, c, d: smooth(a, b, c, 0, 0.3),
        lambda a, b, c, d: smooth(a, b, c, 0, 0),
        programs=(8.0, 0.5, 0.05),
    ),
    "balanced, 1% of rows reversed": Scenario(
        "binary",
        lambda a, b, c, d: expit(np.where(d > 2.326, -1, 1) * (3 * a + b)),
        lambda a, b, c, d: expit(3 * a + b),
        programs=(20.0, 1.0, 0.15),
    ),
    "balanced, 3 copies a row": Scenario(
        "binary",
        lambda a, b, c, d: smooth(a, b, c, 0, 1.0),
        lambda a, b, c, d: smooth(a, b, c, 0, 0),
        mean_copies=3.0,
    ),
    "2% positive decisions": Scenario(
        "binary",
        lambda a, b, c, d: expit(4 * (a + 0.15 * c) - 8.3),
        lambda a, b, c, d: expit(4 * a - 8.25),
        programs=(1.0, 1.0, 0.0),
    ),
    "2% positive labels": Scenario(
        "binary",
        lambda a, b, c, d: expit(a + 0.3 * b + 0.25 * c - 4.55),
        lambda a, b, c, d: expit(a + 0.3 * b - 4.52),
    ),
    "2% positive, a tenth missed": Scenario(
        "binary",
        lambda a, b, c, d: expit(12 * np.maximum(a - 2.097, d - 2.878)),
        lambda a, b, c, d: expit(12 * (a - 2.097)),
    ),
    "labels only": Scenario(
        "binary",
        lambda a, b, c, d: 1.0 * (a + 0.15 * c > 0.5),
        lambda a, b, c, d: expit(10 * (a - 0.5)),
        labels_only=True,
    ),
    "three classes": Scenario(
        "multiclass", lambda a, b, c, d: classes(a, b, c, 0.7), lambda a, b, c, d: classes(a, b, c, 0)
    ),
    "regression, t(3) errors": Scenario(
        "regression", lambda a, b, c, d: a + c + 0.45 * student(d), lambda a, b, c, d: a + c
    ),
    "regression, log-normal output": Scenario(
        "regression", lambda a, b, c, d: np.exp(a + 0.25 * c), lambda a, b, c, d: 1.03 * np.exp(a)
    ),
}


class World:
    """A population of rows with a model and its equation, their true measures, and samples."""

    def __init__(
        self,
        frame: pd.DataFrame,
        labels: np.ndarray | None,
        box: BlackBox,
        equation: Predict,
        mean_copies: float = 1.0,
        programs: tuple[float, float, float] = USUAL_PROGRAMS,
    ) -> None:
        self.frame, self.labels, self.box, self.equation = frame, labels, box, equation
        self.mean_copies, self.programs = mean_copies, programs
        self.schema, self.scores = describe(frame[:20_000]), box(frame)
        self.cut_off = choose_cut_off(box, self.scores, Policy())
        self.truth = self._truth()

    @classmethod
    def made_up(cls, scenario: Scenario, size: int = POPULATION) -> "World":
        rng = np.random.default_rng(0)
        values = rng.standard_normal((size, 4))
        values[:, 1] = 0.5 * values[:, 0] + np.sqrt(0.75) * values[:, 1]
        scores, labels = scenario.model(*values.T), None
        if scenario.task == "binary":
            labels = 1.0 * (rng.random(size) < (0.1 + 0.8 * scores if scenario.labels_only else scores))
        elif scenario.task == "multiclass":
            labels = 1.0 * (rng.random((size, 1)) > scores.cumsum(axis=1)[:, :-1]).sum(axis=1)
        return cls(
            pd.DataFrame(values, columns=list("abcd")),
            labels,
            BlackBox(
                lambda rows: scenario.model(*rows.to_numpy().T), scenario.task, (), scenario.labels_only
            ),
            lambda rows: scenario.equation(*rows.to_numpy().T),
            scenario.mean_copies,
            scenario.programs,
        )

    @classmethod
    def real(cls, table: str, folder: Path | None) -> "World":
        """A trained model and its fitted equation, with the whole table as the population."""
        from benchmarks.tasks import load
        from governance.metamodel import fit_metamodel

        one = load(table, folder)
        equation = fit_metamodel(one.predict, one.train, task=one.task)
        labels = None if one.task == "regression" else 1.0 * np.r_[one.train_labels, one.test_labels]
        return cls(
            pd.concat([one.train, one.test]), labels, BlackBox(one.predict, one.task), equation.predict
        )

    def _truth(self) -> dict[str, float]:
        task, model, equation = self.box.task, self.scores, self.equation(self.frame)
        count = min(10 * len(model), 2 * POPULATION)
        probes = make_probes(self.frame, self.schema, count, np.random.default_rng(0)).frame
        on_probes = self.box(probes), self.equation(probes)

        def decide(scores: np.ndarray) -> np.ndarray:
            return decisions(scores, task, self.cut_off)

        def area(labels: np.ndarray, scores: np.ndarray) -> float:
            return roc_auc_score(labels, scores, multi_class="ovr")

        def columns(scores: np.ndarray) -> np.ndarray:
            return scores.reshape(len(scores), -1).T

        def moved(predict: Callable[[pd.DataFrame], np.ndarray]) -> np.ndarray:
            shifted = (
                self.frame.assign(**{name: self.frame[name].array[np.arange(len(model)) - 1]})
                for name in self.frame
            )
            before = predict(self.frame)
            return np.array([columns(abs(predict(rows) - before)).max(axis=0).mean() for rows in shifted])

        if task == "multiclass":
            margin = np.diff(np.sort(model, axis=1)[:, -2:]).ravel()
        else:
            margin = abs(model - self.cut_off.value)
        by_model, by_equation = moved(self.box), moved(self.equation)
        a, b, coin = self.programs
        truth = {
            "r2": r2_score(model, equation, multioutput="variance_weighted"),
            "probe_r2": r2_score(*on_probes, multioutput="variance_weighted"),
            "local_fidelity": 0.5 + 0.5 * (1 - coin) * a / (a + b),
            "decision_agreement": recall_score(decide(model), decide(equation), average=None).min(),
            "probe_agreement": recall_score(*map(decide, on_probes), average=None).min(),
            "cut_off_agreement": (decide(model) == decide(equation))[
                margin <= np.quantile(margin, 0.1)
            ].mean(),
            "rank_correlation": np.mean(
                [stats.spearmanr(*pair)[0] for pair in zip(columns(model), columns(equation), strict=True)]
            ),
            "error_p99": np.quantile(columns(abs(model - equation)).max(axis=0), 0.99),
            "importance_agreement": 1 - abs(by_model - by_equation).sum() / (by_model + by_equation).sum(),
        }
        if self.labels is not None:
            against_labels = decide(equation) if self.box.labels_only else equation
            truth["auc_agreement"] = area(decide(model), equation)
            truth["auc_gap"] = abs(area(self.labels, model) - area(self.labels, against_labels))
        return truth

    def estimates(self, rows: int, seed: int) -> dict[str, Estimate]:
        """The gate's measures on a sample of held-out rows and of programs, a fifth of them stable."""
        rng = np.random.default_rng([rows, seed])
        copies = rng.geometric(1 / self.mean_copies, rows)
        chosen = rng.integers(len(self.frame), size=rows).repeat(copies)[:rows]
        held_out = Rows(self.frame, self.labels).take(chosen)
        a, b, coin = self.programs
        scores = 0.5 + 0.5 * rng.beta(a, b, PROGRAMS) * (rng.random(PROGRAMS) >= coin)
        local = [None if rng.random() < 0.2 else score for score in scores]
        seen = observe(self.box, self.equation, self.schema, held_out, Policy(), seed=seed)
        return measure(seen, local, self.cut_off).estimates


@dataclass(frozen=True)
class Rates:
    """Shares of the samples. An undefined interval excludes nothing, and passes nothing."""

    covered: float
    false_pass: float  # with the threshold a hair beyond the true value
    default_pass: float | None  # with the default threshold


def simulate(world: World, rows: int, repeats: int) -> dict[str, Rates]:
    ends = defaultdict(list)
    for seed in range(repeats):
        for name, found in world.estimates(rows, seed).items():
            ends[name].append(
                (-np.inf if found.low is None else found.low, np.inf if found.high is None else found.high)
            )
    rates = {}
    for name, pairs in ends.items():
        (low, high), true, default = np.array(pairs).T, world.truth[name], MEASURES[name].default
        sign, worse = (1, low) if MEASURES[name].direction == "at least" else (-1, high)
        rates[name] = Rates(
            covered=((low <= true) & (true <= high)).mean(),
            false_pass=(sign * worse > sign * true).mean(),
            default_pass=None if default is None else (sign * worse >= sign * default).mean(),
        )
    return rates


def tables(results: dict[tuple[str, int], tuple[World, dict[str, Rates]]]) -> Iterator[str]:
    """Markdown: coverage and false passes of every measure, then passes at the default thresholds."""
    cells = {
        "Covered / falsely passed, %": (
            list(MEASURES),
            lambda true, r: f"{100 * r.covered:.1f} / {100 * r.false_pass:.1f}",
        ),
        "True value: passed at the default threshold, %": (
            [name for name, one in MEASURES.items() if one.default is not None],
            lambda true, r: f"{true:.3f}: {100 * r.default_pass:.0f}",
        ),
    }
    for title, (names, cell) in cells.items():
        yield f"\n{title}\n\n| Scenario | Rows | {' | '.join(f'`{name}`' for name in names)} |"
        yield "|---|--:|" + "--:|" * len(names)
        for (scenario, rows), (world, rates) in results.items():
            shown = [cell(world.truth[name], rates[name]) if name in rates else "–" for name in names]
            yield f"| {scenario} | {rows:,} | {' | '.join(shown)} |"
    every = [one for _, rates in results.values() for one in rates.values()]
    yield f"\nLowest coverage {min(one.covered for one in every):.1%}."
    yield f"Most false passes {max(one.false_pass for one in every):.1%}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 5000])
    parser.add_argument("--only", nargs="+", default=list(SCENARIOS), help="scenarios or tables")
    parser.add_argument("--data", type=Path, help="a folder of tables, as for benchmarks.tasks")
    options = parser.parse_args()
    results = {}
    for name in options.only:
        world = World.made_up(SCENARIOS[name]) if name in SCENARIOS else World.real(name, options.data)
        for rows in options.rows:
            results[name, rows] = world, simulate(world, rows, options.repeats)
    print("\n".join(tables(results)))


if __name__ == "__main__":
    main()
