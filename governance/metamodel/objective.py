"""The model's outputs as one problem for each equation, under each link."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit, logsumexp, softmax

from governance.metamodel.expression import Sum
from governance.metamodel.links import Link, to_output
from governance.metamodel.sampling import REAL_SHARE, Sample
from governance.metamodel.search.formulas import linear
from governance.metamodel.search.problem import EXACT, Problem

FIRST_LINEAR_ROWS = 1000
PROBE_GAP = 0.02  # in R², between real rows and probes: a wider one raises the probes' share of the weight
MAX_PROBE_SHARE = 0.6


@dataclass(frozen=True)
class Objective:
    sample: Sample
    link: Link

    @cached_property
    def _scale(self) -> np.ndarray:
        """Makes the loss 1 − R², with the classes' errors and variances each added up."""
        outputs, weights = self.sample.outputs, self.sample.weights
        means = weights @ outputs
        variance = np.sum(
            weights @ (outputs - means) ** 2 + 1e-18 * means**2
        )  # a constant has rounding error
        return np.sqrt(weights / (variance or 1.0))

    def constants(self) -> list[Sum]:
        if self.link != "softmax":
            return [self.problem([], 0).best_constant()]
        return [Sum(float(np.log(share + 1e-9))) for share in self.sample.weights @ self.sample.outputs]

    def linear(self, max_size: int) -> list[Sum]:
        """The equations of a model that is linear inside this link, if they fit the budget, or else nothing.

        Rows with a level too rare to be named are left out, since no equation could be exact on them.
        """
        inputs = self.sample.inputs
        rare = np.zeros(len(self._scale), dtype=bool)
        for name, values in inputs.values.items():
            rare |= (values < 0) & ~inputs.missing[name] & (inputs.schema[name].kind == "category")
        named = np.flatnonzero(~rare)
        for rows in (named[:FIRST_LINEAR_ROWS], named):  # most models fail on the first few rows
            trees = linear(inputs.take(rows), *self._inside_link(rows), max_size) if len(rows) else []
            if not trees or not self._errors(trees)[rows].sum() < EXACT * len(rows) / len(rare):
                return []
        return trees if all(tree.size <= max_size for tree in trees) else []

    def _inside_link(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores (rows, equations), and weights that follow the link's slope: an output of 0 has no say."""
        outputs = self.sample.outputs[rows].reshape(len(rows), -1)
        if self.link == "identity":
            return outputs, np.ones(len(rows))
        if self.link == "logit":
            scores, weights = logit(outputs), (outputs * (1 - outputs))[:, 0]
        else:
            scores, weights = np.log(outputs), outputs.min(axis=1).clip(0)
        if self.link == "softmax":
            scores, weights = scores - scores.mean(axis=1, keepdims=True), np.sqrt(weights)
        return np.where(weights[:, None] > 0, scores, 0), weights

    def rebalanced(self, trees: list[Sum]) -> "Objective":
        """With more weight on the probes if `trees` fit them much worse than real rows, and less if not.

        Such a gap means that the equations lean on correlations between features, which the model does not.
        """
        errors, weights, probe = self._errors(trees), self.sample.weights, self.sample.probe
        share = weights[probe].sum()
        gap = errors[probe].sum() / share - errors[~probe].sum() / (1 - share)
        wanted = np.clip(share * gap / PROBE_GAP, 1 - REAL_SHARE, MAX_PROBE_SHARE)
        weights = weights * np.where(probe, wanted / share, (1 - wanted) / (1 - share))
        return Objective(replace(self.sample, weights=weights), self.link)

    def loss(self, trees: list[Sum]) -> float:
        """1 − R² on all rows."""
        return float(self._errors(trees).sum())

    def _errors(self, trees: list[Sum]) -> np.ndarray:
        errors = to_output(self._scores(trees), self.link) - self.sample.outputs.reshape(len(self._scale), -1)
        return self._scale**2 * (errors**2).sum(axis=1)

    def _scores(self, trees: list[Sum]) -> np.ndarray:
        return np.array(
            [np.broadcast_to(tree.evaluate(self.sample.inputs), len(self._scale)) for tree in trees]
        ).T

    def problem(self, trees: list[Sum], place: int) -> Problem:
        """That of one equation, on all rows, while the others stay as they are in `trees`.

        Under the softmax, class k has p = logistic(sₖ − log Σⱼ exp sⱼ) and each other class j has (1 − p)·qⱼ,
        where q is the softmax of the others alone. The squared error of all classes is then a parabola in p,
        so this is a binary problem with an offset, a weight and a target of its own.
        """
        inputs, outputs = self.sample.inputs, self.sample.outputs
        if self.link != "softmax":
            return Problem(inputs, outputs, self._scale, self.link)
        others = np.delete(self._scores(trees), place, axis=1)
        q = softmax(others, axis=1)
        weight = 1 + (q * q).sum(axis=1)
        target = (outputs[:, place] + (q * (q - np.delete(outputs, place, axis=1))).sum(axis=1)) / weight
        return Problem(inputs, target, self._scale * np.sqrt(weight), "logit", -logsumexp(others, axis=1))

    def training(self, trees: list[Sum], place: int) -> Problem:
        return self.problem(trees, place).take(np.flatnonzero(~self.sample.validation))

    def validation(self, trees: list[Sum], place: int) -> Problem:
        """With probes counting as much as real rows, of which a small table holds out too few to judge by."""
        held = np.flatnonzero(self.sample.validation)
        problem = self.problem(trees, place).take(held)
        return replace(
            problem, scale=problem.scale * np.sqrt(self.sample.weights.mean() / self.sample.weights[held])
        )
