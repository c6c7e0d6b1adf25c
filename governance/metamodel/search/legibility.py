"""What keeps an equation readable, and its exact Shapley values cheap."""

import numpy as np

from governance.metamodel.expression import MAX_JOINT_FEATURES, Apply, Factor, Sum, Term, columns_of
from governance.metamodel.search.algebra import OPPOSITE, is_group, members
from governance.metamodel.search.linearised import Linearised

MAX_DEPTH = 3  # sums inside sums, the whole equation counted
MAX_FACTORS = 3
MAX_TERM = 40  # nodes, which is a line or two; a longer term must read as a list
MAX_GATE, MAX_ITEM = 14, 20  # nodes before such a list, and in each of its items
MAX_SWING = 5  # a term's standard deviation over that of its sum
MAX_LEVEL = 25  # a product's or a curve's mean over the standard deviation of its sum


def illegible_nodes(tree: Sum) -> int:
    """The size of the terms that are too deep, too tangled or too long."""
    return sum(term.size for group in tree.terms for term in members(group) if not _is_legible(term))


def _is_legible(term: Term) -> bool:
    depth, joint, factors = _measures(Sum(0.0, (term,)))
    shallow = depth + (len(term.factors) == 1) <= MAX_DEPTH and factors <= MAX_FACTORS
    return shallow and joint <= MAX_JOINT_FEATURES and (term.size <= MAX_TERM or _is_list(term))


def _is_list(term: Term) -> bool:
    """A short gate times one sum of short terms, or times a function of such a sum."""
    longest = max(term.factors, key=lambda factor: factor.size)
    gate = term.size - longest.size
    while isinstance(longest, Apply) or (
        isinstance(longest, Sum) and len(longest.terms) == len(longest.terms[0].factors) == 1
    ):
        longest = longest.argument if isinstance(longest, Apply) else longest.terms[0].factors[0]
    items = (member for one in longest.terms for member in members(one)) if isinstance(longest, Sum) else ()
    return gate <= MAX_GATE and all(item.size <= MAX_ITEM for item in items)


def _measures(factor: Factor) -> tuple[int, int, int]:
    """The depth, the most columns in a product once brackets are multiplied out, and the most factors."""
    if isinstance(factor, Apply):
        depth, joint, factors = _measures(factor.argument)
        return depth, len(columns_of(factor)) if depth else joint, factors
    if not isinstance(factor, Sum):
        return 0, 1, 0
    depth = joint = factors = 0
    for term in factor.terms:
        depths, joints, counts = zip(*map(_measures, term.factors), strict=True)
        depth = max(depth, max(depths) - is_group(term))
        joint, factors = max(joint, sum(joints)), max(factors, len(term.factors), *counts)
    return (
        depth + (len(factor.terms) > 1 or any(len(term.factors) > 1 for term in factor.terms)),
        joint,
        factors,
    )


def cancellation(view: Linearised) -> float:
    """Above 1 if some term is huge beside the sum that it is part of.

    A plain column may sit far from zero, as a year does, and is judged by its swing alone.
    """
    worst = 0.0
    for part in view.sums:
        if len(part.children) < (2 if part.parent else 1):
            continue
        values = np.array([one.value[::4] for one in (part, *part.children)])
        weights = part.adjoint[::4] ** 2
        levels = values @ weights / weights.sum()
        swings = np.sqrt((values - levels[:, None]) ** 2 @ weights / weights.sum())
        for term, level, swing in zip(part.children, levels[1:], swings[1:], strict=True):
            first, *others = term.node.factors
            curved = bool(others) or (isinstance(first, Apply) and first.family not in OPPOSITE)
            worst = max(worst, swing / swings[0] / MAX_SWING, curved * abs(level) / swings[0] / MAX_LEVEL)
    return worst
