import pandas as pd
import pytest

from governance.tabular.reading import find_columns, read_column, read_table


@pytest.fixture(scope="session")
def read():
    """The expected columns of a source, as a frame."""

    def read(data, inputs, **options):
        table = read_table(data, inputs, **options)
        columns = find_columns(table.source, [each.name for each in inputs], "the model needs it")
        pairs = zip(columns, inputs, strict=True)
        return pd.DataFrame({each.name: read_column(table, column, each) for column, each in pairs})

    return read


@pytest.fixture
def file(tmp_path):
    """A file with this text."""

    def file(text, name="rows.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return file
