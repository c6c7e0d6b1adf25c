"""What a release has stored must open in every later one. Never edit or remake a released folder here."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from governance.auditing import digest, evidence_files, read_audit, record_text, rejudge
from governance.errors import Refusal
from governance.report import render_html


@pytest.fixture(scope="module")
def files():
    return {path.name: path.read_bytes() for path in (Path(__file__).parent / "format-1").iterdir()}


def test_format_1_opens_whole_and_still_passes(files):
    audit = read_audit(files)
    written = evidence_files(audit) | {"audit.json": record_text(audit)}
    assert {name: json.loads(written[name]) for name in files} == {
        name: json.loads(content) for name, content in files.items()
    }
    assert rejudge(audit, None).verdict == "pass"
    assert "Pass" in render_html(audit)

    rows = pd.DataFrame({"income": [30_000, 80_000], "debt": [25_000, 2000], "age": 40, "home": "rent"})
    assert audit.equation.predict(rows) == pytest.approx([1, 0], abs=0.02)


def test_a_later_format_is_refused_and_not_misread(files):
    later = files["equation.json"].replace(b'"format":1', b'"format":2')
    audit = read_audit(files)
    record = record_text(replace(audit, files=audit.files | {"equation.json": digest(later)}))
    with pytest.raises(Refusal, match="later release"):
        read_audit(files | {"equation.json": later, "audit.json": record.encode()})
