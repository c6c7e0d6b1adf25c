"""From an audit's rows and observations to its views."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from governance.auditing.views.agreement import make_bands, roc_points
from governance.auditing.views.baseline import fit_linear
from governance.auditing.views.curves import make_curves
from governance.auditing.views.records import Fit, Roc, TermEffect, Views, Weight
from governance.gate import Measures, Observations, decisions, r2_of
from governance.gate.agreement import class_agreements, lowest_agreement
from governance.gate.closeness import squared_errors
from governance.metamodel import Metamodel
from governance.tabular import MIN_SHARED, BlackBox, significant, swap

MAX_CALLS = 30_000
MAX_CELLS = 6_000_000  # a wide table gets fewer calls
SAMPLE = 3000  # of the fitting rows, for the baseline and the terms
MIN_BASELINE_ROWS = 40
INTERACTIONS = 6
NEGLIGIBLE = 0.002  # of the score's standard deviation
INTERACTION_ROWS = 300
SUSPECTS = 12  # the features that the error is traced to
SUSPECT_ROWS = 500


def make_views(
    box: BlackBox,
    equation: Metamodel,
    observations: Observations,
    fitting: pd.DataFrame,
    measures: Measures,
    *,
    seed: int,
    max_calls: int | None = None,
) -> Views:
    """All that the report draws, from at most `max_calls` rows sent to the model.

    A view that the budget cannot pay for is left out. Nothing here bears on the verdict.
    """
    rng = np.random.default_rng([seed, 2])
    calls = min(MAX_CALLS if max_calls is None else max_calls, MAX_CALLS, MAX_CELLS // fitting.shape[1])
    measured = [one.feature for one in measures.importances if one.features == 1 and one.model + one.equation]
    ranked = list(dict.fromkeys([*measured, *equation.features]))
    every = list(dict.fromkeys([*ranked, *(feature.name for feature in equation.schema.features)]))
    sample = fitting.iloc[rng.permutation(len(fitting))[:SAMPLE]].reset_index(drop=True)

    linear = None
    if len(rows := sample[: calls // 4]) >= MIN_BASELINE_ROWS:
        linear = _fit(fit_linear(equation, rows, box(rows), every), observations, measures)
    real = observations.real
    model, surrogate = (decisions(one, box.task, measures.cut_off) for one in (real.model, real.equation))
    bands = make_bands(real.model, real.equation, model != surrogate, real.clusters.base)
    return Views(
        curves=make_curves(box, equation, fitting, ranked, rng, calls // 2),
        interactions=_interactions(equation, sample[:INTERACTION_ROWS]),
        terms=_term_effects(equation, sample),
        bands=() if box.labels_only else bands,
        rocs=() if box.task == "regression" else tuple(_rocs(observations, model, surrogate)),
        sizes=tuple(_fit(one, observations, measures) for one in (*equation.smaller, equation)),
        linear=linear,
        error_sources=_error_sources(box, equation, observations, ranked[:SUSPECTS], rng, calls // 4),
    )


def _fit(equation: Metamodel, seen: Observations, measures: Measures) -> Fit:
    if not seen.labels_only:
        return Fit(equation.size, r2_of(seen, equation.predict), r2_of(seen, equation.predict, probes=True))
    agreements = []
    for on in (seen.real, seen.probes):
        decided, repeated = (
            decisions(one, seen.task, measures.cut_off) for one in (on.model, equation.predict(on.frame))
        )
        agreements.append(lowest_agreement(class_agreements(decided, repeated, on.clusters), on.clusters))
    return Fit(equation.size, *agreements)


def _rocs(seen: Observations, decided: np.ndarray, repeated: np.ndarray) -> Iterator[Roc]:
    """`decided` are the model's decisions, and `repeated` the equation's."""
    real = seen.real
    if points := roc_points(real.equation, decided, real.clusters.base):
        yield Roc("equation", "decisions", *points)
    if seen.labels is not None:
        known = np.isfinite(seen.labels)
        equation = real.equation
        if seen.labels_only:  # as in the gate's AUC gap, labels stand against labels
            equation = repeated if seen.task == "binary" else np.eye(equation.shape[1])[repeated]
        scorers: dict[Literal["model", "equation"], np.ndarray] = {"model": real.model, "equation": equation}
        for scorer, scores in scorers.items():
            if points := roc_points(scores[known], seen.labels[known], real.clusters.base[known]):
                yield Roc(scorer, "labels", *points)


def _term_effects(equation: Metamodel, rows: pd.DataFrame) -> tuple[tuple[TermEffect, ...], ...]:
    inputs = equation.inputs(rows)

    def effect(values: np.ndarray) -> TermEffect:
        spread = float(np.abs(values - values.mean()).mean())
        return TermEffect(significant(spread, 3), round(float(np.mean(values != 0)), 3))

    return tuple(tuple(effect(term.evaluate(inputs)) for term in one.terms) for one in equation.expressions)


def _interactions(equation: Metamodel, rows: pd.DataFrame) -> tuple[Weight, ...]:
    strongest = equation.interactions(rows).head(INTERACTIONS).items()
    floor = NEGLIGIBLE * float(equation.scores(rows).std(axis=0).mean())
    return tuple(Weight(names, significant(weight, 3)) for names, weight in strongest if weight > floor)


def _error_sources(
    box: BlackBox,
    equation: Metamodel,
    seen: Observations,
    features: Sequence[str],
    rng: np.random.Generator,
    max_calls: int,
) -> tuple[Weight, ...]:
    """Each feature's share of the mean squared change in model − equation when it comes from another row.

    That is the error's total Sobol index, normalised, so it counts missed interactions too.
    """
    real, schema = seen.real, equation.schema
    count = min(SUSPECT_ROWS, max_calls // max(1, len(features)))
    if not features or min(count, real.clusters.count) < MIN_SHARED:
        return ()
    base = np.tile(np.resize(rng.permutation(len(real.frame)), count), len(features))
    swapped = np.array([[one.name == name for one in schema.features] for name in features])
    donor = rng.integers(len(real.frame), size=len(base))
    probes = swap(real.frame, schema, base, donor, swapped.repeat(count, axis=0))
    changes = squared_errors(box(probes) - equation.predict(probes), (real.model - real.equation)[base])
    totals = changes.reshape(len(features), count).mean(axis=1)
    if totals.sum() <= 1e-12 * real.model.var():  # an exact equation leaves only rounding to share out
        return ()
    shares = zip(features, (totals / totals.sum()).round(3).tolist(), strict=True)
    return tuple(Weight((name,), share) for name, share in sorted(shares, key=lambda pair: -pair[1]) if share)
