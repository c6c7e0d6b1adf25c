"""Fidelity, size, CPU time and memory of our equations beside their peers.

    python -m benchmarks.equations [--data FOLDER] [--out FOLDER]

Each fit runs in a fresh process and leaves TABLE.METHOD.json in the output folder. A result that is already
there is reused, since the peers take about half an hour: delete a file to measure it again.
"""

import json
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import tasks
from benchmarks.equation_peers import PEERS, Fitted
from governance.metamodel import fit_metamodel
from governance.tabular import describe, make_probes

SMALL, DEFAULT = "ours-80", "ours-160"
SEEDS = 5
PROBES = 5000
TOP = 5  # features compared between seeds
# The main tables again, with a kind of model that the search was not developed on.
SWITCHED = {"adult": "mlp", "credit_data": "rf", "concrete": "xgb", "california_housing": "mlp"}


def ours(benchmark: tasks.Benchmark, max_size: int, seed: int) -> Iterator[Fitted]:
    """The time includes describing the rows and calling the model, which the peers' times leave out."""
    start = time.process_time()
    g = fit_metamodel(benchmark.predict, benchmark.train, task=benchmark.task, max_size=max_size, seed=seed)
    seconds = time.process_time() - start
    leading = g.importances(benchmark.test.head(500)).nlargest(TOP).index
    yield Fitted(g.predict, g.size, seconds, leading=tuple(leading))


def measure(table: str, method: str, data: Path | None) -> list[dict[str, Any]]:
    """`table` may end in @KIND for another kind of model, and our `method` in @SEED."""
    name, _, kind = table.partition("@")
    fitter, _, seed = method.partition("@")
    with threadpool_limits(1):
        benchmark = tasks.load(name, data, kind or None)
        probes = make_probes(
            benchmark.test, describe(benchmark.train), PROBES, np.random.default_rng(0)
        ).frame
        tests = {"r2": benchmark.test, "probe_r2": probes}
        truths = {key: benchmark.predict(rows) for key, rows in tests.items()}
        own = fitter not in PEERS
        fits = ours(benchmark, int(fitter.split("-")[1]), int(seed or 0)) if own else PEERS[fitter](benchmark)
        return [
            {"table": table, "method": method, "setting": fit.setting, "size": fit.size}
            | {key: r2(truths[key], fit.predict(rows)) for key, rows in tests.items()}
            | {"seconds": fit.seconds, "megabytes": _peak_megabytes(), "leading": fit.leading}
            for fit in fits
        ]


def r2(truth: np.ndarray, fitted: np.ndarray) -> float:
    """A peer's NaN or infinity counts as the mean."""
    mean = truth.mean(axis=0)
    return float(
        1 - np.sum((truth - np.where(np.isfinite(fitted), fitted, mean)) ** 2) / np.sum((truth - mean) ** 2)
    )


def _peak_megabytes() -> float:
    """Of the whole process, with the table and the model."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run(jobs: list[tuple[str, str]], data: Path | None, out: Path) -> pd.DataFrame:
    records = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for table, method in jobs:
            stored = out / f"{table}.{method}.json"
            if not stored.exists():
                click.echo(f"{table}: {method}", err=True)
                stored.write_text(json.dumps(pool.submit(measure, table, method, data).result()))
            records += json.loads(stored.read_text())
    return pd.DataFrame(records)


def summary(results: pd.DataFrame, main: list[str], others: list[str]) -> str:
    """A peer is represented by its best result on the held-out rows, whatever the setting or size."""
    best = results.loc[results.groupby(["table", "method"])["r2"].idxmax()].set_index(["method", "table"])
    small, default, operon = (best.loc[method].loc[main] for method in (SMALL, DEFAULT, "operon"))
    ratio = (1 - operon["r2"]) / (1 - small["r2"])
    methods = [*PEERS, SMALL, DEFAULT]
    sections = {
        title: best[column].unstack(0).loc[main, methods].to_string(float_format=f"{{:.{digits}f}}".format)
        for title, column, digits in (
            ("R² on held-out rows", "r2", 3),
            ("R² on probe rows", "probe_r2", 3),
            ("Nodes", "size", 0),
            ("CPU seconds", "seconds", 1),
            ("Peak MB", "megabytes", 0),
        )
    }
    sections["Operon's unexplained variance over ours at 80 nodes"] = (
        f"{ratio.round(2).to_string()}\n"
        f"geometric mean {np.exp(np.log(ratio).mean()):.2f}, least {ratio.min():.2f}\n"
        f"median CPU seconds: ours {small['seconds'].median():.1f}, Operon {operon['seconds'].median():.1f}"
    )
    sections["At 160 nodes"] = (
        f"R² median {default['r2'].median():.3f}, least {default['r2'].min():.3f}\n"
        f"largest drop on probe rows {(default['r2'] - default['probe_r2']).max():.3f}\n"
        f"median CPU seconds {default['seconds'].median():.1f}"
    )
    seeds = results[results["method"].str.startswith(DEFAULT) & results["table"].isin(main)]
    sections["Across seeds, at 160 nodes"] = (
        seeds.groupby("table", sort=False)
        .agg(
            seeds=("r2", "size"), least=("r2", "min"), most=("r2", "max"), shared=("leading", _fewest_shared)
        )
        .to_string(float_format="{:.3f}".format)
    )
    columns = ["r2", "probe_r2", "size", "seconds", "megabytes"]
    sections["Other tables and models"] = best.loc[DEFAULT].loc[others, columns].round(3).to_string()
    return "\n\n".join(f"{title}\n{text}" for title, text in sections.items())


def _fewest_shared(leading: pd.Series) -> int:
    """Of the five most important features, between any two seeds."""
    return min((len(set(one) & set(other)) for one, other in combinations(leading, 2)), default=TOP)


def plot(results: pd.DataFrame, main: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 2.8 * -(-len(main) // 5)), layout="constrained")
    styles = {"operon": ".", "gplearn": "v", "linear": "s", "tree": "^"}
    for place, table in enumerate(main, 1):
        axes = figure.add_subplot(-(-len(main) // 5), 5, place)
        rows = results[(results["table"] == table) & (results["r2"] > 0)].assign(
            left=lambda frame: 1 - frame["r2"]
        )
        own = rows[rows["method"].isin([SMALL, DEFAULT])]
        axes.plot(own["size"], own["left"], "o-", color="black", label="this project")
        for method, marker in styles.items():
            some = rows[rows["method"] == method]
            axes.plot(some["size"], some["left"], marker, alpha=0.7, label=method)
        axes.axhline(
            rows.loc[rows["method"] == "ebm", "left"].min(), ls=":", color="grey", label="EBM (no equation)"
        )
        axes.set(title=table, yscale="log", xlim=(0, 200), ylim=(0.002, 1))
    figure.supxlabel("Nodes")
    figure.supylabel("1 − R² on held-out rows")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(path, dpi=90)


@click.command(help=__doc__)
@click.option(
    "--data", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Holds NAME.parquet."
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="build/equations")
@click.option("--seeds", type=click.IntRange(1), default=SEEDS, help="How many to compare at 160 nodes.")
def main(data: Path | None, out: Path, seeds: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tables = tasks.available(tasks.MAIN, data)
    others = tasks.available(tasks.FURTHER | tasks.WIDE, data)
    others += [f"{name}@{SWITCHED[name]}" for name in tasks.available(SWITCHED, data)]
    jobs = [(table, method) for method in (SMALL, DEFAULT, *PEERS) for table in tables]
    jobs += [(table, DEFAULT) for table in others]
    jobs += [(table, f"{DEFAULT}@{seed}") for seed in range(1, seeds) for table in tables]
    results = run(jobs, data, out)
    plot(results, tables, out / "equations.png")
    click.echo(summary(results, tables, others))


if __name__ == "__main__":
    main()
