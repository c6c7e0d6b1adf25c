"""One equation in many notations. `notation` walks the tree; each other module spells what it finds."""

from governance.metamodel.exports.gfunctions import GFactor, to_meijer
from governance.metamodel.exports.latex import to_latex
from governance.metamodel.exports.mathml import WrittenTerm, to_mathml, written_terms
from governance.metamodel.exports.python import to_python
from governance.metamodel.exports.sql import Dialect, to_sql
from governance.metamodel.exports.text import equation_text, input_rules, to_text
from governance.metamodel.exports.validation import validate

__all__ = [
    "Dialect",
    "GFactor",
    "WrittenTerm",
    "equation_text",
    "input_rules",
    "to_latex",
    "to_mathml",
    "to_meijer",
    "to_python",
    "to_sql",
    "to_text",
    "validate",
    "written_terms",
]
