import json

import numpy as np
import pandas as pd
import pytest

from governance.errors import InputError
from governance.gate import Policy, check_policy, load_policy
from governance.tabular import BlackBox, Rows

TEXT = "# Crédit\nthresholds:\n  r2: 0.8\n  auc_gap: null\nsegments: [région]\n"
MEANT = {"thresholds": {"r2": 0.8, "auc_gap": None}, "segments": ["région"]}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="policy.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def test_defaults(saved):
    on = Policy().in_force(labels_only=False)
    assert on == {"r2": 0.9, "probe_r2": 0.85, "auc_agreement": 0.95, "auc_gap": 0.02, "local_fidelity": 0.7}
    assert (
        load_policy(None) == load_policy(saved("# empty\n")) == load_policy(saved("segments:\n")) == Policy()
    )


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("  ", "\t"),
        "---\n" + TEXT.replace("0.8", "8e-1").replace("[région]", "région"),
        TEXT.replace("0.8", '"0.8"').replace("null", "~"),
        json.dumps(MEANT, indent="\t"),
    ],
    ids=["plain", "mark", "utf-16", "crlf", "tabs", "bare name", "quoted", "json"],
)
def test_files_as_people_save_them(saved, content):
    policy = load_policy(saved(content))
    assert policy == load_policy(MEANT)
    assert (policy.thresholds["r2"], policy.thresholds["auc_gap"], policy.thresholds["probe_r2"]) == (
        0.8,
        None,
        0.85,
    )


def test_names_stay_text(saved):
    policy = load_policy(
        saved("positive_class: Yes\nsegments: [no, 2024, 007, 2024-01-31, no]\noutput_column: 1")
    )
    assert (policy.positive_class, policy.output_column) == ("Yes", "1")
    assert policy.segments == ("no", "2024", "007", "2024-01-31")
    assert [repr(load_policy(saved(f"positive_class: {word}")).positive_class) for word in ("true", "1")] == [
        "True",
        "1",
    ]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("treshold: {}", "unknown key 'treshold'. Closest: 'thresholds'"),
        ("thresholds: {auc_agrement: 0.9}", "Closest: 'auc_agreement'"),
        ("r2: 0.9", "Put it under 'thresholds'"),
        ("thresholds:\n  r2: 0.99\n  r2: 0.1", "line 3: the key 'r2' is given twice"),
        ("thresholds: {r2: .nan}", "thresholds.r2: .*finite"),
        ("thresholds: {r2: -.inf}", "finite"),
        ("thresholds: {r2: 90}", "r2 must be at most 1; got 90"),
        ("thresholds: {auc_gap: -0.1}", "at least 0"),
        ("thresholds: {r2: false}", "null turns a check off"),
        ("thresholds: {r2: 90%}", "got '90%'"),
        ("thresholds: [r2]", "thresholds: "),
        ("max_size: 0", "max_size"),
        ("space: closed", "'closed-form'"),
        ("programs: 2", "at least 5 programs"),
        ("- r2", "must be a mapping"),
        ("thresholds: {r2: 0.9", "not valid YAML"),
        ("max_size: !!python/name:math.pi", "not valid YAML"),
        ("segments: [région]".encode("latin-1"), "Save it as UTF-8"),
        (b"PAR1\x15\x00\x15\x01", "not a YAML file"),
        ("#" * 300_000, "larger than 256 kB"),
        (ALIASES, "more than 100,000 values"),
        ("a: &a [*a]", "more than 100,000 values"),
        ("- " * 2000, "not a YAML file"),
        ("expectations: absent.json", "Cannot read .*absent.json"),
        ("expectations: [{type: t, kwarg: {}}]", "Closest: 'kwargs'"),
        ("expectations: [{type: t, kwargs: {min_value: .nan}}]", "finite"),
        ("expectations: [{type: t, kwargs: {row_condition: 'age > 1'}}]", "evaluated as code"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_gets_one_clear_line(saved, content, message):
    with pytest.raises(InputError, match=message) as caught:
        load_policy(saved(content))
    assert "\n" not in str(caught.value)


def test_json_round_trip_remembers_what_was_named():
    named, silent = load_policy({"thresholds": {"auc_gap": 0.02}, "decision_threshold": 0.5}), Policy()
    assert named.thresholds == silent.thresholds
    for policy, names in ((named, ("auc_gap", "decision_threshold")), (silent, ())):
        again = Policy.model_validate_json(policy.model_dump_json())
        assert again == policy == load_policy(json.loads(policy.model_dump_json()))
        assert again.named == names


def test_a_saved_suite_becomes_part_of_the_policy(saved):
    import great_expectations as gx

    suite = gx.ExpectationSuite("own")
    suite.expectations = [gx.expectations.ExpectColumnValuesToBeBetween(column="age", min_value=18)]
    saved(json.dumps(suite.to_json_dict()), "suite.json")
    policy = load_policy(saved("expectations: suite.json\nsegments: [site]"))
    assert [one.kwargs for one in policy.expectations] == [{"column": "age", "min_value": 18}]
    assert policy.context_columns == ("site", "age")


def test_null_turns_off_a_stand_in_too():
    on = load_policy({"thresholds": {"decision_agreement": None}}).in_force(labels_only=True)
    assert "decision_agreement" not in on
    assert on["probe_agreement"] == 0.85


OFF = dict.fromkeys(["r2", "probe_r2", "auc_agreement", "local_fidelity"])


@pytest.mark.parametrize(
    ("policy", "box", "message"),
    [
        ({"thresholds": {"auc_gap": 0.02}}, {}, "auc_gap, which cannot apply: no true labels"),
        ({"thresholds": {"auc_agreement": 0.9}}, {"task": "regression"}, "no AUC"),
        ({"thresholds": {"error_p99": 0.1}}, {"labels_only": True}, "gives labels"),
        ({"thresholds": OFF}, {}, "turns off every check"),
        ({"decision_threshold": 30}, {}, "is a probability"),
        ({"decision_threshold": 0.3}, {"task": "multiclass"}, "likeliest class"),
        ({"segments": ["sight"]}, {}, "data lacks"),
        ({"segments": ["person"]}, {}, "no level that 10 rows share"),
        ({"segments": ["street"]}, {}, "has 80 groups"),
        ({"forbidden_features": ["agee"]}, {}, "neither an input .* Closest: 'age'"),
        ({"expectations": [{"type": "t", "kwargs": {"column": "doze"}}]}, {}, "Closest: 'dose'"),
    ],
)
def test_what_cannot_be_answered_is_refused_before_the_model_is_called(people, policy, box, message):
    place = np.arange(len(people))
    context = pd.DataFrame({"person": [f"p{n}" for n in place], "street": [f"s{n % 80}" for n in place]})
    box = BlackBox(**{"predict": None, "task": "binary"} | box)
    check_policy(Policy(), box, Rows(people, context=context))
    with pytest.raises(InputError, match=message):
        check_policy(load_policy(policy), box, Rows(people, context=context))
