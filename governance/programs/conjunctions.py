"""How many neighbours satisfy any conjunction of up to four literals.

Each neighbour is one of 2ⁿ patterns of truth values. Summing the patterns' histogram over supersets counts
every conjunction of plain predicates at once, and `not p` is 1 − p. Literal 2i is predicate i, and 2i + 1 its
negation. With whole weights all sums are whole numbers below 2⁵³, so they are exact in any order.
"""

from functools import cache, reduce

import numpy as np

Pairs = tuple[np.ndarray, np.ndarray]  # the first literal of each pair, and the second


class Conjunctions:
    """Counts within each of k `groups` of rows (k, rows), given the predicates' `truth` (n, rows).

    Each method adds up the groups' counts with `weights` of shape (k,).
    """

    def __init__(self, truth: np.ndarray, groups: np.ndarray) -> None:
        count = len(truth)
        basis = self._basis = _basis(count)
        patterns = (2.0 ** np.arange(count) @ truth).astype(int)
        histograms = np.array(
            [np.bincount(patterns[group], minlength=1 << count) for group in groups], dtype=float
        )
        high, low = _supersets(count // 2), _supersets(count - count // 2)
        plain = (high @ histograms.reshape(-1, len(high), len(low)) @ low.T).reshape(len(groups), -1)

        self._two = plain[:, basis.products] @ basis.pairs.reshape(-1, len(basis.products)).T
        self._four = plain.take(basis.quadruples.ravel(), axis=1)
        three = basis.singles @ plain.take(basis.triples, axis=1) @ basis.singles.T
        self._three = (basis.singles @ three.reshape(len(groups), count + 1, -1)).reshape(len(groups), -1)
        self._literals = 2 * count

    def two(self, weights: np.ndarray) -> np.ndarray:
        return (weights @ self._two).reshape(self._literals, -1)

    def three(self, weights: np.ndarray) -> np.ndarray:
        return (weights @ self._three).reshape(self._literals, self._literals, -1)

    def four(self, weights: np.ndarray, first: Pairs, second: Pairs) -> np.ndarray:
        """For a pairs `first` and b pairs `second`, where all four literals hold: (a, b)."""
        pairs = self._basis.pairs
        return pairs[first] @ (weights @ self._four).reshape(pairs.shape[2], -1) @ pairs[second].T


class _Basis:
    """Literals and their pairs as signed sums of conjunctions of plain predicates, and the masks of those."""

    def __init__(self, count: int) -> None:
        masks = np.append(0, 1 << np.arange(count))
        self.singles = np.column_stack([np.tile([0.0, 1.0], count), np.kron(np.eye(count), [[1], [-1]])])
        self.products, which = np.unique((masks[:, None] | masks).ravel(), return_inverse=True)
        merged = np.kron(self.singles, self.singles) @ np.eye(len(self.products))[which]
        self.pairs = merged.reshape(2 * count, 2 * count, -1)
        self.triples = masks[:, None, None] | masks[:, None] | masks
        self.quadruples = self.products[:, None] | self.products


_basis = cache(_Basis)


@cache
def _supersets(bits: int) -> np.ndarray:
    """1 where the column's mask holds every bit of the row's."""
    return reduce(np.kron, [np.array([[1.0, 1.0], [0.0, 1.0]])] * bits, np.ones((1, 1)))
