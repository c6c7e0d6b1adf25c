"""What an audit must show for a pass."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from governance.errors import closest
from governance.gate.catalogue import MEASURES, STAND_INS
from governance.meijer.catalogue import Space
from governance.tabular import Level, Task

MIN_PROGRAMS = 5  # fewer scores say nothing of their mean
MAX_PROGRAMS = 1000


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}; null turns a check off")
    return value


def _as_names(value: object) -> object:
    return [value] if isinstance(value, str | int) else value  # one name may stand without brackets


def _refuse_unknown(given: Mapping[Any, Any], known: list[str]) -> None:
    for key in given:
        if key not in known:
            hint = closest(str(key), known) or f" The keys are {', '.join(known)}."
            if key in MEASURES:
                hint = " Put it under 'thresholds'."
            raise ValueError(f"unknown key {key!r:.80}.{hint}")


Number = Annotated[float, BeforeValidator(_no_boolean)]
Count = Annotated[int, BeforeValidator(_no_boolean)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(_as_names), AfterValidator(lambda names: tuple(dict.fromkeys(names)))
]


class Expectation(BaseModel):
    """One of the user's own expectations, in the form that Great Expectations saves."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    type: str
    kwargs: dict[str, JsonValue] = {}
    severity: Literal["critical", "warning", "info"] = "critical"
    description: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_bookkeeping(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        kept = {key: given[key] for key in given if key not in ("id", "meta", "notes", "rendered_content")}
        _refuse_unknown(kept, list(cls.model_fields))
        return kept

    @field_validator("kwargs")
    @classmethod
    def _only_tests(cls, kwargs: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if kwargs.get("row_condition"):
            raise ValueError("row_condition is evaluated as code, which a policy may not hold. Remove it")
        if any(isinstance(value, dict) and "$PARAMETER" in value for value in kwargs.values()):
            raise ValueError("a suite parameter has no value here. Write the value in its place")
        # How results are reported is not the suite's to say: they must quote no value.
        return {
            key: kwargs[key] for key in kwargs if key not in ("result_format", "catch_exceptions", "batch_id")
        }

    @property
    def columns(self) -> tuple[str, ...]:
        listed = self.kwargs.get("column_list")
        names = [self.kwargs.get(key) for key in ("column", "column_A", "column_B")]
        return tuple(str(name) for name in names + (listed if isinstance(listed, list) else []) if name)


class Policy(BaseModel):
    """A resolved policy: every default is filled in, and `named` remembers what its author wrote."""

    # YAML reads the column 2024 as a number.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    thresholds: dict[str, Number | None] = Field(default={}, validate_default=True)
    max_size: Count = Field(default=160, ge=1, le=2000)
    space: Space = "closed-form"
    decision_threshold: Number = 0.5
    segments: Names = Field(default=(), max_length=20)
    forbidden_features: Names = Field(default=(), max_length=100)
    task: Task | None = None
    output_column: str | None = None
    positive_class: Level | None = None
    environment: Literal["auto", "current", "model"] = "auto"
    programs: Count = Field(default=30, ge=0, le=MAX_PROGRAMS)
    max_model_calls: Count | None = Field(default=None, ge=1)
    units: dict[str, str] = {}
    expectations: tuple[Expectation, ...] = Field(default=(), max_length=500)
    named: tuple[str, ...] = ()  # the thresholds that were written out, decision_threshold among them

    @model_validator(mode="before")
    @classmethod
    def _remember_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        written = {key: value for key, value in given.items() if key != "named"}
        _refuse_unknown(written, [key for key in cls.model_fields if key != "named"])
        written = {key: value for key, value in written.items() if value is not None}  # `segments:` alone
        thresholds = written.get("thresholds")
        names = [*written, *(thresholds if isinstance(thresholds, Mapping) else ())]
        named = [name for name in (*MEASURES, "decision_threshold") if name in names]
        return written | {"named": given.get("named", named)}

    @field_validator("thresholds")
    @classmethod
    def _resolve(cls, given: dict[str, float | None]) -> dict[str, float | None]:
        _refuse_unknown({name: None for name in given if name not in MEASURES}, list(MEASURES))
        for name, threshold in given.items():
            low, high = MEASURES[name].limits
            if threshold is not None and not low <= threshold <= high:
                bound = f"at most {high:g}" if threshold > high else f"at least {low:g}"
                raise ValueError(f"{name} must be {bound}; got {threshold:g}")
        return {name: given.get(name, measure.default) for name, measure in MEASURES.items()}

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.thresholds["local_fidelity"] is not None and self.programs < MIN_PROGRAMS:
            raise ValueError(
                f"local_fidelity needs at least {MIN_PROGRAMS} programs; got {self.programs}. "
                "Raise 'programs', or set local_fidelity to null"
            )
        return self

    @property
    def context_columns(self) -> tuple[str, ...]:
        """The columns that the gate reads from the data, whether or not the model takes them."""
        expected = (name for expectation in self.expectations for name in expectation.columns)
        return tuple(dict.fromkeys((*self.segments, *expected)))

    def in_force(self, *, labels_only: bool) -> dict[str, float]:
        """The thresholds that are on. With labels only, agreement on decisions stands in for R²."""
        thresholds = dict(self.thresholds)
        for name, stand_in in STAND_INS.items():
            if labels_only and name not in self.named:
                if stand_in not in self.named:
                    thresholds[stand_in] = thresholds[name]
                thresholds[name] = None
        return {name: threshold for name, threshold in thresholds.items() if threshold is not None}
