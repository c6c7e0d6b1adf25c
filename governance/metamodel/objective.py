"""The model's outputs as one problem for each equation, under each link."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from governance.metamodel.expression import Sum
from governance.metamodel.model import Link
from governance.metamodel.sampling import Sample
from governance.metamodel.search.problem import Problem


@dataclass(frozen=True)
class Objective:
    sample: Sample
    link: Link

    @cached_property
    def _scale(self) -> np.ndarray:
        """Makes the loss 1 − R², with the classes' errors and variances each added up."""
        outputs, weights = self.sample.outputs, self.sample.weights
        variance = np.sum(weights @ (outputs - weights @ outputs) ** 2)
        return np.sqrt(weights / (variance or 1.0))

    def constants(self) -> list[Sum]:
        if self.link != "softmax":
            return [self.problem([], 0).best_constant()]
        return [Sum(float(np.log(share + 1e-9))) for share in self.sample.weights @ self.sample.outputs]

    def problem(self, trees: list[Sum], place: int) -> Problem:
        """That of one equation, on all rows, while the others stay as they are in `trees`.

        Under the softmax, class k has p = logistic(sₖ − log Σⱼ exp sⱼ) and each other class (1 − p)·qⱼ, where q
        is the softmax of the others alone. The squared error of all classes is then a parabola in p, so this
        is a binary problem with an offset, a weight and a target of its own.
        """
        inputs, outputs = self.sample.inputs, self.sample.outputs
        if self.link != "softmax":
            return Problem(inputs, outputs, self._scale, self.link)
        scores = np.array([np.broadcast_to(tree.evaluate(inputs), len(outputs)) for tree in trees]).T
        others = np.delete(scores, place, axis=1)
        q = softmax(others, axis=1)
        weight = 1 + (q * q).sum(axis=1)
        target = (outputs[:, place] + (q * (q - np.delete(outputs, place, axis=1))).sum(axis=1)) / weight
        return Problem(inputs, target, self._scale * np.sqrt(weight), "logit", -logsumexp(others, axis=1))

    def split(self, problem: Problem) -> tuple[Problem, Problem]:
        """Its training rows and its validation rows."""
        held = self.sample.validation
        return problem.take(np.flatnonzero(~held)), problem.take(np.flatnonzero(held))
