"""Edits that bring a word of the vocabulary into the equation, beside a part or in place of it."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from governance.metamodel.expression import Sum, columns_of
from governance.metamodel.search.algebra import Test, as_sum, plus, product, scaled
from governance.metamodel.search.linearised import Linearised, Move, centred, is_alone, mean, owned, regress
from governance.metamodel.search.trace import ApplyPart, LeafPart, Part, SumPart, TermPart
from governance.metamodel.search.vocabulary import Vocabulary, Word

PICKS = 12  # of each kind of word, scored exactly in a round
PAIRS = 4  # columns tried in a round as one half of a new product


@dataclass(frozen=True)
class Site:
    """A place for a new factor f, which turns the part N into N + c·(f − mean) · carrier.

    The carrier is 1 (`add`), N itself (`scale`), N less its mean (`tilt`), or a word less its mean (`pair`).
    """

    part: Part
    way: Literal["add", "scale", "tilt", "pair"]
    cost: int
    word: Word | None = None

    @property
    def name(self) -> Hashable:
        return self.way, self.part.address


def additions(
    view: Linearised, vocabulary: Vocabulary, rng: np.random.Generator, full: Mapping[Hashable, float]
) -> list[Move]:
    """`full` gives, for some sites, a cost at which an edit there was illegible."""
    sites = [site for site in _sites(view, vocabulary, rng) if full.get(site.name, np.inf) > site.cost + 3]
    if not sites:
        return []
    weights = _unit_rows([_carrier(site, vocabulary) * site.part.adjoint for site in sites])
    picks = list(vocabulary.best(weights, view.residual, np.array([site.cost for site in sites]), PICKS))
    if not picks:
        return []
    columns = _directions(
        weights[[pick.site for pick in picks]], [vocabulary.standard(pick.word) for pick in picks]
    )
    overlap, novelty = view.novelty(columns)
    moves = []
    for pick, gain in zip(picks, (overlap**2 / novelty).tolist(), strict=True):
        site = sites[pick.site]
        key, plain = (site.name, pick.word.leaf.column, pick.kind), site.way == "add" and pick.kind != "wave"
        build = partial(_added, view, vocabulary, site, pick.word)
        moves.append(Move(gain, site.cost + pick.size, build, key, plain, site.name))
    return moves


def _sites(view: Linearised, vocabulary: Vocabulary, rng: np.random.Generator) -> Iterator[Site]:
    for part in view.trace.parts:
        if isinstance(part, SumPart) and is_alone(part):  # terms that share a coefficient
            continue
        if isinstance(part, SumPart):
            yield Site(
                part, "add", 2 + (part.slot is None) + (len(part.children) + (part.slot is not None) < 2)
            )
            if len(part.children) > 1 and not isinstance(part.parent, TermPart):
                yield Site(part, "tilt", 5)
        elif isinstance(part, TermPart):
            lone = part.children[0] if len(part.children) == 1 else None
            yield Site(part, "scale", 2 + (lone is not None and part.slot is None))
            if not (lone and isinstance(lone.node, Test)):
                yield Site(part, "tilt", 4)
        elif not is_alone(part):
            yield Site(part, "add", 4)
    for place in rng.permutation(len(vocabulary.plain))[:PAIRS]:
        yield Site(view.trace.root, "pair", 7, vocabulary.plain[place])


def _carrier(site: Site, vocabulary: Vocabulary) -> np.ndarray | float:
    if site.way == "add":
        return 1.0
    values = site.part.value if site.word is None else vocabulary.values(site.word)
    return values if site.way == "scale" else values - mean(values, site.part.adjoint)


def _added(view: Linearised, vocabulary: Vocabulary, site: Site, word: Word) -> Sum:
    part, values = site.part, vocabulary.values(word)
    weights = part.adjoint * _carrier(site, vocabulary)
    centre = mean(values, weights)
    column = weights * (values - centre)
    slope = float(column @ view.residual / (column @ column + 1e-300))
    old, new = as_sum(part.node), scaled(word.written(), slope, -slope * centre)
    if site.way == "add":
        edited = plus(old, new)
    elif site.word is not None:
        other = scaled(site.word.written(), 1.0, -mean(vocabulary.values(site.word), part.adjoint))
        edited = plus(old, product(other, new))
    else:
        level = mean(part.value, part.adjoint) if site.way == "tilt" else 0.0
        edited = scaled(product(scaled(old, 1.0, -level), scaled(new, 1.0, 1.0)), 1.0, level)
    return view.trace.edited({part: edited})


def replacements(view: Linearised, vocabulary: Vocabulary) -> list[Move]:
    """Another word in place of a factor of one column."""
    parts = [part for part in view.trace.parts if _is_replaceable(part)]
    if not parts:
        return []
    weights = _unit_rows([part.adjoint for part in parts])
    removed = np.array([centred(part.value, part.adjoint) for part in parts], np.float32)
    # The size of a word is left out of the screening, so that a longer one can replace a shorter.
    picks = [
        pick
        for pick in vocabulary.best(
            weights,
            removed + view.residual,
            np.full(len(parts), np.float32(1000)),
            len(parts),
            separately=True,
        )
        if pick.word.shape or pick.word.leaf != parts[pick.site].node
    ]
    if not picks:
        return []
    places = [pick.site for pick in picks]
    added = _directions(weights[places], [vocabulary.standard(pick.word) for pick in picks])
    gains = view.exchange(removed[places], [owned(parts[place]) for place in places], added)
    moves = []
    for pick, gain in zip(picks, gains.tolist(), strict=True):
        part = parts[pick.site]
        key = ("replace", part.signature, pick.word.leaf.column, pick.kind)
        cost = pick.size - part.node.size + 2 * (not is_alone(part))
        moves.append(Move(gain, cost, partial(_replaced, view, vocabulary, part, pick.word), key))
    return moves


def _is_replaceable(part: Part) -> bool:
    """The x of max(x, 3) is not: it goes or stays with its function."""
    if not isinstance(part, LeafPart | ApplyPart) or len(columns_of(part.node)) > 1:
        return False
    around = part.parent.parent
    return not (is_alone(part) and len(around.children) == 1 and isinstance(around.parent, ApplyPart))


def _replaced(view: Linearised, vocabulary: Vocabulary, part: Part, word: Word) -> Sum:
    slope, shift = regress(part, vocabulary.values(word), view.residual)
    return view.trace.edited({part: scaled(word.written(), slope, shift)})


def _unit_rows(rows: list[np.ndarray]) -> np.ndarray:
    unit = np.empty((len(rows), len(rows[0])), dtype=np.float32)
    for row, place in zip(rows, unit, strict=True):
        np.multiply(row, 1 / (np.sqrt(row @ row) + 1e-300), out=place, casting="same_kind")
    return unit


def _directions(weights: np.ndarray, values: list[np.ndarray]) -> np.ndarray:
    """v·(f − mean f) for each row v of norm 1, in place."""
    for row, some in zip(weights, values, strict=True):
        row *= some - (row * some) @ row
    return weights
