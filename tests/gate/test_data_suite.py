import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.gate import Policy, check_data, load_policy
from governance.tabular import Rows
from governance.tabular.signature import Input

SIGNATURE = (Input("age", "long"), Input("dose", "double"), Input("noise"), Input("site", "string"))


def own(kind, severity="critical", **kwargs):
    return {"type": f"expect_column_{kind}", "kwargs": kwargs, "severity": severity}


def test_ordinary_untidy_data_is_accepted(people):
    frame = people.assign(
        age=people["age"].where(people["noise"] > 0),
        site=people["site"].astype("category"),
        constant=1,
        smoker=pd.array([True, None] * 2000),
        grade=pd.Categorical([1, 2] * 2000),
        seen=pd.Timestamp("2024-01-01"),
    )
    more = (
        Input("smoker", "boolean"),
        Input("grade", "integer"),
        Input("seen", "datetime"),
        Input("x", required=False),
    )
    suite = check_data(Rows(frame, np.tile([0, 1, np.nan, 1], 1000)), SIGNATURE + more, Policy())
    assert suite.success
    assert not suite.warnings


@pytest.mark.parametrize(
    ("spoil", "blocking", "words", "detail"),
    [
        (lambda rows: rows.drop(columns="dose"), True, "signature requires", ""),
        (lambda rows: rows.assign(dose=rows["dose"].astype(str)), True, "type", "'dose'"),
        (lambda rows: rows.assign(age=rows["age"] / 7), True, "type", "'age'"),
        (
            lambda rows: rows.assign(age=np.nan, noise=np.nan, site=None),
            True,
            "have a value",
            "'age', 'noise', 'site'",
        ),
        (lambda rows: rows.assign(noise=np.nan), False, "empty", "'noise'"),
        (
            lambda rows: rows.assign(dose=rows["dose"].mask(rows["age"] == 30, np.inf)),
            False,
            "infinite",
            "'dose'",
        ),
        (lambda rows: pd.concat([rows[:500]] * 3), False, "distinct", ""),
    ],
)
def test_faults_are_named(people, spoil, blocking, words, detail):
    suite = check_data(Rows(spoil(people)), SIGNATURE, Policy())
    assert suite.success != blocking
    (fault,) = suite.failures or suite.warnings
    assert words in fault.description
    assert fault.detail == detail


def test_poor_labels_are_a_warning(people):
    suite = check_data(Rows(people, np.tile([1, np.nan, np.nan, np.nan], 1000)), (), Policy())
    assert suite.success
    assert len(suite.warnings) == 2


def test_the_users_suite_runs_and_quotes_no_value(people):
    context = pd.DataFrame({"name": pd.Categorical(["Secret Person", *["known"] * 3999])})
    expectations = [
        own("values_to_be_between", column="age", min_value=18),
        own("values_to_be_in_set", column="name", value_set=["known"], result_format="COMPLETE"),
        own("max_to_be_between", "warning", column="dose", max_value=1),
        own("mean_to_be_between", column="site", min_value=0),
        own("values_to_be_between", column="age", min_value=18),
    ]
    suite = check_data(Rows(people, context=context), SIGNATURE, load_policy({"expectations": expectations}))
    assert [(one.success, one.blocking, one.detail) for one in suite.results[-5:]] == [
        (True, True, ""),
        (False, True, "1 of 4,000 rows"),
        (False, False, ""),
        (False, True, "it could not be evaluated on this data"),
        (True, True, ""),
    ]
    assert "Secret" not in repr(suite)
    assert f"{people['dose'].max():.4f}"[:-1] not in repr(suite)


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        (own("values_to_be_betwen", column="age"), "Closest: 'expect_column_values_to_be_between'"),
        (own("values_to_be_between", column="age", minimum=1), "wrong kwargs.*minimum"),
        (own("values_to_be_between", column="age"), "wrong kwargs"),
        (own("values_to_be_between", column="age", min_value={"$PARAMETER": "least"}), "parameter"),
        ({"type": "unexpected_rows_expectation"}, "unknown"),
    ],
)
def test_a_malformed_expectation_is_an_input_error(people, expectation, message):
    with pytest.raises(InputError, match=message):
        check_data(Rows(people), SIGNATURE, load_policy({"expectations": [expectation]}))


def test_the_callers_own_context_stays_current(people):
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    suite = context.suites.add(gx.ExpectationSuite("theirs"))
    check_data(Rows(people), SIGNATURE, Policy())
    suite.add_expectation(gx.expectations.ExpectColumnToExist(column="age"))
    assert len(context.suites.get("theirs").expectations) == 1


QUIET = """
import sys
import pandas as pd
from governance import gate
from governance.tabular import Rows
assert "great_expectations" not in sys.modules

def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event)
        raise OSError(event)

sys.addaudithook(refuse_the_network)
failing = {"type": "expect_column_mean_to_be_between", "kwargs": {"column": "a", "min_value": 0}}
policy = gate.load_policy({"expectations": [failing]})
assert not gate.check_data(Rows(pd.DataFrame({"a": ["x", "y"]})), (), policy).success
"""


def test_great_expectations_is_imported_late_and_leaves_no_trace(tmp_path):
    environment = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", QUIET], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())
