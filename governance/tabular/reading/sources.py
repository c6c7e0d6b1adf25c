"""Opening a file, a folder or a frame as a source of rows."""

import datetime
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from governance.errors import InputError, closest
from governance.tabular.reading.delimited import open_delimited, without_empty_rows
from governance.tabular.reading.names import HEADER_WITHIN, find_header, header_names
from governance.tabular.reading.table import MAX_COLUMNS, Source

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame

CELLS_PER_BATCH = 4_000_000
CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


def open_source(data: Data, wanted: Sequence[str] = ()) -> Source:
    """The names in `wanted` help to find the header, the separator and the sheet."""
    if isinstance(data, pd.DataFrame):
        source = _open_frame(data)
    elif isinstance(data, str | os.PathLike):
        source = _open_path(Path(data).expanduser(), wanted)
    else:
        raise InputError(f"data must be a path or a pandas DataFrame; got {type(data).__name__}.")
    if len(source.columns) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(source.columns):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave out those that the model does not take."
        )
    return source


def batch_rows(columns: int) -> int:
    """Few enough rows to fit in memory, and enough that a wide table's time is not all spent per column."""
    return max(4096, CELLS_PER_BATCH // max(16, columns))


def _open_path(path: Path, wanted: Sequence[str]) -> Source:
    if not path.exists():
        nearby = [other.name for other in path.parent.glob("*")]
        raise InputError(f"There is no file {path}. Check the path.{closest(path.name, nearby)}")
    kind = Path(re.sub(r"\.(gz|bz2|zst)$", "", path.name.lower())).suffix
    if path.is_dir() or kind in (".parquet", ".pq", ".parq"):
        return _open_parquet(path)
    if kind in (".jsonl", ".ndjson", ".json"):
        return _open_json(path)
    if kind in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return _open_workbook(path, wanted)
    if kind in (".csv", ".tsv", ".tab", ".txt"):
        with _readable(path, "CSV"):
            return open_delimited(path, wanted)
    raise InputError(
        f"The name {path.name} does not say what kind of file it is. "
        "Give a .parquet, .csv, .tsv, .jsonl or .xlsx file, or a folder of Parquet files."
    )


@contextmanager
def _readable(path: Path, kind: str) -> Iterator[None]:
    """Each reader has errors of its own, and many of them quote the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path.name} cannot be read as {kind} ({type(error).__name__}). "
            "Check that it is whole, that you may read it, and that its name ends as its format does."
        ) from None


def _open_frame(frame: pd.DataFrame) -> Source:
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if index:
        frame = frame.reset_index(index)
    columns = tuple(map(str, frame.columns))

    def scan(names: Sequence[str]) -> Iterator[pa.Table]:
        whole = pa.table({name: _as_arrow(frame.iloc[:, columns.index(name)]) for name in names})
        step = batch_rows(len(names))
        return (whole.slice(start, step) for start in range(0, len(frame), step))

    return Source("the DataFrame", columns, scan, index=frozenset(map(str, index)))


def _as_arrow(values: pd.Series) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # a sparse column, or one of mixed types
        if isinstance(values.dtype, pd.SparseDtype):
            return _as_arrow(values.sparse.to_dense())
        return pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _open_parquet(path: Path) -> Source:
    from pyarrow import dataset

    with _readable(path, "Parquet"):
        found = dataset.dataset(path, partitioning="hive")
        if not found.files:
            raise InputError(f"The folder {path.name} is empty. Give a folder of Parquet files.")
        schemas = [part.physical_schema for part in found.get_fragments()]
        stored = pa.unify_schemas(schemas, promote_options="permissive")
    # A partition's value is text until the model says otherwise: a folder `code=007` is not 7.
    keys = pa.schema((name, pa.string()) for name in found.schema.names if name not in stored.names)
    texts = [field.name for field in stored if field.type in (pa.string(), pa.large_string())]

    def scan(names: Sequence[str], coded: Sequence[str] = ()) -> Iterator[pa.Table]:
        fields = [field.with_type(CODED_TEXT) if field.name in coded else field for field in stored]
        with _readable(path, "Parquet"):
            files = dataset.dataset(
                path,
                pa.schema([*fields, *keys]),
                dataset.ParquetFileFormat(dictionary_columns=coded),
                partitioning=dataset.partitioning(keys, flavor="hive"),
            )
            size = batch_rows(len(names))
            for batch in files.to_batches(
                list(names), batch_size=size, batch_readahead=1, fragment_readahead=1
            ):
                yield pa.table(batch)

    index = (stored.pandas_metadata or {}).get("index_columns", ())
    named = frozenset(name for name in index if isinstance(name, str))
    return Source(path.name, (*stored.names, *keys.names), scan, partial(scan, coded=texts), index=named)


def _open_json(path: Path) -> Source:
    """Each value comes as its text, since a column's values need not share a type. Null stays missing."""
    import duckdb

    # The path is a pattern to DuckDB.
    pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path))

    def query(text: str, *values: object) -> duckdb.DuckDBPyConnection:
        database = duckdb.connect(config={"threads": 1}).execute("SET enable_progress_bar = false")
        return database.execute(f"{text} FROM read_json_objects(?, format = 'auto')", [*values, pattern])

    with _readable(path, "JSON Lines"):
        shapes = query("SELECT DISTINCT json_keys(json)").fetchall()
    # The fullest record gives the order of the columns.
    columns = tuple(
        dict.fromkeys(key for (keys,) in sorted(shapes, key=lambda row: -len(row[0])) for key in keys)
    )
    if not columns:
        raise InputError(f"{path.name} holds no records. Write one JSON object on each line.")

    def scan(names: Sequence[str]) -> Iterator[pa.Table]:
        pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
        with _readable(path, "JSON Lines"):
            for batch in query("SELECT json_extract_string(json, ?)", pointers).arrow(batch_rows(len(names))):
                cells = batch[0].flatten()
                yield pa.table({name: cells[place :: len(names)] for place, name in enumerate(names)})

    return Source(path.name, columns, scan, typed=False)


def _open_workbook(path: Path, wanted: Sequence[str]) -> Source:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _readable(path, "a workbook"), CalamineWorkbook.from_path(path) as book:
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in shown}
    heads = {
        name: find_header([list(map(_cell_text, row)) for row in rows[:HEADER_WITHIN]], wanted)
        for name, rows in sheets.items()
        if len(rows) > 1
    }
    if not heads:
        raise InputError(f"{path.name} is empty. Give a file with a header and rows.")
    most = max(found for _, found in heads.values())
    sheet, *rivals = (name for name, (_, found) in heads.items() if found == most)
    if rivals:
        raise InputError(
            f"Sheets {sheet!r} and {rivals[0]!r} of {path.name} could both be the data. "
            "Save the one to audit as a file of its own."
        )
    header, *rows = sheets[sheet][heads[sheet][0] :]
    columns = header_names(list(map(_cell_text, header)), path.name)
    arrays = [
        pa.array([_cell_text(row[place]) or None for row in rows], pa.string())
        for place in range(len(columns))
    ]
    cells = without_empty_rows(pa.table(arrays, names=columns))

    def scan(names: Sequence[str]) -> Iterator[pa.Table]:
        yield cells.select([columns.index(name) for name in names])

    return Source(path.name, columns, scan, typed=False)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
