"""Tiny programs as local explanations (Singh, Ribeiro and Guestrin, 2016)."""

from governance.programs.inducing import Inducer, induce_programs, rescore
from governance.programs.program import Program, Rule, programs_from_json, programs_to_json
from governance.programs.scoring import Loss, Scores, Status

__all__ = [
    "Inducer",
    "Loss",
    "Program",
    "Rule",
    "Scores",
    "Status",
    "induce_programs",
    "programs_from_json",
    "programs_to_json",
    "rescore",
]
