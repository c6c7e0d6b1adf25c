import sys

import pytest

from reports import replicate


def test_the_first_table_holds_but_for_its_misprint(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["replicate", "table1", "--out", str(tmp_path)])
    replicate.main()
    lines = (tmp_path / "table1.md").read_text(encoding="utf-8").splitlines()
    differences = [float(line.split("|")[-2]) for line in lines if "`x" in line]
    assert [difference < 1e-12 for difference in differences] == [True] * 4 + [False, True]
    assert "(table1.md)" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_an_unknown_experiment_is_refused_with_the_known_ones(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["replicate", "table9", "--out", str(tmp_path)])
    with pytest.raises(SystemExit):
        replicate.main()
    assert "choose from table1, table2" in capsys.readouterr().err
