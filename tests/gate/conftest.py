import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from governance import gate
from governance.tabular import BlackBox, Rows, describe, split

GOOD_PROGRAMS = [0.85, 0.9, 0.95] * 10


@pytest.fixture(scope="session")
def people():
    rng, count = np.random.default_rng(0), 4000
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, count),
            "dose": rng.normal(size=count),
            "noise": rng.normal(size=count),
            "site": rng.choice(["north", "south", "east"], count, p=[0.6, 0.32, 0.08]),
        }
    )


@pytest.fixture(scope="session")
def risk():
    return lambda rows: expit((rows["age"].to_numpy() - 54) / 15 + 1.5 * rows["dose"].to_numpy())


@pytest.fixture(scope="session")
def clean_data():
    result = gate.ExpectationResult("expect_table_columns_to_match_set", {}, "The columns are there", True)
    return gate.SuiteResult("data", (result,))


@pytest.fixture(scope="session")
def measured():
    """Run the gate as an audit does, up to the measures."""

    def run(
        model, equation, frame, policy=None, *, labels=None, context=None, programs=GOOD_PROGRAMS, **options
    ):
        box = model if isinstance(model, BlackBox) else BlackBox(model, "binary")
        policy, rows = gate.load_policy(policy), Rows(frame, labels, context)
        gate.check_policy(policy, box, rows)
        parts = split(rows)
        cut_off = gate.choose_cut_off(box, box(parts.fitting.inputs), policy)
        schema = describe(parts.fitting.inputs)
        options = {"seed": 0, "fitting": parts.fitting} | options
        return gate.measure(
            gate.observe(box, equation, schema, parts.held_out, policy, **options), programs, cut_off
        )

    return run


@pytest.fixture(scope="session")
def judged(measured, clean_data):
    """The verdict, and the checks by name."""

    def run(model, equation, frame, policy=None, **options):
        measures = measured(model, equation, frame, policy, **options)
        judgement = gate.judge(measures, gate.load_policy(policy), clean_data)
        return judgement.verdict, {check.name: check for check in judgement.checks}

    return run
