"""Time and memory to sample a large file, against reading it whole with pandas.

python -m benchmarks.reading [ROWS ...]
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet

from governance.tabular.reading import Expected, read_table

ADULT = files("governance") / "demo" / "adult.parquet"


def write(count: int, folder: Path) -> None:
    """Adult's rows drawn with replacement, so that nearly all have copies: the slower case."""
    adult = pyarrow.parquet.read_table(ADULT)
    rows = adult.take(np.random.default_rng(0).integers(len(adult), size=count))
    pyarrow.parquet.write_table(rows, folder / "rows.parquet")
    pyarrow.csv.write_csv(rows, folder / "rows.csv")


def measure(reader: str, path: Path) -> tuple[float, float]:
    """CPU seconds, and the process's peak memory in GB."""
    *columns, (target, _) = pd.read_parquet(ADULT).items()
    inputs = [Expected(name, "long" if values.dtype == int else "string") for name, values in columns]
    start = time.process_time()
    if reader == "ours":
        read_table(path, inputs, beside=[target])
    else:
        pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[50_000, 500_000, 5_000_000])
    counts = parser.parse_args().rows
    print("| Rows | Format | CPU s | Of pandas' time | Peak GB | pandas' peak GB |\n" + "|---" * 6 + "|")
    # A fresh process for each job, or one's peak would hide the next's.
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for count in counts:
            pool.submit(write, count, Path(folder)).result()
            for kind in ("parquet", "csv"):
                path = Path(folder, f"rows.{kind}")
                (seconds, peak), (whole, most) = pool.map(measure, ("ours", "pandas"), (path, path))
                ratio = seconds / whole
                print(f"| {count:,} | {kind} | {seconds:.2f} | {ratio:.1f}× | {peak:.2f} | {most:.2f} |")


if __name__ == "__main__":
    main()
