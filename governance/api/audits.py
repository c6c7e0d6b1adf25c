"""Audit one version, or many."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from urllib.parse import quote

from governance.api.decisions import promote_version
from governance.api.workers import map_in_order
from governance.api.writing import check_folder, write_files
from governance.auditing import Audit, examine
from governance.auditing.budget import Meter
from governance.errors import GovernanceError, InputError
from governance.gate import Policy, load_policy
from governance.registry.aliases import check_alias
from governance.registry.connection import store_errors
from governance.registry.loading.model import Data
from governance.registry.publishing import publish
from governance.registry.runs import inherited_run
from governance.registry.stores import Stores, expand
from governance.registry.subjects import PolicySource, columns_beside, load_under, open_holder, subject_of
from governance.registry.versions import Version, resolve
from governance.stages import Stages, log, logged

Folder = str | os.PathLike[str] | None


def audit(
    model_uri: str,
    data: Data | None = None,
    *,
    target: str | None = None,
    policy: PolicySource = None,
    promote: str | None = None,
    out: Folder = None,
    seed: int = 0,
    stage: Stages = logged,
) -> Audit:
    """Explain a registered version, judge the explanation, and publish the evidence, whatever the verdict.

    With `promote`, that alias moves to the version if the verdict is "pass". Without `data`, the data set
    logged with the training run is used. `out` is a folder that also gets the files.
    """
    rules = _checked(policy, out, seed)
    if promote is not None:
        check_alias(promote)
    version = resolve(model_uri)
    found = _examine(version, data, target, rules, seed, alias=promote, stage=stage)
    published = _publish(found, version, out, stage)
    if promote is not None and published.verdict == "pass":
        with stage(f"Promoting to @{promote}"):
            promote_version(version, promote)
    return published


def audit_many(
    model_uris: Iterable[str],
    data: Data | None = None,
    *,
    target: str | None = None,
    policy: PolicySource = None,
    out: Folder = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    stage: Stages = logged,
) -> dict[str, Audit | GovernanceError]:
    """Each version's audit, or the error that stopped it, by its URI. `models:/name/*` is every version.

    Workers only compute. All writing is done here, so a task that is run twice is published once.
    """
    rules = _checked(policy, out, seed)
    uris = [model_uris] if isinstance(model_uris, str) else model_uris
    versions = list(dict.fromkeys(resolve(one) for uri in uris for one in expand(uri)))
    if not versions:
        raise InputError("There is no version to audit. Name at least one, such as models:/name/1.")
    if isinstance(data, str | os.PathLike) and Path(data).exists():
        data = Path(data).absolute()  # a worker has another working folder
    work = partial(_examine_there, Stores(), data=data, target=target, policy=rules, seed=seed)
    outcomes: dict[str, Audit | GovernanceError] = {}
    with stage(f"Auditing {len(versions):,} versions") as progress:
        found = map_in_order(work, versions, workers=workers or min(len(versions), 2), scheduler=scheduler)
        for version, outcome in zip(versions, found, strict=True):
            if isinstance(outcome, Audit):
                folder = out and Path(out, f"{quote(version.name, safe='')}-{version.number}")
                outcome = _publish(outcome, version, folder, logged)
            outcomes[version.uri] = outcome
            progress(len(outcomes) / len(versions))
    return outcomes


def _checked(policy: PolicySource, out: Folder, seed: int) -> Policy:
    """Everything that can be refused before a model is loaded."""
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}; got {seed!r}.")
    rules = load_policy(policy)
    if out is not None:
        check_folder(Path(out))
    with store_errors():
        inherited_run()
    return rules


def _examine(
    version: Version,
    data: Data | None,
    target: str | None,
    policy: Policy,
    seed: int,
    *,
    alias: str | None = None,
    stage: Stages = logged,
) -> Audit:
    with ExitStack() as stack:
        with stage(f"Loading {version.uri}"):
            model = stack.enter_context(load_under(version, policy))
        with stage("Reading the data"):
            table = model.read(data, beside=columns_beside(target, policy))
            subject = subject_of(model, table, target, policy)
            holder = None if alias is None else open_holder(version, alias, table, target, stack)
        meter = Meter(subject.box.predict)
        metered = replace(subject, box=replace(subject.box, predict=meter))
        found = examine(metered, policy, seed=int(seed), holder=holder, stage=stage)
    log.info("The model answered %s rows in %.1f s", f"{meter.rows:,}", meter.seconds)
    return found


def _examine_there(
    stores: Stores, version: Version, *, data: Data | None, target: str | None, policy: Policy, seed: int
) -> Audit | GovernanceError:
    stores.use()
    try:
        return _examine(version, data, target, policy, seed)
    except GovernanceError as error:
        return error


def _publish(found: Audit, version: Version, out: Folder, stage: Stages) -> Audit:
    with store_errors():
        published, files = publish(found, version, stage=stage)
    if out is not None:
        write_files(files, Path(out))
    return published
