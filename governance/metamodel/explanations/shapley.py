"""The score of each row, split exactly among the sets of features that act together.

The worth of a set S of features is v(S) = mean over reference rows r of score(x on S, r elsewhere). Its
dividend is what its subsets leave unexplained: m(S) = Σ_{T ⊆ S} (−1)^{|S|−|T|} v(T). The Shapley value of i
is Σ_{S ∋ i} m(S)/|S|. Both are linear in the score, and a product of factors has dividends only among its own
few features, so the cost follows the length of the equation and not the width of the table.
"""

from collections.abc import Iterator
from itertools import combinations, product
from math import prod

import numpy as np

from governance.errors import InputError
from governance.metamodel.explanations.mixing import Mixer
from governance.metamodel.expression import Factor, Sum

MAX_PLAYERS = 14  # in one product, which has 2 to this power subsets

Product = tuple[float, tuple[Factor, ...]]
Shares = Iterator[tuple[tuple[int, ...], np.ndarray]]  # sorted features, and a part of what is theirs by row


def shapley_values(expression: Sum, mixer: Mixer) -> Shares:
    for players, table in _dividends(expression, mixer):
        table[1:] /= np.bitwise_count(np.arange(1, len(table)))[:, None]
        for player in reversed(players):
            table, own = table[: len(table) // 2], table[len(table) // 2 :]
            table += own
            while len(own) > 1:  # by halves, since the order in which `sum` adds changes with the batch
                own = own[: len(own) // 2] + own[len(own) // 2 :]
            yield (player,), own[0]


def joint_effects(expression: Sum, mixer: Mixer, order: int) -> Shares:
    """The dividends of the sets of `order` features."""
    for players, table in _dividends(expression, mixer):
        for places in combinations(range(len(players)), order):
            yield tuple(players[place] for place in places), table[sum(1 << place for place in places)]


def _dividends(expression: Sum, mixer: Mixer) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each product its features, and m(S) with shape (subsets, rows); bit i of S stands for feature i."""
    for coefficient, factors in _products(expression, mixer):
        players = sorted(set().union(*map(mixer.players, factors)))
        if len(players) > MAX_PLAYERS:
            raise InputError(
                f"A term joins {len(players)} features; exact contributions allow {MAX_PLAYERS}. "
                "Use the gradients, or fit a smaller equation."
            )
        table = mixer.worths(coefficient, factors, players)
        for place in range(len(players)):  # Möbius inversion, one player at a time
            halves = table.reshape(len(table) >> place + 1, 2, 1 << place, mixer.row_count)
            halves[:, 1] -= halves[:, 0]
        yield players, table


def _products(node: Sum, mixer: Mixer) -> Iterator[Product]:
    """The sum multiplied out, but for brackets round one feature or round a function's argument."""
    if node.constant:
        yield node.constant, ()
    for term in node.terms:
        options = [
            list(_products(one, mixer))
            if isinstance(one, Sum) and len(mixer.players(one)) > 1
            else [(1.0, (one,))]
            for one in term.factors
        ]
        for choice in product(*options):
            factors = tuple(factor for _, some in choice for factor in some)
            yield term.coefficient * prod(weight for weight, _ in choice), factors
