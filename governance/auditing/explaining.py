"""Explain new rows with a stored audit: the model's answer, the equation's, its reasons, and a program."""

import numpy as np
import pandas as pd

from governance.auditing.record import Audit
from governance.gate import decisions
from governance.programs import Inducer
from governance.tabular import OTHER, BlackBox, Column

LARGEST = 3  # contributions shown for each row
BACKGROUND_ROWS = 100  # of the reference, for contributions


class Explainer:
    """A row's explanation depends on the row, the audit and `reference`, and on no other row."""

    def __init__(self, audit: Audit, box: BlackBox, reference: pd.DataFrame) -> None:
        self.audit, self.box = audit, box
        self.background = reference.head(BACKGROUND_ROWS)
        self.inducer = Inducer(
            box.predict,
            reference=reference,
            task=box.task,
            classes=box.classes,
            schema=audit.equation.schema,
            cut_off=audit.measures.cut_off.value,
            seed=audit.seed,
        )

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One line for each row. For several classes, outputs and contributions are for the model's class."""
        model, equation = self.box(rows), self.audit.equation.predict(rows)
        by_model, by_equation = (
            decisions(one, self.box.task, self.audit.measures.cut_off) for one in (model, equation)
        )
        if self.box.task == "multiclass":
            model, equation = (one[np.arange(len(rows)), by_model] for one in (model, equation))
        programs = self.inducer.explain(rows)
        return pd.DataFrame(
            {
                "model_output": model,
                "equation_output": equation,
                "model_decision": self._named(by_model),
                "equation_decision": self._named(by_equation),
                "decisions_differ": by_model != by_equation,
                "outside_range": self._outside(rows),
                **self._largest(rows, by_model),
                "program": [str(program) for program in programs],
                "true_means": [program.meaning for program in programs],
                "branch": [program.reason for program in programs],
                "program_status": [program.status for program in programs],
                "balanced_accuracy": np.array(
                    [one.scores.balanced_accuracy for one in programs], dtype=float
                ),
            },
            index=rows.index,
        )

    def _named(self, decided: np.ndarray) -> list[object]:
        cut_off = self.audit.measures.cut_off.value
        names = self.box.classes or (f"below {cut_off:g}", f"at least {cut_off:g}")
        return [names[decision] for decision in decided]

    def _outside(self, rows: pd.DataFrame) -> list[str]:
        """For each row, the columns whose value the audit never met."""
        columns = self.audit.equation.schema.columns
        names = np.array([column.name for column in columns])
        strange = np.column_stack([_strange(column, column.encode(rows)) for column in columns])
        return [", ".join(names[flags]) for flags in strange]

    def _largest(self, rows: pd.DataFrame, decided: np.ndarray) -> dict[str, np.ndarray]:
        equation = self.audit.equation
        names = np.array([feature.name for feature in equation.schema.features])
        shares = np.zeros((len(rows), len(names)))
        for decision in np.unique(decided):
            of = equation.labels[decision] if self.box.task == "multiclass" else None
            these = decided == decision
            shares[these] = equation.contributions(rows[these], reference=self.background, of=of)
        largest = {}
        for place, chosen in enumerate(np.argsort(-np.abs(shares), axis=1, kind="stable").T[:LARGEST], 1):
            values = shares[np.arange(len(rows)), chosen]
            largest[f"feature_{place}"] = np.where(values == 0, "", names[chosen])
            largest[f"contribution_{place}"] = values
        return largest


def _strange(column: Column, values: np.ndarray) -> np.ndarray:
    unexpected_gap = np.isnan(values) & (not column.has_missing)
    if column.kind == "category":
        return unexpected_gap | ((values == OTHER) & bool(column.levels))
    return unexpected_gap | (values < column.low) | (values > column.high)
