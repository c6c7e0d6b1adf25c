"""Refuse, before any fitting, a policy that this model and data could never answer."""

from collections.abc import Iterable, Mapping

from governance.errors import InputError, closest
from governance.gate.catalogue import inapplicable
from governance.gate.forbidden import columns_meant, is_among
from governance.gate.grouping import MISSING, RARE
from governance.gate.observing import columns_of, segment_groupings, table_of
from governance.gate.policy import Policy
from governance.tabular import MIN_SHARED, BlackBox, Rows, describe

MAX_GROUPS = 50


def check_policy(policy: Policy, box: BlackBox, rows: Rows, *, columns: Iterable[str] = ()) -> None:
    """`columns` are all those of the data: one that the model does not take may still be forbidden."""
    reasons = inapplicable(box.task, labels_only=box.labels_only, has_labels=rows.labels is not None)
    refuse_inapplicable(policy, reasons)
    in_force = policy.in_force(labels_only=box.labels_only).keys() - reasons.keys()
    if not (in_force or policy.forbidden_features):
        raise InputError("The policy turns off every check, so a pass would mean nothing. Set a threshold.")
    _check_cut_off(policy, box)

    table_of(rows, policy.context_columns)  # refuses a name that the data lacks
    for grouping in segment_groupings(rows, policy):
        if len(grouping.names) > MAX_GROUPS:
            raise InputError(
                f"The segment {grouping.column!r} has {len(grouping.names)} groups, and the limit is "
                f"{MAX_GROUPS}. Use a coarser column."
            )
        if set(grouping.names) <= {RARE, MISSING}:
            raise InputError(
                f"The segment {grouping.column!r} is empty, is an identifier, or has no level that "
                f"{MIN_SHARED} rows share. Use a coarser column."
            )
    _check_forbidden(policy, rows, [*columns_of(rows), *map(str, columns)])


def refuse_inapplicable(policy: Policy, reasons: Mapping[str, str]) -> None:
    for name, reason in reasons.items():
        if name in policy.named and policy.thresholds[name] is not None:
            raise InputError(
                f"The policy asks for {name}, which cannot apply: {reason}. Remove it, or set it to null."
            )


def _check_cut_off(policy: Policy, box: BlackBox) -> None:
    value = policy.decision_threshold
    if value != 0.5 and (box.task == "multiclass" or box.labels_only):
        decider = "gives only labels" if box.labels_only else "decides for its likeliest class"
        raise InputError(f"decision_threshold cannot apply, because the model {decider}. Remove it.")
    if box.task == "binary" and not 0 < value < 1:
        raise InputError(f"decision_threshold is a probability; got {value:g}. Set it between 0 and 1.")


def _check_forbidden(policy: Policy, rows: Rows, known: list[str]) -> None:
    unknown = [name for name in policy.forbidden_features if not is_among(name, known)]
    if not unknown:
        return
    schema = describe(rows.inputs)
    for name in unknown:
        if not columns_meant(name, schema):
            near = closest(name, [*known, *(feature.name for feature in schema.features)])
            raise InputError(
                f"The forbidden feature {name!r} is neither an input of the model nor a column of the data. "
                f"Correct the name, or remove it.{near}"
            )
