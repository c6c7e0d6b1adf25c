"""Text columns, where `NA` may be a level or a missing value, and a space may be part of a level or not."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from governance.errors import InputError
from governance.tabular.reading.missing import spellings_in, spells_missing
from governance.tabular.reading.table import Source, Table

FEW_LEVELS = 50  # a model that knows no more than these has seen them all


def read_text(table: Table, column: str, levels: Sequence[str] = (), *, gaps: bool = False) -> pa.Array:
    """A column as dictionary-encoded text.

    `levels` are those that the model was trained on, if it tells. `gaps` is whether its signature
    says that the column had missing values.
    """
    cells, source = table[column], table.source
    coded = cells.dictionary_encode()
    names = coded.dictionary
    names = pc.if_else(names, "True", "False") if pa.types.is_boolean(names.type) else names.cast(pa.string())
    encoded = pa.DictionaryArray.from_arrays(coded.indices, names, safe=False)
    if source.typed and not levels:
        return encoded
    written, codes = encoded.dictionary, encoded.indices
    if source.padded:
        written = pc.replace_substring_regex(pc.utf8_trim_whitespace(written), '^"(.*)"$', r"\1")
    distinct = _as_known(written.to_pylist(), levels)
    if not source.typed:
        for place in pc.indices_nonzero(spells_missing(written)).to_pylist():
            cell = distinct[place]
            if cell not in levels and _is_missing(source, column, cell.strip(), len(levels), gaps):
                distinct[place] = None
        if "" in levels:
            codes, distinct = codes.fill_null(len(distinct)), [*distinct, ""]
    again = pa.array(distinct, pa.string()).dictionary_encode()
    return pa.DictionaryArray.from_arrays(again.indices.take(codes), again.dictionary)


def _as_known(cells: list[Any], levels: Sequence[str]) -> list[Any]:
    """Each cell as the one level from which it differs only in form, if there is such a level."""
    known = set(levels)
    if not known or known.issuperset(cells):
        return cells
    forms = list(map(_form, levels))
    counts = Counter(forms)
    by_form = {form: level for form, level in zip(forms, levels, strict=True) if counts[form] == 1}
    return [cell if cell in known else by_form.get(_form(cell), cell) for cell in cells]


def _form(cell: str) -> str:
    """What stays of a level when it is padded, has its accents stored apart, or is taken for a boolean."""
    trimmed = unicodedata.normalize("NFC", cell.strip())
    return trimmed.lower() if trimmed.lower() in ("true", "false") else trimmed


def _is_missing(source: Source, column: str, spelling: str, known: int, gaps: bool) -> bool:
    """Whether a spelling that is none of the model's `known` levels is this file's way to write nothing."""
    if not spelling or 0 < known <= FEW_LEVELS:
        return True
    found = spellings_in(source)
    if "" in found[column][0]:
        return False
    among_numbers = any(numeric and spelling in spellings for spellings, numeric in found.values())
    if gaps or (known and among_numbers):
        return among_numbers or not any("" in spellings for spellings, _ in found.values())
    if among_numbers:
        raise InputError(
            f"In column {column!r} of {source.name}, {spelling!r} could be a level, or a missing value as it "
            "is among the file's numbers. Leave missing cells empty, or save the data as Parquet."
        )
    return False
