"""The paper's Table 2: four functions on [0, 1], with its constants and with random ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import j0
from sklearn.metrics import r2_score

from governance.metamodel import Metamodel, fit_metamodel
from governance.metamodel.expression import Apply, Threshold, walk
from governance.tabular import uniform_rows
from reports import genetic
from reports.pages import OURS, PEER, TRUTH, figure, one_line, picture, table

DRAWS = 5
CUBIC = 15  # the nodes of a full cubic, the paper's longest polynomial
ROWS, FRESH = (uniform_rows({"x": (0, 1)}, 1000, seed=seed) for seed in (0, 1))


@dataclass(frozen=True)
class Target:
    name: str
    function: Callable[[np.ndarray, float], np.ndarray]
    constant: float
    span: tuple[float, float]  # of the random constants
    families: set[str]  # besides powers
    paper: tuple[float, float, float]  # its R²: closed form, polynomial, gplearn

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        return self.function(rows["x"].to_numpy(), self.constant)

    def __str__(self) -> str:
        return self.name.format(f"{self.constant:g}").replace("(1x)", "(x)")

    def fit(self, **options: object) -> Metamodel:
        return fit_metamodel(self, ROWS, task="regression", **options)

    def r2(self, metamodel: Metamodel) -> float:
        return r2_score(self(FRESH), metamodel.predict(FRESH))

    def is_recovered(self, metamodel: Metamodel) -> bool:
        """It uses the true functions and no others, and stays true where it was not fitted."""
        nodes = list(walk(metamodel.expressions[0]))
        used = {node.family.replace("cos", "sin") for node in nodes if isinstance(node, Apply)} - {"power"}
        used |= {"exp"} if metamodel.link == "log" else set()
        wider = pd.DataFrame({"x": np.linspace(0.001, 2, 400)})
        error = np.abs(replace(metamodel, limits=()).predict(wider) - self(wider)).max()
        steps = any(isinstance(node, Threshold) for node in nodes)
        return used == self.families and not steps and bool(error <= 0.01 * np.ptp(self(wider)))


TARGETS = [
    Target("exp(−{}x)", lambda x, c: np.exp(-c * x), 3, (1, 6), {"exp"}, (0.999, 0.995, 0.970)),
    Target("x/(x + {})²", lambda x, c: x / (x + c) ** 2, 1, (0.3, 2), set(), (0.999, 0.985, 0.981)),
    Target("sin({}x)", lambda x, c: np.sin(c * x), 1, (0.7, 6), {"sin"}, (0.999, 0.999, 0.998)),
    Target("J₀({}√x)", lambda x, c: j0(c * np.sqrt(x)), 10, (5, 15), {"besselj"}, (0.999, -4.75, 0.116)),
]


def run(out: Path) -> str:
    made, axes = figure(len(TARGETS))
    grid = pd.DataFrame({"x": np.linspace(0, 1, 300)})
    closed, polynomial, drawn = [], [], []
    rng = np.random.default_rng(0)
    for target, panel in zip(TARGETS, axes, strict=True):
        ours, peer = target.fit(), genetic.evolve(ROWS, target(ROWS))
        theirs = r2_score(target(FRESH), peer.predict(FRESH.to_numpy()))
        closed.append([*_found(target, ours), target.paper[0], f"{theirs:.3f}", f"{target.paper[2]:.3f}"])
        short, long = (target.fit(space="polynomial", max_size=size) for size in (CUBIC, 160))
        fits = [f"{target.r2(one):.6f} ({one.size})" for one in (short, long)]
        polynomial.append([target, f"`{one_line(short)}`", *fits, target.paper[1]])
        for constant in rng.uniform(*target.span, DRAWS).round(2):
            other = replace(target, constant=constant)
            drawn.append(_found(other, other.fit()))
        panel.plot(grid["x"], target(grid), color=TRUTH, linewidth=5, label="true")
        panel.plot(grid["x"], ours.predict(grid), color=OURS, label="ours")
        panel.plot(grid["x"], peer.predict(grid.to_numpy()), "--", color=PEER, label="gplearn")
        margin = 0.1 * np.ptp(target(grid))
        panel.set(
            title=str(target), xlabel="x", ylim=(target(grid).min() - margin, target(grid).max() + margin)
        )
    axes[0].legend(frameon=False)
    found = ["Function", "Our equation", "Recovered", "Our R²"]
    powers = ["Function", f"Ours within {CUBIC} nodes", "Its R²", "R² at the default size", "The paper's R²"]
    recovered = sum(row[2] == "yes" for row in drawn)
    return f"""
Each function is fitted on 1,000 uniform points of [0, 1] with the default settings, and R² is measured on
1,000 fresh ones. A form counts as recovered if it uses the true function's own kinds of factor and no others,
and if, with its limits lifted, it stays within 1% of the function's range out to x = 2. gplearn ran here with
+ − × ÷, {genetic.SETTINGS}.

## Closed forms

{table([*found, "The paper's R²", "gplearn here", "gplearn in the paper"], closed)}

{picture(made, out / "table2.png", "The four functions, with our equations and gplearn's")}

## Polynomials

The paper's polynomials are at most cubic, which is {CUBIC} nodes; in nested form as many nodes can hold a
higher degree. The sizes reached are in brackets.

{table(powers, polynomial)}

## Random constants

{recovered} of {len(drawn)} forms are recovered. The paper has no such experiment.

{table(found, drawn)}
"""


def _found(target: Target, metamodel: Metamodel) -> list[object]:
    verdict = "yes" if target.is_recovered(metamodel) else "no"
    return [target, f"`{one_line(metamodel)}`", verdict, f"{target.r2(metamodel):.6f}"]
