"""Explain each row of a file, of any length, with a version's stored audit."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice

import pandas as pd
from joblib import cpu_count

from governance.api.workers import map_in_order
from governance.auditing import Audit
from governance.auditing.explaining import Explainer
from governance.registry.connection import store_errors
from governance.registry.evidence import standing_audit
from governance.registry.loading import Model
from governance.registry.loading.model import Data
from governance.registry.stores import Stores
from governance.registry.subjects import load_audited
from governance.registry.versions import Version, resolve
from governance.stages import Stages, log, logged
from governance.tabular import draw_rows

REFERENCE_ROWS = 4000
ROWS_PER_READ = 10_000
ROWS_PER_TASK = 64
TASKS_WORTH_WORKERS = 10  # fewer are done before another process has loaded the model

_worker_lock = threading.Lock()  # the threads of one Dask worker share a model


@dataclass(frozen=True)
class _Job:
    stores: Stores
    version: Version
    run_id: str
    audit: Audit = field(compare=False)


def explain(
    model_uri: str, data: Data, *, workers: int | None = None, scheduler: str | None = None
) -> pd.DataFrame:
    """One line for each row of `data`, in its order; `row` counts from 1."""
    return pd.concat(
        explain_batches(model_uri, data, workers=workers, scheduler=scheduler), ignore_index=True
    )


def explain_batches(
    model_uri: str,
    data: Data,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    stage: Stages = logged,
) -> Iterator[pd.DataFrame]:
    """The lines of `explain`, a few at a time, in bounded memory."""
    version = resolve(model_uri)
    with stage(f"Loading {version.uri}"):
        with store_errors():
            audit = standing_audit(version)
        model = load_audited(version, audit)
    if audit.verdict != "pass":
        log.warning("The verdict on %s is '%s', so its equation may mislead.", audit.model, audit.verdict)
    with model, stage("Explaining rows"):
        tasks = _tasks(model, data, audit)
        first = list(islice(tasks, TASKS_WORTH_WORKERS))
        if workers is None:
            workers = cpu_count() if len(first) == TASKS_WORTH_WORKERS else 1
        explained: Iterator[pd.DataFrame]
        if workers == 1 and scheduler is None:
            explained = map(_explainer(model, audit), chain(first, tasks))
        else:
            work = partial(_explain_there, _Job(Stores(), version, audit.run_id, audit))
            explained = map_in_order(work, chain(first, tasks), workers=workers, scheduler=scheduler)
        yield from (lines.reset_index(names="row") for lines in explained)


def _tasks(model: Model, data: Data, audit: Audit) -> Iterator[pd.DataFrame]:
    for table in model.read_batches(data, ROWS_PER_READ):
        rows = model.inputs_of(table, target=audit.data.target).set_axis(table.positions + 1)
        yield from (rows.iloc[start : start + ROWS_PER_TASK] for start in range(0, len(rows), ROWS_PER_TASK))


def _explainer(model: Model, audit: Audit) -> Explainer:
    drawn = draw_rows(audit.marginals, audit.equation.schema, REFERENCE_ROWS, seed=audit.seed)
    prepared = model.prepare(model.read(drawn))
    return Explainer(audit, prepared.box, prepared.rows.inputs)


def _explain_there(job: _Job, rows: pd.DataFrame) -> pd.DataFrame:
    with _worker_lock:
        return _loaded(job)[1](rows)


@lru_cache(maxsize=1)
def _loaded(job: _Job) -> tuple[Model, Explainer]:
    """A worker keeps its model between tasks. The model's files go when the cache lets go of it."""
    job.stores.use()
    model = load_audited(job.version, job.audit)
    return model, _explainer(model, job.audit)
