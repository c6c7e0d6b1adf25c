"""Edits of a test, scored for every value of its column at once."""

from dataclasses import replace
from functools import partial

import numpy as np

from governance.metamodel.expression import OneOf, Threshold, affine
from governance.metamodel.search.linearised import Linearised, Move
from governance.metamodel.search.trace import Part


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
                moves.append(Move(float(gains.max()), 1, build, (part.signature, level, "level"), plain=True))
    if together:
        moves.append(
            Move(total, 0, partial(view.trace.edited, together), (view.fit.loss, "thresholds"), plain=True)
        )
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
    misfit = view.misfit_with(part, 1 - part.value)
    return distinct, np.bincount(places, view.misfit**2 - misfit**2, len(distinct))
