"""The audit in Markdown: the one-screen summary, and the block in the model version's description."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from governance.auditing.record import Audit, Record
from governance.report.advice import next_steps
from governance.report.checks import describe_check, part_of, reason, worst_first
from governance.report.numbers import percent
from governance.report.wording import count, listed, shortened

MAX_CHECKS = 12
MAX_STEPS = 4
MAX_HEADLINES = 5
MAX_DESCRIPTION = 899
OUTCOMES = {"pass": "✓ pass", "fail": "✗ **fail**", "inconclusive": "? **inconclusive**"}
CAVEAT = "Fidelity is not accuracy, fairness or cause. This supports a review and certifies nothing."

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_LINKABLE = re.compile(r"(?<=@)|(?<=:)(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)
_JOINER = "\u2060"


def escape(text: str) -> str:
    """Text on one line that Markdown shows as it is.

    No backslash stops GitHub from linking an address, a mention or an emoji's name, so a word joiner does.
    """
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return _LINKABLE.sub(_JOINER, _MARKUP.sub(r"\\\g<0>", line))


def render_summary(audit: Audit) -> str:
    """`summary.md`, short enough for a pull-request comment."""
    blocks = [f"## {_heading(audit, 120)}", _within(reason(audit), 500), _check_table(audit)]
    if steps := next_steps(audit):
        blocks += ["**What to do next**", "\n".join(f"- {_within(step, 500)}" for step in steps[:MAX_STEPS])]
    total = sum(audit.importances.values())
    drivers = [
        f"{shortened(name, 60)} ({percent(value / total)})"
        for name, value in audit.importances.items()
        if value
    ]
    equation = f"{count(audit.equation_size, 'node')} over {count(len(audit.equation.features), 'feature')}."
    blocks.append(
        f"**Equation:** {equation}" + (f" Main ones: {escape(listed(drivers[:4]))}." if drivers else "")
    )
    if change := audit.comparison:
        facts = [f"version {change.version}, {change.verdict}"]
        if change.changed_decisions is not None:
            facts.append(f"{percent(change.changed_decisions)} of decisions change")
        for verb, names in (("gains", change.gained), ("loses", change.lost)):
            if names:
                facts.append(f"the equation {verb} {listed((shortened(name, 60) for name in names), most=4)}")
        blocks.append(f"**Against {_within(change.alias, 60)}:** {escape('; '.join(facts))}.")
    if audit.earlier:
        verdicts = listed((one.verdict or one.state for one in reversed(audit.earlier)), most=8)
        blocks.append(f"**Earlier audits of this version, the newest first:** {escape(verdicts)}.")
    run = f"run {escape(audit.run_id)} · " if audit.run_id else ""
    data = f"{_within(audit.data.name, 80)}, {count(audit.data.rows, 'row')}"
    blocks.append(f"{data} · seed {audit.seed} · {run}details in `report.html`\n\n_{CAVEAT}_")
    return "\n\n".join(blocks) + "\n"


def render_description(record: Record, extra_lines: Sequence[str] = ()) -> str:
    """The verdict, the headline figures and the link, in under 900 characters; then the lines of plain text.

    The version's page cannot show a table, and it clips a long description, so the link comes first.
    """
    heading = f"**{_heading(record, 100)}** · {record.created:%Y-%m-%d}"
    if record.report_link:
        heading += f" · [Open the transparency report]({quote(record.report_link, safe='#/%:?=&')})"
    whole = [check for check in worst_first(record.checks) if not part_of(check) and check.value is not None]
    figures = [f"{text.title} {text.value}" for text in map(describe_check, whole[:MAX_HEADLINES])]
    facts = _within(" · ".join([*figures, count(record.equation_size, "node")]), 250)
    why = _within(reason(record), MAX_DESCRIPTION - len(heading) - len(facts) - 4)
    return "\n\n".join([heading, why, facts, *map(escape, extra_lines)])


def _heading(record: Record, length: int) -> str:
    return (
        f"{record.verdict.capitalize()}: {_within(record.model.name, length)} version {record.model.version}"
    )


def _within(text: str, length: int) -> str:
    """`text` escaped, and shortened until that fits."""
    kept = length
    while len(escaped := escape(shortened(text, kept))) > length and kept > 1:
        kept -= 1
    return escaped


def _check_table(record: Record) -> str:
    live = [check for check in record.checks if check.outcome != "not applicable"]
    shown = live if len(live) <= MAX_CHECKS else worst_first(live)[:MAX_CHECKS]
    lines = ["| Check | Value | 95% interval | Threshold | Outcome |", "|:--|--:|:--|:--|:--|"]
    for text in map(describe_check, shown):
        cells = _within(text.title, 100), text.value, text.interval, text.threshold, OUTCOMES[text.outcome]
        lines.append(f"| {' | '.join(cells)} |")
    notes = []
    if left := worst_first(live)[MAX_CHECKS:]:
        passed = sum(check.outcome == "pass" for check in left)
        notes.append(f"Not shown: {count(len(left), 'more check')}, of which {passed} pass.")
    if skipped := [check for check in record.checks if check.outcome == "not applicable"]:
        notes.append(f"Not applicable: {escape(listed(check.definition.title for check in skipped))}.")
    return "\n\n".join(filter(None, ("\n".join(lines), " ".join(notes))))
