"""Levenberg–Marquardt on all of an equation's constants, the G-functions' own parameters among them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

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

    @property
    def size(self) -> int:
        return self.tree.size


def unit_gram(jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """JJᵀ scaled to a unit diagonal, which makes every step blind to the columns' units, and the scales."""
    gram = (jacobian @ jacobian.T).astype(float)
    norms = np.sqrt(gram.diagonal())
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-150)
    return gram * scales * scales[:, None], scales


class _Point(NamedTuple):
    theta: np.ndarray
    output: np.ndarray
    residual: np.ndarray
    loss: float


def tune(
    tree: Sum, problem: Problem, steps: int, *, tolerance: float = 2e-3, goal: float = np.inf
) -> tuple[Sum, float]:
    """The tuned tree and its loss.

    It stops when a step gains less than `tolerance` of the loss, or when steps like the last would not bring
    the loss down to `goal`.
    """
    trace = Trace(tree, problem)
    point = _evaluate(trace, np.array(trace.theta))
    if not point.loss < np.inf:
        return tree, np.inf
    damping = FIRST_DAMPING
    for _ in range(steps if trace.theta else 0):
        jacobian = trace.jacobian(problem.slope(point.output))
        step, before = _stepper(jacobian, point.residual), point.loss
        for _ in range(RETRIES):
            tried = _evaluate(trace, point.theta + step(damping))
            if before <= tried.loss < np.inf:
                tried = _with_outer_coefficients_solved(trace, tried)
            if tried.loss < before:
                point, damping = tried, max(damping / 10, 1e-15)
                break
            damping = max(damping * 20, min(1e-4, 0.1 * before**2))
        gained = before - point.loss
        if gained <= tolerance * point.loss or point.loss - 2 * gained > goal or point.loss < SETTLED:
            break
    return trace.at(point.theta.tolist()), point.loss


def _evaluate(trace: Trace, theta: np.ndarray) -> _Point:
    output = trace.problem.output(trace.root.forward(theta.tolist()))
    residual = trace.problem.residual(output)
    return _Point(theta, output, residual, float(residual @ residual))


def _stepper(jacobian: np.ndarray, residual: np.ndarray) -> Callable[[float], np.ndarray]:
    """From a damping λ to the step (JJᵀ + λ·diag JJᵀ)⁻¹ J r."""
    gram, scales = unit_gram(jacobian)
    gradient = scales * (jacobian @ residual)
    return lambda damping: scales * lapack.dposv(gram + damping * np.eye(len(gram)), gradient)[1]


def _with_outer_coefficients_solved(trace: Trace, point: _Point) -> _Point:
    """Variable projection. A good step in the inner constants often fails only because the outer ones lag."""
    root = trace.root
    columns = {term.slot: term.product for term in root.children if term.slot is not None}
    if root.slot is not None:
        columns[root.slot] = np.ones(len(point.residual))
    if not columns:
        return point
    theta = point.theta.copy()
    jacobian = np.array(list(columns.values())) * trace.problem.slope(point.output)
    theta[list(columns)] += _stepper(jacobian, point.residual)(1e-13)
    return _evaluate(trace, theta)
