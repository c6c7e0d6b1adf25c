"""Edits that save nodes: a part cut out, or a coefficient shared."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from governance.metamodel.expression import Apply, OneOf, Sum, Term, affine
from governance.metamodel.search.algebra import GROUP_COST, Test, members, saving, scaled
from governance.metamodel.search.linearised import (
    Linearised,
    Move,
    centred,
    effect,
    is_alone,
    mean,
    owned,
    regress,
)
from governance.metamodel.search.trace import ApplyPart, Part, SumPart, TermPart

MAX_RATIO = 2.5  # between two coefficients that might be shared


@dataclass(frozen=True)
class Cut:
    """`part` becomes `new`, with these `values`. The constants `lost` go, and `added` gets a new one."""

    name: str
    part: Part
    new: Sum
    values: np.ndarray | float
    saved: int
    lost: list[int]
    added: np.ndarray | float = 0.0


def cuts(view: Linearised) -> list[Move]:
    found = [cut for part in view.trace.parts for cut in _cuts(view, part)]
    if not found:
        return []
    removed, added = np.empty((2, len(found), len(view.residual)), dtype=np.float32)
    for place, cut in enumerate(found):
        removed[place], added[place] = effect(cut.part, cut.values), cut.added
    gains = view.exchange(removed, [cut.lost for cut in found], added)
    return [
        Move(
            gain, -cut.saved, partial(view.trace.edited, {cut.part: cut.new}), (cut.part.signature, cut.name)
        )
        for gain, cut in zip(gains.tolist(), found, strict=True)
    ]


def _cuts(view: Linearised, part: Part) -> Iterator[Cut]:
    if isinstance(part, TermPart):
        yield from _term_cuts(part)
    elif isinstance(part, SumPart) and part.slot is not None and part.children:
        yield from _constant_cuts(part)
    elif isinstance(part, ApplyPart):
        yield from _function_cuts(view, part)
    elif isinstance(part.node, OneOf) and len(levels := part.node.levels) > 1:
        for level in levels:
            fewer = replace(part.node, levels=tuple(other for other in levels if other != level))
            yield _in_place_of(part, f"level {level}", affine(fewer), view.problem.leaf(fewer), 1)
    if isinstance(part.parent, TermPart) and not is_alone(part):
        level = mean(part.value, part.adjoint)
        yield Cut("factor", part, Sum(level), level, part.node.size, owned(part), part.adjoint)


def _in_place_of(factor: Part, name: str, new: Sum, values: np.ndarray, saved: int) -> Cut:
    """A factor replaced by one that keeps the constants of its inner sum, and gets a new scale."""
    inner = factor.children[0].slots if isinstance(factor, ApplyPart) else factor.slots[1:]
    added = centred(values, factor.adjoint) if is_alone(factor) else factor.adjoint * values
    return Cut(name, factor, new, values, saved, [slot for slot in owned(factor) if slot not in inner], added)


def _term_cuts(term: TermPart) -> Iterator[Cut]:
    parent, saved = term.parent, term.node.size + 2 * (term.slot is None)
    if len(parent.children) == 1 and parent.parent:
        return
    rest = centred(parent.value - term.value, term.adjoint) if parent.parent else 0.0
    level = mean(term.value, term.adjoint)
    yield Cut("term", term, Sum(level), level, saved, owned(term), rest)
    if parent.slot is None and not is_alone(parent):
        yield Cut("term to zero", term, Sum(), 0.0, saved, owned(term), rest)


def _constant_cuts(part: SumPart) -> Iterator[Cut]:
    node, saved = part.node, 1 + (len(part.children) == 1)
    options = [("constant", node.terms, part.value - node.constant)]
    for place, term in enumerate(node.terms):  # c·[test] + d is near −c·[not test] when d is near −c
        if _is_test(term) and node.constant / term.coefficient < -0.5:
            terms = (*node.terms[:place], _turned(term, -term.coefficient), *node.terms[place + 1 :])
            options.append((f"negation {place}", terms, part.value - node.constant - term.coefficient))
    for name, terms, values in options:
        if isinstance(part.parent, TermPart):
            column = part.adjoint * values
            slope = float(column @ (part.adjoint * part.value) / (column @ column + 1e-300))
            yield _in_place_of(part, name, scaled(Sum(0.0, terms), slope), slope * values, saved)
        else:
            yield Cut(name, part, Sum(0.0, terms), values, saved, [part.slots[0]])


def _function_cuts(view: Linearised, part: ApplyPart) -> Iterator[Cut]:
    (inner,), node = part.children, part.node
    slope, shift = regress(part, inner.value)
    saved = node.size - inner.node.size
    yield _in_place_of(part, "function", scaled(inner.node, slope, shift), slope * inner.value + shift, saved)
    if node.family == "power" and part.slot is not None and abs(node.parameters[0] - 1) < 0.1:
        yield _in_place_of(part, "exponent", inner.node, inner.value, saved)  # with no shift to pay for
    if node.family == "sin" and inner.node.constant:  # a phase near a quarter turn makes it a cosine
        quarters = round(inner.node.constant / (math.pi / 2))
        wave = Apply("cos" if quarters % 2 else "sin", Sum(0.0, inner.node.terms))
        new = affine(wave, -1.0 if quarters % 4 > 1 else 1.0)
        yield Cut("phase", part, new, new.evaluate(view.problem.inputs), 2, [inner.slots[0]])


def ties(view: Linearised) -> list[Move]:
    """A coefficient set to 1 or to a sibling's, so that it is written once or not at all.

    Tests can be turned round to change the sign of their coefficient.
    """
    moves, covariance = [], view.covariance.tolist()
    for term in view.terms:
        if (own := term.slot) is None:
            continue
        coefficient = term.node.coefficient
        turnable = term.parent.slot is not None and all(map(_is_test, members(term.node)))
        siblings = [
            (one, one.slot) for one in term.parent.children if one is not term and one.slot is not None
        ]
        for other, slot in ((None, None), *siblings):
            target = 1.0 if other is None else other.node.coefficient
            sign = -1 if turnable and target * coefficient < 0 else 1
            if not 1 / MAX_RATIO < sign * coefficient / target < MAX_RATIO:
                continue
            gap, variance, saved = (
                sign * coefficient - target,
                covariance[own][own] + 1e-300,
                saving(term.node),
            )
            if other is not None and slot is not None:
                saved += saving(other.node) - GROUP_COST
                give = covariance[slot][slot] - sign * covariance[own][slot]
                variance += give - sign * covariance[own][slot]
                target += gap * min(1, max(0, give / (variance or 1)))
            if saved > 0 and variance > 0:
                key = (frozenset((term.signature, other and other.signature)), "tie")
                # A shared coefficient is worth a little more than it saves, since later terms can join it.
                cost = -saved - 0.5 * (other is not None)
                moves.append(
                    Move(-gap * gap / variance, cost, partial(_tied, view, term, other, target, sign), key)
                )
    return moves


def _tied(view: Linearised, term: TermPart, other: TermPart | None, shared: float, sign: int) -> Sum:
    edits: dict[Part, Sum] = {}
    for part, turn in ((term, sign < 0), (other, False)):
        if part is not None:
            terms = tuple(
                _turned(one, shared) if turn else Term(shared, one.factors) for one in members(part.node)
            )
            level = mean(part.product, part.adjoint)
            shift = part.node.coefficient * level - shared * (len(terms) - level if turn else level)
            edits[part] = Sum(0.0 if part.parent.slot is None else shift, terms)
    return view.trace.edited(edits)


def _is_test(term: Term) -> bool:
    return len(term.factors) == 1 and isinstance(term.factors[0], Test)


def _turned(test: Term, coefficient: float) -> Term:
    (factor,) = test.factors
    assert isinstance(factor, Test)
    return Term(coefficient, (replace(factor, negated=not factor.negated),))
