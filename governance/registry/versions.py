"""From a model URI to one numbered version, its files and their fingerprint."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from governance.errors import InputError, closest
from governance.registry.connection import redact, store_errors

MODEL_URI = re.compile(r"models:/(?P<name>[^/]+)(/(?P<number>[0-9]{1,9}|(?i:latest))|@(?P<alias>[\w-]+))/?")
LOGGED_MODEL = re.compile(r"(?:models:|/models)/(m-[0-9a-f]{32})(?:/artifacts)?/?$")
NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")  # the second, for an alias
# Beside the model's own files: our evidence, and a note that some MLflow releases add to a download.
NOT_THE_MODEL = {"transparency", "registered_model_meta"}


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str | None  # of the training run
    model_id: str | None  # of the logged model, if the version has one
    location: str = field(repr=False)  # of the files; it may hold a secret

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def resolve(model_uri: str) -> Version:
    """The version that the URI names now. An alias that moves later does not change it."""
    parts = MODEL_URI.fullmatch(str(model_uri).strip())
    if not parts:
        raise InputError(
            f"{redact(str(model_uri))!r} does not name a registered model version. "
            "Write models:/name/3, models:/name@alias or models:/name/latest."
        )
    with store_errors():
        client = mlflow.MlflowClient()
        try:
            found = _find(client, **parts.groupdict())
        except MlflowException as error:
            if error.error_code not in NOT_FOUND:
                raise
            raise _not_found(client, **parts.groupdict()) from None
        location = client.get_model_version_download_uri(found.name, found.version)
    # A copy's source is the version that it came from, but its files are still the logged model's.
    logged = LOGGED_MODEL.search(found.source or "") or LOGGED_MODEL.search(location)
    return Version(
        found.name, int(found.version), found.run_id or None, logged[1] if logged else None, location
    )


def _find(client: mlflow.MlflowClient, name: str, number: str | None, alias: str | None) -> ModelVersion:
    if number is None:
        return client.get_model_version_by_alias(name, str(alias))
    return client.get_model_version(name, number if number.isdigit() else str(_latest(client, name)))


def _latest(client: mlflow.MlflowClient, name: str) -> int:
    return max((int(each.version) for each in client.get_registered_model(name).latest_versions), default=0)


def _not_found(client: mlflow.MlflowClient, name: str, number: str | None, alias: str | None) -> InputError:
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code not in NOT_FOUND:
            raise
        names = [model.name for model in client.search_registered_models(max_results=1000)]
        return InputError(
            f"No model is registered as {name!r} at {redact(mlflow.get_registry_uri())}. "
            f"Check the name and MLFLOW_TRACKING_URI.{closest(name, names)}"
        )
    if not (latest := _latest(client, name)):
        return InputError(f"Model {name!r} has no versions. Register one first.")
    if alias:
        return InputError(
            f"Model {name!r} has no alias {alias!r}. "
            f"Name a version, such as models:/{name}/{latest}.{closest(alias, aliases)}"
        )
    return InputError(f"Model {name!r} has no version {number}. Its latest is {latest}.")


def download(version: Version, folder: Path) -> Path:
    """Copy the model's files into `folder`, and return the directory that holds its MLmodel.

    The evidence stays behind: it grows with every audit, and another may be writing it.
    """
    folder.mkdir(exist_ok=True)
    with store_errors():
        try:
            files = get_artifact_repository(version.location)
            names = {PurePosixPath(entry.path).name for entry in files.list_artifacts("")} - NOT_THE_MODEL
            wanted = names if "MLmodel" in names else ()
            copies = {name: Path(files.download_artifacts(name, str(folder))) for name in wanted}
        except (MlflowException, FileNotFoundError) as error:
            if not is_absent(error):
                raise
            copies = {}
    if not copies:
        raise InputError(
            f"{version.uri} has no MLmodel file at {redact(version.location)}. "
            "Check that its files still exist and can be reached from here, or register the model again."
        )
    return copies["MLmodel"].parent


def is_absent(error: Exception) -> bool:
    """Whether a download failed because there is no such file. Each kind of store has its own words."""
    words = r"No such (file|artifact)|RESOURCE_DOES_NOT_EXIST|ensure that the path|404 Client Error"
    return getattr(error, "error_code", "") in NOT_FOUND or bool(re.search(words, str(error)))


def fingerprint(version: Version) -> str:
    """A SHA-256 of the model's files as the store has them now. It loads no code."""
    with TemporaryDirectory() as folder:
        return fingerprint_files(download(version, Path(folder)))


def fingerprint_files(root: Path) -> str:
    """Over each file's path and content. Python leaves `__pycache__` wherever a model has been loaded."""
    digest = hashlib.sha256()
    for parts in sorted(path.relative_to(root).parts for path in root.rglob("*") if path.is_file()):
        if parts[0] not in NOT_THE_MODEL and "__pycache__" not in parts:
            with root.joinpath(*parts).open("rb") as file:
                digest.update("/".join(parts).encode() + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
