"""Compare a version with the one that holds the alias now."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from governance.auditing.record import Audit, Comparison, FeatureShift
from governance.errors import GovernanceError
from governance.gate import CutOff, decisions
from governance.metamodel import Metamodel
from governance.tabular import BlackBox, Rows, Split

SHAPE_ROWS = 1000


@dataclass(frozen=True)
class Holder:
    """The audited holder of an alias, with its own view of the rows under audit, row for row."""

    alias: str
    audit: Audit
    box: BlackBox | None = None
    rows: Rows | None = None
    obstacle: str = ""  # why there is no box


def compare(
    holder: Holder, box: BlackBox, equation: Metamodel, parts: Split, cut_off: CutOff, max_calls: int
) -> Comparison:
    """A holder that cannot be run on these rows still has its features compared."""
    old, audit = holder.audit.equation, holder.audit
    named = Comparison(
        holder.alias,
        audit.model.version,
        audit.run_id,
        audit.verdict,
        gained=tuple(name for name in equation.features if name not in old.features),
        lost=tuple(name for name in old.features if name not in equation.features),
    )
    if holder.box is None or holder.rows is None:
        return replace(named, note=f"The holder could not be run on these rows. {holder.obstacle}")
    if (holder.box.task, set(holder.box.classes)) != (box.task, set(box.classes)):
        return replace(named, note="The two versions predict different things.")
    before = holder.rows.take(parts.held_positions[:max_calls]).inputs
    after = parts.held_out.inputs.head(max_calls)
    try:
        changed = _decided(holder.box, before, cut_off) != _decided(box, after, cut_off)
        shifts = _shifts(
            old.contributions(before.head(SHAPE_ROWS)), equation.contributions(after.head(SHAPE_ROWS))
        )
    except GovernanceError as error:
        return replace(named, note=f"The holder could not be run on these rows. {error}")
    return replace(named, shifts=shifts, changed_decisions=float(changed.mean()))


def _decided(box: BlackBox, rows: pd.DataFrame, cut_off: CutOff) -> np.ndarray:
    """By the class's name, since two versions may list their classes in different orders."""
    decided = decisions(box(rows), box.task, cut_off)
    return np.array(box.classes, dtype=object)[decided] if box.classes else decided


def _shifts(before: pd.DataFrame, after: pd.DataFrame) -> tuple[FeatureShift, ...]:
    """From two tables of contributions. Shape is (1 − correlation) / 2."""
    before, after = before.align(after, axis=1, fill_value=0.0)
    old, new = (table.abs().mean() / (table.abs().mean().sum() or 1) for table in (before, after))
    shifts = []
    for name in before.columns[(old > 0) | (new > 0)]:
        both = before[name].std() > 0 and after[name].std() > 0
        shape = (1 - np.corrcoef(before[name], after[name])[0, 1]) / 2 if both else 1.0
        shifts.append(FeatureShift(name, float(old[name]), float(new[name]), float(shape)))
    return tuple(sorted(shifts, key=lambda shift: -abs(shift.after - shift.before)))
