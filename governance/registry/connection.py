"""Talking to a store that may be down or may refuse us: soon, quietly, and with no secret shown."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import mlflow
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from governance.errors import GovernanceError

# MLflow's defaults wait four minutes for a server that is down, and twenty for one that hangs.
SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
DATABASE_ATTEMPTS = 3
SECRETS = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "DATABRICKS_TOKEN")


def redact(text: str) -> str:
    """`text` without the user, password and query of any URI, or a secret from MLflow's settings."""
    text = re.sub(r"(?<=://)(?!/)\S*@", "***@", text)
    text = re.sub(r"((?:://|url: /)[^\s?]*\?)[^\s'\"]+", r"\1***", text)
    # A password with a stray @ or / is cut there, and its pieces turn up as a host or a path.
    passwords = re.findall(r"://[^:/\n]*:(.*)@", "\n".join(_stores()))
    pieces = [piece for password in passwords for piece in re.split(r"[@/:?# ]", password) if len(piece) > 3]
    for secret in filter(None, [*map(os.environ.get, SECRETS), *pieces]):
        text = text.replace(secret, "***")
    return text


def _stores() -> list[str]:
    return list(dict.fromkeys([mlflow.get_tracking_uri(), mlflow.get_registry_uri()]))


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a failure of the tracking, registry or artifact store into one line."""
    with ExitStack() as restore:
        for name in SETTINGS.keys() - os.environ.keys():
            os.environ[name] = SETTINGS[name]
            restore.callback(os.environ.pop, name, None)
        for logger in map(logging.getLogger, ("mlflow", "urllib3", "alembic")):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        uris = _stores()
        if not all(uri.startswith("http") for uri in uris):
            from mlflow.store.db import utils as database

            # There is no setting for this, and the default waits for most of two minutes.
            restore.callback(setattr, database, "MAX_RETRY_COUNT", database.MAX_RETRY_COUNT)
            database.MAX_RETRY_COUNT = DATABASE_ATTEMPTS
        try:
            yield
        except (MlflowException, SQLAlchemyError, OSError, ImportError) as error:
            where = " or ".join(redact(uri.replace(" ", "%20")) for uri in uris)
            raise GovernanceError(f"The MLflow store at {where} {_what_happened(error)}") from None


def _what_happened(error: Exception) -> str:
    """In our words where we can: a library's own may hold a request, a page of HTML or part of a password."""
    text, code = str(error), getattr(error, "error_code", "")
    if code in ("UNAUTHENTICATED", "PERMISSION_DENIED") or re.search(r"error code 40[13]\b", text):
        return (
            "refused us. Check your permissions, and MLFLOW_TRACKING_TOKEN or MLFLOW_TRACKING_USERNAME "
            "and MLFLOW_TRACKING_PASSWORD."
        )
    if status := re.search(r"error code (\d{3})\b|too many (\d{3}) error", text):
        return f"answered with HTTP status {status[1] or status[2]}. Check the address and the server's log."
    if isinstance(error, ImportError):
        return f"needs the module {error.name!r}. Install it."
    if "SSLError" in text:
        return "has a certificate that cannot be verified. Set MLFLOW_TRACKING_SERVER_CERT_PATH."
    if "not in a valid JSON format" in text:
        return "did not answer as MLflow does. Check the address, and whether a login page is in the way."
    if text.startswith("API request to"):
        return "cannot be reached. Check that it is running, and that MLFLOW_TRACKING_URI is right."
    first_line = redact(text).strip().partition("\n")[0][:300].rstrip(".")
    return f"failed: {first_line}. Check the store, then try again."
