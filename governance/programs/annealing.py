"""The paper's inducer: simulated annealing over expression trees, for any loss and any size limit."""

import math
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from governance.programs.language import (
    Cells,
    Condition,
    Constant,
    Logic,
    children,
    choice,
    negate,
    replace_at,
    size,
    walk,
)
from governance.programs.scoring import Loss

STEPS = 4000
HEAT = 0.1  # the temperature's scale, as a share of the loss between a constant and a perfect program


def anneal(
    predicates: Sequence[Condition],
    cells: Cells,
    decisions: np.ndarray,
    max_size: int,
    *,
    loss: Loss,
    seed: int,
    start: Condition | None = None,
    steps: int = STEPS,
    heat: float = HEAT,
) -> Iterator[Condition]:
    """Yield each program that beats all before it, by a lower loss or else a smaller size.

    The temperature at step k is proportional to 1 / log(k + 2). A proposal is refused if it is over
    `max_size`, or if it does not give `decisions[0]` for the first row of `cells`.
    """
    random = Random(seed)
    constant = Constant(bool(decisions[0]))
    literals = [Constant(True), Constant(False), *predicates, *map(negate, predicates)]
    scale = heat * (abs(loss(decisions, cells.truth(constant)) - loss(decisions, decisions)) or 1.0)
    current = start or constant
    energy, nodes = best = loss(decisions, cells.truth(current)), size(current)
    parts = list(walk(current))
    yield current
    for step in range(steps):
        path, part = random.choice(parts)
        proposal = replace_at(current, path, _move(part, literals, max_size - nodes, random))
        answers = cells.truth(proposal)
        if answers[0] != decisions[0]:
            continue
        rise = (proposed := loss(decisions, answers)) - energy
        if rise <= 0 or random.random() < math.exp(-rise * math.log(step + 2) / scale):
            current, energy, nodes, parts = proposal, proposed, size(proposal), list(walk(proposal))
            if (energy, nodes) < best:
                best = energy, nodes
                yield current


def _move(node: Condition, literals: Sequence[Condition], room: int, random: Random) -> Condition:
    """`node` grown by at most `room` nodes, shrunk to one of its children, or with its top replaced."""
    below = children(node)
    move = random.choice(["replace", *["grow"] * (room >= 2), *["shrink"] * bool(below)])
    if move == "grow":
        return _grow(node, literals, room, random)
    if not below:
        return random.choice(literals)
    if move == "shrink":
        return random.choice(below)
    if random.random() < 0.5:
        # A new top over one child lets a program at its size limit change shape without first getting worse.
        kept = random.choice(below)
        return _grow(kept, literals, room + size(node) - size(kept), random)
    if isinstance(node, Logic):
        return Logic("or" if node.operator == "and" else "and", below)
    return choice(random.sample(below, 3))


def _grow(node: Condition, literals: Sequence[Condition], room: int, random: Random) -> Condition:
    if room >= 3 and random.random() < 1 / 3:
        return choice(random.sample([node, random.choice(literals), random.choice(literals)], 3))
    return Logic("and" if random.random() < 0.5 else "or", (node, random.choice(literals)))
