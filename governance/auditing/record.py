"""An audit as plain, immutable data. The report, the files and the promotion are all functions of it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from governance.auditing.views import Views
from governance.gate import Check, Measures, Policy, SuiteResult, Verdict
from governance.metamodel import Metamodel
from governance.programs import Program
from governance.tabular import Level, Marginal, Task


@dataclass(frozen=True)
class AuditedModel:
    name: str
    version: int
    fingerprint: str  # of the model's files
    task: Task
    classes: tuple[Level, ...]  # for two, (negative, positive)
    labels_only: bool
    environment: str  # where it was scored, in words

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"

    def __str__(self) -> str:
        return f"{self.name} version {self.version}"


@dataclass(frozen=True)
class AuditedData:
    name: str  # the file's name, without its folder
    rows: int  # in the file; fewer are used if it is large
    fitting_rows: int
    held_out_rows: int
    target: str | None


@dataclass(frozen=True)
class EarlierAudit:
    run_id: str
    created: datetime
    verdict: str
    seed: str
    data_hash: str
    policy_hash: str
    state: Literal["complete", "unfinished", "deleted"]


@dataclass(frozen=True)
class FeatureShift:
    """One feature in two versions' equations, on the same rows."""

    feature: str
    before: float  # its share of all importance; 0 where the equation does not use it
    after: float
    shape: float  # 0 where its contributions keep their pattern, 1 where they reverse or it is new or gone


@dataclass(frozen=True)
class Comparison:
    """What changes if this version takes the alias from its present holder."""

    alias: str
    version: int  # the holder's
    run_id: str  # of the holder's audit
    verdict: Verdict
    gained: tuple[str, ...] = ()  # features of this equation that the holder's does not use
    lost: tuple[str, ...] = ()
    shifts: tuple[FeatureShift, ...] = ()  # the largest shift of importance first
    changed_decisions: float | None = None  # the share of held-out rows that the two models decide apart
    note: str = ""  # why a part is absent


@dataclass(frozen=True, kw_only=True)
class Record:
    """What `audit.json` holds. The fields with defaults are known once the audit is published."""

    format: Literal[1] = 1
    verdict: Verdict
    run_id: str = ""
    created: datetime
    model: AuditedModel
    checks: tuple[Check, ...]
    data: AuditedData
    data_hash: str
    policy: Policy = field(repr=False)
    policy_hash: str
    seed: int
    equation_size: int
    importances: dict[str, float] = field(repr=False)  # mean |Shapley contribution|, the largest first
    measures: Measures = field(repr=False)
    comparison: Comparison | None = field(repr=False)
    notes: tuple[str, ...]  # what was decided for the user, such as which data set was read
    libraries: dict[str, str] = field(repr=False)
    earlier: tuple[EarlierAudit, ...] = ()  # of this version, the oldest first
    equation_model: str = ""  # the URI of the equation as an MLflow model
    report_link: str = ""  # within the MLflow UI: "#/experiments/…"
    files: dict[str, str] = field(default_factory=dict, repr=False)  # the SHA-256 of each other file

    def figures(self) -> dict[str, float]:
        """Every measure that is defined, as `r2`, `r2_low` and `r2_high`, and the equation's size."""
        return {"equation_size": float(self.equation_size)} | {
            name + end: figure
            for name, found in self.measures.estimates.items()
            for end, figure in (("", found.value), ("_low", found.low), ("_high", found.high))
            if figure is not None
        }


@dataclass(frozen=True, kw_only=True)
class Audit(Record):
    """The record, with the parts that have files of their own."""

    equation: Metamodel = field(repr=False)
    programs: tuple[Program, ...] = field(repr=False)
    data_suite: SuiteResult = field(repr=False)
    fidelity_suite: SuiteResult = field(repr=False)
    marginals: tuple[Marginal, ...] = field(repr=False)
    views: Views = field(repr=False)
