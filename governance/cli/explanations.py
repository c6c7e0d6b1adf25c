"""Explained rows on the terminal, as CSV or as JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from governance.api.writing import check_folder, replacing
from governance.auditing.explaining import LARGEST
from governance.auditing.files import as_text_cell
from governance.cli.session import Terminal
from governance.errors import InputError
from governance.stages import log


def show(terminal: Terminal, batches: Iterable[pd.DataFrame]) -> None:
    for batch in batches:
        for line in _records(batch):
            terminal.say(f"Row {line['row']}: {line['model_decision']}", "bold")
            terminal.say("\n".join(f"  {label:<10}{text}" for label, text in _described(line)))
            if line["decisions_differ"]:
                terminal.say(f"  ! The equation decides otherwise: {line['equation_decision']}", "yellow")
            if line["outside_range"]:
                terminal.say(f"  ! Outside the audited range: {line['outside_range']}", "yellow")


def write(batches: Iterable[pd.DataFrame], path: Path, data: str) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl", ".ndjson") or path.is_dir():
        raise InputError(f"--out must be a file that ends in .csv or .jsonl; got {path.name!r}.")
    if path.exists() and Path(data).exists() and path.samefile(data):
        raise InputError("--out is the data file, which would be lost. Choose another name.")
    check_folder(path.parent)
    count = differing = outside = 0
    with replacing(path) as file:
        for batch in batches:
            if suffix == ".csv":
                cells = batch.map(lambda cell: as_text_cell(cell) if isinstance(cell, str) else cell)
                cells.to_csv(file, header=not count, index=False, lineterminator="\n")
            else:
                file.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in _records(batch))
            count += len(batch)
            differing += batch["decisions_differ"].sum()
            outside += batch["outside_range"].ne("").sum()
    log.info(
        f"Wrote {count:,} rows to {path}. Equation and model decide differently for {differing:,}, "
        f"and {outside:,} are outside the audited ranges."
    )


def _records(batch: pd.DataFrame) -> list[dict[str, Any]]:
    return list(batch.astype(object).where(batch.notna(), None).to_dict("records"))


def _described(line: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "output", f"model {line['model_output']:.4g}, equation {line['equation_output']:.4g}"
    largest = (
        (line.get(f"feature_{place}"), line.get(f"contribution_{place}")) for place in range(1, LARGEST + 1)
    )
    yield "largest", ", ".join(f"{feature} {value:+.3g}" for feature, value in largest if feature) or "none"
    if line["program_status"] == "stable":
        yield "program", "none is needed: the decision is stable nearby"
        return
    score = (
        "" if line["balanced_accuracy"] is None else f"; balanced accuracy {line['balanced_accuracy']:.2f}"
    )
    yield "program", line["program"]
    yield "", f"True: {line['true_means']} ({line['program_status']}{score})"
    yield "branch", line["branch"]
