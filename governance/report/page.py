"""The transparency report: one HTML file that needs nothing else."""

import base64
import hashlib
import re
import shlex
from functools import cache
from importlib.resources import files

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from governance.auditing.record import Audit, Record
from governance.gate import MEASURES, Policy
from governance.report import numbers, tables, wording
from governance.report.advice import next_steps
from governance.report.checks import reason
from governance.report.layout import highlight
from governance.report.worked import work_through

SCRIPTS = ("page.js", "functions.js", "calculator.js")

# Control characters, lone surrogates, and the marks that would turn the text round after a name.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render_html(audit: Audit) -> str:
    """`report.html`. The same audit gives the same text."""
    from governance.report.figures import draw

    script, template = "\n".join(map(_asset, SCRIPTS)), _environment().get_template("report.html")
    page = template.render(
        audit=audit,
        model=audit.model,
        measures=audit.measures,
        views=audit.views,
        reason=reason(audit),
        steps=next_steps(audit),
        worked=work_through(audit),
        figures=draw(audit),
        command=_repeat_command(audit),
        policy_text=_policy_text(audit.policy),
        style=Markup(_asset("report.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return _UNSAFE.sub("\N{REPLACEMENT CHARACTER}", page)


def _repeat_command(record: Record) -> list[str]:
    """In parts that a line should not break."""
    options = {"--data": record.data.name, "--target": record.data.target, "--policy": "policy.yaml"}
    parts = [("governance", "audit", record.model.uri), *options.items(), ("--seed", str(record.seed))]
    return [shlex.join(map(str, part)) for part in parts if None not in part]


def _policy_text(policy: Policy) -> str:
    """YAML that loads as this very policy, without the settings that are unset."""
    keys = policy.model_dump(mode="json")
    keys["thresholds"] = {
        name: threshold
        for name, threshold in policy.thresholds.items()
        if threshold is not None or MEASURES[name].default is not None
    }
    kept = {key: value for key, value in keys.items() if key == "named" or value not in (None, [], {})}
    return yaml.safe_dump(kept, sort_keys=False, allow_unicode=True)


def _asset(name: str) -> str:
    return (files("governance.report") / "templates" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("governance.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = numbers.number, numbers.exact, numbers.fixed, numbers.percent, wording.listed, highlight
    environment.filters |= {function.__name__: function for function in filters} | {"counted": wording.count}
    environment.globals |= {
        "tables": tables,
        "output_name": wording.output_name,
        "MEASURES": MEASURES,
        "decimals_for": numbers.decimals_for,
    }
    return environment
