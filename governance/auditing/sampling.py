"""Which held-out rows get a program."""

from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from governance.gate import CutOff, decisions
from governance.gate.deciding import margins
from governance.tabular import Task, row_hashes

BOUNDARY_SHARE = 0.1


def rows_to_explain(
    rows: pd.DataFrame, scores: np.ndarray, task: Task, cut_off: CutOff, count: int, seed: int
) -> pd.DataFrame:
    """`count` distinct rows at random: a third from the tenth nearest another decision, the rest by turns
    from each decision, so that a rare one is explained as often as a common one."""
    distinct = np.flatnonzero(~pd.Index(row_hashes(rows)).duplicated())
    shuffled = np.random.default_rng([seed, 2]).permutation(distinct)
    nearest = np.argsort(margins(scores[shuffled], cut_off), kind="stable")
    boundary = shuffled[np.sort(nearest[: int(BOUNDARY_SHARE * len(shuffled))])][: count // 3]
    others = shuffled[~np.isin(shuffled, boundary)]
    decided = decisions(scores[others], task, cut_off)
    turns = zip_longest(*(others[decided == decision][:count] for decision in np.unique(decided)))
    chosen = [position for position in chain(*turns) if position is not None][: count - len(boundary)]
    return rows.iloc[[*chosen, *boundary]].reset_index(drop=True)
