"""The expectations on the data, checked before any fitting."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from governance.gate.observing import columns_of, table_of
from governance.gate.policy import Expectation, Policy
from governance.gate.records import SuiteResult
from governance.gate.suites import run_suite
from governance.tabular import Rows, row_hashes
from governance.tabular.schema import as_floats
from governance.tabular.signature import Input

NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
DATES = ("datetime64", "datetime", "date")


def _expect(kind: str, description: str, *, blocking: bool, **kwargs: Any) -> Expectation:
    return Expectation(
        type=f"expect_{kind}",
        kwargs=kwargs,
        description=description,
        severity="critical" if blocking else "warning",
    )


# Great Expectations takes some 10 ms an expectation, and a model can have thousands of columns. So these
# run on a profile, which has one row for each column.
ON_PROFILE = (
    _expect(
        "column_values_to_be_in_set",
        "Each column holds the type that the signature gives",
        blocking=True,
        column="fits_signature",
        value_set=[True],
    ),
    _expect(
        "column_values_to_be_between",
        "At least half of the columns have a value",
        blocking=True,
        column="values",
        min_value=1,
        mostly=0.5,
    ),
    _expect(
        "column_values_to_be_between", "No column is empty", blocking=False, column="values", min_value=1
    ),
    _expect(
        "column_values_to_be_between", "No value is infinite", blocking=False, column="infinite", max_value=0
    ),
)
ON_HASHES = _expect(
    "column_proportion_of_unique_values_to_be_between",
    "At least half of the rows are distinct",
    blocking=False,
    column="row",
    min_value=0.5,
)
ON_LABELS = (
    _expect(
        "column_values_to_not_be_null",
        "At least half of the rows have a label",
        blocking=False,
        column="label",
        mostly=0.5,
    ),
    _expect(
        "column_unique_value_count_to_be_between",
        "The labels vary",
        blocking=False,
        column="label",
        min_value=2,
    ),
)


def check_data(rows: Rows, signature: tuple[Input, ...], policy: Policy) -> SuiteResult:
    """The suite built from the model's signature, then the policy's own expectations."""
    inputs, declared = rows.inputs.rename(columns=str), {one.name: one.type for one in signature}
    profile = pd.DataFrame(
        [_profile(values, declared.get(str(name), "any")) for name, values in inputs.items()],
        index=inputs.columns,
    )
    required = [one.name for one in signature if one.required]
    present = _expect(
        "table_columns_to_match_set",
        "Every column that the signature requires is there",
        blocking=True,
        column_set=required,
        exact_match=False,
    )
    by_row = pd.DataFrame({"row": row_hashes(inputs), "label": rows.labels})
    results = [
        *run_suite(inputs.iloc[:0], [present] if required else []),
        *run_suite(profile, ON_PROFILE, name_rows=True),
        *run_suite(by_row, [ON_HASHES, *(() if rows.labels is None else ON_LABELS)]),
        *run_suite(_for_own_suite(rows, policy), policy.expectations),
    ]
    return SuiteResult("data", tuple(results))


def _for_own_suite(rows: Rows, policy: Policy) -> pd.DataFrame:
    """Categories as plain values, since an order or a pattern cannot be tested on a category dtype."""
    table = table_of(rows, list(columns_of(rows)) if policy.expectations else [])
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def _profile(column: pd.Series, declared: str) -> dict[str, bool | int]:
    values = column.dropna()
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    held = types.infer_dtype(values.cat.categories if categorical else values)
    numbers = as_floats(values) if held in NUMBERS else np.empty(0)
    if values.empty or declared in ("any", "string"):
        fits = True
    elif declared == "datetime":
        fits = held in DATES
    elif declared == "boolean":
        fits = held in NUMBERS and bool(np.isin(numbers, (0, 1)).all())
    else:
        fits = held in NUMBERS and (
            declared in ("float", "double") or bool((numbers == numbers.round()).all())
        )
    return {"fits_signature": fits, "values": len(values), "infinite": int(np.isinf(numbers).sum())}
