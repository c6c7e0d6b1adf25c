"""Search for the rows where the equation errs most."""

from collections.abc import Sequence

import numpy as np

from governance.gate.closeness import MIN_ROWS, r_squared, squared_errors
from governance.gate.grouping import Grouping
from governance.gate.records import Slice
from governance.gate.resampling import Clusters
from governance.tabular import Task

MIN_SHARE = 0.02  # a slice is a region, not a few outliers
GAIN = 1.1  # a second condition must make the slice stand out this much more


def worst_slice(
    model: np.ndarray, equation: np.ndarray, hashes: np.ndarray, groupings: Sequence[Grouping], task: Task
) -> Slice | None:
    """The group of one column, or of two, with the largest (its mean squared error − the overall) · √rows."""
    errors = squared_errors(model, equation)
    first_copy = np.zeros(len(hashes))
    first_copy[np.unique(hashes, return_index=True)[1]] = 1
    enough = max(MIN_ROWS, MIN_SHARE * first_copy.sum())

    def worst_group(grouping: Grouping, within: np.ndarray) -> tuple[float, int, Grouping]:
        codes, size = grouping.codes[within], len(grouping.names)
        excess = np.bincount(codes, errors[within] - errors.mean(), size)
        strength = excess / np.sqrt(np.bincount(codes, minlength=size).clip(1))
        strength[np.bincount(codes, first_copy[within], size) < enough] = 0
        return float(strength.max()), int(strength.argmax()), grouping

    inside, conditions = np.ones(len(errors), dtype=bool), {}
    reached = 1e-9 * errors.sum()  # rounding is no excess
    for _ in range(2):
        found = [worst_group(grouping, inside) for grouping in groupings if grouping.column not in conditions]
        if not found or (best := max(found, key=lambda entry: entry[0]))[0] <= GAIN * reached:
            break
        reached, code, grouping = best
        inside = inside & (grouping.codes == code)
        conditions[grouping.column] = grouping.names[code]
    if not conditions:
        return None
    return Slice(
        description=" and ".join(f"{column}: {group}" for column, group in conditions.items()),
        columns=tuple(conditions),
        rows=int(inside.sum()),
        rmse=float(np.sqrt(errors[inside].mean())),
        overall_rmse=float(np.sqrt(errors.mean())),
        error_share=float(errors[inside].sum() / errors.sum()),
        r2=r_squared(model[inside], equation[inside], Clusters.of(hashes[inside]), task).value,
    )
