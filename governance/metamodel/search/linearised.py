"""What an edit would gain if the equation were linear in its constants: far cheaper than trying it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from governance.metamodel.expression import Sum
from governance.metamodel.search.problem import Problem
from governance.metamodel.search.trace import ApplyPart, LeafPart, Part, SumPart, TermPart, Trace
from governance.metamodel.search.tuning import Fit, unit_gram

RIDGE = 1e-7
NOVELTY = 3e-4  # float32 cannot tell a direction with a smaller share outside the Jacobian from one inside


class Move(NamedTuple):
    gain: float  # the estimated fall in loss
    cost: float  # the estimated rise in size
    build: Callable[[], Sum]
    key: tuple[Hashable, ...]  # the same for the same idea in a later round; its kind comes last
    plain: bool = False  # it neither nests nor multiplies
    site: Hashable = None  # edits at one site tend to be illegible together


class Linearised:
    """A fit with each part's value and adjoint, and an orthonormal basis Q = WJ of its Jacobian.

    `misfit` is the weighted residual, and `residual` the part of it that no tuning would remove.
    """

    def __init__(self, fit: Fit, problem: Problem) -> None:
        self.fit, self.problem = fit, problem
        self.trace = trace = Trace(fit.tree, problem)
        output = problem.output(trace.root.forward(trace.theta))
        jacobian = trace.jacobian(problem.slope(output))
        for part in trace.parts:
            if isinstance(part, LeafPart):
                part.adjoint = part.parent.adjoint_of(part)
        gram, scales = unit_gram(jacobian)
        self._scales = scales
        lower = lapack.dpotrf(gram + RIDGE * np.eye(len(gram)), lower=True)[0]
        self._whitener = lapack.dtrtri(lower, lower=True)[0] if len(gram) else gram
        self.basis = ((self._whitener * scales) @ jacobian).astype(np.float32)
        self.misfit = problem.residual(output)
        residual = self.misfit.astype(np.float32)
        self.residual = residual - (self.basis @ residual) @ self.basis
        self.sums = [part for part in trace.parts if isinstance(part, SumPart)]
        self.terms = [part for part in trace.parts if isinstance(part, TermPart)]

    @cached_property
    def covariance(self) -> np.ndarray:
        """H⁻¹ in the constants' own units: forcing a·θ to move by d costs d² / aᵀH⁻¹a."""
        return self._whitener.T @ self._whitener * self._scales * self._scales[:, None]

    def misfit_with(self, part: Part, values: np.ndarray | float) -> np.ndarray:
        """The weighted residual if `part` took other values, exact even where the link is flat."""
        return self.problem.residual(self.problem.output(part.carried(values, self.trace.root)))

    def novelty(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For columns c of shape (k, rows): r·c and |c⊥|². Adding m·c gains 2m·r·c − m²·|c⊥|²."""
        whole = np.vecdot(columns, columns)
        inside = columns @ self.basis.T
        return columns @ self.residual, np.maximum(whole - np.vecdot(inside, inside), NOVELTY * whole + 1e-30)

    def exchange(self, removed: np.ndarray, lost: Sequence[Sequence[int]], added: np.ndarray) -> np.ndarray:
        """The gain of each of k edits that take `removed` (k, rows) out of the weighted output.

        The constants `lost` go with it, and the others are tuned again along with a new one, the coefficient
        of `added` (k, rows). A constant that is lost gives back its direction: with δ the Gauss–Newton step
        and H⁻¹ = WᵀW, holding δ_S at 0 costs δ_Sᵀ ([H⁻¹]_SS)⁻¹ δ_S.
        """
        count, width = len(self._whitener), max([1, *map(len, lost)])
        slots = np.array([[*some, *range(count + len(some), count + width)] for some in lost])
        inverse = np.eye(count + width)
        inverse[:count, :count] = self._whitener.T @ self._whitener
        inside = np.stack([removed @ self.basis.T, added @ self.basis.T], axis=1)
        steps = np.pad(inside @ self._whitener, ((0, 0), (0, 0), (0, width)))
        steps = np.take_along_axis(steps, slots[:, None], axis=2)
        held = steps @ np.linalg.solve(inverse[slots[:, :, None], slots[:, None]], steps.mT)
        explained = inside @ inside.mT - held
        whole = np.vecdot(added, added)
        rise = 2 * (removed @ self.residual) + np.vecdot(removed, removed) - explained[:, 0, 0]
        overlap = added @ self.residual + np.vecdot(added, removed) - explained[:, 0, 1]
        return overlap**2 / np.maximum(whole - explained[:, 1, 1], NOVELTY * whole + 1e-30) - rise


def effect(part: Part, values: np.ndarray | float) -> np.ndarray:
    """What the weighted output loses if `part` takes other values: exact inside the link, linear in it."""
    above, through = part.parent, part
    while above is not None:
        through, above = above if isinstance(above, ApplyPart) else through, above.parent
    return through.adjoint * (through.value - part.carried(values, through))


def centred(values: np.ndarray, adjoint: np.ndarray) -> np.ndarray:
    """What `values`, less their mean, would add to the weighted output."""
    return adjoint * (values - mean(values, adjoint))


def mean(values: np.ndarray, adjoint: np.ndarray) -> float:
    """The mean over the rows where a change would show."""
    return float((adjoint * values) @ adjoint / (adjoint @ adjoint + 1e-300))


def owned(part: Part) -> list[int]:
    """The constants that go when `part` goes: its own, and those that scale it in the nearest product.

    Their columns of the Jacobian hold the part itself, and would seem able to bring it back.
    """
    factor = part.parent if isinstance(part, TermPart) else part
    while factor.parent is not None and not isinstance(factor.parent, TermPart):
        factor = factor.parent
    if (term := factor.parent) is None:
        return list(part.slots)
    scales = [term, *(one for one in term.children if one is not factor and isinstance(one, SumPart))]
    return [*part.slots, *(one.slot for one in scales if one.slot is not None)]


def is_alone(factor: Part) -> bool:
    """Whether it is the only factor of its term, so that the Sum above can absorb a shift in it."""
    return isinstance(factor.parent, TermPart) and len(factor.parent.children) == 1


def regress(part: Part, values: np.ndarray, residual: np.ndarray | float = 0.0) -> tuple[float, float]:
    """The slope and shift that make `values` the best stand-in for `part`, with the rest held still."""
    centre, level = mean(values, part.adjoint), mean(part.value, part.adjoint)
    column = part.adjoint * (values - centre)
    slope = float(column @ (part.adjoint * (part.value - level) + residual) / (column @ column + 1e-300))
    return slope, level - slope * centre
