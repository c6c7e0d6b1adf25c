"""Which stores MLflow uses, and what is registered there."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import mlflow

from governance.auditing import Record
from governance.registry.connection import store_errors
from governance.registry.runs import FOLDER, every_page
from governance.registry.versions import resolve

EVERY_VERSION = re.compile(r"models:/(?:\*|(?P<name>[^/]+)/\*)")


@dataclass(frozen=True)
class Stores:
    """MLflow's settings as data, so that a worker elsewhere can take them over."""

    tracking: str = field(default_factory=mlflow.get_tracking_uri, repr=False)
    registry: str = field(default_factory=mlflow.get_registry_uri, repr=False)

    def use(self) -> None:
        if self != Stores():
            mlflow.set_tracking_uri(self.tracking)
            mlflow.set_registry_uri(self.registry)


def expand(model_uri: str) -> list[str]:
    """`models:/name/*` is every version of a model, and `models:/*` of every model."""
    if not (pattern := EVERY_VERSION.fullmatch(model_uri)):
        return [model_uri]
    if name := pattern["name"]:
        resolve(f"models:/{name}/latest")  # for its message, if there is no such model
    with store_errors():
        found = every_page(mlflow.MlflowClient().search_model_versions)
        versions = sorted((one.name, int(one.version)) for one in found if name in (None, one.name))
    return [f"models:/{name}/{number}" for name, number in versions]


def report_address(record: Record) -> str:
    """Where a person finds the report: a link if there is a server, else the file or its place in the run."""
    tracking = urlsplit(mlflow.get_tracking_uri())
    if tracking.scheme in ("http", "https"):
        host = tracking.netloc.rpartition("@")[2]
        return f"{tracking.scheme}://{host}{tracking.path.rstrip('/')}/{record.report_link}"
    with store_errors():
        root = urlsplit(mlflow.MlflowClient().get_run(record.run_id).info.artifact_uri)
    local = root.scheme in ("", "file")
    return f"{unquote(root.path) if local else f'runs:/{record.run_id}'}/{FOLDER}/report.html"
