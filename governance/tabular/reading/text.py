"""Text columns, where `NA` may be a level or a missing value, and a space may be part of a level or not."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from governance.errors import InputError
from governance.tabular.reading.missing import spellings_in, spells_missing
from governance.tabular.reading.table import Source, Table


def read_text(table: Table, column: str, levels: Sequence[str] = (), *, gaps: bool = False) -> pa.Array:
    """A column as dictionary-encoded text.

    `levels` are those that the model was trained on, if it tells. `gaps` is whether its signature
    says that the column had missing values.
    """
    cells, source = table[column], table.source
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    encoded = cells.cast(pa.string()).dictionary_encode()
    if source.typed:
        return encoded
    written = encoded.dictionary
    known, by_form = set(levels), _by_form(levels)
    distinct = []
    for cell, doubtful in zip(written.to_pylist(), spells_missing(written).to_pylist(), strict=True):
        if cell not in known:
            cell = by_form.get(_form(cell), cell.strip() if source.padded else cell)
        if doubtful and cell not in known and (known or _is_missing(source, column, cell.strip(), gaps)):
            cell = None
        distinct.append(cell)
    codes = encoded.indices
    if "" in known:
        codes, distinct = codes.fill_null(len(distinct)), [*distinct, ""]
    again = pa.array(distinct, pa.string()).dictionary_encode()
    return pa.DictionaryArray.from_arrays(again.indices.take(codes), again.dictionary)


def _form(cell: str) -> str:
    """What stays of a level when a spreadsheet pads it, or takes it for a boolean."""
    trimmed = cell.strip()
    return trimmed.lower() if trimmed.lower() in ("true", "false") else trimmed


def _by_form(levels: Sequence[str]) -> dict[str, str]:
    forms = {_form(level): level for level in levels}
    return forms if len(forms) == len(levels) else {}


def _is_missing(source: Source, column: str, spelling: str, gaps: bool) -> bool:
    """Whether a spelling is this file's way to write a missing value, when the model's levels are unknown."""
    if not spelling:
        return True
    found = spellings_in(source)
    if "" in found[column][0]:
        return False
    among_numbers = any(numeric and spelling in spellings for spellings, numeric in found.values())
    if gaps:
        return among_numbers or not any("" in spellings for spellings, _ in found.values())
    if among_numbers:
        raise InputError(
            f"In column {column!r} of {source.name}, {spelling!r} could be a level or a missing value, as it is "
            "in the file's numeric columns. Leave missing cells empty, or save the data as Parquet."
        )
    return False
