"""Starting points for tuning: each family of the catalogue at a few settings that suit its argument."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from governance.meijer.catalogue import FAMILIES, SPACES, Space
from governance.metamodel.expression import Apply, Sum
from governance.metamodel.search.algebra import OPPOSITE, product, scaled

LOOSE = 1e-3


@dataclass(frozen=True)
class Shape:
    """u^power · family(slope · inner(u) + shift; parameter), where `inner` is another shape or nothing."""

    family: str
    slope: float = 1.0
    shift: float = 0.0
    parameters: tuple[float, ...] = ()
    inner: Shape | None = None
    power: float = 0.0

    def values(self, u: np.ndarray) -> np.ndarray:
        inner = u if self.inner is None else self.inner.values(u)
        inner = inner if self.slope == 1 else self.slope * inner
        values = FAMILIES[self.family].value(inner + self.shift if self.shift else inner, *self.parameters)
        return values * u**self.power if self.power else values

    def applied(self, u: Sum) -> Sum:
        inner = u if self.inner is None else self.inner.applied(u)
        function = Apply(self.family, scaled(inner, self.slope, self.shift), self.parameters)
        return product(Apply("power", u, (self.power,)), function) if self.power else product(function)


def lies_in(family: str, parameters: tuple[float, ...], space: Space) -> bool:
    return SPACES.index(FAMILIES[family].space(*parameters)) <= SPACES.index(space)


Kinds = dict[str, list[Shape]]


def kinks(knots: list[float]) -> Kinds:
    """Piecewise linear, with corners at the knots."""
    few = knots[:: 1 + len(knots) // 10]
    return {
        "hinge": [Shape(family, parameters=(t,)) for family in OPPOSITE for t in knots],
        "vee": [Shape("abs", shift=-t) for t in knots],
        "ramp": [
            Shape("min", parameters=(top,), inner=Shape("max", parameters=(bottom,)))
            for bottom, top in combinations(few, 2)
        ],
    }


def curves(knots: list[float], low: float, high: float, spread: float, space: Space) -> Kinds:
    """Smooth, and with one turn at most."""
    few = knots[:: 1 + len(knots) // 8]
    loose = _loose(space)
    shifts = [share * spread - low for share in (0.03, 0.3, 1.5)]
    rates = [rate / spread for rate in (-3.0, -1.0, -0.3, 0.3, 1.0)]
    return {
        "parabola": [Shape("power", shift=-t, parameters=(2.0,)) for t in few],
        "sigmoid": [Shape("tanh", k / spread, -k * t / spread) for t in few for k in (0.7, 2.0, 6.0)],
        "exponential": [Shape("exp", rate) for rate in rates if abs(rate) * max(-low, high) < 60],
        "logarithm": [Shape("log", shift=shift) for shift in shifts],
        "power": [
            Shape("power", parameters=(p + loose,))
            for p in (-2.0, -1.0, -0.5, 0.25, 0.5, 1.5, 2.0, 3.0)
            if low > 0 or (low == 0 and p > 0)
        ],
        "monomial": [Shape("power", parameters=(float(p),)) for p in range(2, 4 if loose else 9)],
        "ratio": [
            Shape("power", shift=shift, parameters=(p + loose,)) for shift in shifts for p in (-1.0, -2.0)
        ],
    }


def waves(low: float, high: float, turns: float) -> Kinds:
    """Sines with up to so many periods in the range."""
    rates = np.arange(0.25, turns, 0.2) * 2 * np.pi / (high - low)
    phases = (np.arange(4) + 0.01) * np.pi / 4
    return {"wave": [Shape("sin", rate, phase) for rate in rates.tolist() for phase in phases.tolist()]}


def specials(knots: list[float], low: float, high: float, spread: float, space: Space) -> Kinds:
    """The rest of the catalogue, which a formula may hold but which seldom explains a table."""
    few, loose = knots[:: 1 + len(knots) // 8], _loose(space)
    steps = [(k / spread, -k * t / spread) for t in few for k in (0.7, 2.0)]
    kinds = {
        "bump": [Shape("exp", -0.5, inner=Shape("power", *step, (2.0,))) for step in steps],
        "peak": [Shape("power", 1.0, 1.0, (loose - 1,), Shape("power", *step, (2.0,))) for step in steps],
        "arctangent": [Shape("atan", *step) for step in steps],
        "error function": [Shape("erf", *step) for step in steps],
    }
    if low < 0:
        return kinds
    powers = [power + loose for power in (0.5, 1.0, 2.0, 3.0)]
    kinds["damped power"] = [Shape("exp", -k / high, power=p) for k in (-1, 1, 2, 4, 8, 16) for p in powers]
    kinds["saturating power"] = [
        Shape("power", 1.0, share * high, (loose - q,), power=p)
        for share in (0.1, 0.3, 1, 3)
        for q in (1.0, 2.0, 3.0)
        for p in powers
    ]
    for kind in ("damped power", "saturating power"):  # one constant fewer to tune makes a wider valley
        kinds[f"{kind} 1"] = [replace(shape, power=1.0) for shape in kinds[kind] if shape.power == powers[1]]
    orders = [order + LOOSE for order in (0.0, 0.5, 1.0, 2.0, 3.0, 4.5)]
    root = Shape("power", parameters=(0.5,))
    for name, inner, top in (("", None, high), (" of a root", root, high**0.5)):
        for family, reaches in (("besselj", range(2, 32)), ("besseli", (1, 3, 8)), ("lowergamma", (1, 3, 8))):
            kinds[family + name] = [
                Shape(family, reach / top, 0.0, (order,), inner) for reach in reaches for order in orders
            ]
    return kinds


def _loose(space: Space) -> float:
    """What moves a parameter off a simple fraction, so that it is tuned, where the space allows."""
    return LOOSE if lies_in("exp", (), space) else 0.0


def within(space: Space, kinds: Kinds) -> Kinds:
    allowed = {
        kind: [shape for shape in shapes if lies_in(shape.family, shape.parameters, space)]
        for kind, shapes in kinds.items()
    }
    return {kind: shapes for kind, shapes in allowed.items() if shapes}


def outer(
    knots: list[float], low: float, high: float, spread: float, space: Space, *, formula: bool
) -> Kinds:
    """Functions to put round a part of an equation."""
    if formula:
        return within(space, curves(knots, low, high, spread, space) | waves(low, high, 2))
    middle = knots[len(knots) // 2]
    return within(
        space,
        {
            "hinge": [
                Shape("max" if t < middle else "min", parameters=(t,)) for t in (*knots, middle - 1e-9)
            ],
            "vee": [Shape("abs", shift=-t) for t in (knots[0], knots[-1])],
            "sigmoid": [Shape("tanh", 0.5 / spread, -0.5 * t / spread) for t in knots[1::2]],
            "exponential": [Shape("exp", k / spread, -k * middle / spread) for k in (-0.4, 0.4)],
            "parabola": [
                Shape("power", shift=-t, parameters=(2.0,)) for t in (knots[0] - spread, knots[-1] + spread)
            ],
        },
    )
