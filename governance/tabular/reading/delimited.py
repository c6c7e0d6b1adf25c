"""CSV and TSV, with every cell read as text."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from governance.errors import InputError
from governance.tabular.reading.names import HEADER_WITHIN, find_header, header_names
from governance.tabular.reading.table import Source

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 20
BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    lines: int  # up to the end of the header
    fit: tuple[int, ...]  # larger is likelier


def open_delimited(path: Path, wanted: Sequence[str]) -> Source:
    with pa.input_stream(path) as stream:
        head = stream.read(HEAD_BYTES)
    encoding = json.detect_encoding(head)  # UTF-8, unless a byte-order mark says UTF-16
    text = head.decode(encoding, errors="replace")
    if not text.strip(f"{SEPARATORS} \r\n"):
        raise InputError(f"{path.name} is empty. Give a file with a header and rows.")
    if "\ufffd".encode() not in head and "\ufffd" in text[:-1]:
        raise _not_text(path)
    layout = max((_layout(text, mark, wanted) for mark in SEPARATORS), key=lambda layout: layout.fit)
    columns = header_names(layout.header, path.name)

    def scan(names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in _batches(path, encoding, layout):
            yield batch.select([columns.index(name) for name in names]).rename_columns(names)

    padded = len(columns) > 1 and all(name != name.strip() for name in layout.header[1:])
    return Source(path.name, columns, scan, typed=False, separator=layout.separator, padded=padded)


def _layout(text: str, separator: str, wanted: Sequence[str]) -> _Layout:
    """The header under one separator. The right one shows the model's names, and rows of one width."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    rows, ends = zip(*((row, reader.line_num) for row in islice(reader, HEADER_WITHIN)), strict=True)
    place, found = find_header(rows, wanted)
    header, body = rows[place], [row for row in rows[place + 1 :] if "".join(row).strip()]
    width = Counter(map(len, body or [header])).most_common(1)[0][0]
    # Some programs end the header, or each row, with a separator.
    if not any("".join(row[min(width, len(header)) :]).strip() for row in (header, *body)):
        header = (header + [""] * width)[:width]
    regular = sum(len(row) == len(header) for row in body) if len(header) > 1 else -1
    return _Layout(separator, header, ends[place], (found, regular, len(header)))


def _batches(path: Path, encoding: str, layout: _Layout) -> Iterator[pa.Table]:
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f'{layout.separator} \t"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    places = [str(place) for place in range(len(layout.header))]
    try:
        for batch in pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                column_names=places,
                skip_rows=layout.lines,
                encoding="utf8" if encoding.startswith("utf-8") else encoding,
                block_size=BLOCK_BYTES,
                use_threads=False,  # or a bad row's number is not known
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ):
            _check_last_cell(batch, path, layout)
            yield without_empty_rows(pa.table(batch))
    except (pa.ArrowInvalid, UnicodeError) as error:  # their messages quote the row
        if ragged:
            raise InputError(
                f"Row {ragged[0].number:,} of {path.name} has {ragged[0].actual_columns:,} cells, and the "
                f"header has {len(places):,}. Remove any note or total, and quote each cell that holds "
                f"{layout.separator!r}, with no space before the quote."
            ) from None
        if "Empty CSV" not in str(error):
            raise _not_text(path) from None


def _check_last_cell(batch: pa.RecordBatch, path: Path, layout: _Layout) -> None:
    """A quote left open in the last column takes in the rest of the file, and leaves no ragged row."""
    last = (batch.columns[-1][-1].as_py() or "") if len(batch) else ""
    if last.endswith("\n") and (last.count(layout.separator) >= len(layout.header) - 1):
        raise _not_text(path)


def _not_text(path: Path) -> InputError:
    return InputError(f"{path.name} is not text in UTF-8, or has an unclosed quote. Save it as CSV in UTF-8.")


def without_empty_rows(cells: pa.Table) -> pa.Table:
    """Without the rows that have nothing but spaces and dashes."""
    empty = np.arange(len(cells))
    for column in cells.columns:
        lengths = pc.binary_length(pc.ascii_trim(column.take(empty), " \t-"))
        empty = empty[lengths.fill_null(0).to_numpy() == 0]
        if not len(empty):
            return cells
    return cells.take(np.delete(np.arange(len(cells)), empty))
