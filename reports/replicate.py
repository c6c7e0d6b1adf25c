"""Run the experiments of both papers again: `python -m reports.replicate [EXPERIMENT ...]`.

It needs the `benchmark` group of dependencies, and writes Markdown and plots to reports/replication/.
"""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

METAMODEL_PAPER = {
    "table1": "Table 1: familiar functions as G-functions",
    "table2": "Table 2: recovering four functions, beside symbolic regression",
    "figure1": "Figure 1: a function of two features",
    "figure4": "Figure 4: instance-wise feature ranks, beside SHAP and LIME",
    "figure5": "Figure 5: five-year mortality from breast cancer",
}
EXPERIMENTS = (*METAMODEL_PAPER, "programs")
INDEX = """# Replication

`python -m reports.replicate` writes every file here, after `make benchmark-tools`. Name experiments to run
only those: {names}.

Alaa and van der Schaar, *Demystifying Black-box Models with Symbolic Metamodels* (NeurIPS 2019):

{links}

Singh, Ribeiro and Guestrin, *Programs as Black-Box Explanations* (2016):

- [Programs for census income and hospital readmission](programs.md)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}; by default all")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "replication")
    parser.add_argument("--data", type=Path, help="a folder of tables, for the readmission example")
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(EXPERIMENTS):
        parser.error(f"no experiment {min(unknown)!r}; choose from {', '.join(EXPERIMENTS)}")

    options.out.mkdir(parents=True, exist_ok=True)
    links = "\n".join(f"- [{title}]({name}.md)" for name, title in METAMODEL_PAPER.items())
    index = INDEX.format(names=", ".join(f"`{name}`" for name in EXPERIMENTS), links=links)
    (options.out / "README.md").write_text(index, encoding="utf-8")
    for name in options.experiments or EXPERIMENTS:
        module = import_module("reports.programs_paper" if name == "programs" else f"reports.{name}")
        start = time.process_time()
        with threadpool_limits(1):
            if name == "programs":
                module.write(options.out, options.data)
            else:
                page = f"# {METAMODEL_PAPER[name]}\n\n{module.run(options.out).strip()}\n"
                (options.out / f"{name}.md").write_text(page, encoding="utf-8")
        print(f"{name}: {time.process_time() - start:.0f} CPU seconds", file=sys.stderr)


if __name__ == "__main__":
    main()
