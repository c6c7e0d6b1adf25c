"""Axes for predicates on two columns: `Debt >= 0.4 * Income`, `Hours * Rate >= 900`, `Age + 2 * Years >= 80`."""

from collections.abc import Iterator

import numpy as np

from governance.programs.axes import Axis, ordered_axis, round_cuts
from governance.programs.language import Arithmetic, Compare, Condition, Number, Relation, Term, Variable
from governance.programs.neighbours import Neighbourhood
from governance.tabular import significant

SAMPLE = 768  # donors that give the cuts


def pair_axes(
    near: Neighbourhood, first: str, second: str, decisions: np.ndarray, region: np.ndarray
) -> Iterator[tuple[Axis, np.ndarray]]:
    """Axes on two columns, each with its bins. A sum's slope is fitted to the decisions within `region`."""
    reference = near.reference
    a, b = near.values(first), near.values(second)
    if np.isinf(a).any() or np.isinf(b).any():
        return
    gaps = not {first, second} <= near.complete
    # Two different donors, as most neighbours mix two rows.
    known_a = reference.values[reference.schema.position[first], :SAMPLE]
    known_b = np.roll(reference.values[reference.schema.position[second], :SAMPLE], 1)

    def axis(term: Term, values: np.ndarray, known: np.ndarray) -> tuple[Axis, np.ndarray]:
        made = ordered_axis(
            (first, second), round_cuts(known), lambda sign, cut: _compare(term, sign, cut), gaps
        )
        return made, made.bins(values)

    with np.errstate(all="ignore"):
        found = [axis(Arithmetic("*", (Variable(first), Variable(second))), a * b, known_a * known_b)]
        for top, bottom, over, under, known in (
            (first, second, a, b, known_a / known_b),
            (second, first, b, a, known_b / known_a),
        ):
            if not (under < 0).any():
                made = _ratio_axis(top, bottom, known, gaps)
                found.append((made, made.bins(np.where((over == 0) & (under == 0), np.inf, over / under))))
                break
        if slope := _slope(a, b, decisions, region):
            if abs(1 / slope) > abs(slope):
                slope = significant(1 / slope, 2)
                found.append(axis(_sum(second, slope, first), b + slope * a, known_b + slope * known_a))
            else:
                slope = significant(slope, 2)
                found.append(axis(_sum(first, slope, second), a + slope * b, known_a + slope * known_b))
    yield from found


def _ratio_axis(top: str, bottom: str, known: np.ndarray, gaps: bool) -> Axis:
    def compare(relation: Relation, cut: float) -> Condition:
        return Compare(Variable(top), relation, _times(cut, bottom))

    return ordered_axis((top, bottom), round_cuts(known), compare, gaps)


def _slope(a: np.ndarray, b: np.ndarray, decisions: np.ndarray, region: np.ndarray) -> float:
    """The k for which a + k·b best parts the decisions, by least squares; 0 if there is none."""
    used = region & ~np.isnan(a + b)
    if not used.any():
        return 0.0
    a, b, y = (values[used] - values[used].mean() for values in (a, b, decisions))
    ab, ay, by = (a * b).sum(), (a * y).sum(), (b * y).sum()
    slope = ((a * a).sum() * by - ab * ay) / ((b * b).sum() * ay - ab * by)
    return float(slope) if np.isfinite(slope) and np.isfinite(1 / slope) else 0.0


def _sum(first: str, slope: float, second: str) -> Term:
    return Arithmetic("+" if slope > 0 else "-", (Variable(first), _times(abs(slope), second)))


def _times(factor: float, column: str) -> Term:
    if factor == 0:
        return Number(0.0)
    return Variable(column) if factor == 1 else Arithmetic("*", (Number(factor), Variable(column)))


def _compare(term: Term, relation: Relation, cut: float) -> Condition:
    return Compare(term, relation, Number(cut))
