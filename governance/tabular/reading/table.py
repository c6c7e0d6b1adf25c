"""A source of rows, and some of its rows held in memory."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from governance.errors import InputError

MAX_COLUMNS = 10_000

Answer = TypeVar("Answer")
Scan = Callable[[Sequence[str]], Iterator[pa.Table]]


@dataclass(frozen=True)
class Source:
    """A file or a frame that can be read as often as needed, a batch at a time."""

    name: str
    columns: tuple[str, ...]  # as the header has them, so a name may come twice
    scan: Scan  # these columns of every row, in order
    coded_scan: Scan | None = None  # the same, but quicker, with text left in the file's dictionaries
    typed: bool = True  # False where every cell is text, and a missing value has to be spelled somehow
    separator: str = ""
    padded: bool = False  # the header has spaces round its names, so those round the cells are layout too
    index: frozenset[str] = frozenset()  # the columns that hold a pandas index
    known: dict[Hashable, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Table:
    """Rows of a source, with the cells as the source has them."""

    source: Source
    cells: pa.Table = field(repr=False)
    positions: np.ndarray = field(repr=False)  # of each row in the source, from 0
    total: int  # the rows of the source; for a batch, those read so far
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def name(self) -> str:
        return self.source.name

    def __getitem__(self, column: str) -> pa.Array:
        return self.cells[column].combine_chunks()

    def refuse(self, column: str, bad: np.ndarray, problem: str, advice: str) -> InputError:
        """An error that points at the first bad cell. It gives no value, since any may be private."""
        row = self.positions[bad].min() + 1
        return InputError(f"Column {column!r} of {self.name} {problem}, first in data row {row:,}. {advice}")


def once_per_source(survey: Callable[..., Answer]) -> Callable[..., Answer]:
    """Remember what a pass over a whole source has found, so that each batch need not ask again."""

    @wraps(survey)
    def remembered(source: Source, *arguments: Hashable) -> Answer:
        key = (survey.__name__, *arguments)
        if key not in source.known:
            source.known[key] = survey(source, *arguments)
        return source.known[key]

    return remembered
