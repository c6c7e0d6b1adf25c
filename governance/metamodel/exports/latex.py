"""The equation as LaTeX. It needs the amsmath package and nothing else."""

from __future__ import annotations

from typing import TYPE_CHECKING

from governance.metamodel.exports.typeset import Typeset

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

ESCAPES = str.maketrans(
    {
        **{char: "\\" + char for char in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\`{}",
        "“": "``",
        "”": "''",
    }
)
COMMANDS = {"×": "times", "≥": "geq", "≠": "neq", "∈": "in", "∉": "notin", "∑": "sum", "γ": "gamma"}
PIECES = {
    "function": r"\operatorname{%s}",
    "fraction": r"\frac{%s}{%s}",
    "root": r"\sqrt{%s}",
    "sub": "%s_{%s}",
    "sup": "%s^{%s}",
    "()": r"\left(%s\right)",
    "[]": r"\left[%s\right]",
    "{}": r"\left\{%s\right\}",
    "||": r"\left|%s\right|",
}


class Latex(Typeset):
    times = r" \cdot "

    def words(self, text: str) -> str:
        return rf"\text{{{text.translate(ESCAPES)}}}"

    def markup(self, piece: str, *parts: str) -> str:
        if piece in PIECES:
            return PIECES[piece] % parts
        (sign,) = parts
        written = "\\" + COMMANDS[sign] if sign in COMMANDS else sign
        return f" {written} " if piece == "operator" else written


def to_latex(metamodel: Metamodel) -> str:
    lines = [
        f"{left} &{right}" if left else rf"&\quad {right}"
        for left, right in Latex(metamodel.schema).table(metamodel)
    ]
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"
