"""Data that a store holds: an artifact URI, or the data set logged with a training run."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlparse
from urllib.request import url2pathname

import mlflow
from mlflow.exceptions import MlflowException

from governance.errors import InputError
from governance.registry.connection import redact, store_errors
from governance.registry.versions import NOT_FOUND, Version, is_absent

URI = re.compile(r"[a-zA-Z][\w+.-]+:/")  # one letter is a Windows drive
# Rows that the model was not fitted to come first.
CONTEXTS = ("test", "testing", "eval", "evaluation", "validation", "val")


def fetch(location: str, folder: Path) -> Path:
    """A local path for a path or a URI. What must be downloaded goes into `folder`."""
    if not URI.match(location):
        return Path(location)
    if location.startswith("file:"):
        return Path(url2pathname(urlparse(location).path))
    with store_errors():
        try:
            if re.match(r"https?:", location):
                from mlflow.data.http_dataset_source import HTTPDatasetSource

                return Path(HTTPDatasetSource(location).load(mkdtemp(dir=folder)))
            return Path(mlflow.artifacts.download_artifacts(location, dst_path=mkdtemp(dir=folder)))
        except (MlflowException, OSError, ImportError) as error:
            if location.startswith(("runs:", "models:", "mlflow-artifacts:")) and not is_absent(error):
                raise
            raise InputError(
                f"No data can be downloaded from {redact(location)} ({type(error).__name__}). "
                "Check the URI, your access to it, and that its storage library is installed."
            ) from None


def logged_data(version: Version) -> Iterator[tuple[str, str]]:
    """The name and location of each data set logged with the training run whose source is a file."""
    if version.run_id is None:
        return
    with store_errors():
        try:
            inputs = mlflow.MlflowClient().get_run(version.run_id).inputs
        except MlflowException as error:
            if error.error_code not in NOT_FOUND:
                raise
            return
    for each in sorted(
        inputs.dataset_inputs if inputs else (),
        key=lambda each: (not any(tag.value.lower() in CONTEXTS for tag in each.tags), each.dataset.name),
    ):
        source = json.loads(each.dataset.source)
        if location := source.get("uri") or source.get("url"):
            yield each.dataset.name, location
