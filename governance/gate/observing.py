"""Every call that the gate makes to the model and the equation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from governance.errors import GovernanceError, InputError, closest
from governance.gate.forbidden import MAX_PROBES, probe_forbidden
from governance.gate.grouping import Grouping, describe_alone, group_by
from governance.gate.importance import MAX_FEATURES, Permuted, Scored, permute
from governance.gate.policy import Policy
from governance.gate.records import Influence
from governance.gate.resampling import Clusters
from governance.tabular import BlackBox, Level, Predict, Rows, Schema, Task, make_probes, row_hashes

MIN_PROBES = 3000  # a small table gets several probes a row
PERMUTED_ROWS = 16_000
WIDE_PERMUTED_ROWS = 32_000  # narrowing down a wide table takes several rounds
MAX_CELLS = 8_000_000  # of one table of probes
HUGE = 1e100  # squares and their sums must stay finite


@dataclass(frozen=True)
class Observations:
    """The answers of model and equation. These hold rows of the data, so they are never stored."""

    task: Task
    classes: tuple[Level, ...]
    labels_only: bool
    schema: Schema
    real: Scored  # the held-out rows
    probes: Scored
    labels: np.ndarray | None  # of the held-out rows; NaN where unknown
    segments: tuple[Grouping, ...]
    permuted: Permuted | None  # None if the budget of calls was too small
    forbidden: tuple[Influence, ...]


def observe(
    box: BlackBox,
    surrogate: Predict,
    schema: Schema,
    held_out: Rows,
    policy: Policy,
    *,
    seed: int,
    max_calls: int | None = None,
    fitting: Rows | None = None,
) -> Observations:
    """Ask model and equation about the held-out rows and probes, sending the model at most `max_calls` rows.

    No measure of fidelity uses the `fitting` rows. They make a segment or a forbidden value count even if
    no held-out row has it.
    """
    rng = np.random.default_rng([seed, 1])
    every = held_out
    if fitting is not None and (policy.segments or policy.forbidden_features):
        every = _joined(held_out, fitting)
    width = held_out.inputs.shape[1]
    wanted = [
        len(held_out),
        min(max(len(held_out), MIN_PROBES), max(MIN_PROBES, MAX_CELLS // width)),
        2 * min(MAX_PROBES, MAX_CELLS // width) * len(policy.forbidden_features),
        PERMUTED_ROWS if len(schema.features) <= 2 * MAX_FEATURES else WIDE_PERMUTED_ROWS,
    ]
    for_real, for_probes, for_forbidden, for_permuted = _share_out(wanted, max_calls)

    def answers(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        model = box(frame)
        return model, surrogate_output(surrogate, frame, model.shape)

    kept = np.sort(rng.permutation(len(held_out))[:for_real])
    rows = held_out.take(kept)
    real = Scored(rows.inputs, *answers(rows.inputs), Clusters.of(row_hashes(rows.inputs)))
    made, owner = make_probes(rows.inputs, schema, for_probes, rng), real.clusters.base
    probes = Scored(
        made.frame, *answers(made.frame), Clusters(owner[made.base], owner[made.donor], real.clusters.count)
    )
    permuted = permute(answers, real, schema, for_permuted, rng)
    forbidden = tuple(
        probe_forbidden(name, box, schema, every.inputs, for_forbidden // len(policy.forbidden_features), rng)
        for name in policy.forbidden_features
    )
    segments = tuple(grouping.take(kept) for grouping in segment_groupings(every, policy))
    return Observations(
        box.task,
        box.classes,
        box.labels_only,
        schema,
        real,
        probes,
        rows.labels,
        segments,
        permuted,
        forbidden,
    )


def surrogate_output(surrogate: Predict, frame: pd.DataFrame, shape: tuple[int, ...]) -> np.ndarray:
    output = np.asarray(surrogate(frame), dtype=float)
    if output.shape != shape or not (np.abs(output) < HUGE).all():
        raise GovernanceError(
            "The equation did not give a finite output for every row, so it cannot be judged. "
            "Try another space or max_size."
        )
    return output


def columns_of(rows: Rows) -> dict[str, pd.Series]:
    """The context's columns and the model's inputs, by name. An input wins a shared name."""
    parts = [part for part in (rows.context, rows.inputs) if part is not None]
    return {str(name): values for part in parts for name, values in part.items()}


def table_of(rows: Rows, names: Sequence[str]) -> pd.DataFrame:
    """The columns that a policy names."""
    columns = columns_of(rows)
    for name in names:
        if name not in columns:
            raise InputError(
                f"The policy names the column {name!r}, which the data lacks.{closest(name, columns)}"
            )
    return pd.DataFrame({name: columns[name].reset_index(drop=True) for name in names})


def segment_groupings(rows: Rows, policy: Policy) -> list[Grouping]:
    if not policy.segments:
        return []
    table, hashes = table_of(rows, policy.segments), row_hashes(rows.inputs)
    return [group_by(describe_alone(name, table[name], hashes), table, hashes) for name in policy.segments]


def _joined(first: Rows, second: Rows) -> Rows:
    context = None if first.context is None else pd.concat([first.context, second.context], ignore_index=True)
    return Rows(pd.concat([first.inputs, second.inputs], ignore_index=True), context=context)


def _share_out(wanted: list[int], calls: int | None) -> list[int]:
    """Divide `calls` among real rows, probes, forbidden features and importances.

    Each has a share of what is left, and what a modest one does not need goes to the others.
    """
    if calls is None:
        return wanted
    if calls < 100:
        raise InputError(f"max_model_calls leaves {calls} calls to measure fidelity. Raise it.")
    shares, given = {0: 4, 1: 2, 2: 2, 3: 1}, [0] * len(wanted)
    for part in sorted(shares, key=lambda part: wanted[part] / shares[part]):
        given[part] = min(wanted[part], calls * shares[part] // sum(shares.values()))
        calls -= given[part]
        del shares[part]
    return given
