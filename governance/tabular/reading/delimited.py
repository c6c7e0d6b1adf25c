"""CSV and TSV, with every cell read as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from governance.errors import InputError
from governance.tabular.reading.names import HEADER_WITHIN, find_header, header_names
from governance.tabular.reading.table import Source

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets save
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
    text = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=1, steps=1).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path.name} is not a text file in UTF-8. Save it as CSV in UTF-8, or as Parquet.")
    if not str(text).strip(f"{SEPARATORS} \r\n"):
        raise InputError(f"{path.name} is empty. Give a file with a header and rows.")
    layout = max((_layout(str(text), mark, wanted) for mark in SEPARATORS), key=lambda layout: layout.fit)
    columns = header_names(layout.header, path.name)

    def scan(names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in _batches(path, text.encoding, layout):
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
                encoding="utf8" if encoding == "utf_8" else encoding,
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
            yield without_empty_rows(pa.table(batch))
    except (pa.ArrowInvalid, UnicodeError) as error:  # their messages quote the row
        if ragged:
            raise InputError(
                f"Row {ragged[0].number:,} of {path.name} has {ragged[0].actual_columns:,} cells, and the header "
                f"has {len(places):,}. Remove any note or total, and quote cells that hold {layout.separator!r}."
            ) from None
        if "Empty CSV" not in str(error):
            raise InputError(
                f"{path.name} has an unclosed quote, or text that is not UTF-8. Save it again as CSV in UTF-8."
            ) from None


def without_empty_rows(cells: pa.Table) -> pa.Table:
    if not all(column.null_count for column in cells.columns):
        return cells
    return cells.filter(sum(column.is_valid().to_numpy() for column in cells.columns) > 0)
