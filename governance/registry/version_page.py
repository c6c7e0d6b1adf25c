"""What the model version's page shows: tags and a block in the description. No decision rests on them."""

import re
from contextlib import suppress
from functools import partial

from mlflow import MlflowClient, MlflowException

from governance.auditing import Record
from governance.errors import Refusal
from governance.registry.evidence import RUN_ID, read_evidence, standing_run
from governance.registry.runs import VERDICT
from governance.registry.versions import Version
from governance.report import render_description
from governance.stages import log

HEADLINES = ("r2", "probe_r2", "auc_agreement", "local_fidelity")
OVERRIDE = "governance.override"  # then the alias and the time
OVERRIDES_SHOWN = 3
MAX_DESCRIPTION = 5000  # the size of the registry's column

START, END = "<!-- governance:start -->", "<!-- governance:end -->"
BLOCK = re.compile(f"{START}(?:(?!{START}).)*?{END}", re.DOTALL)


def show(version: Version, record: Record) -> None:
    """Show `record`, and then any audit that has overtaken it, so that two at once end with the newer."""
    while True:
        _tag(version, record)
        newest = standing_run(version)
        if newest is None or newest.info.run_id == record.run_id:
            return
        shown = record
        with suppress(Refusal):  # it is still being published, and will show itself
            record = read_evidence(newest, version)
        if record is shown:
            return


def describe(version: Version, record: Record) -> None:
    """Replace our block in the description, and leave the owner's text as it is."""
    client = MlflowClient()
    current = client.get_model_version(version.name, str(version.number))
    # Tags travel with a copy of a version, so an override's text begins with the version that it is about.
    overrides = [
        text
        for key, text in sorted(current.tags.items(), key=lambda tag: tag[0].rpartition(".")[2])
        if key.startswith(f"{OVERRIDE}.") and text.startswith(f"{record.model} ")
    ]
    text = current.description or ""
    blocks = (
        render_description(record, overrides[-OVERRIDES_SHOWN:]),
        f"Audit: **{record.verdict}**. [Report]({record.report_link})",
    )
    for block in blocks:
        if len(updated := with_block(text, f"{START}\n\n{block}\n\n{END}")) <= MAX_DESCRIPTION:
            break
    else:
        log.warning("The version's description has no room for a link to the report.")
        updated = BLOCK.sub("", text)
    if updated != text:
        client.update_model_version(version.name, str(version.number), updated)


def with_block(text: str, block: str) -> str:
    found = BLOCK.search(text)
    if found is None:
        return f"{text}\n\n{block}" if text else block
    return text[: found.start()] + block + BLOCK.sub("", text[found.end() :])


def set_tag(version: Version, key: str, value: object) -> None:
    write = partial(MlflowClient().set_model_version_tag, version.name, str(version.number), key, str(value))
    try:
        write()
    except MlflowException as error:
        # Two audits can both find a tag absent and both insert it. The second try is an update.
        if "IntegrityError" not in str(error):
            raise
        write()


def _tag(version: Version, record: Record) -> None:
    # Each tag is a write of its own. No verdict may stand beside another audit's figures in between.
    set_tag(version, VERDICT, "pending")
    set_tag(version, RUN_ID, record.run_id)
    for name in HEADLINES:
        value = record.figures().get(name)
        set_tag(version, f"governance.{name}", "n/a" if value is None else f"{value:.4f}")
    set_tag(version, "governance.equation_size", record.equation_size)
    describe(version, record)
    set_tag(version, VERDICT, record.verdict)
