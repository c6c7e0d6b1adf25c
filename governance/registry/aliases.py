"""Move an alias, and put on record who held it and who overrode the gate."""

import re
from datetime import UTC, datetime

from mlflow import MlflowClient

from governance.auditing import Audit
from governance.errors import InputError
from governance.registry.evidence import standing_run
from governance.registry.runs import current_user
from governance.registry.version_page import OVERRIDE, describe, set_tag
from governance.registry.versions import Version

ALIAS = re.compile(r"(?!(?i:latest|v\d+)$)[\w-]{1,200}")
MAX_REASON = 500


def check_alias(alias: str) -> None:
    if not (isinstance(alias, str) and ALIAS.fullmatch(alias)):
        raise InputError(
            f"{alias!r} cannot be an alias. Use up to 200 letters, digits, '-' and '_', as in 'champion'; "
            "MLflow keeps 'latest' and 'v1', 'v2', … for itself."
        )


def check_reason(reason: str) -> None:
    if not 0 < len(reason.strip()) <= MAX_REASON:
        raise InputError(f"An override needs a reason of 1 to {MAX_REASON} characters. Say why, briefly.")


def holder_of(name: str, alias: str) -> int | None:
    number = MlflowClient().get_registered_model(name).aliases.get(alias)
    return None if number is None else int(number)


def record_override(version: Version, audit: Audit, alias: str, verdict: str, reason: str) -> None:
    now = datetime.now(UTC)
    text = (
        f"{audit.model} was approved for @{alias} by {current_user()} on {now:%Y-%m-%d at %H:%M} UTC, "
        f"overriding the verdict '{verdict}'. Reason: {' '.join(reason.split())}"
    )
    set_tag(version, f"{OVERRIDE}.{alias}.{now:%Y%m%dT%H%M%S%f}", text)
    describe(version, audit)


def move_alias(version: Version, audit: Audit, alias: str, previous: int | None) -> bool:
    """False if another audit has overtaken `audit`. The alias is written last, so it never moves alone."""
    if previous != version.number:
        set_tag(version, f"governance.previous.{alias}", previous or "none")
    newest = standing_run(version)
    if newest is None or newest.info.run_id != audit.run_id:
        return False
    MlflowClient().set_registered_model_alias(version.name, alias, str(version.number))
    return True
