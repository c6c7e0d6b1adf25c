"""What one equation is fitted to: weighted squared error on the model's output scale."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Literal

import numpy as np

from governance.metamodel.expression import Inputs, Leaf, Sum

EXACT = 1e-12  # a loss below this is rounding error, even for a model that computes in float32
MAX_STEP = 20  # on the logit scale


@dataclass(frozen=True, eq=False)
class Problem:
    """loss = Σ (scale · (target − link(score + offset)))², scaled so that the loss is 1 − R²."""

    inputs: Inputs
    target: np.ndarray
    scale: np.ndarray
    link: Literal["identity", "log", "logit"]
    offset: np.ndarray | None = None  # under a softmax, what the other classes contribute

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def leaf(self) -> Callable[[Leaf], np.ndarray]:
        """The values of a column or a test."""
        inputs = self.inputs
        return lru_cache(maxsize=1000)(lambda leaf: leaf.evaluate(inputs))

    @cached_property
    def ranks(self) -> Callable[[str], tuple[np.ndarray, np.ndarray]]:
        """A column's distinct values in order, and each row's place among them."""
        values = self.inputs.values
        return cache(lambda column: np.unique(values[column], return_inverse=True))

    def output(self, score: np.ndarray) -> np.ndarray:
        if self.offset is not None:
            score = score + self.offset
        if self.link == "logit":
            return 1 / (1 + np.exp(-score))
        return np.exp(score) if self.link == "log" else score

    def residual(self, output: np.ndarray) -> np.ndarray:
        return self.scale * (self.target - output)

    def slope(self, output: np.ndarray) -> np.ndarray:
        """∂(scale · output) / ∂score.

        Where the logistic curve is flat but wrong, the true slope would ask for a step of millions. There it
        is raised to ask for MAX_STEP.
        """
        if self.link == "logit":
            return self.scale * np.maximum(output * (1 - output), np.abs(self.target - output) / MAX_STEP)
        return self.scale * output if self.link == "log" else self.scale

    def loss(self, tree: Sum) -> float:
        residual = self.residual(self.output(tree.evaluate(self.inputs)))
        return float(np.nan_to_num(residual @ residual, nan=np.inf))

    def best_constant(self) -> Sum:
        mean = float(np.average(self.target, weights=self.scale**2))
        if self.link == "logit":
            mean = min(max(mean, 1e-9), 1 - 1e-9)
            return Sum(float(np.log(mean / (1 - mean)) - (0 if self.offset is None else self.offset.mean())))
        return Sum(float(np.log(mean)) if self.link == "log" else mean)

    def informative(self, tree: Sum, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Problem]:
        """About `count` rows and the problem on them, weighted so that its loss estimates this one's.

        Rows that `tree` fits badly, or where the link is steep, are likelier to be drawn: a few thousand of
        them then say nearly as much as all.
        """
        output = self.output(np.broadcast_to(tree.evaluate(self.inputs), len(self)))
        parts = (self.residual(output) ** 2, self.slope(output) ** 2, self.scale**2)
        need = np.sqrt(
            sum(
                share * part / (part.mean() + 1e-300)
                for share, part in zip((1, 0.5, 0.05), parts, strict=True)
            )
        )
        chance = np.ones(len(self))
        if count < len(self):
            for _ in range(4):  # what cannot go to the rows that are certain goes to the others
                chance = np.minimum(1, need * count / need.sum())
                need = np.minimum(need, need.sum() / count)
        rows = np.flatnonzero(np.diff(np.floor(np.r_[0, chance.cumsum()] + rng.random())))
        return rows, replace(self.take(rows), scale=self.scale[rows] / np.sqrt(chance[rows]))

    def take(self, rows: np.ndarray) -> Problem:
        """The same problem on some of its rows, with a loss on the same scale."""
        scale = self.scale[rows] * (np.linalg.norm(self.scale) / np.linalg.norm(self.scale[rows]))
        offset = None if self.offset is None else self.offset[rows]
        return replace(
            self, inputs=self.inputs.take(rows), target=self.target[rows], scale=scale, offset=offset
        )
