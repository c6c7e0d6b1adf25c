"""The equation one term a line, with the typical case worked through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from governance.auditing.record import Audit
from governance.auditing.views import TermEffect
from governance.gate import decisions
from governance.metamodel.exports import WrittenTerm
from governance.metamodel.expression import Inputs
from governance.report.calculator import Field, case_of, script_data, typical_fields
from governance.report.layout import break_term
from governance.report.numbers import decimals_for, exact
from governance.report.terms import describe_term
from governance.report.wording import output_name
from governance.tabular import draw_rows

MAX_NODES = 4000  # over all classes; more would pass the report's 2 MB, and nobody reads them on a page
POPULATION = 200  # made-up rows, on which the sentences are read off
MAIN_TERMS = 8
MAIN_SHARE = 0.03  # of all terms' spread


@dataclass(frozen=True)
class Line:
    term: int | None  # its place in the expression; None for the constant
    sign: str
    formula: Markup
    value: float
    sentence: str  # only a main term has one


@dataclass(frozen=True)
class Working:
    """One expression: its constant, its terms with the most influential first, and what they come to."""

    name: str  # of its output
    lines: list[Line]
    score: float
    output: float
    decimals: int
    output_decimals: int


@dataclass(frozen=True)
class Worked:
    workings: list[Working]
    decision: str
    fields: list[Field]
    script: dict[str, Any]


def work_through(audit: Audit) -> Worked | None:
    """None for an equation too long for the page."""
    equation, cut_off = audit.equation, audit.measures.cut_off
    if sum(expression.size for expression in equation.expressions) > MAX_NODES:
        return None
    fields = typical_fields(audit)
    case = case_of(fields)
    scores, outputs = equation.scores(case)[0], equation.predict(case)
    used = {field.columns for field in fields}
    marginals = tuple(marginal for marginal in audit.marginals if marginal.columns in used)
    population = equation.inputs(draw_rows(marginals, equation.schema, POPULATION, seed=0))
    workings = []
    for index, written in enumerate(equation.written_terms()):
        lines = _lines(audit, written, audit.views.terms[index], equation.inputs(case), population)
        score, output = float(scores[index]), float(outputs.ravel()[index])
        scale = sum(effect.spread for effect in audit.views.terms[index]) or abs(score)
        decimals = decimals_for(scale, 4) if equation.link == "identity" else 3
        output_decimals = decimals_for(output, 4) if equation.link == "log" else decimals
        workings.append(
            Working(output_name(audit.model, index), lines, score, output, decimals, output_decimals)
        )
    labels = _decision_labels(audit)
    script = script_data(equation, fields) | {"cutOff": cut_off.value, "decisions": labels}
    return Worked(workings, labels[decisions(outputs, equation.task, cut_off)[0]], fields, script)


def _lines(
    audit: Audit,
    written: Sequence[WrittenTerm],
    effects: Sequence[TermEffect],
    case: Inputs,
    population: Inputs,
) -> list[Line]:
    """The constant, if one is written, and then the terms by how much they vary."""
    constants = len(written) - len(effects)
    ranked = sorted(range(len(effects)), key=lambda place: -effects[place].spread)
    total = sum(effect.spread for effect in effects)
    main = [place for place in ranked[:MAIN_TERMS] if effects[place].spread >= MAIN_SHARE * total]
    lines: list[Line] = []
    for place in (*range(-constants, 0), *ranked):
        one, sentence = written[place + constants], ""
        if place in main:
            (term,) = one.expression.terms
            sentence = describe_term(
                term, effects[place].active, audit.equation, audit.policy.units, population
            )
        sign, formula = break_term(one.mathml)
        sign = "−" if sign == "−" else "+" if lines else ""
        value = one.expression.evaluate(case).item()
        lines.append(Line(None if place < 0 else place, sign, formula, value, sentence))
    return lines


def _decision_labels(audit: Audit) -> list[str]:
    cut_off = audit.measures.cut_off.value
    if audit.model.task == "regression" and cut_off is not None:
        return [f"below {exact(cut_off)}", f"at least {exact(cut_off)}"]
    return [one.label for one in audit.measures.classes]
