"""An audit for people: the HTML report, its Markdown summaries, and the words that they share."""

from governance.report.advice import next_steps
from governance.report.checks import CheckText, describe_check, reason
from governance.report.markdown import render_description, render_summary
from governance.report.page import render_html

__all__ = [
    "CheckText",
    "describe_check",
    "next_steps",
    "reason",
    "render_description",
    "render_html",
    "render_summary",
]
