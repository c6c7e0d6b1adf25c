"""An equation laid out for arithmetic: each node's values on the rows, and exact derivatives.

The free constants form one vector θ. A coefficient of 1, a constant of 0 and a parameter that is a simple
fraction are not free: they cost no node, or they keep the equation in its space.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from governance.meijer.catalogue import FAMILIES, as_fraction
from governance.metamodel.expression import Apply, Factor, Leaf, Sum, Term
from governance.metamodel.search.algebra import OPPOSITE
from governance.metamodel.search.problem import Problem


class Trace:
    """The parts of one tree, parents first, and the values that θ starts from."""

    def __init__(self, tree: Sum, problem: Problem) -> None:
        self.problem = problem
        self.theta: list[float] = []
        self.parts: list[Part] = []
        self.root = SumPart(tree, None, self)

    def free(self, value: float) -> int:
        self.theta.append(value)
        return len(self.theta) - 1

    def part(self, factor: Factor, parent: Part) -> Part:
        if isinstance(factor, Sum):
            return SumPart(factor, parent, self)
        return (ApplyPart if isinstance(factor, Apply) else LeafPart)(factor, parent, self)

    def jacobian(self, slope: np.ndarray) -> np.ndarray:
        """slope · ∂score/∂θ with shape (len(θ), rows), at the θ of the last `forward`."""
        jacobian = np.empty((len(self.theta), len(slope)), dtype=slope.dtype)
        self.root.backward(slope, jacobian)
        return jacobian

    def at(self, theta: list[float]) -> Sum:
        """The tree with other constants."""
        return self.root.at(theta)

    def edited(self, edits: Mapping[Part, Any]) -> Sum:
        return self.root.edited(edits)


class Part:
    """`value` is set by `forward`. `adjoint`, slope · ∂score/∂value, is set by `backward`."""

    node: Any
    value: Any
    adjoint: np.ndarray
    children: Sequence[Part]
    slot: int | None = None  # of its own constant in θ
    slots: range  # of all constants in it

    def __init__(self, node: Factor | Term, parent: Part | None, trace: Trace) -> None:
        self.node, self.parent = node, parent
        self.place, first = len(trace.parts), len(trace.theta)
        trace.parts.append(self)
        self.children = self._lay_out(trace)
        self.places, self.slots = range(self.place, len(trace.parts)), range(first, len(trace.theta))
        self.own = None if self.slot is None else trace.theta[self.slot]

    @cached_property
    def signature(self) -> int:
        """Names the part by its form, which tuning leaves alone."""
        name = getattr(self.node, "column", None) or getattr(self.node, "family", None)
        return hash((type(self.node), name, *(child.signature for child in self.children)))

    def _lay_out(self, trace: Trace) -> list[Part]:
        raise NotImplementedError

    def forward(self, theta: list[float]) -> Any:
        raise NotImplementedError

    def backward(self, adjoint: np.ndarray, jacobian: np.ndarray) -> None:
        raise NotImplementedError

    def given(self, child: Part, values: Any) -> Any:
        """Its values if one child had others."""
        raise NotImplementedError

    def _rebuilt(self, own: float | None, children: list[Any]) -> Any:
        raise NotImplementedError

    def at(self, theta: list[float]) -> Any:
        own = None if self.slot is None else theta[self.slot]
        return self._rebuilt(own, [child.at(theta) for child in self.children])

    def edited(self, edits: Mapping[Part, Any]) -> Any:
        """Its node with some parts replaced, sharing those that hold none of them."""
        if self in edits:
            return Term(1.0, (edits[self],)) if isinstance(self, TermPart) else edits[self]
        if not any(map(self.holds, edits)):
            return self.node
        return self._rebuilt(self.own, [child.edited(edits) for child in self.children])

    @cached_property
    def address(self) -> tuple[int, int]:
        """Its signature, and that of the equation's term that holds it."""
        top = self
        while top.parent is not None and top.parent.parent is not None:
            top = top.parent
        return self.signature, top.signature

    def carried(self, values: Any, ancestor: Part) -> Any:
        """The values of `ancestor` if this part had `values`."""
        if self is ancestor or self.parent is None:
            return values
        return self.parent.carried(self.parent.given(self, values), ancestor)

    def holds(self, other: Part) -> bool:
        return other.place in self.places


class LeafPart(Part):
    node: Leaf
    parent: TermPart

    def _lay_out(self, trace: Trace) -> list[Part]:
        self.value = trace.problem.leaf(self.node)
        return []

    def forward(self, theta: list[float]) -> np.ndarray:
        return self.value

    def _rebuilt(self, own: float | None, children: list[Any]) -> Leaf:
        return self.node


class SumPart(Part):
    node: Sum
    children: list[TermPart]

    def _lay_out(self, trace: Trace) -> list[Part]:
        if self.node.constant or not self.node.terms:
            self.slot = trace.free(self.node.constant)
        return [TermPart(term, self, trace) for term in self.node.terms]

    def forward(self, theta: list[float]) -> Any:
        values: list[Any] = [term.forward(theta) for term in self.children]
        if self.slot is not None:
            values.append(theta[self.slot])
        self.value = values[0] if len(values) == 1 else values[0] + values[1]
        for value in values[2:]:
            self.value += value
        return self.value

    def backward(self, adjoint: np.ndarray, jacobian: np.ndarray) -> None:
        self.adjoint = adjoint
        if self.slot is not None:
            jacobian[self.slot] = adjoint
        for term in self.children:
            term.backward(adjoint, jacobian)

    def given(self, child: Part, values: Any) -> Any:
        return self.value - child.value + values

    def _rebuilt(self, own: float | None, children: list[Any]) -> Sum:
        return Sum(own or 0.0, tuple(children))


class TermPart(Part):
    node: Term
    parent: SumPart

    def _lay_out(self, trace: Trace) -> list[Part]:
        if self.node.coefficient != 1:
            self.slot = trace.free(self.node.coefficient)
        return [trace.part(factor, self) for factor in self.node.factors]

    def forward(self, theta: list[float]) -> np.ndarray:
        self.product = self.children[0].forward(theta)
        for factor in self.children[1:]:
            self.product = self.product * factor.forward(theta)
        self.coefficient = 1.0 if self.slot is None else theta[self.slot]
        self.value = self.product if self.slot is None else self.coefficient * self.product
        return self.value

    def backward(self, adjoint: np.ndarray, jacobian: np.ndarray) -> None:
        self.adjoint = adjoint
        if self.slot is not None:
            np.multiply(adjoint, self.product, out=jacobian[self.slot])
        for factor in self.children:
            if not isinstance(factor, LeafPart):
                factor.backward(self.adjoint_of(factor), jacobian)

    def adjoint_of(self, factor: Part) -> np.ndarray:
        adjoint = self.adjoint if self.slot is None else self.adjoint * self.coefficient
        for other in self.children:
            if other is not factor:
                adjoint = adjoint * other.value
        return adjoint

    def given(self, child: Part, values: Any) -> Any:
        return prod(
            (other.value for other in self.children if other is not child), start=self.coefficient * values
        )

    def _rebuilt(self, own: float | None, children: list[Any]) -> Term:
        return Term(1.0 if own is None else own, tuple(children))


class ApplyPart(Part):
    node: Apply
    parent: TermPart

    def _lay_out(self, trace: Trace) -> list[Part]:
        self.family = FAMILIES[self.node.family]
        for parameter in self.node.parameters:
            if self.node.family in OPPOSITE or as_fraction(parameter) is None:
                self.slot = trace.free(parameter)
        return [SumPart(self.node.argument, self, trace)]

    def forward(self, theta: list[float]) -> np.ndarray:
        self.argument = self.children[0].forward(theta)
        self.parameters = self.node.parameters if self.slot is None else (theta[self.slot],)
        self.value = self.family.value(self.argument, *self.parameters)
        return self.value

    def backward(self, adjoint: np.ndarray, jacobian: np.ndarray) -> None:
        self.adjoint = adjoint
        inner = adjoint * self.family.slope(self.argument, *self.parameters)
        if self.family.lowest(*self.parameters) == 0:  # a root is infinitely steep where it starts
            inner[~np.isfinite(inner)] = 0
        self.children[0].backward(inner, jacobian)
        if self.node.family in OPPOSITE:  # the two slopes of max or min add up to 1
            np.subtract(adjoint, inner, out=jacobian[self.slot])
        elif self.slot is not None:
            jacobian[self.slot] = adjoint * self.family.parameter_slopes[0](self.argument, *self.parameters)

    def given(self, child: Part, values: Any) -> Any:
        return self.family.value(np.asarray(values), *self.parameters)

    def _rebuilt(self, own: float | None, children: list[Any]) -> Apply:
        return Apply(self.node.family, children[0], self.node.parameters if own is None else (own,))
