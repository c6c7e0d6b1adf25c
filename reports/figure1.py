"""The function that the paper's Figure 1 shows as an example of a metamodel."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from governance.metamodel import fit_metamodel
from governance.tabular import uniform_rows
from reports import genetic
from reports.pages import figure, picture, table

MAX_SIZE = 30


def truth(rows: pd.DataFrame) -> np.ndarray:
    return (rows["x1"] * rows["x2"] * (1 - rows["x2"] * np.exp(-rows["x1"]))).to_numpy()


def run(out: Path) -> str:
    rows, fresh = (uniform_rows({"x1": (0, 1), "x2": (0, 1)}, 1000, seed=seed) for seed in (0, 1))
    ours = fit_metamodel(truth, rows, task="regression", max_size=MAX_SIZE)
    peer = genetic.evolve(rows, truth(rows))
    methods = {"Ours": ours.predict, "gplearn": lambda frame: peer.predict(frame.to_numpy())}
    scores = [
        [name, size, f"{r2_score(truth(fresh), predict(fresh)):.6f}"]
        for (name, predict), size in zip(methods.items(), (ours.size, peer._program.length_), strict=True)
    ]

    x1, x2 = np.meshgrid(*[np.linspace(0, 1, 60)] * 2)
    grid = pd.DataFrame({"x1": x1.ravel(), "x2": x2.ravel()})
    made, axes = figure(3, height=2.9, sharey=True)
    for panel, (name, predict) in zip(axes, {"True": truth, **methods}.items(), strict=True):
        lines = panel.contour(x1, x2, predict(grid).reshape(x1.shape), [0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])
        panel.clabel(lines, fontsize=7)
        panel.set(title=name, xlabel="x₁")
    axes[0].set_ylabel("x₂")
    factors = "\n".join(map(str, ours.to_meijer()))
    return f"""
The paper draws x₁x₂(1 − x₂·exp(−x₁)) as an illustration and reports no fit of it. Here it is the black box:
fitted on 1,000 uniform points of the unit square within {MAX_SIZE} nodes, and scored on 1,000 fresh ones.
gplearn ran with + − × ÷, {genetic.SETTINGS}; its size counts the nodes of its own tree.

```
{ours}
```

{table(["Method", "Nodes", "R²"], scores)}

{picture(made, out / "figure1.png", "Contours of the true function, of our equation and of gplearn's")}

Its factors as G-functions, as in the paper's Figure 3:

```
{factors}
```
"""
