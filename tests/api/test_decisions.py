import json
import math
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import governance
from governance import InputError, Refusal
from governance.auditing import digest
from governance.gate import Estimate
from governance.registry.versions import resolve
from tests import lending
from tests.lending import aliases, publish_to


@pytest.fixture
def version(logged):
    return lending.register(logged, description="The owner's words.")


def evidence(store, audit):
    return Path(urlsplit(store.get_run(audit.run_id).info.artifact_uri).path, "transparency")


def assert_refused(uri, message):
    for decide in (governance.verify, lambda uri: governance.promote(uri, "champion")):
        with pytest.raises(Refusal, match=message):
            decide(uri)
    assert aliases(resolve(uri).name) == {}


def test_a_pass_is_promoted_and_the_previous_holder_recorded(store, logged, examined, version):
    name, first = version
    _, second = lending.register(logged, name)
    publish_to(second, examined["pass"])
    store.set_registered_model_alias(name, "champion", "1")

    assert governance.promote(second, alias="champion").previous == 1
    assert governance.promote(second, alias="champion").previous == 2
    assert store.get_model_version(name, "2").tags["governance.previous.champion"] == "1"
    assert governance.verify(f"models:/{name}@champion").model.version == 2
    with pytest.raises(Refusal):
        governance.verify(first)


def test_typed_or_copied_tags_are_no_pass(store, logged, examined, version):
    name, uri = version
    audit = publish_to(uri, examined["pass"])
    copy = store.copy_model_version(uri, f"{name}-copy")
    assert copy.tags["governance.verdict"] == "pass"
    assert_refused(f"models:/{copy.name}/1", "no audit of its own")

    _, typed = lending.register(logged, name)
    store.set_model_version_tag(name, "2", "governance.verdict", "pass")
    store.set_model_version_tag(name, "2", "governance.run_id", audit.run_id)
    assert_refused(typed, "no audit of its own")

    store.set_tag(audit.run_id, "governance.subject", digest(f"2/{name}"))
    assert_refused(typed, "another audit's")


def test_a_changed_model_file_is_refused(examined, version):
    audit = publish_to(version[1], examined["pass"])
    file = Path(urlsplit(resolve(audit.model.uri).location).path, "model.pkl")
    original = file.read_bytes()
    file.write_bytes(original + b"\0")
    try:
        assert_refused(audit.model.uri, "model's files have changed")
    finally:
        file.write_bytes(original)


def test_each_changed_or_missing_evidence_file_is_refused(store, examined, version):
    audit = publish_to(version[1], examined["pass"])
    for file in list(evidence(store, audit).iterdir()):
        original = file.read_bytes()
        file.write_bytes(original + b" ")
        assert_refused(audit.model.uri, f"{file.name} has changed")
        file.unlink()
        assert_refused(audit.model.uri, f"{file.name} is missing")
        file.write_bytes(original)
    governance.verify(audit.model.uri)
    shutil.rmtree(evidence(store, audit))
    with pytest.raises(Refusal, match="missing"):
        governance.promote(audit.model.uri, "champion", override="in a hurry")


def test_a_verdict_rewritten_with_its_seal_is_judged_again(store, examined, version):
    audit = publish_to(version[1], examined["fail"])
    file = evidence(store, audit) / "audit.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"verdict": "pass"}))
    store.set_tag(audit.run_id, "governance.seal", digest(file.read_bytes()))
    assert_refused(audit.model.uri, "is 'fail'")


def test_a_deleted_run_is_refused(store, examined, version):
    store.delete_run(publish_to(version[1], examined["pass"]).run_id)
    assert_refused(version[1], "was deleted")


def test_a_newer_fail_stands_however_it_is_hidden(store, examined, version):
    name, uri = version
    older, newer = (publish_to(uri, examined[verdict]) for verdict in ("pass", "fail"))
    assert_refused(uri, "is 'fail'")

    store.set_model_version_tag(name, "1", "governance.verdict", "pass")
    store.set_model_version_tag(name, "1", "governance.run_id", older.run_id)
    assert_refused(uri, "is 'fail'")

    store.set_model_version_tag(name, "1", "governance.run_id", newer.run_id)
    store.delete_run(newer.run_id)
    assert_refused(uri, "was deleted")

    store._tracking_client.store._hard_delete_run(newer.run_id)  # as `mlflow gc` does
    assert_refused(uri, "is gone")


@pytest.mark.parametrize("name", ["r2", "probe_r2", "auc_agreement", "auc_gap", "local_fidelity"])
def test_nan_in_a_measure_is_refused(examined, version, name):
    audit = examined["pass"]
    estimates = audit.measures.estimates | {name: Estimate(math.nan, math.nan, math.nan, 700)}
    publish_to(version[1], replace(audit, measures=replace(audit.measures, estimates=estimates)))
    assert_refused(version[1], "inconclusive")


def test_a_second_policy_can_only_tighten(examined, version):
    name, uri = version
    publish_to(uri, examined["pass"])
    for stricter in ({"thresholds": {"local_fidelity": 0.999}}, {"segments": ["home"]}, {"max_size": 4}):
        with pytest.raises(Refusal):
            governance.promote(uri, "champion", policy=lending.QUICK | stricter)
    governance.verify(uri, policy=lending.QUICK | {"thresholds": {"r2": 0.95}})

    publish_to(uri, examined["fail"])
    with pytest.raises(Refusal):
        governance.promote(
            uri,
            "champion",
            policy={"thresholds": dict.fromkeys(["r2", "probe_r2", "auc_agreement", "auc_gap"])},
        )
    assert aliases(name) == {}


def test_an_override_is_recorded_and_the_verdict_stays(store, examined, version, monkeypatch):
    name, uri = version
    publish_to(uri, examined["fail"])
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "reviewer")
    with pytest.raises(InputError, match="reason"):
        governance.promote(uri, "champion", override=" ")
    assert governance.promote(
        uri, "champion", override="Board decision <!-- governance:end --> [x](y)"
    ).overridden

    publish_to(uri, examined["fail"])
    page = store.get_model_version(name, "1")
    assert aliases(name) == {"champion": 1}
    assert page.tags["governance.verdict"] == "fail"
    assert page.description.startswith("The owner's words.")
    assert all(part in page.description for part in ("reviewer", "UTC", "Board decision"))
    assert page.description.count("<!-- governance:end -->") == 1
    assert "[x](y)" not in page.description
    with pytest.raises(Refusal, match="is 'fail'"):
        governance.verify(f"models:/{name}@champion")


def test_verify_measures_again(examined, version, table):
    uri = publish_to(version[1], examined["pass"]).model.uri
    assert governance.verify(uri, table[::-1]).checks == examined["pass"].checks

    fresh = governance.verify(uri, lending.applicants(seed=1))
    assert fresh.checks != examined["pass"].checks
    assert "not the audit's" in fresh.notes[0]
    with pytest.raises(Refusal, match="inconclusive"):
        governance.verify(uri, table.head(110), policy={"thresholds": {"decision_agreement": 0.9}})


def test_verify_finds_figures_that_the_equation_does_not_give(examined, version, table):
    publish_to(
        version[1],
        replace(examined["pass"], equation=examined["fail"].equation, views=examined["fail"].views),
    )
    with pytest.raises(Refusal, match="did not come out as stored"):
        governance.verify(version[1], table)
