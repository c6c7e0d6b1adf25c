"""The score of each row, split exactly among the sets of features that act together.

The worth of a set S of features is v(S) = mean over reference rows r of score(x on S, r elsewhere). Its
dividend is what its subsets leave unexplained: m(S) = Σ_{T ⊆ S} (−1)^{|S|−|T|} v(T). The Shapley value of i
is Σ_{S ∋ i} m(S)/|S|. Both are linear in the score, and a product of factors has dividends only among its own
few features, so the cost follows the length of the equation and not the width of the table.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from governance.errors import InputError
from governance.metamodel.explanations.mixing import Mixer
from governance.metamodel.expression import Apply, Inputs, Leaf, Sum

MAX_PLAYERS = 14  # in one product, which has 2 to this power subsets

Product = tuple[float, tuple[Leaf | Apply, ...]]


def dividends(expression: Sum, rows: Inputs, reference: Inputs) -> dict[tuple[int, ...], np.ndarray]:
    """m(S) with shape (rows,), for each S, as sorted indices of features, that some product holds."""
    mixer = Mixer(rows, reference)
    found: dict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.zeros(mixer.row_count))
    for coefficient, factors in _products(expression):
        players = sorted(set().union(*map(mixer.players, factors)))
        if len(players) > MAX_PLAYERS:
            raise InputError(
                f"A term joins {len(players)} features; exact contributions allow {MAX_PLAYERS}. "
                "Use the gradients, or fit a smaller equation."
            )
        if not players:
            continue
        subsets = [
            tuple(player for place, player in enumerate(players) if mask >> place & 1)
            for mask in range(2 ** len(players))
        ]
        worth = np.array([mixer.mean(factors, frozenset(subset)) for subset in subsets])
        for place in range(len(players)):  # Möbius inversion, one player at a time
            halves = worth.reshape(2 ** (len(players) - place - 1), 2, 2**place, mixer.row_count)
            halves[:, 1] -= halves[:, 0]
        for subset, dividend in zip(subsets[1:], worth[1:], strict=True):
            found[subset] += coefficient * dividend
    return dict(found)


def _products(node: Sum) -> Iterator[Product]:
    """The sum with its brackets multiplied out. Functions keep their arguments whole."""
    if node.constant:
        yield node.constant, ()
    for term in node.terms:
        options = [list(_products(one)) if isinstance(one, Sum) else [(1.0, (one,))] for one in term.factors]
        for choice in product(*options):
            factors = tuple(factor for _, some in choice for factor in some)
            yield term.coefficient * prod(weight for weight, _ in choice), factors
