"""Reading tables: from a file's cells to the columns that a model takes, with nothing guessed."""

from governance.tabular.reading.columns import Expected, read_column
from governance.tabular.reading.labels import distinct_labels, find_class, read_classes, read_values
from governance.tabular.reading.names import find_columns
from governance.tabular.reading.sampling import data_columns, read_batches, read_table
from governance.tabular.reading.table import MAX_COLUMNS, Table

__all__ = [
    "MAX_COLUMNS",
    "Expected",
    "Table",
    "data_columns",
    "distinct_labels",
    "find_class",
    "find_columns",
    "read_batches",
    "read_classes",
    "read_column",
    "read_table",
    "read_values",
]
