"""From observations to measures."""

from collections.abc import Iterator, Sequence

import numpy as np

from governance.gate.agreement import class_agreements, local_fidelity, lowest_agreement, near_agreement
from governance.gate.catalogue import MEASURES, inapplicable
from governance.gate.closeness import error_quantile, r_squared, squared_errors, too_few
from governance.gate.deciding import decisions, margins
from governance.gate.grouping import group_by
from governance.gate.importance import importance_agreement, importances
from governance.gate.observing import Observations, surrogate_output
from governance.gate.ranking import auc, auc_gap, rank_correlation
from governance.gate.records import (
    Accuracy,
    ClassAgreement,
    CutOff,
    Estimate,
    Importance,
    Measures,
    Segment,
    Slice,
)
from governance.gate.resampling import Clusters, Draws
from governance.gate.slices import worst_slice
from governance.tabular import MIN_SHARED, Predict, Task

SLICED_COLUMNS = 50  # the worst slice is sought among the columns of the most important features


def measure(seen: Observations, local_scores: Sequence[float | None], cut_off: CutOff) -> Measures:
    """Every measure that applies, whether or not a policy checks it, so a stricter one can be judged later.

    `local_scores` are the programs' balanced accuracies, with None for a decision that is stable nearby.
    """
    real, probes, task = seen.real, seen.probes, seen.task
    decided = decisions(real.model, task, cut_off)
    by_class = _by_class(real.model, real.equation, real.clusters, task, cut_off)
    on_probes = _by_class(probes.model, probes.equation, probes.clusters, task, cut_off)
    same = decided == decisions(real.equation, task, cut_off)
    accuracy, gap = _against_labels(seen, cut_off)
    ranked = () if seen.permuted is None else importances(seen.permuted)
    how = {
        "r2": lambda: r_squared(real.model, real.equation, real.clusters, seen.task),
        "probe_r2": lambda: r_squared(probes.model, probes.equation, probes.clusters, seen.task),
        "auc_agreement": lambda: auc(real.equation, decided, real.clusters),
        "auc_gap": lambda: gap,
        "local_fidelity": lambda: local_fidelity(local_scores),
        "decision_agreement": lambda: lowest_agreement(by_class, real.clusters),
        "probe_agreement": lambda: lowest_agreement(on_probes, probes.clusters),
        "cut_off_agreement": lambda: near_agreement(same, margins(real.model, cut_off), real.clusters),
        "rank_correlation": lambda: rank_correlation(real.model, real.equation, real.clusters),
        "error_p99": lambda: error_quantile(real.model, real.equation, real.clusters, 0.99),
        "importance_agreement": lambda: (
            Estimate(note="max_model_calls leaves too few calls to permute the features")
            if seen.permuted is None
            else importance_agreement(seen.permuted)
        ),
    }
    reasons = inapplicable(task, labels_only=seen.labels_only, has_labels=seen.labels is not None)
    return Measures(
        task=task,
        labels_only=seen.labels_only,
        rows=len(decided),
        distinct_rows=real.clusters.count,
        cut_off=cut_off,
        estimates={name: how[name]() for name in MEASURES if name not in reasons},
        not_applicable=reasons,
        classes=tuple(_classes(seen, decided, by_class)),
        accuracy=accuracy,
        segments=tuple(_segments(seen, cut_off)),
        worst_slice=_worst_slice(seen, ranked),
        importances=ranked,
        forbidden=seen.forbidden,
    )


def r2_of(seen: Observations, surrogate: Predict, *, probes: bool = False) -> Estimate:
    """The R² of any other surrogate on the same held-out rows or probes. The model is not called."""
    on = seen.probes if probes else seen.real
    return r_squared(on.model, surrogate_output(surrogate, on.frame, on.model.shape), on.clusters, seen.task)


def _by_class(
    model: np.ndarray, equation: np.ndarray, clusters: Clusters, task: Task, cut_off: CutOff
) -> dict[int, Draws]:
    return class_agreements(decisions(model, task, cut_off), decisions(equation, task, cut_off), clusters)


def _classes(seen: Observations, decided: np.ndarray, by_class: dict[int, Draws]) -> Iterator[ClassAgreement]:
    unnamed: dict[Task, Sequence[object]] = {
        "binary": ("negative", "positive"),
        "multiclass": range(seen.real.model.shape[-1]),
        "regression": ("below the cut-off", "at or above the cut-off"),
    }
    for index, label in enumerate(seen.classes or unnamed[seen.task]):
        rows = decided == index
        agreement = Estimate(note="the model never makes this decision")
        if index in by_class:
            agreement = by_class[index].estimate(seen.real.clusters.distinct(rows))
        yield ClassAgreement(str(label), int(rows.sum()), agreement)


def _against_labels(seen: Observations, cut_off: CutOff) -> tuple[Accuracy | None, Estimate]:
    """The accuracy of model and equation on the labelled rows, and the gap between their AUCs."""
    if seen.labels is None or not (known := np.isfinite(seen.labels)).any():
        return None, Estimate(note="no held-out row has a label")
    labels, model, equation = seen.labels[known], seen.real.model[known], seen.real.equation[known]
    clusters = Clusters.of(seen.real.clusters.base[known])
    if seen.task == "regression":
        return Accuracy(
            "R²",
            r_squared(labels, model, clusters, seen.task),
            r_squared(labels, equation, clusters, seen.task),
        ), Estimate()
    if seen.labels_only:  # like against like: scores rank better than the labels that they lead to
        chosen = decisions(equation, seen.task, cut_off)
        equation = chosen if seen.task == "binary" else np.eye(model.shape[1])[chosen]
    accuracy = Accuracy("AUC", auc(model, labels, clusters), auc(equation, labels, clusters))
    return accuracy, auc_gap(model, equation, labels, clusters)


def _segments(seen: Observations, cut_off: CutOff) -> Iterator[Segment]:
    for grouping in seen.segments:
        for code, group in enumerate(grouping.names):
            inside = grouping.codes == code
            model, equation = seen.real.model[inside], seen.real.equation[inside]
            clusters = Clusters.of(seen.real.clusters.base[inside])
            if clusters.count < MIN_SHARED:  # a figure would describe a few people
                unknown = too_few(clusters.count)
                yield Segment(grouping.column, group, len(model), unknown, unknown, unknown, None)
                continue
            area = Estimate(note="a regression model has no AUC")
            if seen.task != "regression":
                area = auc(equation, decisions(model, seen.task, cut_off), clusters)
            yield Segment(
                grouping.column,
                group,
                rows=len(model),
                r2=r_squared(model, equation, clusters, seen.task),
                decision_agreement=lowest_agreement(
                    _by_class(model, equation, clusters, seen.task, cut_off), clusters
                ),
                auc_agreement=area,
                rmse=float(np.sqrt(squared_errors(model, equation).mean())),
            )


def _worst_slice(seen: Observations, ranked: tuple[Importance, ...]) -> Slice | None:
    real, declared = seen.real, {grouping.column for grouping in seen.segments}
    weight = {one.feature: one.model + one.equation for one in ranked}
    features = sorted(seen.schema.features, key=lambda feature: -weight.get(feature.name, 0.0))
    names = [name for feature in features for name in feature.columns if name not in declared]
    groupings = [
        group_by(seen.schema[name], real.frame, real.clusters.base) for name in names[:SLICED_COLUMNS]
    ]
    return worst_slice(real.model, real.equation, real.clusters.base, [*seen.segments, *groupings], seen.task)
