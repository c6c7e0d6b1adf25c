"""From cells to values: what is clear is read, and what is not is refused by name."""

import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.tabular.reading import Expected, read_batches, read_classes, read_column, read_table

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


@pytest.fixture
def column(read, file):
    """Column x of a file with these cells, beside a column y."""

    def column(cells, kind, *, separator=";", y=("1",), **known):
        text = pd.DataFrame({"x": cells, "y": np.resize(y, len(cells))}).to_csv(sep=separator, index=False)
        return read(file(text), [Expected("x", kind, **known)])["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "kind", "options", "values"),
    [
        (["1.234,5", "1.234"], "double", {}, [1234.5, 1234]),
        (["1,234.5", "1,234"], "double", {}, [1234.5, 1234]),
        (["0.125", "1.234"], "double", {}, [0.125, 1.234]),
        (["1.234", "2"], "double", {"separator": ","}, [1.234, 2]),
        (["1.234", "2"], "double", {"y": ["0,5"]}, [1234, 2]),
        (["1,234", "2"], "double", {"y": ["0,5"]}, [1.234, 2]),
        (["1,234", "2"], "long", {}, [1234, 2]),
        (["1\u00a0234,5", "1'000", "−2", "(3)", "€4", "+5"], "double", {}, [1234.5, 1000, -2, -3, 4, 5]),
        (["inf", "-Infinity", "n/a", "1E3", "999"], "double", {}, [np.inf, -np.inf, NAN, 1000, 999]),
        (["12.0", "1e3"], "integer", {}, [12, 1000]),
        (["9007199254740993"], "long", {}, [9007199254740993]),
        (["1", ""], "long", {"required": False}, [1, NAN]),
        (["Yes", "no", "T", "0", "1.0"], "boolean", {}, [True, False, True, False, True]),
        (["yes", "no"], "any", {}, ["yes", "no"]),
        (["007", "12"], "any", {}, ["007", "12"]),
        (["250.80", "V57"], "any", {}, ["250.80", "V57"]),
        (["1", "2"], "any", {"levels": ("1", "2", "A")}, ["1", "2"]),
        (["NA", "None", "EU"], "string", {}, ["NA", "None", "EU"]),
        (["NA", "", "EU"], "string", {"y": ["NA", "1"]}, ["NA", NAN, "EU"]),
        (["NA", "EU"], "string", {"y": ["NA", "1"], "levels": ("EU", "NA")}, ["NA", "EU"]),
        (["NA", "EU"], "string", {"levels": ("EU", "US")}, [NAN, "EU"]),
        (["NA", "EU"], "string", {"required": False}, [NAN, "EU"]),
        (["NA", "EU"], "string", {"required": False, "y": ["", "1"]}, ["NA", "EU"]),
        (
            [" EU ", "TRUE", "u\u0308", "eu"],
            "string",
            {"levels": ("EU", "True", "ü")},
            ["EU", "True", "ü", "eu"],
        ),
    ],
)
def test_clear_cells_are_read(column, cells, kind, options, values):
    np.testing.assert_equal(column(cells, kind, **options).tolist(), values)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01 13:00",
        "2024-02-01T14:00:00+01:00",
        "2024/2/1 13:00",
        "01.02.2024 13:00",
        "Feb 1, 2024 1:00 PM",
    ],
)
def test_clear_dates_are_read(column, cell):
    assert column([cell, "NA"], "datetime").tolist() == [pd.Timestamp("2024-02-01 13:00"), pd.NaT]


@pytest.mark.parametrize(
    ("cells", "kind", "options", "message"),
    [
        (["2", "1.234"], "double", {}, "decimals or thousands, first in data row 2"),
        (["1,234"], "double", {"separator": ","}, "decimals or thousands"),
        (["1.234"], "double", {"separator": ",", "y": ["1,2"]}, "decimals or thousands"),
        (["1.000"], "long", {}, "decimals or thousands"),
        (["1.234"], "long", {"separator": ","}, "not a whole number"),
        (["1.5", "2,5"], "double", {}, "not a number"),
        (["1", "12%"], "double", {}, "not a number, first in data row 2"),
        (["3000000000"], "integer", {}, "32 bits"),
        (["1e300"], "float", {}, "too large"),
        (["true", "22"], "boolean", {}, "not a boolean"),
        (["01/02/2024", "03/04/2024"], "datetime", {}, "the day or with the month"),
        (["13/02/2024", "02/13/2024"], "datetime", {}, "the day or with the month"),
        (["01/02/24"], "datetime", {}, "four-digit year"),
        (["March 2024"], "datetime", {}, "not a date"),
        (["45000"], "datetime", {}, "not a date"),
        (["9999-12-31"], "datetime", {}, "outside the years|not a date"),
    ],
)
def test_unclear_cells_are_refused_and_not_shown(column, cells, kind, options, message):
    with pytest.raises(InputError, match=f"Column 'x' of rows.csv .*({message})") as refusal:
        column(cells, kind, **options)
    assert cells[-1] not in str(refusal.value)


def test_a_spelling_that_could_be_a_level_or_nothing_is_refused(column):
    with pytest.raises(InputError, match=r"column 'x'.*'NA' could be a level"):
        column(["NA", "EU"], "string", y=["1", "NA"])


def test_the_whole_file_settles_what_a_batch_cannot(file):
    first = next(read_batches(file("when;x\n01/02/2024;1.234\n13/02/2024;1,5\n"), 1))
    assert read_column(first, "when", Expected("when", "datetime"))[0] == pd.Timestamp("2024-02-01")
    assert read_column(first, "x", Expected("x", "double"))[0] == 1234


def test_categories_have_the_order_of_training_with_new_levels_last(column):
    values = column(["b", "new", "", "a"], "any", levels=("c", "b", "a"), categorical=True)
    assert values.cat.codes.tolist() == [1, 3, -1, 2]
    assert column(["9", "", "3"], "any", levels=(9, 5, 3), categorical=True).cat.codes.tolist() == [0, -1, 2]


@pytest.mark.parametrize(
    ("cells", "classes", "places"),
    [
        (["1", "0.0", "TRUE", "", "NA"], (0, 1), [1, 0, 1, NAN, NAN]),
        (["Yes", "n"], (False, True), [1, 0]),
        ([" Bad", "good"], ("good", "bad"), [1, 0]),
        (["None", "a", "A"], ("A", "None", "a"), [1, 2, 0]),
        (["007", "7"], ("7", "007"), [1, 0]),
    ],
)
def test_labels_are_matched_to_classes(file, cells, classes, places):
    table = read_table(file(pd.DataFrame({"x": 1, "y": cells}).to_csv(index=False)))
    np.testing.assert_equal(read_classes(table, "y", classes), places)


@pytest.mark.parametrize(
    ("cells", "classes"), [(["yes", "no"], (0, 1)), ([1, 2], (0, 1)), ([0, 1], ("no", "yes"))]
)
def test_labels_are_never_guessed(cells, classes):
    with pytest.raises(InputError, match="none of the model's classes"):
        read_classes(read_table(pd.DataFrame({"y": cells})), "y", classes)
