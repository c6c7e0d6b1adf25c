"""Write an audit to MLflow, in an order that leaves no pass without its evidence wherever it stops."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from governance.auditing import RECORD_FILE, Audit, digest, evidence_files, record_text
from governance.registry import runs
from governance.registry.equation_model import log_equation
from governance.registry.version_page import HEADLINES, show
from governance.registry.versions import Version
from governance.report import render_html, render_summary
from governance.stages import Stages, logged


def publish(audit: Audit, version: Version, *, stage: Stages = logged) -> tuple[Audit, dict[str, str]]:
    """The audit with its place in MLflow filled in, and the text of its files by name."""
    with ExitStack() as ending:
        with stage("Opening the run"):
            run = ending.enter_context(runs.open_run(f"Audit of {audit.model}"))
            audit = _announce(audit, version, run)
            uri = log_equation(audit.equation, run, {"governance.explains": audit.model.uri})
        with stage("Writing the report"):
            audit, files = _with_files(replace(audit, equation_model=uri))
        with stage("Publishing"):
            _store(audit, files, run, version.model_id)
            _tag(run, {runs.SEAL: digest(files[RECORD_FILE]), runs.VERDICT: audit.verdict})
            show(version, audit)
    return audit, files


def _store(audit: Audit, files: Mapping[str, str], run: Run, model_id: str | None) -> None:
    client = MlflowClient()
    _upload(files, runs.FOLDER, partial(client.log_artifacts, audit.run_id))
    if model_id:
        _upload(files, f"{runs.FOLDER}/{audit.run_id}", partial(client.log_model_artifacts, model_id))
    # `mlflow run` has logged its own parameters, in its own spelling, and none may be logged twice.
    params = [param for param in _params(audit) if param.key not in run.data.params]
    client.log_batch(audit.run_id, list(_metrics(audit, model_id)), params, synchronous=True)


def _announce(audit: Audit, version: Version, run: Run) -> Audit:
    """Put the verdict on record before anything else, so that a fail cut short still outranks an old pass."""
    earlier, run_id = runs.audit_runs(version), run.info.run_id
    tags = {
        runs.SUBJECT: runs.subject_of(version),
        runs.NUMBER: str(1 + max(map(runs.number_of, earlier), default=0)),
        runs.OUTCOME: audit.verdict,
        runs.SEED: str(audit.seed),
        runs.DATA_HASH: audit.data_hash,
        runs.POLICY_HASH: audit.policy_hash,
    }
    _tag(run, tags)
    link = f"#/experiments/{run.info.experiment_id}/runs/{run_id}/artifacts/{runs.FOLDER}/report.html"
    return replace(audit, run_id=run_id, report_link=link, earlier=tuple(map(runs.as_earlier, earlier)))


def _with_files(audit: Audit) -> tuple[Audit, dict[str, str]]:
    files = evidence_files(audit) | {"report.html": render_html(audit), "summary.md": render_summary(audit)}
    audit = replace(audit, files={name: digest(text) for name, text in files.items()})
    return audit, files | {RECORD_FILE: record_text(audit)}


def _upload(files: Mapping[str, str], path: str, send: Callable[[str], None]) -> None:
    """The record goes last: where it is, the files that it lists are too."""
    for names in (files.keys() - {RECORD_FILE}, {RECORD_FILE}):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, path).mkdir(parents=True)
            for name in names:
                Path(scratch, path, name).write_bytes(files[name].encode())
            send(scratch)


def _tag(run: Run, tags: Mapping[str, str]) -> None:
    MlflowClient().log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)


def _params(audit: Audit) -> list[Param]:
    policy = audit.policy
    values = {
        "model_name": audit.model.name,
        "model_version": audit.model.version,
        "task": audit.model.task,
        "seed": audit.seed,
        "max_size": policy.max_size,
        "space": policy.space,
        "cut_off": audit.measures.cut_off.value,
    } | {f"thresholds.{name}": threshold for name, threshold in policy.thresholds.items()}
    return [Param(key, str(value)) for key, value in values.items() if value is not None]


def _metrics(audit: Audit, model_id: str | None) -> Iterator[Metric]:
    now, figures = int(time.time() * 1000), audit.figures()
    yield from (Metric(key, value, now, 0) for key, value in figures.items())
    # On the model a bare `r2` would pass for its accuracy.
    for key in HEADLINES if model_id else ():
        if key in figures:
            yield Metric(f"governance.{key}", figures[key], now, 0, model_id=model_id)
