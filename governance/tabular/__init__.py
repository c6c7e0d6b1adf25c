"""Tables: reading them, describing their features, splitting them, and making probe rows."""

from governance.tabular.blackbox import BlackBox, Predict, Task, score
from governance.tabular.describing import describe
from governance.tabular.marginals import Marginal, draw_rows, summarise
from governance.tabular.probes import Probes, make_probes, swap, uniform_rows
from governance.tabular.rounding import round_between, significant
from governance.tabular.schema import MIN_SHARED, OTHER, Column, Feature, Level, Schema
from governance.tabular.splitting import Rows, Split, row_hashes, split

__all__ = [
    "MIN_SHARED",
    "OTHER",
    "BlackBox",
    "Column",
    "Feature",
    "Level",
    "Marginal",
    "Predict",
    "Probes",
    "Rows",
    "Schema",
    "Split",
    "Task",
    "describe",
    "draw_rows",
    "make_probes",
    "round_between",
    "row_hashes",
    "score",
    "significant",
    "split",
    "summarise",
    "swap",
    "uniform_rows",
]
