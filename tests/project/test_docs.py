"""The manual's examples run as they are printed."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from governance.cli import main
from governance.gate import load_policy
from tests import lending

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=[str(page.relative_to(ROOT)) for page in found])


@pytest.fixture(scope="module")
def credit(store, logged):
    lending.register(logged, store.create_registered_model("credit").name)


@pytest.fixture
def readers_folder(credit, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_parquet("rows.parquet")
    table.head(3).drop(columns="default").to_csv("applicants.csv", index=False)
    Path("policy.yaml").write_text(yaml.safe_dump(lending.QUICK))


@pages_with("python")
def test_python_examples(page, readers_folder):
    exec("\n".join(blocks(page, "python")), {})


@pages_with("console")
def test_commands(page, readers_folder):
    commands = re.findall(r"^\$ governance (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert commands
    for command in commands:
        result = CliRunner().invoke(main, shlex.split(command))
        assert result.exit_code == 0, result.output


@pages_with("yaml")
def test_policies(page):
    for block in blocks(page, "yaml"):
        load_policy(yaml.safe_load(block))


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
