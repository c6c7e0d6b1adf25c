"""What an edit would gain if the equation were linear in its constants, which costs far less than trying it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from governance.metamodel.expression import Sum
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.trace import LeafPart, Part, SumPart, TermPart, Trace
from governance.metamodel.search.tuning import Fit, unit_gram

RIDGE = 1e-7
NOVELTY = 3e-4  # float32 cannot tell a direction with a smaller share outside the Jacobian from one inside


@dataclass(frozen=True)
class Move:
    gain: float  # the estimated fall in loss
    cost: float  # the estimated rise in size
    build: Callable[[], Sum]
    key: Hashable  # the same for the same idea in a later round


class Linearised:
    """A fit with each part's value and adjoint, and an orthonormal basis Q = WJ of its Jacobian."""

    def __init__(self, fit: Fit, problem: Problem) -> None:
        self.fit, self.problem = fit, problem
        self.trace = trace = Trace(fit.tree, problem)
        output = problem.output(trace.root.forward(trace.theta))
        jacobian = trace.jacobian(problem.slope(output))
        for part in trace.parts:
            if isinstance(part, LeafPart):
                part.adjoint = part.parent.adjoint_of(part)
        gram, scales = unit_gram(jacobian)
        lower = lapack.dpotrf(gram + RIDGE * np.eye(len(gram)), lower=True)[0]
        self._whitener = lapack.dtrtri(lower, lower=True)[0] if len(gram) else gram
        self.basis = ((self._whitener * scales) @ jacobian).astype(np.float32)
        residual = problem.residual(output).astype(np.float32)
        self.residual = residual - (self.basis @ residual) @ self.basis
        self.sums = [part for part in trace.parts if isinstance(part, SumPart)]
        self.terms = [part for part in trace.parts if isinstance(part, TermPart)]

    def novelty(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For columns c of shape (k, rows): r·c and |c⊥|². Adding m·c gains 2m·r·c − m²·|c⊥|²."""
        whole = _dots(columns, columns)
        inside = columns @ self.basis.T
        return columns @ self.residual, np.maximum(whole - _dots(inside, inside), NOVELTY * whole + 1e-30)

    def exchange(self, removed: np.ndarray, lost: Sequence[Sequence[int]], added: np.ndarray) -> np.ndarray:
        """The gain of each of k edits that take `removed` (k, rows) out of the weighted output.

        The constants `lost` go with it, and the others are tuned again along with a new one, the coefficient
        of `added` (k, rows). A constant that is lost gives back its direction: with δ the Gauss–Newton step
        and H⁻¹ = WᵀW, holding δ_S at 0 costs δ_Sᵀ ([H⁻¹]_SS)⁻¹ δ_S.
        """
        count, width = len(self._whitener), max(1, *map(len, lost))
        slots = np.array([[*some, *range(count + len(some), count + width)] for some in lost])
        inverse = np.eye(count + width)
        inverse[:count, :count] = self._whitener.T @ self._whitener
        inside = np.stack([removed @ self.basis.T, added @ self.basis.T], axis=1)
        steps = np.pad(inside @ self._whitener, ((0, 0), (0, 0), (0, width)))
        steps = np.take_along_axis(steps, slots[:, None], axis=2)
        held = steps @ np.linalg.solve(inverse[slots[:, :, None], slots[:, None]], steps.mT)
        explained = inside @ inside.mT - held
        whole = _dots(added, added)
        rise = 2 * (removed @ self.residual) + _dots(removed, removed) - explained[:, 0, 0]
        overlap = added @ self.residual + _dots(added, removed) - explained[:, 0, 1]
        return overlap**2 / np.maximum(whole - explained[:, 1, 1], NOVELTY * whole + 1e-30) - rise


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vecdot(first, second)


def mean(values: np.ndarray, adjoint: np.ndarray) -> float:
    """The mean over the rows where a change would show."""
    return float((adjoint * values) @ adjoint / (adjoint @ adjoint + 1e-300))


def owned(part: Part) -> list[int]:
    """The constants that go when `part` goes: its own, and the nearest coefficient that scales it."""
    above: Part | None = part
    while above is not None and not (isinstance(above, TermPart) and above.slot is not None):
        above = above.parent
    scale = [] if above is None or above is part or above.slot is None else [above.slot]
    return [*part.slots, *scale]


def is_alone(factor: Part) -> bool:
    """Whether it is the only factor of its term, so that the Sum above can absorb a shift in it."""
    return isinstance(factor.parent, TermPart) and len(factor.parent.children) == 1


def regress(part: Part, values: np.ndarray, residual: np.ndarray | float = 0.0) -> tuple[float, float]:
    """The slope and shift that make `values` the best stand-in for `part`, with the rest held still."""
    centre, level = mean(values, part.adjoint), mean(part.value, part.adjoint)
    column = part.adjoint * (values - centre)
    slope = float(column @ (part.adjoint * (part.value - level) + residual) / (column @ column + 1e-300))
    return slope, level - slope * centre


def signature(part: Part) -> Hashable:
    """Names a part by what tuning leaves alone."""
    return part.signature
