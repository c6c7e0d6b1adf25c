"""The paper's Figure 4: do the explanations of a network rank the truly relevant features first?"""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPClassifier

from governance.metamodel import fit_metamodel
from reports import genetic
from reports.pages import OURS, PEER, TRUTH, figure, picture, table

NAMES = [f"x{number}" for number in range(1, 11)]
BEST = {"XOR": 1.5, "Nonlinear additive": 2.5, "Switch": 3.0}
TRAINING, EXPLAINED = 1000, 300
BACKGROUND, COALITIONS, NEIGHBOURS = 25, 256, 2000


def draw(name: str, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, labels, and which features are relevant to each row."""
    rng = np.random.default_rng(seed)
    x, relevant = rng.normal(size=(count, len(NAMES))), np.zeros((count, len(NAMES)), dtype=bool)

    def additive(four: np.ndarray) -> np.ndarray:
        return -100 * np.sin(0.2 * four[:, 0]) + np.abs(four[:, 1]) + four[:, 2] + np.exp(-four[:, 3]) - 2.4

    if name == "XOR":
        score, relevant[:, :2] = x[:, 0] * x[:, 1], True
    elif name == "Nonlinear additive":
        score, relevant[:, :4] = additive(x[:, :4]), True
    else:
        first = rng.random(count) < 0.5
        x[:, 9] += np.where(first, 3, -3)
        score = np.where(first, (x[:, :4] ** 2).sum(axis=1) - 4, additive(x[:, 4:8]))
        relevant[first, :4] = relevant[~first, 4:8] = relevant[:, 9] = True
    return x, (score > 0).astype(int), relevant


def train(x: np.ndarray, labels: np.ndarray) -> MLPClassifier:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return MLPClassifier((200, 200), random_state=0).fit(x, labels)


def slopes(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    steps = 1e-4 * np.eye(x.shape[1])
    return np.column_stack([function(x + step) - function(x - step) for step in steps]) / 2e-4


def peers(network: MLPClassifier, training: np.ndarray, x: np.ndarray) -> dict[str, np.ndarray]:
    """Each peer's weights, row by feature."""

    def probability(rows: np.ndarray) -> np.ndarray:
        return network.predict_proba(rows)[:, 1]

    def log_odds(rows: np.ndarray) -> np.ndarray:
        """From the layers, since the probability rounds to 1 and then has no slope."""
        for weights, biases in zip(network.coefs_[:-1], network.intercepts_, strict=False):
            rows = np.maximum(rows @ weights + biases, 0)
        return rows @ network.coefs_[-1][:, 0]

    np.random.seed(0)  # SHAP draws its coalitions from the global generator
    kernel = shap.KernelExplainer(probability, training[:BACKGROUND])
    local = LimeTabularExplainer(training, random_state=0)
    fits = (local.explain_instance(row, network.predict_proba, num_samples=NEIGHBOURS) for row in x)
    functions = (*genetic.ARITHMETIC, "max", "min")
    evolved = genetic.evolve(pd.DataFrame(training), probability(training), functions)
    return {
        "SHAP": kernel.shap_values(x, nsamples=COALITIONS, l1_reg=False, silent=True),
        "LIME": np.array([[weight for _, weight in sorted(fit.as_map()[1])] for fit in fits]),
        "gplearn": slopes(evolved.predict, x),
        "Network's gradient": slopes(log_odds, x),
    }


def median_ranks(name: str) -> tuple[dict[str, np.ndarray], list[object]]:
    """By method, the median rank of the relevant features in each row; and how good the two fits are."""
    (training, labels, _), (x, truth, relevant) = draw(name, TRAINING, 0), draw(name, EXPLAINED, 1)
    network = train(training, labels)

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return network.predict_proba(rows.to_numpy())[:, 1]

    reference, rows = (pd.DataFrame(values, columns=NAMES) for values in (training, x))
    equation = fit_metamodel(predict, reference, task="binary")
    ranks = {
        f"Ours, {by}": equation.ranks(rows, by=by, reference=reference).to_numpy()
        for by in ("contributions", "gradients")
    }
    ranks |= {
        peer: rankdata(-np.abs(weights), axis=1) for peer, weights in peers(network, training, x).items()
    }
    medians = {
        method: np.nanmedian(np.where(relevant, some, np.nan), axis=1) for method, some in ranks.items()
    }
    fidelity = r2_score(predict(rows), equation.predict(rows))
    return medians, [name, f"{network.score(x, truth):.3f}", f"{fidelity:.3f}", equation.size]


def run(out: Path) -> str:
    results, fits = zip(*map(median_ranks, BEST), strict=True)
    made, axes = figure(len(BEST), height=2.6, sharey=True)
    for panel, (name, best), medians in zip(axes, BEST.items(), results, strict=True):
        boxes = panel.boxplot(
            list(medians.values()), orientation="horizontal", showfliers=False, showmeans=True, widths=0.6
        )
        for method, line, mean in zip(medians, boxes["medians"], boxes["means"], strict=True):
            line.set(color=OURS if method.startswith("Ours") else PEER, linewidth=3)
            mean.set(marker=".", markerfacecolor="black", markeredgecolor="black")
        panel.axvline(best, color=TRUTH, zorder=0)
        panel.set(title=name, xlabel="median rank (lower is better)", xlim=(1, 9))
    axes[0].set_yticks(range(1, len(results[0]) + 1), list(results[0]))
    axes[0].invert_yaxis()
    rows = [
        [method, *(f"{np.median(one[method]):g} ({one[method].mean():.2f})" for one in results)]
        for method in results[0]
    ]
    shown = picture(made, out / "figure4.png", "Box plots of the median ranks; dots are means")
    return f"""
A network with two layers of 200 units is trained on {TRAINING:,} rows of ten standard normal features. Each
method ranks the features of {EXPLAINED} fresh rows, and a row's score is the median rank of the features that
truly set its label. Tied features share the mean of their ranks. The table has the median over rows, and in
brackets the mean.

{table(["Method", *BEST], [*rows, ["Best possible", *(f"{best:g}" for best in BEST.values())]])}

{shown}

The paper gives box plots and no numbers. It finds its metamodel competitive with L2X and better than symbolic
regression. DeepLIFT and L2X were not run here.

- Ours is the default equation, ranked by its contributions to the log-odds (the default) or by its gradient
  (as in the paper).
- SHAP is KernelSHAP on the probability, with {BACKGROUND} background rows and {COALITIONS} coalitions.
- LIME has its default settings, with {NEIGHBOURS:,} neighbours.
- gplearn is ranked by its gradient, and ran with + − × ÷ max min, {genetic.SETTINGS}.
- The network's own gradient shows what it has learnt. The additive label is nearly always that of x₁ < 0, so
  the network hardly learns x₂ to x₄, and a faithful explanation of it can't be expected to rank them well.

{table(["Data", "Network's accuracy", "Equation's R² against the network", "Nodes"], fits)}
"""
