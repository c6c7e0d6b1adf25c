"""Finding the header of a table, and a model's columns in it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from governance.errors import InputError, closest
from governance.tabular.reading.table import Source

HEADER_WITHIN = 50  # rows


def folded(name: str) -> str:
    """A name without its case, and with one spelling for whatever parts its words."""
    return re.sub(r"[\s_.\-]+", "_", unicodedata.normalize("NFKC", name).strip(' \t\r\n"').casefold())


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, int]:
    """The header's place among the first rows, and how many of the wanted names it has.

    A title fills fewer cells than the header, which fills all but perhaps that of an index.
    """
    names = {folded(name) for name in wanted}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    enough = max(min(2, max(filled)), max(filled) - 1)
    found = [len(names.intersection(map(folded, row))) if names else 0 for row in rows]
    # Names such as 0 and 1 also occur as values.
    if max(found) and not all(name.isdigit() for name in names):
        return found.index(max(found)), max(found)
    return next(place for place, count in enumerate(filled) if count >= enough), 0


def header_names(row: Sequence[str], name: str) -> tuple[str, ...]:
    """The names in a header. A blank is named as pandas names it."""
    cells = [cell.strip() for cell in row if cell.strip()]
    counts_columns = cells[:2] == ["0", "1"][: len(cells)] and len(set(cells)) == len(cells)
    if not counts_columns and all(re.fullmatch(r"[-+\d.,eE]*\d", cell) for cell in cells):
        raise InputError(f"{name} starts with numbers, not with a header. Add a row of column names.")
    return tuple(cell if cell.strip() else f"Unnamed: {place}" for place, cell in enumerate(row))


def find_columns(source: Source, wanted: Sequence[str], why: str) -> list[str]:
    """The source's column for each wanted name: the same name, or else the one that differs only in form."""
    counts, taken = Counter(source.columns), set(wanted)
    alike = defaultdict(list)
    for column in source.columns:
        if column not in taken:
            alike[folded(column)].append(column)
    options = {name: [name] * counts[name] or alike[folded(name)] for name in wanted}
    if absent := [name for name in wanted if not options[name]]:
        more = f" So are {len(absent) - 1:,} more, such as {absent[1]!r}." if len(absent) > 2 else ""
        more = f" So is {absent[1]!r}." if len(absent) == 2 else more
        spare = [column for columns in alike.values() for column in columns]
        raise InputError(
            f"Column {absent[0]!r} is missing from {source.name}; {why}.{more}{closest(absent[0], spare)}"
        )
    claims = Counter(columns[0] for columns in options.values())
    for name, columns in options.items():
        if len(columns) > 1:
            raise InputError(
                f"Columns {columns[0]!r} and {columns[1]!r} of {source.name} could both be {name!r}. "
                "Remove or rename one of them."
            )
        if claims[columns[0]] > 1:
            raise InputError(
                f"Column {columns[0]!r} of {source.name} could be {name!r} or another of a like name. "
                "Give each column its exact name."
            )
    return [options[name][0] for name in wanted]
