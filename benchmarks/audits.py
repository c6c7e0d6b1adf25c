"""Time whole audits: against MLflow's SHAP evaluation, through each door, at scale, and on Dask.

    python -m benchmarks.audits [shap doors scale dask] [--folder DIR]

Every figure is the wall time of a fresh process, imports included, unless its row says warm.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.workloads import TARGET, Workloads

ROOT = Path(__file__).resolve().parents[1]
PARTS = {
    "loading": ("Loading", "Reading"),
    "data checks": ("Checking the data",),
    "fitting": ("Fitting",),
    "programs": ("Explaining",),
    "measures": ("Probing", "Measuring"),
    "report": ("Summarising", "Writing"),
    "logging": ("Opening", "Publishing"),
}
SHAP = """
import sys, mlflow, pandas
result = mlflow.models.evaluate(
    sys.argv[1], pandas.read_parquet(sys.argv[2]), targets=sys.argv[3], model_type="classifier",
    evaluator_config={"log_model_explainability": True},
)
assert any("shap" in name for name in result.artifacts), "MLflow made no SHAP plots"
"""
API = """
import sys, time, governance
for _ in range(int(sys.argv[4])):
    started = time.perf_counter()
    governance.audit(sys.argv[1], sys.argv[2], target=sys.argv[3])
print(time.perf_counter() - started)
"""

Row = dict[str, object]


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float  # the peak, over the process and its children together
    output: str

    def parts(self) -> Row:
        """From the audit's own log. The model's time lies within the other parts."""
        stages = [
            (label, float(took)) for label, took in re.findall(r"(.+): done in ([\d.]+) s", self.output)
        ]
        found = {
            part: sum(took for label, took in stages if label.startswith(starts))
            for part, starts in PARTS.items()
        }
        in_model = re.findall(r"answered [\d,]+ rows in ([\d.]+) s", self.output)
        return {"import": self.seconds - sum(found.values()), **found, "(in the model)": float(in_model[0])}


def run(*arguments: object, allowed: tuple[int, ...] = (0, 1)) -> Timed:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)], stdout=log, stderr=log, env=environment
        )
        while process.poll() is None:
            peak = max(peak, _memory(process))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode not in allowed or "Error:" in output:
        raise subprocess.SubprocessError(output)
    return Timed(seconds, peak / 1e6, output)


def _memory(process: psutil.Process) -> int:
    try:
        return sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def audit(uri: str, data: Path) -> Timed:
    return run("-m", "governance", "audit", uri, "--data", data, "--target", TARGET)


def shap(work: Workloads) -> Iterator[Row]:
    for kind in ("network", "boosted"):
        uri, data = work.model(kind, 17), work.data(10_000, 17)
        theirs, ours = run("-c", SHAP, uri, data, TARGET, allowed=(0,)), audit(uri, data)
        yield {
            "model": kind,
            "SHAP evaluation": theirs.seconds,
            "audit": ours.seconds,
            "ratio": theirs.seconds / ours.seconds,
        }


def doors(work: Workloads) -> Iterator[Row]:
    uri, data = work.model("boosted", 10), work.data(10_000, 10)
    empty = work.folder / "empty"
    empty.mkdir(exist_ok=True)
    (empty / "MLproject").write_text("entry_points: {main: {command: 'true'}}")
    project = "-m", "mlflow", "run", "--env-manager", "local"
    command = "-m", "governance"
    for door, arguments in {
        "`governance --help`": (*command, "--help"),
        "`governance audit`": (*command, "audit", uri, "--data", data, "--target", TARGET),
        "`mlflow run`, this project": (
            *project,
            ROOT,
            f"-Pmodel_uri={uri}",
            f"-Pdata={data}",
            f"-Ptarget={TARGET}",
        ),
        "`mlflow run`, an empty project": (*project, empty),
        "`governance.audit`, cold": ("-c", API, uri, data, TARGET, 1),
        "`governance promote`": (*command, "promote", uri, "--alias", "champion"),
        "`governance verify`": (*command, "verify", uri),
        "`governance verify --data`": (*command, "verify", uri, "--data", data),
        "`governance explain`, 10 rows": (*command, "explain", uri, "--data", work.data(10, 10)),
    }.items():
        yield {"door": door, "seconds": run(*arguments, allowed=(0,)).seconds}
    yield {
        "door": "`governance.audit`, warm",
        "seconds": float(run("-c", API, uri, data, TARGET, 2).output.split()[-1]),
    }


def scale(work: Workloads) -> Iterator[Row]:
    sizes = [("boosted", rows, 10) for rows in (1000, 50_000, 500_000, 5_000_000)]
    sizes += [("boosted", 10_000, width) for width in (10, 100, 1500)]
    for kind, rows, width in [*sizes, ("network", 50_000, 100), ("slow", 50_000, 10)]:
        timed = audit(work.model(kind, width), work.data(rows, width))
        yield {
            "model": kind,
            "rows": rows,
            "columns": width,
            "seconds": timed.seconds,
            "MB": round(timed.megabytes),
        } | timed.parts()


def dask(work: Workloads) -> Iterator[Row]:
    from distributed import LocalCluster

    uri, data, seconds = work.model("boosted", 10), work.data(2000, 10), []
    audit(uri, work.data(10_000, 10))
    for workers in (1, 2):
        with LocalCluster(
            n_workers=workers, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
        ) as cluster:
            arguments = "--data", data, "--out", f"{workers}.csv", "--scheduler", cluster.scheduler_address
            timed = run("-m", "governance", "explain", uri, *arguments, allowed=(0,))
            largest = max(psutil.Process(nanny.pid).memory_info().rss for nanny in cluster.workers.values())
        seconds.append(timed.seconds)
        yield {
            "workers": workers,
            "seconds": timed.seconds,
            "speed-up": f"{seconds[0] / timed.seconds:.2f}",
            "client MB": round(timed.megabytes),
            "worker MB": round(largest / 1e6),
            "same file": Path(f"{workers}.csv").read_bytes() == Path("1.csv").read_bytes(),
        }


def main() -> None:
    benchmarks = {one.__name__: one for one in (shap, doors, scale, dask)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks), help=", ".join(benchmarks))
    parser.add_argument("--folder", type=Path, help="keep the store and the data here, to use them again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Workloads(given.folder or Path(scratch))
        for name in given.names:
            for place, row in enumerate(benchmarks[name](work)):
                if not place:
                    print(f"\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
                print(f"| {' | '.join(map(_cell, row.values()))} |", flush=True)


def _cell(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)


if __name__ == "__main__":
    main()
