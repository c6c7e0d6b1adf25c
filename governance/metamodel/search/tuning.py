"""Levenberg–Marquardt on all of an equation's constants, the G-functions' own parameters among them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from governance.metamodel.expression import Sum
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.trace import Trace

FIRST_DAMPING = 1e-6
RETRIES = 4  # of one step, each with more damping
SETTLED = 1e-26  # nothing but float64's own rounding is left


@dataclass(frozen=True)
class Fit:
    tree: Sum
    loss: float
    size: int


def unit_gram(jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """JJᵀ scaled to a unit diagonal, which makes every step blind to the columns' units, and the scales."""
    gram = (jacobian @ jacobian.T).astype(float)
    norms = np.sqrt(gram.diagonal())
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-150)
    return gram * scales * scales[:, None], scales


def tune(
    tree: Sum,
    problem: Problem,
    steps: int,
    *,
    tolerance: float = 1e-3,
    goal: float = np.inf,
    fixed: Collection[int] = (),
) -> tuple[Sum, float]:
    """The tuned tree and its loss.

    It stops when a step gains less than `tolerance` of the loss, or when steps like the last would not bring
    the loss down to `goal`. `fixed` holds places in θ to leave alone.
    """
    trace = Trace(tree, problem)

    def at(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        output = problem.output(trace.root.forward(theta.tolist()))
        residual = problem.residual(output)
        return output, residual, float(residual @ residual)

    theta = np.array(trace.theta)
    output, residual, loss = at(theta)
    if not loss < np.inf:
        return tree, np.inf
    damping, identity = FIRST_DAMPING, np.eye(len(theta))
    for _ in range(steps if len(theta) else 0):
        jacobian = trace.jacobian(problem.slope(output))
        jacobian[list(fixed)] = 0
        gram, scales = unit_gram(jacobian)
        gradient = scales * (jacobian @ residual)
        before = loss
        for _ in range(RETRIES):
            step = lapack.dposv(gram + damping * identity, gradient)[1]
            moved = theta + scales * step
            if (tried := at(moved))[2] < loss:
                theta, (output, residual, loss) = moved, tried
                damping = max(damping / 10, 1e-14)
                break
            damping = max(damping * 30, 1e-4 * min(1, 1e3 * loss))
        gained = before - loss
        if gained <= tolerance * loss or loss - 2 * gained > goal or loss < SETTLED:
            break
    return trace.at(theta.tolist()), loss
