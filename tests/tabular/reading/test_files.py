"""However a table is saved, it reads the same, or the error says why not."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.tabular.reading import MAX_COLUMNS, Expected, read_batches, read_column, read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = pd.DataFrame(
    {
        "age": [34, 51, 29, 1200, -45],
        "Annual Income": [52000.5, 1234567.25, np.nan, 980.0, 1e-7],
        "city": ["Zürich", 'Paris, "TX"; USA', "São\nPaulo", np.nan, "None"],
        "code": ["007", "012", "100", "007", "7"],
        "member": [True, False, True, False, True],
        "joined": np.array(["2021-03-15", "2020-11-02", "NaT", "2022-01-05", "2018-12-31"], "datetime64[ns]"),
    }
)
TYPES = ["long", "double", "string", "string", "boolean", "datetime"]
INPUTS = [Expected(name, kind, not CLEAN[name].hasnans) for name, kind in zip(CLEAN, TYPES, strict=True)]
PLAIN = CLEAN.to_csv(index=False)

TEXTS = {
    "plain": PLAIN,
    "semicolons with decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "commas with decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": CLEAN.to_csv(index=False, lineterminator="\r\n"),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "title": "Customers; all regions, 2024\n\n" + PLAIN,
    "padded title": "\ufeffCustomers,,,,,\nExported,2024-01-31,,,,\n,,,,,\n" + PLAIN,
    "separator line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "empty rows": PLAIN.replace("\n51", "\n\n,,,,,\n  \n51") + ",,,,,\n\n",
    "separator after each row": PLAIN[: PLAIN.index("\n") + 1]
    + CLEAN.assign(end="").to_csv(index=False, header=False),
    "index column": CLEAN.to_csv(),
    "extra and reordered columns": CLEAN.assign(note="x").iloc[:, ::-1].to_csv(index=False),
    "header in capitals": CLEAN.rename(columns=str.upper).to_csv(index=False),
    "header with other spaces": CLEAN.rename(columns=lambda name: name.replace(" ", "_") + " ").to_csv(),
    "missing as NA": CLEAN.to_csv(index=False, na_rep="NA"),
    "missing as NULL": CLEAN.to_csv(index=False, na_rep="NULL"),
    "missing as a question mark": CLEAN.to_csv(index=False, na_rep="?"),
    "booleans in capitals": PLAIN.replace("True", "TRUE").replace("False", "FALSE"),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%Y %H:%M"),
    "month named": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
}


def _partitioned(path):
    CLEAN.assign(part=["a", "b", "c", "d", "e"]).to_parquet(path, partition_cols=["part"])


def _two_sheets(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="Notes")
        CLEAN.to_excel(book, sheet_name="Data", startrow=2, startcol=1)


WRITERS = {
    "rows.parquet": CLEAN.to_parquet,
    "folder": _partitioned,
    "rows.csv.gz": CLEAN.to_csv,
    "rows.TSV": lambda path: CLEAN.to_csv(path, sep="\t", encoding="utf-16"),
    "rows [1].jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True, date_format="iso"),
    "rows.json": lambda path: CLEAN.to_json(path, orient="records", date_format="iso"),
    "rows.xlsx": _two_sheets,
}


@pytest.mark.parametrize("name", TEXTS)
def test_every_way_to_save_a_csv_reads_the_same(name, read, file):
    # Without the city's levels, a file that writes NA for nothing leaves `None` in doubt.
    inputs = [replace(each, levels=("Zürich", "None")) if each.name == "city" else each for each in INPUTS]
    pd.testing.assert_frame_equal(read(file(TEXTS[name]), inputs), CLEAN, check_exact=True)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_the_same_with_and_without_types(name, declared, read, tmp_path):
    WRITERS[name](tmp_path / name)
    inputs = INPUTS if declared else [Expected(name) for name in CLEAN]
    pd.testing.assert_frame_equal(read(tmp_path / name, inputs), CLEAN, check_exact=True)


def test_a_frame_may_have_any_dtypes_and_an_index(read):
    other = CLEAN.convert_dtypes().astype({"age": "int16", "code": "category"}).set_index("member")
    pd.testing.assert_frame_equal(read(other, INPUTS), CLEAN, check_exact=True)


def test_a_partition_keeps_its_leading_zeros(read, tmp_path):
    CLEAN.to_parquet(tmp_path / "rows", partition_cols=["code"])
    assert sorted(read(tmp_path / "rows", INPUTS)["code"]) == sorted(CLEAN["code"])


def test_spaces_after_each_separator_are_not_part_of_a_level(read, file):
    inputs = [Expected("a", "long"), Expected("b", "string")]
    assert read(file('a, b\n1, x\n2, "y z"\n'), inputs)["b"].tolist() == ["x", "y z"]
    assert read(file("a,b\n1, x\n2,x\n"), inputs)["b"].tolist() == [" x", "x"]


def test_the_header_is_found_with_no_names_to_look_for(file):
    table = read_table(file("Report\n\n;x;y\n0;1,5;2,5\n1;3,5;4,5\n"))
    assert table.source.columns == ("Unnamed: 0", "x", "y")
    assert read_column(table, "y", Expected("y")).tolist() == [2.5, 4.5]


def test_names_that_differ_only_in_form_are_kept_apart(read, file):
    inputs = [Expected(name, "long") for name in ("a_b", "a b", "N", "n", "a %")]
    assert read(file("n,a b,a %,N,a_b\n1,2,3,4,5\n"), inputs).iloc[0].tolist() == [5, 2, 4, 1, 3]


def test_batches_hold_every_row_in_order(file):
    batches = list(read_batches(file("x,y\n" + "".join(f"{row},a\n" for row in range(25))), 10))
    assert [len(batch) for batch in batches] == [10, 10, 5]
    for batch in batches:
        assert read_column(batch, "x", Expected("x")).tolist() == batch.positions.tolist()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("rows.csv", "", "is empty"),
        ("rows.csv", "age,city\n", "has no rows"),
        ("rows.csv", "1,2\n3,4\n", "not with a header"),
        (
            "rows.csv",
            "Age (years),city\n1,secret\n",
            "'age' is missing from rows.csv.*Closest: 'Age .years.'",
        ),
        ("rows.csv", "age,age,city\n1,2,secret\n", "could both be 'age'"),
        ("rows.csv", "AGE,Age,city\n1,2,secret\n", "'AGE' and 'Age'"),
        ("rows.csv", "age,city\n1,a\n2,b\n3,secret,c\n", "Row 4 of rows.csv has 3 cells"),
        ("rows.csv", 'age,city\n1,a\n2,"secret\n3,b\n4,c\n', "unclosed quote"),
        ("rows.csv", "age,city\n1,secr\xe9t\n", "not text in UTF-8"),
        ("rows.parquet", "age,city\n1,secret\n", "cannot be read as Parquet"),
        ("rows.xlsx", "age,city\n1,secret\n", "cannot be read as a workbook"),
        ("rows.jsonl", '{"age": 1, "city": "secret\n', "cannot be read as JSON Lines"),
        ("rows.pkl", "secret", "what kind of file"),
        ("rows.csv", ",".join(["age"] * (MAX_COLUMNS + 1)), "limit is 10,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_its_cause_and_shows_no_value(name, text, message, read, file):
    with pytest.raises(InputError, match=message) as refusal:
        read(file(text, name, "latin-1"), [Expected("age", "long"), Expected("city", "string")])
    assert "secr" not in str(refusal.value)


def test_a_wrong_path_suggests_the_nearest_file(file):
    with pytest.raises(InputError, match=r"There is no file.*Closest: 'rows\.csv'"):
        read_table(file(PLAIN).with_name("row.csv"))


def test_two_sheets_that_both_fit_are_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        for name in ("Train", "Test"):
            CLEAN.to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="'Train' and 'Test'"):
        read_table(tmp_path / "rows.xlsx", INPUTS)
