import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient, MlflowException

import governance
from governance import GovernanceError, Refusal
from governance.registry import publishing, runs
from governance.registry.evidence import read_evidence
from governance.registry.version_page import BLOCK, END, START, with_block
from governance.registry.versions import resolve
from tests import lending
from tests.lending import aliases, publish_to

OWNERS = "The owner's words.\n\n- with a list"
WRITES = [
    name
    for name in dir(MlflowClient)
    if name.startswith(("create_", "set_", "log_", "update_", "finalize_", "delete_"))
]


@contextmanager
def only_so_many_writes(allowed):
    """Every later write fails, even one to tidy up: the store is left as a killed process leaves it."""
    made = itertools.count()

    def limited(write):
        def call(*arguments, **options):
            if next(made) >= allowed:
                raise MlflowException("the server has gone")
            return write(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in WRITES:
            patch.setattr(MlflowClient, name, limited(getattr(MlflowClient, name)))
        yield


def assert_every_pass_has_its_evidence(store, uri):
    version = resolve(uri)
    page = store.get_model_version(version.name, "1")
    assert page.description.startswith(OWNERS)
    claimed = {
        run.info.run_id for run in runs.audit_runs(version)[-1:] if run.data.tags.get(runs.VERDICT) == "pass"
    }
    if page.tags.get(runs.VERDICT) == "pass" or START in page.description:
        claimed.add(page.tags["governance.run_id"])
    for run_id in claimed:
        assert read_evidence(store.get_run(run_id), version).verdict == "pass"


def test_stopping_at_each_write_leaves_no_bare_pass_and_no_alias(store, logged, examined):
    name, uri = lending.register(logged, description=OWNERS)
    for allowed in range(50):
        try:
            with only_so_many_writes(allowed):
                publish_to(uri, examined["pass"])
                governance.promote(uri, "champion")
        except GovernanceError as error:
            assert error.exit_code == 3
            assert aliases(name) == {}
            assert_every_pass_has_its_evidence(store, uri)
        else:
            break
    assert allowed > 15
    assert aliases(name) == {"champion": 1}
    assert store.get_model_version(name, "1").description.count(START) == 1


def test_a_fail_that_is_cut_short_still_outranks_an_older_pass(logged, examined):
    _, uri = lending.register(logged)
    publish_to(uri, examined["pass"])
    with pytest.raises(GovernanceError), only_so_many_writes(2):
        publish_to(uri, examined["fail"])
    with pytest.raises(Refusal, match="has not finished"):
        governance.promote(uri, "champion")

    again = publish_to(uri, examined["pass"])
    assert [(one.verdict, one.state) for one in again.earlier] == [
        ("pass", "complete"),
        ("fail", "unfinished"),
    ]
    governance.verify(uri)


def test_two_audits_at_once_leave_one_result(store, logged, examined, monkeypatch):
    name, uri = lending.register(logged, description=OWNERS)
    together = Barrier(2)
    monkeypatch.setattr("governance.registry.publishing._tag", waiting_for(together))
    with ThreadPoolExecutor(2) as pool:
        _, failed = pool.map(lambda verdict: publish_to(uri, examined[verdict]), ["pass", "fail"])

    page = store.get_model_version(name, "1")
    assert (page.tags["governance.verdict"], page.tags["governance.run_id"]) == ("fail", failed.run_id)
    assert page.description.startswith(OWNERS)
    assert page.description.count(START) == 1
    assert failed.run_id in page.description
    with pytest.raises(Refusal, match="is 'fail'"):
        governance.verify(uri)


def waiting_for(barrier, tag=publishing._tag):
    """Both audits announce themselves at one moment, and seal at another."""

    def tag_together(*arguments):
        barrier.wait(60)
        tag(*arguments)

    return tag_together


@pytest.mark.parametrize("length", [4700, 4990])
def test_a_long_description_is_never_cut(store, logged, examined, length):
    name, uri = lending.register(logged, description="x" * length)
    publish_to(uri, examined["pass"])
    text = store.get_model_version(name, "1").description
    assert text.startswith("x" * length)
    assert len(text) <= 5000
    assert ("report.html" in text) == (length == 4700)


@given(st.lists(st.sampled_from(["a", "\\1", "\n", " ", "<!-- x -->", START])).map("".join), st.text("ab\n"))
def test_the_owners_text_survives_any_number_of_blocks(before, after):
    first, second = f"{START}one{END}", f"{START}two \\g<0>{END}"
    text = with_block(with_block(before, first) + after, second)
    assert BLOCK.findall(text) == [second]
    assert text.startswith(before)
    assert text.endswith(second + after)
