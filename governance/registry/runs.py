"""The run that an audit is logged to, and the runs of a version's audits."""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import mlflow
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Run, ViewType

from governance.auditing import EarlierAudit, digest
from governance.errors import InputError
from governance.registry.versions import NOT_FOUND, Version

EXPERIMENT = "governance"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # or the UI lists runs as evaluations
FOLDER = "transparency"
EXPERIMENTS_PER_SEARCH = 500

# Tags of an audit's run. Those before SEAL are written first, in one batch, to find and order the runs.
SUBJECT = "governance.subject"
NUMBER = "governance.number"
OUTCOME = "governance.outcome"
SEED = "governance.seed"
DATA_HASH = "governance.data_hash"
POLICY_HASH = "governance.policy_hash"
SEAL = "governance.seal"  # the hash of audit.json, written once all evidence is stored
VERDICT = "governance.verdict"


def subject_of(version: Version) -> str:
    """A search filter cannot quote every model name, so runs are found by a hash."""
    return digest(f"{version.number}/{version.name}")


def current_user() -> str:
    return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()


def find_run(run_id: str) -> Run | None:
    try:
        return MlflowClient().get_run(run_id)
    except MlflowException as error:
        if error.error_code in NOT_FOUND:
            return None
        raise


def inherited_run() -> Run | None:
    """The run that `mlflow run` made for this step, if it started it."""
    if not (run_id := os.environ.get("MLFLOW_RUN_ID")):
        return None
    uri = mlflow.get_tracking_uri()
    # Asking a SQLite store that is not there would make an empty one.
    absent = uri.startswith("sqlite:///") and not Path(unquote(urlsplit(uri).path[1:])).exists()
    if absent or (run := find_run(run_id)) is None:
        raise InputError(
            f"The tracking store has no run {run_id} (MLFLOW_RUN_ID). `mlflow run` starts the step in the "
            "project's folder, so give MLFLOW_TRACKING_URI an absolute path, as in sqlite:////data/mlflow.db."
        )
    return run


@contextmanager
def open_run(name: str) -> Iterator[Run]:
    """A run that holds no audit yet. One that `mlflow run` made is left for it to end."""
    parent: Run | None = mlflow.active_run()
    if parent is None and (parent := inherited_run()) and SUBJECT not in parent.data.tags:
        yield parent
        return
    tags = {"mlflow.user": current_user()} | ({"mlflow.parentRunId": parent.info.run_id} if parent else {})
    client, experiment_id = MlflowClient(), parent.info.experiment_id if parent else chosen_experiment()
    run = client.create_run(experiment_id, tags=tags, run_name=name)
    try:
        yield run
    except BaseException:
        with suppress(Exception):  # the first error is the one to tell
            client.set_terminated(run.info.run_id, "FAILED")
        raise
    client.set_terminated(run.info.run_id)


def mark_exit(reason: str) -> None:
    """`mlflow run` shows every non-zero exit as FAILED, so a tag tells a refusal from a crash."""
    if run := inherited_run():
        MlflowClient().set_tag(run.info.run_id, "governance.exit", reason)


def audit_runs(version: Version) -> list[Run]:
    """The runs of every audit of `version` that reached a verdict, deleted ones too, the oldest first."""
    client = MlflowClient()
    experiments = [one.experiment_id for one in every_page(client.search_experiments, view_type=ViewType.ALL)]
    runs: list[Run] = []
    for start in range(0, len(experiments), EXPERIMENTS_PER_SEARCH):
        runs += every_page(
            client.search_runs,
            experiment_ids=experiments[start : start + EXPERIMENTS_PER_SEARCH],
            filter_string=f"tags.`{SUBJECT}` = '{subject_of(version)}'",
            run_view_type=ViewType.ALL,
        )
    return sorted(runs, key=_age)


def number_of(run: Run) -> int:
    """Audits are counted and not timed, since the clocks of two machines can disagree."""
    number = run.data.tags.get(NUMBER, "")
    return int(number) if number.isdecimal() else 0


def as_earlier(run: Run) -> EarlierAudit:
    tags = run.data.tags
    return EarlierAudit(
        run.info.run_id,
        datetime.fromtimestamp(run.info.start_time // 1000, UTC),
        verdict=tags.get(OUTCOME, ""),
        seed=tags.get(SEED, ""),
        data_hash=tags.get(DATA_HASH, ""),
        policy_hash=tags.get(POLICY_HASH, ""),
        state="deleted" if is_deleted(run) else "complete" if SEAL in tags else "unfinished",
    )


def is_deleted(run: Run) -> bool:
    return bool(run.info.lifecycle_stage != "active")


def every_page(search: Callable[..., Any], **query: Any) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(**query, page_token=token))
        if not (token := page.token):
            return


def _age(run: Run) -> tuple[int, bool, str]:
    """Of two audits that ran at once and got the same number, one that did not pass is the newer."""
    return number_of(run), run.data.tags.get(OUTCOME) != "pass", run.info.run_id


def chosen_experiment() -> str:
    """The experiment that the user chose, or else one of our own."""
    client, name = MlflowClient(), os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if not name and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID")):
        return chosen
    name = name or EXPERIMENT
    if client.get_experiment_by_name(name) is None:
        with suppress(MlflowException):  # another audit may just have made it
            client.create_experiment(name, tags=EXPERIMENT_TAGS)
    experiment = client.get_experiment_by_name(name)
    if experiment is None or experiment.lifecycle_stage != "active":
        raise InputError(
            f"The experiment {name!r} is deleted or forbidden. Restore it, or set MLFLOW_EXPERIMENT_NAME."
        )
    return str(experiment.experiment_id)
