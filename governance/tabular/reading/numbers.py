"""Numbers and booleans as people write them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from governance.tabular.reading.missing import without_missing
from governance.tabular.reading.table import Source, Table, once_per_source

TRUE = ("true", "t", "yes", "y", "on", "wahr", "ja", "vrai", "oui")
FALSE = ("false", "f", "no", "n", "off", "falsch", "nein", "faux", "non")

# For each decimal mark, the numbers that can be written with it. Groups may be Indian: 12,34,567.
_DIGITS = r"(\d+|[1-9]\d{0,2}(G\d{2,3})*G\d{3})"
_NUMBER = rf"^[-+]?({_DIGITS}(M\d*)?|M\d+)([eE][-+]?\d+)?$"
_WRITTEN = {
    mark: _NUMBER.replace("M", f"[{mark}]").replace("G", f"[{group}]") for mark, group in (".,", ",.")
}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1.234 is a little over one, or over a thousand
_INFINITE = r"(?i)^[-+]?inf(inity)?$"


def read_numbers(table: Table, column: str, *, whole: bool = False) -> pa.Array:
    """A column as int64 or floats. With `whole`, 1,234 can only be over a thousand."""
    cells = table[column]
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells
    text = cells.cast(pa.string())
    if (plain := _plain(text)) is not None:
        return plain
    encoded = text.dictionary_encode()
    distinct = _tidied(encoded.dictionary)

    def rows_with(flags: pa.Array) -> np.ndarray:
        return flags.take(encoded.indices).fill_null(False).to_numpy(zero_copy_only=False)

    misfits = {mark: pc.invert(_fits(distinct, mark)) for mark in _WRITTEN}
    marks = [mark for mark in _WRITTEN if not misfits[mark].true_count]
    if not marks:
        bad = min(map(rows_with, misfits.values()), key=np.count_nonzero)
        advice = "Write plain numbers with one decimal mark and no unit, and leave missing ones empty."
        raise table.refuse(column, bad, "has a cell that is not a number", advice)
    either = pc.match_substring_regex(distinct, _EITHER)
    if len(marks) > 1 and either.true_count:
        marks = _settle(table.source, column, distinct.filter(either), whole)
        if len(marks) > 1:
            problem = "has numbers in which '.' or ',' could mark decimals or thousands"
            raise table.refuse(
                column, rows_with(either), problem, "Save it with no thousands separator, or as Parquet."
            )
    return _parsed(distinct, marks[0]).take(encoded.indices)


def are_numbers(text: pa.Array) -> bool:
    """Whether text of no declared type holds numbers. A code such as 007 is not one, nor is `yes`."""
    distinct = without_missing(text.unique())
    codes_and_words = pc.match_substring_regex(distinct, r"^0\d|^[-+]?\pL+$").true_count
    if codes_and_words > pc.match_substring_regex(distinct, _INFINITE).true_count:
        return False
    distinct = _tidied(distinct)
    return any(not _fits(distinct, mark).false_count for mark in _WRITTEN)


def _plain(text: pa.Array) -> pa.Array | None:
    """The quick way, for a column that has plain numbers and shows early that its points are decimal."""
    early = text[:256]
    try:
        if not pc.match_substring(early, ".").true_count:
            return text.cast(pa.int64())
        return text.cast(pa.float64()) if _shown_marks(early) == {"."} else None
    except pa.ArrowInvalid:
        return None


def _tidied(text: pa.Array) -> pa.Array:
    """Without missing values, currency signs or marks that can only group digits. Yes is 1 and no is 0."""
    text = pc.replace_substring(pc.utf8_lower(without_missing(text)), "−", "-")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # as accountants write
    text = pc.replace_substring_regex(text, r"^([-+]?)[$€£¥]\s?|[\s\p{Zs}]?[$€£¥]$", r"\1")
    grouped = pc.match_substring_regex(text, r"^[-+]?\d{1,3}([\p{Zs}'’]\d{3})+([.,]\d*)?$")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, r"[\p{Zs}'’]", ""), text)
    text = pc.if_else(pc.is_in(text, pa.array(TRUE)), "1", text)
    return pc.if_else(pc.is_in(text, pa.array(FALSE)), "0", text)


def _fits(text: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring_regex(text, f"{_WRITTEN[mark]}|{_INFINITE}")


def _parsed(text: pa.Array, mark: str) -> pa.Array:
    text = pc.replace_substring(pc.replace_substring(text, "," if mark == "." else ".", ""), ",", ".")
    integers = not pc.match_substring_regex(text, r"^-?\d{1,18}$").false_count
    return text.cast(pa.int64() if integers else pa.float64())


def _shown_marks(text: pa.Array) -> set[str]:
    """The decimal marks under which some cell is a number, and under the other is none."""
    point, comma = _fits(text, "."), _fits(text, ",")
    alone = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark in alone if alone[mark].true_count}


def _settle(source: Source, column: str, unclear: pa.Array, whole: bool) -> list[str]:
    """The decimal marks still possible after asking the rest of the column, the file, and the type."""
    if len(shown := _marks_in(source, (column,))) == 1:
        return list(shown)
    points = not pc.match_substring(unclear, ",").true_count
    shown = _marks_in(source, tuple(dict.fromkeys(source.columns)))
    # Semicolons come with decimal commas. Elsewhere a point is what programs write.
    if points and source.separator != ";" and "," not in shown:
        return ["."]
    # Where points are usual, 1,2 in another column may be a list: too little to multiply this one on.
    if len(shown) == 1 and (whole or not points or source.separator in (";", "\t")):
        return list(shown)
    if whole and pc.ends_with(unclear, "000").false_count:
        return ["," if points else "."]
    return list(_WRITTEN)


@once_per_source
def _marks_in(source: Source, columns: tuple[str, ...]) -> set[str]:
    for batch in source.scan(columns):
        if shown := _marks_of_numbers(cells.combine_chunks() for cells in batch.columns):
            return shown
    return set()


def _marks_of_numbers(columns: Iterable[pa.Array]) -> set[str]:
    texts = (_tidied(cells.unique()) for cells in columns if pa.types.is_string(cells.type))
    return {mark for text in texts for mark in _shown_marks(text) if not _fits(text, mark).false_count}
