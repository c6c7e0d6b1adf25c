"""Programs against the paper's annealer, a four-leaf tree, Anchors and LIME; planted programs; other seeds.

python -m benchmarks.programs [--data FOLDER] [--cache FOLDER] [--rows 100] [--planted 600] [TASK ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits

from benchmarks import planting, program_peers, tasks
from governance.programs import Inducer, Program, induce_programs
from governance.programs.annealing import anneal
from governance.programs.exact import exact_search
from governance.programs.fitting import Fit, Options
from governance.programs.language import leaves, mentions
from governance.programs.neighbours import Neighbourhood
from governance.programs.scoring import f1_loss
from governance.tabular import describe

TASKS = ["adult", "rotterdam", "credit_data", "telco_churn"]
RECOVERED = 0.99  # agreement on unseen rows of the whole table, not only near the explained one


def race(near: Neighbourhood, decisions: np.ndarray, seed: int) -> dict[str, float]:
    """Both searches on the same predicates. An annealer that never draws level counts its whole time."""
    fit = Fit(near, decisions, Options(), seed)
    pool = fit.screen()
    start = time.process_time()
    best = exact_search(pool, fit.cells, decisions, 7)[-1]
    exact_seconds = time.process_time() - start
    exact_loss = f1_loss(decisions, fit.cells.truth(best))
    start = time.process_time()
    search = anneal(pool, fit.cells, decisions, 7, loss=f1_loss, seed=seed)
    found = [(time.process_time() - start, program) for program in search]
    whole = time.process_time() - start
    losses = [(seconds, f1_loss(decisions, fit.cells.truth(program))) for seconds, program in found]
    level = min((seconds for seconds, loss in losses if loss <= exact_loss), default=whole)
    return {
        "exact_ms": 1000 * exact_seconds,
        "lead": losses[-1][1] - exact_loss,
        "ratio": level / exact_seconds,
    }


def compare(name: str, folder: Path | None, count: int, memory: Memory) -> pd.DataFrame:
    """One line for each explained row of a task."""
    box = tasks.load(name, folder)
    rows = box.test.head(count)

    def explain(some: pd.DataFrame, seed: int = 0) -> list[Program]:
        return induce_programs(box.predict, some, reference=box.train, task=box.task, seed=seed)

    start = time.process_time()
    programs = explain(rows)
    seconds = (time.process_time() - start) / len(rows)
    # The same rows backwards, in two batches of other sizes.
    backwards = explain(rows[::-1][:7]) + explain(rows[::-1][7:])
    reseeded = explain(rows, seed=1)

    sampler = Inducer(box.predict, reference=box.train, task=box.task).sampler
    samples = [sample for batch in sampler.batches(rows) for sample in sampler.search_samples(batch)]
    fresh = sampler.fresh_samples(
        [case for case, _, _ in samples], [program.neighbours for program in programs]
    )

    lines = []
    for at, (program, (case, near, decisions)) in enumerate(zip(programs, samples, strict=True)):
        own, other = set(program.features), set(reseeded[at].features)
        line = {
            "status": program.status,
            "size": program.size,
            "arithmetic": sum(len(mentions(leaf)) > 1 for _, leaf in leaves(program.tree)),
            "same_in_any_batch": program == backwards[-1 - at],
            "same_features": own == other,
            "shared_features": len(own & other) / len(own | other) if own | other else 1.0,
        }
        if program.status != "stable":
            frame, truth = fresh[at]
            searched = sampler.reference.neighbours(case.frame, [near.draw])
            tree, weighted = program_peers.four_leaf_trees(searched, decisions[1:], frame)
            line |= judge("program", truth, program.predict(frame)) | race(near, decisions, at)
            line |= judge("tree", truth, tree) | judge("weighted tree", truth, weighted)
        lines.append(line | {"ms": 1000 * seconds})

    for method, peer in ("Anchors", program_peers.anchors), ("LIME", program_peers.lime):
        explained = memory.cache(peer)(name, folder, rows, [frame for frame, _ in fresh])
        for line, (_, truth), answers in zip(lines, fresh, explained.answers, strict=True):
            line[f"ms {method}"] = 1000 * explained.seconds
            if line["status"] != "stable":
                line |= judge(method, truth, answers)
    return pd.DataFrame(lines)


def judge(method: str, truth: np.ndarray, answers: np.ndarray) -> dict[str, float]:
    balanced = (answers[truth].mean() + 1 - answers[~truth].mean()) / 2
    return {f"f1 {method}": abs(f1_loss(truth, answers)), f"ba {method}": balanced}


def recover(count: int) -> pd.DataFrame:
    """Plant programs of each size in turn, and explain one row of each."""
    reference, unseen = planting.table(4000, seed=0), planting.table(5000, seed=1)
    schema, rng = describe(reference), np.random.default_rng(0)
    lines = []
    for at in range(count):
        hidden = planting.plant(reference, planting.SIZES[at % len(planting.SIZES)], rng)
        (found,) = induce_programs(
            hidden.predict, unseen.iloc[[at]], reference=reference, task="binary", schema=schema
        )
        agreement = np.mean(found.predict(unseen) == hidden.predict(unseen))
        alike = set(found.features) == set(hidden.features) and found.size <= hidden.size
        lines.append(
            {"size": hidden.size, "recovered": alike and agreement >= RECOVERED, "agreement": agreement}
        )
    return pd.DataFrame(lines)


def summarise(lines: pd.DataFrame) -> pd.Series:
    raced = lines.dropna(subset="lead")
    medians = lines.filter(regex="^(f1|ba) ").median()
    return pd.Series(
        {
            "rows": len(lines),
            "stable": (lines["status"] == "stable").sum(),
            "unfaithful": (lines["status"] == "unfaithful").sum(),
            **medians.sort_index(),
            "median F1 less the tree's": medians["f1 program"] - medians["f1 tree"],
            "median F1 less the weighted tree's": medians["f1 program"] - medians["f1 weighted tree"],
            **lines[["size", "arithmetic", "ms", "ms Anchors", "ms LIME"]].mean(),
            "time over Anchors'": lines["ms"].mean() / lines["ms Anchors"].mean(),
            "exact_ms": raced["exact_ms"].median(),
            "annealer ahead": (raced["lead"] < 0).mean(),
            "annealer level": (raced["lead"] == 0).mean(),
            "annealer 10 times slower": (raced["ratio"] >= 10).mean(),
            **lines[["same_in_any_batch", "same_features", "shared_features"]].mean(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, help="binary tasks of benchmarks/tasks.py")
    parser.add_argument("--data", type=Path, help="a folder of tables")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results and times")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--planted", type=int, default=600)
    arguments = parser.parse_args()
    memory = Memory(arguments.cache, verbose=0)
    with threadpool_limits(1):
        if arguments.rows:
            found = {name: compare(name, arguments.data, arguments.rows, memory) for name in arguments.tasks}
            found["all"] = pd.concat(found.values())
            print(
                pd.DataFrame({name: summarise(lines) for name, lines in found.items()}).round(3).to_string()
            )
        if arguments.planted:
            planted = recover(arguments.planted)
            print(planted.groupby("size").mean().round(3).to_string())
            print(f"Recovered {planted['recovered'].sum()} of {len(planted)} planted programs.")


if __name__ == "__main__":
    main()
