"""True outcomes, matched to the model's classes and never guessed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from governance.tabular.reading.columns import Expected, read_cells
from governance.tabular.reading.missing import SPELLINGS
from governance.tabular.reading.numbers import FALSE, TRUE
from governance.tabular.reading.table import Table
from governance.tabular.schema import Level


def find_class(label: Level, classes: Sequence[Level]) -> int | None:
    """The class that a label spells: 1 is `1.0` and `true`, and case and spaces count only if they must."""
    spelled = {str(name): place for place, name in enumerate(classes)}
    if str(label) in spelled:
        return spelled[str(label)]
    booleans = all(isinstance(name, bool) for name in classes)
    places = [
        place for place, name in enumerate(classes) if _meaning(name, booleans) == _meaning(label, booleans)
    ]
    return places[0] if len(places) == 1 else None


def _meaning(label: Level, booleans: bool) -> float | str:
    text = str(label).strip().casefold()
    if text in ("true", "false") or (booleans and text in TRUE + FALSE):
        return float(text in TRUE)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text


def distinct_labels(
    table: Table, column: str, classes: Sequence[Level] = ()
) -> tuple[np.ndarray, list[Level]]:
    """Each row's code, which is -1 where its label is missing, and the label of each code."""
    codes, distinct = pd.factorize(table.cells[column].to_pandas())
    blank = set(SPELLINGS.to_pylist()) if not table.source.typed else {""}
    labels = distinct.tolist()
    kept = [
        str(label).strip().lower() not in blank or find_class(label, classes) is not None for label in labels
    ]
    recoded = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(int)
    return recoded[codes], [label for label, keep in zip(labels, kept, strict=True) if keep]


def read_classes(table: Table, column: str, classes: Sequence[Level]) -> np.ndarray:
    """Each row's index into `classes`, or NaN where its label is missing."""
    codes, labels = distinct_labels(table, column, classes)
    places = [find_class(label, classes) for label in labels]
    found = np.array([*places, None], dtype=float)[codes]
    if (bad := np.isnan(found) & (codes >= 0)).any():
        shown = ", ".join(map(repr, classes[:6])) + (", …" if len(classes) > 6 else "")
        advice = "Write the labels as the model has them"
        if len(classes) == 2 and all(find_class(name, (0, 1)) is not None for name in classes):
            advice += ", or name the label that its class 1 stands for with `positive_class` in the policy"
        raise table.refuse(
            column, bad, f"has a label that is none of the model's classes ({shown})", f"{advice}."
        )
    return found


def read_values(table: Table, column: str) -> np.ndarray:
    """The outcomes of a regression, NaN where missing."""
    values = np.asarray(read_cells(table, column, Expected(column, "double")))
    if np.isinf(values).any():
        raise table.refuse(
            column, np.isinf(values), "has an infinite outcome", "Leave unknown outcomes empty."
        )
    return values
