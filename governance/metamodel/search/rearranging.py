"""Edits that combine what the equation already holds: an outer function, a product of terms, a term moved."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from governance.metamodel.expression import Sum
from governance.metamodel.search import shapes
from governance.metamodel.search.algebra import Test, as_sum, plus, product, scaled
from governance.metamodel.search.linearised import Linearised, Move, centred, is_alone, mean, owned
from governance.metamodel.search.shapes import Shape
from governance.metamodel.search.trace import ApplyPart, LeafPart, Part, SumPart, TermPart
from governance.metamodel.search.vocabulary import Vocabulary

# How many of each are scored in a round.
WRAPPED, GATES, MERGES, TRANSFERS = 10, 6, 4, 100
KNOTS = np.array([0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97])
Edit = tuple[
    np.ndarray, float, Callable[[], Sum], tuple
]  # the change in the weighted output, cost, build, key


def _scored(view: Linearised, edits: list[Edit]) -> list[Move]:
    """Tuning can strengthen or weaken such an edit, but only so far."""
    if not edits:
        return []
    overlap, novelty = view.novelty(np.array([edit[0] for edit in edits], dtype=np.float32))
    strength = (overlap / novelty).clip(0.6, 2.0)
    gains = strength * (2 * overlap - strength * novelty)
    return [Move(gain, *edit[1:]) for gain, edit in zip(gains.tolist(), edits, strict=True) if gain > 0]


def _quantiles(values: np.ndarray, adjoint: np.ndarray) -> list[float]:
    """Over the rows where a change would show; some hundreds of them are enough."""
    values, weights = values[:: 1 + len(values) // 600], np.abs(adjoint[:: 1 + len(values) // 600])
    order = np.argsort(values, kind="stable")
    shares = weights[order].cumsum()
    return np.unique(values[order[np.searchsorted(shares, KNOTS * shares[-1])]]).tolist()


class _Group:
    """Sibling terms, or any one part, seen as one value."""

    def __init__(self, *parts: Part) -> None:
        self.parts, self.adjoint = parts, parts[0].adjoint
        self.value = sum(part.value for part in parts[1:]) + parts[0].value
        self.level = mean(self.value, self.adjoint)
        self.signature = tuple(part.signature for part in parts)

    def written(self) -> Sum:
        return reduce(plus, (as_sum(part.node) for part in self.parts))

    def replaced(self, view: Linearised, new: Sum) -> Sum:
        return view.trace.edited(dict.fromkeys(self.parts, Sum()) | {self.parts[0]: new})


def outer_functions(view: Linearised, vocabulary: Vocabulary, rng: np.random.Generator) -> list[Move]:
    """A function round a Sum or a factor, which is the Kolmogorov form."""
    parts = [
        part
        for part in view.trace.parts
        if (isinstance(part, SumPart) and len(part.children) > 1)
        or (isinstance(part, TermPart) and len(part.children) > 1)
        or (isinstance(part, LeafPart | ApplyPart) and not isinstance(part.node, Test))
    ]
    chosen = [parts[place] for place in rng.permutation(len(parts))[:WRAPPED]]
    return _scored(view, [edit for part in chosen for edit in _wrapped(view, vocabulary, _Group(part))])


def _wrapped(view: Linearised, vocabulary: Vocabulary, group: _Group) -> Iterator[Edit]:
    knots = _quantiles(group.value, group.adjoint)
    if len(knots) < 2:
        return
    low, high = float(group.value.min()), float(group.value.max())
    spread = (knots[-1] - knots[0]) / 3
    kinds = shapes.outer(knots, low, high, spread, vocabulary.space, formula=vocabulary.formula)
    adjoint = group.adjoint.astype(np.float32)
    values, squares = group.value.astype(np.float32), adjoint * adjoint
    squares /= squares.sum()
    spreads = values - np.float32(group.level)
    for kind, found in kinds.items():
        table = np.array([shape.values(values) for shape in found])
        centres = table @ squares
        table -= centres[:, None]
        slopes = table @ (squares * spreads) / ((table * table) @ squares)
        changes = (table * slopes[:, None] - spreads) * adjoint
        for shape, slope, centre, change in zip(
            found, slopes.tolist(), centres.tolist(), changes, strict=True
        ):
            if np.isfinite(slope):
                build = partial(_wrap, view, group, shape, slope, group.level - slope * centre)
                yield change, 2 if kind == "hinge" else 4, build, (group.signature, f"outer {kind}")


def _wrap(view: Linearised, group: _Group, shape: Shape, slope: float, shift: float) -> Sum:
    return group.replaced(view, scaled(shape.applied(group.written()), slope, shift))


def merges(view: Linearised, vocabulary: Vocabulary) -> list[Move]:
    """One term against a set of its siblings: their product, or a function of their sum."""
    found = [pair for part in view.sums if len(part.children) > 1 for pair in _interacting(view, part)]
    found.sort(key=lambda pair: -pair[0])
    moves = []
    edits: list[Edit] = []
    for gain, strength, term, others in found[:MERGES]:
        first, second, both = _Group(term), _Group(*others), _Group(term, *others)
        build = partial(_multiply, view, first, second, both, strength)
        moves.append(Move(gain, 2 + (len(others) > 1), build, (both.signature, "product")))
        edits += _wrapped(view, vocabulary, both)
    return moves + _scored(view, edits)


def _interacting(view: Linearised, parent: SumPart) -> Iterator[tuple[float, float, Part, list[Part]]]:
    """For each term, the siblings whose sum gains most when multiplied by it, chosen one at a time."""
    terms = parent.children
    spreads = np.array([term.value - mean(term.value, parent.adjoint) for term in terms], dtype=np.float32)
    weighted = spreads * parent.adjoint.astype(np.float32)
    overlaps = (weighted * view.residual) @ spreads.T
    promise = overlaps**2 / ((weighted * weighted) @ (spreads * spreads).T + 1e-30)
    np.fill_diagonal(promise, 0)
    for place in np.argsort(-promise.sum(axis=1), kind="stable")[:GATES]:
        columns = spreads * weighted[place]
        inside = columns @ view.basis.T
        gram = (1 + 1e-3) * (columns @ columns.T) - inside @ inside.T
        for sign in (1, -1):
            chosen: list[int] = []
            gain = strength = 0.0
            while True:
                overlap = sign * (overlaps[place] + overlaps[place, chosen].sum())
                novelty = (
                    gram.diagonal() + 2 * gram[chosen].sum(axis=0) + gram[chosen][:, chosen].sum() + 1e-30
                )
                gains = np.maximum(overlap, 0) ** 2 / novelty
                gains[[place, *chosen]] = 0
                if not gains[best := int(gains.argmax())] > 1.05 * gain:
                    break
                chosen.append(best)
                gain, strength = float(gains[best]), sign * float(overlap[best] / novelty[best])
            if chosen:
                yield gain, strength, terms[place], [terms[other] for other in sorted(chosen)]


def _multiply(view: Linearised, first: _Group, second: _Group, both: _Group, strength: float) -> Sum:
    """a + b + γ·a·b = γ·(a + 1/γ)·(b + 1/γ) − 1/γ."""
    factors = (scaled(one.written(), 1.0, 1 / strength - one.level) for one in (first, second))
    return both.replaced(view, scaled(product(*factors), strength, both.level - 1 / strength))


def transfers(view: Linearised, rng: np.random.Generator) -> list[Move]:
    """A term taken out of its Sum and put into another, or beside a factor."""
    homes = [part for part in view.trace.parts if not (isinstance(part, TermPart) or is_alone(part))]
    pairs = [
        (term, home)
        for term in view.terms
        if len(term.parent.children) > 1
        for home in homes
        if home is not term.parent and not term.holds(home)
    ]
    pairs = [pairs[place] for place in rng.permutation(len(pairs))[:TRANSFERS]]
    if not pairs:
        return []
    taken = {term: centred(term.value, term.adjoint) for term in {term for term, _ in pairs}}
    removed = np.array([taken[term] for term, _ in pairs], dtype=np.float32)
    added = np.array([centred(term.value, home.adjoint) for term, home in pairs], dtype=np.float32)
    gains = view.exchange(removed, [owned(term) for term, _ in pairs], added)
    return [
        Move(
            gain,
            0 if isinstance(home, SumPart) else 2,
            partial(_transfer, view, term, home),
            (term.signature, home.signature, "transfer"),
        )
        for gain, (term, home) in zip(gains.tolist(), pairs, strict=True)
    ]


def _transfer(view: Linearised, term: Part, home: Part) -> Sum:
    column = centred(term.value, home.adjoint)
    slope = float(column @ (centred(term.value, term.adjoint) + view.residual) / (column @ column + 1e-300))
    gone = {term: Sum(mean(term.value, term.adjoint))}
    moved = scaled(as_sum(term.node), slope, -slope * mean(term.value, home.adjoint))
    return view.trace.edited(gone | {home: plus(as_sum(home.edited(gone)), moved)})
