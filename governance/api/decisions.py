"""Promote and verify: decisions taken from stored evidence."""

from dataclasses import dataclass, replace

from governance.auditing import Audit, rejudge, replay, unreproduced
from governance.errors import Refusal
from governance.gate import Policy, load_policy
from governance.registry.aliases import check_alias, check_reason, holder_of, move_alias, record_override
from governance.registry.connection import store_errors
from governance.registry.evidence import standing_audit
from governance.registry.loading.model import Data
from governance.registry.subjects import PolicySource, columns_beside, load_audited, subject_of
from governance.registry.versions import Version, resolve
from governance.report import reason
from governance.stages import Stages, logged


class NotPassed(Refusal):
    """The evidence is intact, and it is not a pass. `audit` holds the checks as they were just judged."""

    def __init__(self, audit: Audit) -> None:
        super().__init__(audit)
        self.audit = audit

    def __str__(self) -> str:
        return f"The verdict on {self.audit.model} is '{self.audit.verdict}'. {reason(self.audit)}"


@dataclass(frozen=True)
class Promotion:
    audit: Audit  # with the checks as they were just judged
    alias: str
    previous: int | None  # the version that held the alias

    @property
    def overridden(self) -> bool:
        return self.audit.verdict != "pass"


def promote(
    model_uri: str, alias: str, *, policy: PolicySource = None, override: str | None = None
) -> Promotion:
    """Move `alias` to the version if its newest audit is an intact pass; otherwise raise `Refusal`.

    The evidence must meet `policy` as well as the audit's own. `override` is a reason to promote despite
    the verdict, which is put on the version's page. It does not excuse missing or changed evidence.
    """
    check_alias(alias)
    if override is not None:
        check_reason(override)
    stricter = None if policy is None else load_policy(policy)
    return promote_version(resolve(model_uri), alias, stricter, override)


def promote_version(
    version: Version, alias: str, stricter: Policy | None = None, override: str | None = None
) -> Promotion:
    with store_errors():
        while True:
            stored = standing_audit(version)
            judged = rejudge(stored, stricter)
            if judged.verdict != "pass":
                if override is None:
                    raise NotPassed(judged)
                record_override(version, stored, alias, judged.verdict, override)
            previous = holder_of(version.name, alias)
            if move_alias(version, stored, alias, previous):
                return Promotion(judged, alias, previous)


def verify(
    model_uri: str, data: Data | None = None, *, policy: PolicySource = None, stage: Stages = logged
) -> Audit:
    """The version's newest audit if it is an intact pass; otherwise raise `Refusal`. Nothing is written.

    With `data`, the checks are measured again from the stored equation and programs, and must pass again.
    If these are the audit's own rows, they must also come out as they did.
    """
    stricter = None if policy is None else load_policy(policy)
    version = resolve(model_uri)
    with stage("Checking the evidence"), store_errors():
        stored = standing_audit(version)
    judged = rejudge(stored, stricter)
    if data is not None and judged.verdict == "pass":
        again = _measured_again(version, stored, data, stage)
        judged = rejudge(again, stricter)
        if again.data_hash != stored.data_hash:
            note = (
                "These rows are not the audit's. The stored equation was measured on them, with new programs."
            )
        elif differing := unreproduced(stored.checks, judged.checks):
            raise Refusal(
                f"On the audit's own rows, {', '.join(differing)} did not come out as stored. "
                f"Audit {stored.model} again."
            )
        else:
            note = "These rows are the audit's own, and every check came out as stored."
        judged = replace(judged, notes=(note,))
    if judged.verdict != "pass":
        raise NotPassed(judged)
    return judged


def _measured_again(version: Version, stored: Audit, data: Data, stage: Stages) -> Audit:
    with stage(f"Loading {version.uri}"):
        model = load_audited(version, stored)
    with model:
        with stage("Reading the data"):
            target = stored.data.target
            table = model.read(data, beside=columns_beside(target, stored.policy))
            subject = subject_of(model, table, target, stored.policy)
        return replay(stored, subject, stage=stage)
