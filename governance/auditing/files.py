"""An audit as files, and back. Reading runs no code."""

import csv
import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from governance.auditing.record import Audit, Record
from governance.auditing.views import Views
from governance.errors import InputError, Refusal
from governance.gate import SuiteResult
from governance.metamodel import Metamodel
from governance.programs import programs_from_json, programs_to_json
from governance.tabular import Marginal

RECORD_FILE = "audit.json"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that begins so


@dataclass(frozen=True)
class _Expectations:
    format: Literal[1]
    data: SuiteResult
    fidelity: SuiteResult


@dataclass(frozen=True)
class _Aggregates:
    format: Literal[1]
    marginals: tuple[Marginal, ...]
    views: Views


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def record_text(record: Record) -> str:
    """The text of `audit.json`."""
    return _dump(Record, record, indent=2)


def evidence_files(audit: Audit) -> dict[str, str]:
    """The text of each file but the record and the report, by name."""
    equation = audit.equation
    return {
        "equation.json": equation.to_json(),
        "equation.txt": equation.to_text(),
        "equation.tex": equation.to_latex(),
        "equation.py": equation.to_python(),
        "equation.sql": equation.to_sql(),
        "importances.csv": _importances(audit),
        "programs.json": programs_to_json(audit.programs),
        "expectations.json": _dump(
            _Expectations, _Expectations(1, audit.data_suite, audit.fidelity_suite), indent=2
        ),
        "aggregates.json": _dump(_Aggregates, _Aggregates(1, audit.marginals, audit.views)),
    }


def read_audit(files: Mapping[str, bytes]) -> Audit:
    """The audit that the files hold. Refuses unless each file that the record lists has its hash."""
    try:
        record = _adapter(Record).validate_json(files[RECORD_FILE])
        for name, expected in record.files.items():
            if digest(files[name]) != expected:
                raise Refusal(f"The evidence file {name} has changed since the audit.")
        listed = {name: files[name].decode() for name in record.files}
        suites = _adapter(_Expectations).validate_json(listed["expectations.json"])
        aggregates = _adapter(_Aggregates).validate_json(listed["aggregates.json"])
        return Audit(
            **vars(record),
            equation=Metamodel.from_json(listed["equation.json"]),
            programs=tuple(programs_from_json(listed["programs.json"])),
            data_suite=suites.data,
            fidelity_suite=suites.fidelity,
            marginals=aggregates.marginals,
            views=aggregates.views,
        )
    except KeyError as name:
        raise Refusal(f"The evidence file {name.args[0]} is missing.") from None
    except (ValidationError, InputError):
        raise Refusal(
            "The evidence is damaged, or comes from a later release of mlflow-governance."
        ) from None


def as_text_cell(text: str) -> str:
    """A CSV cell that a spreadsheet shows and does not run."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def _importances(audit: Audit) -> str:
    permuted = {one.feature: (one.model, one.equation) for one in audit.measures.importances}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["feature", "importance", "model_permutation_importance", "equation_permutation_importance"]
    )
    for feature, importance in audit.importances.items():
        figures = (importance, *permuted.get(feature, (None, None)))
        writer.writerow(
            [as_text_cell(feature), *("" if figure is None else f"{figure:.6g}" for figure in figures)]
        )
    return text.getvalue()


def _dump(kind: type, value: object, indent: int | None = None) -> str:
    return _adapter(kind).dump_json(value, indent=indent).decode() + "\n"


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
