"""Find the audit that stands for a version, and check that its evidence is whole and its own."""

import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run

from governance.auditing import RECORD_FILE, Audit, digest, read_audit
from governance.errors import Refusal
from governance.registry.runs import FOLDER, OUTCOME, SEAL, audit_runs, find_run, is_deleted
from governance.registry.versions import Version, fingerprint

RUN_ID = "governance.run_id"  # on the version


def standing_run(version: Version) -> Run | None:
    """The newest audit's run. A pass that is unfinished is skipped; any other verdict counts at once."""
    counted = [
        run for run in audit_runs(version) if SEAL in run.data.tags or run.data.tags.get(OUTCOME) != "pass"
    ]
    return counted[-1] if counted else None


def standing_audit(version: Version) -> Audit:
    """The newest audit, whatever its verdict. Refuses unless it is intact and of the files there now."""
    again = f"Run `governance audit {version.uri}`"
    run = standing_run(version)
    if run is None:
        raise Refusal(
            f"{version.name} version {version.number} has no audit of its own; tags do not count. {again}."
        )
    try:
        # A run that was purged, or that we may not see, leaves only this trace. It could have been a fail.
        named = MlflowClient().get_model_version(version.name, str(version.number)).tags.get(RUN_ID)
        if named and named != run.info.run_id and find_run(named) is None:
            raise Refusal("The run that the version names as its newest audit is gone.")
        audit = read_evidence(run, version)
        if audit.model.fingerprint != fingerprint(version):
            raise Refusal("The model's files have changed since the audit.")
    except Refusal as fault:
        raise Refusal(
            f"{version.name} version {version.number} has no intact audit. {fault} {again} again."
        ) from None
    return audit


def read_evidence(run: Run, version: Version) -> Audit:
    run_id, seal = run.info.run_id, run.data.tags.get(SEAL)
    if is_deleted(run):
        raise Refusal(f"The newest audit's run, {run_id}, was deleted.")
    if seal is None:
        raise Refusal(f"The newest audit, in run {run_id}, did not pass and has not finished.")
    files = _download(run_id)
    if RECORD_FILE in files and digest(files[RECORD_FILE]) != seal:
        raise Refusal(f"The evidence file {RECORD_FILE} has changed since the audit.")
    audit = read_audit(files)
    if (audit.run_id, audit.model.name, audit.model.version) != (run_id, version.name, version.number):
        raise Refusal(f"The evidence in run {run_id} is a copy of another audit's.")
    return audit


def _download(run_id: str) -> dict[str, bytes]:
    client = MlflowClient()
    if not client.list_artifacts(run_id, FOLDER):
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(client.download_artifacts(run_id, FOLDER, scratch))
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
