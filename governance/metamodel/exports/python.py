"""The equation as a Python file with `predict(frame)`, which needs only NumPy and pandas."""

from __future__ import annotations

import keyword
import re
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from governance.metamodel.exports.notation import Notation
from governance.metamodel.exports.special import SPECIAL, expand
from governance.metamodel.exports.text import to_text
from governance.metamodel.expression import Apply, Missing, OneOf, Threshold
from governance.metamodel.links import MAX_EXPONENT
from governance.tabular import Column, Level, Schema

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel

NUMPY_NAMES = {"atan": "arctan", "max": "maximum", "min": "minimum"}
LINKS = {
    "identity": "return score[:, 0]",
    "log": f"return np.exp(np.minimum(score[:, 0], {MAX_EXPONENT}))",
    "logit": "return np.exp(-np.logaddexp(0.0, -score[:, 0]))",
    "softmax": "odds = np.exp(score - score.max(axis=1, keepdims=True))\n"
    "    return odds / odds.sum(axis=1, keepdims=True)",
}
HELPERS = {
    "_column": """
def _column(frame, name):
    return frame[{str(label): label for label in frame.columns}[name]]
""",
    "_number": """
def _number(values, missing, low=-np.inf, high=np.inf):
    values = values.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isnan(values), missing, values).clip(low, high)
""",
    "_days": """
def _days(values):
    elapsed = pd.to_datetime(values, utc=True, format="ISO8601") - pd.Timestamp(0, unit="s", tz="UTC")
    return elapsed / pd.Timedelta(days=1)
""",
    "_among": """
def _among(values, levels):
    codes, distinct = pd.factorize(values)
    plain = (value.item() if isinstance(value, np.generic) else value for value in distinct)
    found = [(value if isinstance(value, (int, float)) else str(value)) in levels for value in plain]
    return np.array([*found, False])[codes]
""",
    "_test": """
def _test(holds):
    return np.asarray(holds, dtype=float)
""",
}
RESERVED = {"np", "pd", "frame", "score", "scores", "len"}


class Python(Notation):
    """Collects the local variables and the functions that the written expressions need."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.locals: dict[str, str] = {}  # column -> variable
        self.helpers = {"_column"}
        self.functions: dict[tuple[str, tuple[float, ...]], str] = {}

    def number(self, value: float) -> str:
        return repr(float(value)) if np.isfinite(value) else f"float('{value}')"

    def level(self, level: Level) -> str:
        return self.number(level) if isinstance(level, float) else repr(level)

    def call(self, function: str, *arguments: str) -> str:
        return f"np.{NUMPY_NAMES.get(function, function)}({', '.join(arguments)})"

    def helper(self, name: str, *arguments: str) -> str:
        self.helpers.add(name)
        return f"{name}({', '.join(arguments)})"

    def polynomial(self, variable: str, coefficients: np.ndarray) -> str:
        listed = textwrap.fill(", ".join(map(self.number, coefficients[::-1])), 100)
        return f"np.polyval([\n{textwrap.indent(listed, ' ' * 8)}\n    ], {variable})"

    def raw(self, column: Column) -> str:
        values = self.helper("_column", "frame", repr(column.name))
        return self.helper("_days", values) if column.kind == "date" else values

    def variable(self, column: Column) -> str:
        if column.name not in self.locals:
            name = re.sub(r"[^a-z0-9]+", "_", column.name.lower()).strip("_")[:40]
            name = name if name[:1].isalpha() else f"x{name}"
            while name in RESERVED or keyword.iskeyword(name) or name in self.locals.values():
                name += "_"
            self.locals[column.name] = name
        return self.locals[column.name]

    def test(self, test: Threshold | OneOf | Missing) -> str:
        column = self.schema[test.column]
        match test:
            case Threshold(_, value, negated):
                holds = f"{self.variable(column)} {'<' if negated else '>='} {self.number(value)}"
            case OneOf(_, levels, negated):
                listed = f"[{', '.join(map(self.level, levels))}]"
                holds = "~" * negated + self.helper("_among", self.raw(column), listed)
            case _:
                holds = f"{self.raw(column)}.{'notna' if test.negated else 'isna'}()"
        return self.helper("_test", holds)

    def apply(self, node: Apply) -> str:
        argument = self.inline(node.argument)
        if node.family in SPECIAL:
            name = f"_{node.family}_{len(self.functions) + 1}"
            return f"{self.functions.setdefault((node.family, node.parameters), name)}({argument})"
        return self.call(node.family, argument, *map(self.number, node.parameters))

    def definition(self, name: str, family: str, parameters: tuple[float, ...]) -> str:
        parts = expand(family, parameters, "u", self)
        return f'''
@np.errstate(all="ignore")  # each form may overflow where the other is used
def {name}(u):
    """{family}({", ".join([*map(self.number, parameters), "u"])}): a series near 0, an asymptote beyond."""
    u = np.asarray(u)
    near = {parts.near}
    far = {parts.far}
    return np.where(np.abs(u) <= {parts.switch}, near, far)
'''


def to_python(metamodel: Metamodel) -> str:
    notation, schema = Python(metamodel.schema), metamodel.schema
    equations = [
        f"    score[:, {place}] = (\n"
        + "".join(f"        {line}\n" for line in notation.lines(one))
        + "    )"
        for place, one in enumerate(metamodel.expressions)
    ]
    limits = {limit.column: (limit.low, limit.high) for limit in metamodel.limits}
    readings = []
    for name, variable in notation.locals.items():
        settings = zip(
            ("missing", "low", "high"), (schema[name].typical, *limits.get(name, ())), strict=False
        )
        keywords = [f"{key}={notation.number(value)}" for key, value in settings]
        readings.append(
            f"    {variable} = {notation.helper('_number', notation.raw(schema[name]), *keywords)}"
        )
    body = "\n".join([*readings, f"    score = np.empty((len(frame), {len(equations)}))", *equations])
    described = "\n".join(f"# {line}".rstrip() for line in to_text(metamodel).splitlines())
    main = f'''"""An equation that stands for a model. It needs only NumPy and pandas."""

{described}

import numpy as np
import pandas as pd


def predict(frame):
    """On the model's own scale: one value a row, or one column of probabilities a class."""
    score = scores(frame)
    {LINKS[metamodel.link]}


def scores(frame):
    """The values inside the link, with shape (rows, equations)."""
{body}
    return score
'''
    helpers = [source for name, source in HELPERS.items() if name in notation.helpers]
    functions = [notation.definition(name, *key) for key, name in notation.functions.items()]
    return "\n".join([main, *helpers, *functions])
