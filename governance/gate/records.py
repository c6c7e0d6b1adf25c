"""What the gate finds, as plain data that can be stored and shown. None stands for undefined."""

from dataclasses import dataclass
from typing import Any, Literal

from governance.gate.catalogue import CONDITIONS, MEASURES, Direction, Measure
from governance.tabular import Task

Verdict = Literal["pass", "fail", "inconclusive"]
Outcome = Literal["pass", "fail", "inconclusive", "not applicable"]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. An end is None where the rows cannot bound it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    count: int = 0  # the distinct rows, or the programs, that it rests on
    note: str = ""  # why it is undefined, or what it leaves out


@dataclass(frozen=True)
class CutOff:
    """A decision is `score >= value`. A multiclass model has no value: its likeliest class decides."""

    value: float | None
    rule: str


@dataclass(frozen=True)
class ClassAgreement:
    """Of the rows that the model puts in one class, the share that the equation puts there too."""

    label: str
    rows: int
    agreement: Estimate


@dataclass(frozen=True)
class Accuracy:
    """Model and equation against the true labels. This is not fidelity."""

    metric: Literal["AUC", "R²"]
    model: Estimate
    equation: Estimate


@dataclass(frozen=True)
class Segment:
    """Fidelity within one group of a declared column."""

    column: str
    group: str  # a level, a range such as "30 to 44", "(missing)" or "(rare levels)"
    rows: int
    r2: Estimate
    decision_agreement: Estimate
    auc_agreement: Estimate
    rmse: float | None


@dataclass(frozen=True)
class Slice:
    """The rows where the equation errs most. It was searched for, so it is reported and never gated."""

    description: str  # such as "age: 60 or more and sex: Female"
    columns: tuple[str, ...]
    rows: int
    rmse: float
    overall_rmse: float
    error_share: float  # of the squared error on all held-out rows
    r2: float | None


@dataclass(frozen=True)
class Importance:
    """The mean absolute change of the output when a feature is taken from another row."""

    feature: str
    model: float
    equation: float
    features: int = 1  # more for the last entry of a wide table, in which all minor features move together


@dataclass(frozen=True)
class Influence:
    """How the model's output moved when only a forbidden feature changed."""

    feature: str
    probes: int
    moved: int
    largest: float | None  # None if the feature could not be varied
    tolerance: float  # smaller changes are rounding
    note: str


@dataclass(frozen=True)
class Measures:
    task: Task
    labels_only: bool
    rows: int  # held out
    distinct_rows: int
    cut_off: CutOff
    estimates: dict[str, Estimate]  # every measure of the catalogue that applies
    not_applicable: dict[str, str]  # the others, each with the reason
    classes: tuple[ClassAgreement, ...] = ()
    accuracy: Accuracy | None = None
    segments: tuple[Segment, ...] = ()
    worst_slice: Slice | None = None
    importances: tuple[Importance, ...] = ()  # the model's most important feature first
    forbidden: tuple[Influence, ...] = ()


@dataclass(frozen=True)
class ExpectationResult:
    """One expectation and whether it held. It quotes no value of the data."""

    type: str  # as Great Expectations names it
    kwargs: dict[str, Any]
    description: str
    success: bool
    blocking: bool = True  # otherwise a failure is only a warning
    detail: str = ""  # of a failure: how many rows, or which columns


@dataclass(frozen=True)
class SuiteResult:
    name: str
    results: tuple[ExpectationResult, ...]

    @property
    def failures(self) -> tuple[ExpectationResult, ...]:
        return tuple(result for result in self.results if result.blocking and not result.success)

    @property
    def warnings(self) -> tuple[ExpectationResult, ...]:
        return tuple(result for result in self.results if not result.blocking and not result.success)

    @property
    def success(self) -> bool:
        return bool(self.results) and not self.failures


@dataclass(frozen=True)
class Check:
    name: str  # "r2", "r2[sex: Female]", "forbidden_features[race]"
    value: float | None
    low: float | None
    high: float | None
    threshold: float | None
    outcome: Outcome
    measure: str  # the key in MEASURES or CONDITIONS
    direction: Direction
    count: int = 0
    note: str = ""

    @property
    def definition(self) -> Measure:
        return (MEASURES | CONDITIONS)[self.measure]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    checks: tuple[Check, ...]
    suite: SuiteResult
