"""Reading a source whole, in batches, or as a sample that its content alone decides."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from governance.errors import InputError
from governance.tabular.reading.columns import Expected, read_cells
from governance.tabular.reading.missing import spellings_in, spells_missing, without_missing
from governance.tabular.reading.names import find_columns
from governance.tabular.reading.sources import Data, batch_rows, open_source
from governance.tabular.reading.table import Scan, Source, Table
from governance.tabular.splitting import MAX_ROWS, MIN_DISTINCT_ROWS, row_hashes

# What formats write differently for one value: booleans, decimal marks and times.
PLAIN_FORMS = (
    ("(?i)^true$", "1"),
    ("(?i)^false$", "0"),
    (",", "."),
    (r"[ T]00:00:00(\.0+)?$|(:\d\d)\.0+$", r"\2"),
)
PLAIN_NUMBER = r"^-?((0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?|inf)$"


def read_batches(data: Data, size: int, inputs: Sequence[Expected] = ()) -> Iterator[Table]:
    """Every row in the source's order, `size` at a time."""
    source = open_source(data, [expected.name for expected in inputs])
    return _batches(source, source.scan, list(dict.fromkeys(source.columns)), size)


def read_table(
    data: Data, inputs: Sequence[Expected] = (), *, beside: Sequence[str] | None = None, limit: int = MAX_ROWS
) -> Table:
    """Every column of every row, or of `limit` rows if there are more.

    The sample follows from the values of `inputs` (of all columns, if none are named), and not from
    the order of rows or the file's format. Among rows with equal inputs, the columns in `beside`
    decide, which by default are all the others.
    """
    source = open_source(data, [expected.name for expected in inputs])
    columns = list(dict.fromkeys(source.columns))
    found = find_columns(source, [expected.name for expected in inputs], "the model needs it")
    named = find_columns(source, beside or (), "it was named as the target or in the policy")
    first = next(_batches(source, source.scan, columns, limit + 1))
    if len(first) <= limit:
        return first

    keys = dict(zip(found, inputs, strict=True))
    keys = keys or {column: Expected(column) for column in data_columns(source) if column not in named}
    others = [column for column in (columns if beside is None else named) if column not in keys]
    scan, schema = source.coded_scan or source.scan, first.cells.schema
    del first
    chosen, total = _choose(source, scan, keys, others, limit)
    parts, done = [], 0
    for cells in scan(columns):
        start, stop = np.searchsorted(chosen, [done, done + len(cells)])
        parts.append(cells.take(chosen[start:stop] - done).cast(schema))
        done += len(cells)
    return Table(source, pa.concat_tables(parts).combine_chunks(), chosen, total)


def data_columns(source: Source) -> list[str]:
    """The columns other than an index and those with no name."""
    return [name for name in source.columns if name not in source.index and not name.startswith("Unnamed: ")]


def _batches(source: Source, scan: Scan, columns: Sequence[str], size: int) -> Iterator[Table]:
    def batch(cells: pa.Table) -> Table:
        return Table(source, cells, np.arange(done, done + len(cells)), done + len(cells))

    done, waiting = 0, []
    for cells in scan(columns):
        waiting.append(cells)
        while sum(map(len, waiting)) >= size:
            joined = pa.concat_tables(waiting)
            yield batch(joined.slice(0, size))
            done, waiting = done + size, [joined.slice(size)]
    if sum(map(len, waiting)):
        yield batch(pa.concat_tables(waiting))
    elif not done:
        raise InputError(f"{source.name} has no rows. Give data with at least a few hundred.")


def _choose(
    source: Source, scan: Scan, keys: dict[str, Expected], others: list[str], limit: int
) -> tuple[np.ndarray, int]:
    """The sorted positions of the sample, and the count of all rows.

    Each row draws the lot hash(inputs, k), where it is the k-th copy of its inputs, and the lowest
    lots win. So a row that makes up a tenth of the source makes up about a tenth of the sample.
    """
    hashed = [
        (_hashes(batch, keys), _hashes(batch, {column: Expected(column) for column in others}))
        for batch in _batches(source, scan, [*keys, *others], batch_rows(len(keys) + len(others)))
    ]
    content, ties = map(np.concatenate, zip(*hashed, strict=True))
    del hashed
    order = np.argsort(content)
    content = content[order]
    starts = np.append(True, content[1:] != content[:-1])
    copied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
    order[copied] = order[copied][np.lexsort((ties[order[copied]], content[copied]))]
    places = np.arange(len(content))
    copy = places - np.maximum.accumulate(places * starts)
    lots = hash_array(content + hash_array(copy))
    # However common a few rows are, enough distinct ones get in for an audit.
    firsts = np.flatnonzero(starts)
    enough = min(MIN_DISTINCT_ROWS, limit, len(firsts))
    lots[firsts[np.argpartition(lots[firsts], enough - 1)[:enough]]] = 0
    return np.sort(order[np.argpartition(lots, limit)[:limit]]), len(content)


def _hashes(batch: Table, columns: dict[str, Expected]) -> np.ndarray:
    values = {}
    for column, expected in columns.items():
        typed = expected.type != "any" or expected.levels
        cells = read_cells(batch, column, expected) if typed else _untyped(batch, column)
        # Booleans with gaps are objects, and must hash like those of a batch without.
        values[expected.name] = cells.astype(float) if cells.dtype == object else cells
    return row_hashes(pd.DataFrame(values, index=range(len(batch)), copy=False))


def _untyped(batch: Table, column: str) -> np.ndarray:
    """A number for each cell that does not depend on its neighbours, as a type found from a batch would."""
    cells, source = batch[column], batch.source
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type) or pa.types.is_null(cells.type):
        return np.full(len(cells), np.nan)
    if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type) or pa.types.is_boolean(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    encoded = cells.dictionary_encode()
    text = encoded.dictionary.cast(pa.string())
    if not source.typed and spells_missing(text).true_count and spellings_in(source)[column][1]:
        text = without_missing(text)
    for written, plain in PLAIN_FORMS:
        text = pc.replace_substring_regex(text, written, plain)
    numeric = pc.match_substring_regex(text, PLAIN_NUMBER).fill_null(True)
    numbers = np.array(pc.if_else(numeric, text, None).cast(pa.float64()))
    words = pc.invert(numeric)
    numbers[np.asarray(words)] = hash_array(np.asarray(text.filter(words)), categorize=False)
    return np.asarray(pa.array(numbers).take(encoded.indices))
