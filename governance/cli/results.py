"""Audits and decisions, as the terminal shows them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.table import Table
from rich.text import Text

from governance.api import NotPassed, Promotion
from governance.auditing import Audit, record_text
from governance.cli.session import Terminal
from governance.errors import GovernanceError
from governance.registry.stores import report_address
from governance.report import describe_check, next_steps, reason
from governance.stages import log

COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "not applicable": "dim", "error": "red"}


def show_audit(
    terminal: Terminal, audit: Audit, *, alias: str | None, out: str | None, as_json: bool = False
) -> None:
    if as_json:
        terminal.stdout.write(record_text(audit))
        return
    terminal.say(f"\nEquation ({audit.equation_size} nodes)", "bold")
    terminal.say(str(audit.equation))
    if faithful := [program for program in audit.programs if program.status == "faithful"]:
        terminal.say(f"\nOne of {len(audit.programs)} programs (True: {faithful[0].meaning})", "bold")
        terminal.say(str(faithful[0]))
    _show_checks(terminal, audit)
    for line in (*audit.notes, *next_steps(audit)):
        terminal.say(f"- {line}")
    _show_verdict(terminal, audit)
    if alias is not None:
        terminal.say(
            f"@{alias} now points to this version." if audit.verdict == "pass" else f"@{alias} was not moved."
        )
    terminal.say(f"Report: {Path(out, 'report.html') if out else report_address(audit)}")


def show_many(terminal: Terminal, outcomes: Mapping[str, Audit | GovernanceError], *, as_json: bool) -> None:
    """The exit code is the highest of the versions' own."""
    table = Table("Version", "Verdict", "R²", "Nodes", "Why", box=None, pad_edge=False)
    records = []
    for uri, outcome in outcomes.items():
        if isinstance(outcome, GovernanceError):
            log.error("Error: %s: %s", uri, outcome)
            code, cells = outcome.exit_code, (_coloured("error"), "", "", str(outcome))
        else:
            records.append(record_text(outcome))
            r2 = outcome.figures().get("r2")
            code = int(outcome.verdict != "pass")
            cells = (
                _coloured(outcome.verdict),
                "" if r2 is None else f"{r2:.3f}",
                str(outcome.equation_size),
                reason(outcome),
            )
        table.add_row(uri, *cells)
        terminal.exit_code = max(terminal.exit_code, code)
    if as_json:
        terminal.stdout.write(f"[{','.join(records)}]\n")
    else:
        terminal.say(table)


def show_promotion(terminal: Terminal, promotion: Promotion) -> None:
    audit, previous = promotion.audit, promotion.previous
    if previous == audit.model.version:
        terminal.say(f"@{promotion.alias} already points to {audit.model}.")
    else:
        before = "" if previous is None else f", in place of version {previous}"
        terminal.say(f"@{promotion.alias} now points to {audit.model}{before}.")
    if promotion.overridden:
        terminal.say(
            f"The verdict is still '{audit.verdict}'. The override is on the version's page.", "yellow"
        )


def show_verification(terminal: Terminal, audit: Audit, *, replayed: bool) -> None:
    _show_checks(terminal, audit)
    _show_verdict(terminal, audit)
    terminal.say(
        f"The evidence in run {audit.run_id} is intact, and the model's files are those that were audited."
    )
    if replayed:
        terminal.say(" ".join(audit.notes))


@contextmanager
def checks_on_refusal(terminal: Terminal) -> Iterator[None]:
    try:
        yield
    except NotPassed as refusal:
        _show_checks(terminal, refusal.audit)
        raise


def _show_checks(terminal: Terminal, audit: Audit) -> None:
    table = Table("Check", "Value", "95% interval", "Needs", "Outcome", box=None, pad_edge=False)
    for check in audit.checks:
        text = describe_check(check)
        table.add_row(check.name, text.value, text.interval, text.threshold, _coloured(check.outcome))
    terminal.say("")
    terminal.say(table)
    terminal.say("")


def _show_verdict(terminal: Terminal, audit: Audit) -> None:
    terminal.say(f"{audit.verdict.upper()}: {audit.model}", f"bold {COLOURS[audit.verdict]}")
    terminal.say(reason(audit))


def _coloured(word: str) -> Text:
    return Text(word, COLOURS[word])
