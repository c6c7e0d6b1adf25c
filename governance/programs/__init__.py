"""Tiny programs as local explanations (Singh, Ribeiro and Guestrin, 2016)."""

from governance.programs.converting import from_decision_list, from_decision_set, from_linear, from_tree
from governance.programs.inducing import Inducer, induce_programs, rescore
from governance.programs.parsing import parse_rule
from governance.programs.program import Program, Rule, programs_from_json, programs_to_json
from governance.programs.scoring import Loss, Scores, Status

__all__ = [
    "Inducer",
    "Loss",
    "Program",
    "Rule",
    "Scores",
    "Status",
    "from_decision_list",
    "from_decision_set",
    "from_linear",
    "from_tree",
    "induce_programs",
    "parse_rule",
    "programs_from_json",
    "programs_to_json",
    "rescore",
]
