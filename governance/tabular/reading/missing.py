"""The usual spellings of a missing value."""

import pyarrow as pa
import pyarrow.compute as pc

from governance.tabular.reading.table import Source, once_per_source

_WORDS = r"na n/a n.a. #n/a #na <na> nan nat null (null) none nil \n missing ? . - -- – —"
SPELLINGS = pa.array(["", *_WORDS.split()])


def spells_missing(text: pa.Array) -> pa.Array:
    return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(text)), SPELLINGS)


def without_missing(text: pa.Array) -> pa.Array:
    """Trimmed text, null wherever it spells a missing value. For columns that cannot have such a level."""
    return pc.if_else(spells_missing(text), None, pc.utf8_trim_whitespace(text))


@once_per_source
def spellings_in(source: Source) -> dict[str, tuple[set[str], bool]]:
    """For each column, the spellings that it has ("" for an empty cell), and whether all else is numeric."""
    columns = tuple(dict.fromkeys(source.columns))
    found: dict[str, set[str]] = {column: set() for column in columns}
    numeric, filled = set(columns), set()
    for batch in source.scan(columns):
        for column in columns:
            distinct = batch[column].unique().fill_null("")
            missing = spells_missing(distinct)
            found[column].update(cell.strip() for cell in distinct.filter(missing).to_pylist())
            rest = distinct.filter(pc.invert(missing))
            if len(rest):
                filled.add(column)
            if column in numeric and pc.match_substring_regex(rest, r"^[-+\d\s.,:/eET]+$").false_count:
                numeric.remove(column)
    return {column: (found[column], column in numeric & filled) for column in columns}
