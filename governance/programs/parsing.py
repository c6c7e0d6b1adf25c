"""Read a rule from the Python text that rules print as. The text is parsed and never run."""

import ast

from governance.errors import InputError
from governance.programs.language import (
    Among,
    Arithmetic,
    Compare,
    CompareDate,
    Condition,
    Constant,
    Flag,
    If,
    Logic,
    Missing,
    Not,
    Number,
    Relation,
    Sign,
    Term,
    Variable,
    both,
)
from governance.programs.program import Rule
from governance.tabular import Level

RELATIONS: dict[type, Relation] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
SIGNS: dict[type, Sign] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
MAX_LENGTH = 100_000


def parse_rule(text: str) -> Rule:
    """A rule such as `Smoker and Debt > 0.4 * Income`, or `row['home town'] in ('Leeds', 'York')`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"A rule may have {MAX_LENGTH:,} characters; got {len(text):,}. Split it up.")
    try:
        return Rule(_condition(ast.parse(text.strip(), mode="eval").body))
    except (SyntaxError, RecursionError) as error:
        raise InputError(f"The rule cannot be read as Python ({error}). Write one expression.") from None


def _condition(node: ast.expr) -> Condition:
    match node:
        case ast.Constant(bool(value)):
            return Constant(value)
        case ast.BoolOp(word, operands):
            return Logic("and" if isinstance(word, ast.And) else "or", tuple(map(_condition, operands)))
        case ast.UnaryOp(ast.Not(), operand):
            return Not(_condition(operand))
        case ast.IfExp(condition, then, otherwise):
            return If(_condition(condition), _condition(then), _condition(otherwise))
        case ast.Call(ast.Attribute(ast.Name("pd"), "isna" | "notna" as test), [column], []):
            return Missing(_column(column)) if test == "isna" else Not(Missing(_column(column)))
        case ast.Compare(first, relations, others):
            parts = list(map(_comparison, [first, *others], relations, others))
            return both(*parts) if len(parts) > 1 else parts[0]
    return Flag(_column(node))


def _comparison(left: ast.expr, relation: ast.cmpop, right: ast.expr) -> Condition:
    match left, relation, right:
        case (_, ast.In() | ast.NotIn(), ast.Tuple([_, *_] as items) | ast.List([_, *_] as items)):
            test = Among(_column(left), tuple(map(_level, items)))
            return test if isinstance(relation, ast.In) else Not(test)
        case _, ast.Eq() | ast.NotEq(), ast.Constant(str() | bool() as level):
            test = Among(_column(left), (level,))
            return test if isinstance(relation, ast.Eq) else Not(test)
        case _ if type(relation) not in RELATIONS:
            raise _unknown(ast.Compare(left, [relation], [right]))
        case (
            ast.Call(ast.Attribute(ast.Name("pd"), "to_datetime"), [column]),
            _,
            ast.Call(ast.Attribute(ast.Name("pd"), "Timestamp"), [ast.Constant(str(moment))]),
        ):
            return CompareDate(_column(column), RELATIONS[type(relation)], moment)
    return Compare(_term(left), RELATIONS[type(relation)], _term(right))


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Constant(int(value) | float(value)):
            return Number(float(value))
        case ast.UnaryOp(ast.USub(), operand):
            term = _term(operand)
            return Number(-term.value) if isinstance(term, Number) else Arithmetic("*", (Number(-1.0), term))
        case ast.BinOp(left, sign, right) if type(sign) in SIGNS:
            first = _term(left)
            if isinstance(first, Arithmetic) and first.operator == SIGNS[type(sign)]:
                return Arithmetic(first.operator, (*first.operands, _term(right)))
            return Arithmetic(SIGNS[type(sign)], (first, _term(right)))
    return Variable(_column(node))


def _level(node: ast.expr) -> Level:
    match node:
        case ast.Constant(str(level) | int(level) | float(level)):
            return level
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
    raise _unknown(node)


def _column(node: ast.expr) -> str:
    match node:
        case ast.Name(name) | ast.Subscript(ast.Name("row"), ast.Constant(str(name))):
            return name
    raise _unknown(node)


def _unknown(node: ast.expr) -> InputError:
    return InputError(
        f"A rule cannot hold {ast.unparse(node)!r} there. Use columns, numbers, + - *, comparisons, in, "
        "pd.isna, and, or, not and if-else."
    )
