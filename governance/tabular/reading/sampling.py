"""Reading a source whole, in batches, or as a sample that its content alone decides."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from governance.errors import InputError
from governance.tabular.reading.columns import Expected, read_cells
from governance.tabular.reading.missing import without_missing
from governance.tabular.reading.names import find_columns
from governance.tabular.reading.sources import Data, batch_rows, open_source
from governance.tabular.reading.table import Source, Table
from governance.tabular.splitting import MAX_ROWS, row_hashes


def read_batches(data: Data, size: int, inputs: Sequence[Expected] = ()) -> Iterator[Table]:
    """Every row in the source's order, `size` at a time."""
    source = open_source(data, [expected.name for expected in inputs])
    return _batches(source, list(dict.fromkeys(source.columns)), size)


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
    keys = dict(
        zip(find_columns(source, [each.name for each in inputs], "the model needs it"), inputs, strict=True)
    )
    others = columns if beside is None else find_columns(source, beside, "it was asked for by name")
    keys = keys or {
        column: Expected(column) for column in data_columns(source) if beside is None or column not in others
    }
    first = next(_batches(source, columns, limit + 1))
    if len(first) <= limit:
        return first
    del first
    chosen, total = _choose(source, keys, [column for column in others if column not in keys], limit)
    parts = [
        batch.cells.take(
            chosen[slice(*np.searchsorted(chosen, [batch.positions[0], batch.total]))] - batch.positions[0]
        )
        for batch in _batches(source, columns, batch_rows(len(columns)))
    ]
    return Table(source, pa.concat_tables(parts), chosen, total)


def data_columns(source: Source) -> list[str]:
    """The columns other than an index and those with no name."""
    return [name for name in source.columns if name not in source.index and not name.startswith("Unnamed: ")]


def _batches(source: Source, columns: Sequence[str], size: int) -> Iterator[Table]:
    def batch(cells: pa.Table) -> Table:
        return Table(source, cells, np.arange(done, done + len(cells)), done + len(cells))

    done, waiting = 0, []
    for cells in source.scan(columns):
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
    source: Source, keys: dict[str, Expected], others: list[str], limit: int
) -> tuple[np.ndarray, int]:
    """The sorted positions of the sample, and the count of all rows.

    Each row draws the lot hash(inputs, k), where it is the k-th copy of its inputs, and the lowest
    lots win. So a row that makes up a tenth of the source makes up about a tenth of the sample.
    """
    hashed = [
        (_hashes(batch, keys), _hashes(batch, {column: Expected(column) for column in others}))
        for batch in _batches(source, [*keys, *others], batch_rows(len(keys) + len(others)))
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
    return np.sort(order[np.argpartition(lots, limit)[:limit]]), len(content)


def _hashes(batch: Table, columns: dict[str, Expected]) -> np.ndarray:
    values = {
        expected.name: _untyped(batch[column])
        if expected.type == "any"
        else read_cells(batch, column, expected)
        for column, expected in columns.items()
    }
    for name, cells in values.items():
        if cells.dtype == object:  # booleans with gaps, which must hash like those of a batch without
            values[name] = cells.astype(float)
    return row_hashes(pd.DataFrame(values, index=range(len(batch)), copy=False))


def _untyped(cells: pa.Array) -> np.ndarray:
    """A number for each cell that does not depend on its neighbours, as a type found from a batch would."""
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        return np.zeros(len(cells))
    if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type) or pa.types.is_boolean(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
    text = pc.utf8_lower(without_missing(encoded.dictionary))
    for written, plain in (
        ("^true$", "1"),
        ("^false$", "0"),
        (",", "."),
        (r"[ t]00:00:00(\.0+)?$|(:\d\d)\.0+$", r"\2"),
    ):
        text = pc.replace_substring_regex(text, written, plain)
    numeric = pc.match_substring_regex(text, r"^-?(\d+\.?\d*(e[-+]?\d+)?|inf)$").fill_null(True)
    numbers = pc.if_else(numeric, text, None).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    words = pc.invert(numeric)
    hashes = hash_array(text.filter(words).to_numpy(zero_copy_only=False), categorize=False)
    numbers[words.to_numpy(zero_copy_only=False)] = hashes
    return numbers[encoded.indices.to_numpy()]
