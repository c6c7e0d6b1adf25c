"""Load a version and its data, as the audit's flow wants them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from governance.auditing import Audit, AuditedModel, Holder, Subject
from governance.auditing.budget import Budget
from governance.errors import GovernanceError, Refusal
from governance.gate import Policy
from governance.registry.aliases import holder_of
from governance.registry.connection import store_errors
from governance.registry.evidence import standing_audit
from governance.registry.loading import Model, load_model
from governance.registry.versions import Version, resolve
from governance.stages import log
from governance.tabular import Level
from governance.tabular.reading import Table

PolicySource = str | os.PathLike[str] | Mapping[str, Any] | Policy | None


def load_under(version: Version, policy: Policy, classes: Sequence[Level] = ()) -> Model:
    return load_model(
        version,
        task=policy.task,
        output_column=policy.output_column,
        positive_class=policy.positive_class,
        environment=policy.environment,
        classes=classes,
    )


def load_audited(version: Version, audit: Audit) -> Model:
    """The model as its audit took it, so that a few new rows cannot make it look like another kind."""
    model = load_under(
        version, audit.policy.model_copy(update={"task": audit.model.task}), audit.model.classes
    )
    with ExitStack() as on_refusal:
        on_refusal.enter_context(model)
        if model.fingerprint != audit.model.fingerprint:
            raise Refusal(f"The files of {audit.model} have changed since its audit. Audit it again.")
        on_refusal.pop_all()
    return model


def subject_of(model: Model, table: Table, target: str | None, policy: Policy) -> Subject:
    prepared = model.prepare(
        table, target=target, context=policy.context_columns, max_calls=Budget.of(policy).trial
    )
    box, version = prepared.box, model.version
    return Subject(
        AuditedModel(
            version.name,
            version.number,
            model.fingerprint,
            box.task,
            box.classes,
            box.labels_only,
            model.environment,
        ),
        box,
        prepared.rows,
        model.signature,
        table.name,
        table.source.columns,
        table.total,
        target,
        prepared.notes,
        prepared.cut_off,
    )


def columns_beside(target: str | None, policy: Policy) -> list[str]:
    return [*filter(None, [target]), *policy.context_columns]


def open_holder(
    version: Version, alias: str, table: Table, target: str | None, stack: ExitStack
) -> Holder | None:
    """The other version that holds `alias`, if it has an intact audit. Its faults never stop this audit."""
    with store_errors():
        number = holder_of(version.name, alias)
    if number in (None, version.number):
        return None
    try:
        held = resolve(f"models:/{version.name}/{number}")
        with store_errors():
            audit = standing_audit(held)
    except GovernanceError:
        log.info("Version %s holds @%s and has no intact audit to compare with.", number, alias)
        return None
    try:
        model = stack.enter_context(load_audited(held, audit))
        prepared = model.prepare(table, target=None if model.signature else target)
    except GovernanceError as error:
        return Holder(alias, audit, obstacle=str(error))
    return Holder(alias, audit, prepared.box, prepared.rows)
