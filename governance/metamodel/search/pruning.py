"""Edits that save nodes, and the sorted scan that moves a threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from governance.metamodel.search.knobs import K
from functools import partial

import numpy as np

from governance.metamodel.expression import OneOf, Sum, Term, Threshold, Variable, affine
from governance.metamodel.search.algebra import Test, as_sum, negated, scaled
from governance.metamodel.search.linearised import Linearised, Move, is_alone, mean, owned, regress
from governance.metamodel.search.trace import ApplyPart, LeafPart, Part, SumPart, TermPart


@dataclass(frozen=True)
class Cut:
    """`part` becomes `new`, whose values are `values`."""

    name: str
    part: Part
    new: Sum
    values: np.ndarray | float
    lost: list[int]
    saved: int
    rescaled: bool = False  # `new` gets a coefficient of its own


def cuts(view: Linearised) -> list[Move]:
    found = [cut for part in view.trace.parts for cut in _cuts(view, part)]
    if not found:
        return []
    removed, added = np.zeros((2, len(found), len(view.residual)), dtype=np.float32)
    for place, cut in enumerate(found):
        np.multiply(cut.part.adjoint, cut.part.value - cut.values, out=removed[place], casting="same_kind")
        if cut.rescaled:
            shift = mean(cut.values, cut.part.adjoint) if is_alone(cut.part) else 0.0
            np.multiply(cut.part.adjoint, cut.values - shift, out=added[place], casting="same_kind")
    gains = view.exchange(removed, [cut.lost for cut in found], added)
    alone = np.vecdot(removed, removed) - np.vecdot(removed, added) ** 2 / (np.vecdot(added, added) + 1e-30)
    nonlinear = np.array(
        [cut.name not in ("constant", "coefficient") and cut.name[:3] not in ("neg",) for cut in found]
    )
    gains = np.minimum(gains, -K.get("guard", 0.1) * alone * nonlinear + 1e-3 * view.fit.loss)
    return [
        Move(
            gain, -cut.saved, partial(view.trace.edited, {cut.part: cut.new}), (cut.name, cut.part.signature)
        )
        for gain, cut in zip(gains.tolist(), found, strict=True)
    ]


def _cuts(view: Linearised, part: Part) -> Iterator[Cut]:
    if isinstance(part, TermPart):
        yield from _term_cuts(part)
    elif isinstance(part, SumPart) and part.slot is not None and part.children:
        yield from _constant_cuts(part)
    if isinstance(part.parent, TermPart) and not is_alone(part):
        level = mean(part.value, part.adjoint)
        yield Cut("factor", part, Sum(level), level, owned(part), part.node.size, rescaled=True)
    if isinstance(part, ApplyPart):
        for place, inner in enumerate(part.children):
            if inner.children:
                slope, shift = regress(part, inner.value)
                lost = [slot for slot in owned(part) if slot not in inner.slots]
                new, saved = scaled(inner.node, slope, shift), part.node.size - inner.node.size
                yield Cut(
                    f"unwrap {place}", part, new, slope * inner.value + shift, lost, saved, rescaled=True
                )
    if isinstance(part.node, OneOf) and len(levels := part.node.levels) > 1:
        for level in levels:
            fewer = replace(part.node, levels=tuple(other for other in levels if other != level))
            values = view.problem.leaf(fewer)
            yield Cut(f"level {level}", part, affine(fewer), values, owned(part), 1, rescaled=True)


def _term_cuts(term: TermPart) -> Iterator[Cut]:
    parent, node = term.parent, term.node
    if len(parent.children) > 1 or not isinstance(parent.parent, TermPart):
        level = mean(term.value, term.adjoint)
        yield Cut(
            "term",
            term,
            Sum(level),
            level,
            owned(term),
            node.size + 2 * (term.slot is None),
            parent.slot is None,
        )
    if parent.slot is None and len(parent.children) > 1:
        yield Cut("term to zero", term, Sum(), 0.0, owned(term), node.size + 2 * (term.slot is None))
    if term.slot is not None and 0.3 < node.coefficient < 3:
        saved = 1 + (len(node.factors) == 1)
        yield Cut("coefficient", term, as_sum(Term(1.0, node.factors)), term.product, [term.slot], saved)


def _constant_cuts(part: SumPart) -> Iterator[Cut]:
    node, saved = part.node, 1 + (len(part.children) == 1)
    assert part.slot is not None
    yield Cut("constant", part, Sum(0.0, node.terms), part.value - node.constant, [part.slot], saved)
    for place, term in enumerate(node.terms):  # c·[test] + d is near −c·[not test] when d is near −c
        if (
            len(term.factors) == 1
            and isinstance(test := term.factors[0], Test)
            and node.constant / term.coefficient < -0.5
        ):
            terms = (*node.terms[:place], Term(-term.coefficient, (negated(test),)), *node.terms[place + 1 :])
            values = part.value - node.constant - term.coefficient
            yield Cut(f"negate {place}", part, Sum(0.0, terms), values, [part.slot], saved)


def shifts(view: Linearised) -> list[Move]:
    """All thresholds at their best values, or a test with its best level added, with all else held still."""
    moves, together, total = [], {}, 0.0
    for part in view.trace.parts:
        if isinstance(part.node, Threshold):
            distinct, gains = threshold_gains(view, part)
            if gains.max() > 0:
                together[part] = affine(replace(part.node, value=float(distinct[gains.argmax()])))
                total += float(gains.max())
        elif isinstance(part.node, OneOf):
            codes, gains = _flip_gains(view, part)
            known, named = view.problem.inputs.schema[part.node.column].levels, part.node.levels
            gains[(codes < 0) | np.isin(codes, [known.index(level) for level in named])] = 0
            if gains.max() > 0:
                level = known[int(codes[gains.argmax()])]
                more = replace(part.node, levels=tuple(one for one in known if one == level or one in named))
                build = partial(view.trace.edited, {part: affine(more)})
                moves.append(Move(float(gains.max()), 1, build, ("level", part.signature, level)))
    if together:
        moves.append(Move(total, 0, partial(view.trace.edited, together), ("thresholds", view.fit.loss)))
    return moves


def threshold_gains(view: Linearised, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Each observed value, and the gain from moving the test's threshold to it."""
    distinct, flips = _flip_gains(view, part)
    below, now = np.r_[0, flips.cumsum()], int(np.searchsorted(distinct, part.node.value))
    gains = (below[:-1] - below[now]) * np.sign(np.arange(len(distinct)) - now)
    gains[0] = -np.inf  # a test that every row passes is no test
    return distinct, gains


def _flip_gains(view: Linearised, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Each observed value, and the gain from turning the test's answer round on the rows that have it."""
    distinct, places = view.problem.ranks(part.node.column)
    change = part.adjoint * (1 - 2 * part.value)
    return distinct, np.bincount(places, change * (2 * view.residual - change), len(distinct))
