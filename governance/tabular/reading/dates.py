"""Dates as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from governance.tabular.reading.missing import without_missing
from governance.tabular.reading.table import Source, Table, once_per_source

_YEAR_FIRST = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?(\D|$)|\d{8}(T|$))"
_YEAR_LAST = r"^(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{4}),?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_MONTH_NAMED = rf"(?i)(\d\W*{_MONTH}|{_MONTH}\W+\d\d?)\W+\d{{4}}"
_USUAL = r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d? \pL{3} \d{4}"
_ADVICE = "Write dates as 2024-01-31, or save the data as Parquet."


def read_dates(table: Table, column: str) -> np.ndarray:
    """A column as datetime64[ns]. A time with a zone becomes UTC, since signatures take none."""
    cells = table[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        times = pd.to_datetime(cells.to_pandas(date_as_object=False), utc=True)
    else:
        encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
        text, codes = without_missing(encoded.dictionary), encoded.indices.to_numpy()
        if (year_last := pc.match_substring_regex(text, _YEAR_LAST)).true_count:
            orders = _orders(table.source, column)
            if len(orders) != 1:
                problem = "has dates that could start with the day or with the month"
                raise table.refuse(column, _flags(year_last)[codes], problem, _ADVICE)
            text = pc.replace_substring_regex(text, _YEAR_LAST, orders[0])
        distinct = _parsed(text)
        if (bad := distinct.isna().to_numpy() & _flags(text.is_valid())).any():
            raise table.refuse(
                column, bad[codes], "has a cell that is not a date with a four-digit year", _ADVICE
            )
        times = distinct.take(codes)
    times = times.dt.tz_localize(None)
    if (bad := ((times.dt.year < 1678) | (times.dt.year > 2261)).to_numpy()).any():
        problem = "has a date outside the years 1678 to 2261, which MLflow cannot pass to a model"
        raise table.refuse(column, bad, problem, "Leave such dates empty.")
    return times.to_numpy("datetime64[ns]")


def are_dates(text: pa.Array) -> bool:
    """Whether text of no declared type holds dates."""
    matches = pc.match_substring_regex(without_missing(text.unique()), rf"^({_USUAL})([T ]\d\d?:.*)?$")
    return bool(matches.true_count and not matches.false_count)


def _parsed(text: pa.Array) -> pd.Series:
    # Only what names its day, month and year: a parser fills in the rest from today's date.
    complete = pc.match_substring_regex(text, f"{_YEAR_FIRST}|{_MONTH_NAMED}")
    written = pc.if_else(complete, text, None).to_pandas()
    times = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    if (times.isna() & written.notna()).any():
        return pd.to_datetime(written, format="mixed", utc=True, errors="coerce")
    return times


@once_per_source
def _orders(source: Source, column: str) -> list[str]:
    """The ways to put the year first that suit every date in the column."""
    day_first, month_first = r"\4-\3-\1", r"\4-\1-\3"
    orders, marks = [day_first, month_first], set()
    for batch in source.scan([column]):
        parts = pc.extract_regex(
            without_missing(batch[column].cast(pa.string()).unique()), _YEAR_LAST
        ).drop_null()
        marks.update(parts.field("mark").unique().to_pylist())
        for order, month in ((day_first, "second"), (month_first, "first")):
            if order in orders and pc.greater(parts.field(month).cast(pa.int8()), 12).true_count:
                orders.remove(order)
    return orders[:1] if marks == {"."} else orders  # no country writes the month first with points


def _flags(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
