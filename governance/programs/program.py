"""A program that explains one decision, and its file format."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from governance.errors import InputError
from governance.programs import language
from governance.programs.language import Cells, Condition, Constant, If, Logic, both, negate
from governance.programs.printing import expression, statements
from governance.programs.scoring import Scores, Status

Reach = Literal["usual", "wider", "narrower"]


@dataclass(frozen=True)
class Rule:
    """A condition on a table's columns. `str(rule)` is a Python expression that gives the same answers."""

    tree: Condition

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """True or False for each row."""
        return Cells.of(frame).truth(self.tree)

    @property
    def size(self) -> int:
        return language.size(self.tree)

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that the rule names."""
        return tuple(dict.fromkeys(language.mentions(self.tree)))

    def __str__(self) -> str:
        return expression(self.tree)


@dataclass(frozen=True)
class Program(Rule):
    """A rule that mimics the model near one row. It holds none of the row's values."""

    meaning: str  # what True means, in words
    decision: bool  # the model's for the row, and so the program's
    branch: tuple[Condition, ...]  # what the row was found to satisfy, in the order that Python asks
    status: Status
    scores: Scores  # on neighbours that took no part in the search
    reach: Reach  # of the neighbourhood
    neighbours: Annotated[int, Field(gt=0, le=100_000)]  # how many gave the scores

    @property
    def reason(self) -> str:
        """The branch as one expression. Every row that satisfies it gets the same answer from the program."""
        if len(self.branch) > 1:
            return expression(both(*self.branch))
        return expression(self.branch[0] if self.branch else Constant(True))

    @property
    def listing(self) -> str:
        """The program as Python statements, with the line that the row reaches marked."""
        return "\n".join(statements(self.tree, self.branch))


def branch_taken(node: Condition, cells: Cells) -> tuple[Condition, ...]:
    """The predicates that Python evaluates for the first row of `cells`, negated where they are false."""
    if isinstance(node, If):
        taken = node.then if cells.truth(node.condition)[0] else node.otherwise
        return branch_taken(node.condition, cells) + branch_taken(taken, cells)
    if isinstance(node, Logic):
        steps: tuple[Condition, ...] = ()
        for operand in node.operands:
            steps += branch_taken(operand, cells)
            if cells.truth(operand)[0] == (node.operator == "or"):
                break
        return steps
    if isinstance(node, Constant):
        return ()
    return (node if cells.truth(node)[0] else negate(node),)


@with_config(ConfigDict(allow_inf_nan=False))
@dataclass(frozen=True)
class _File:
    format: Literal[1]
    text: tuple[str, ...]  # for people; loading reads the trees alone
    programs: tuple[Program, ...]


@cache
def _adapter() -> TypeAdapter[_File]:
    return TypeAdapter(_File)


def programs_to_json(programs: Iterable[Program]) -> str:
    kept = tuple(programs)
    return _adapter().dump_json(_File(1, tuple(map(str, kept)), kept), indent=1).decode()


def programs_from_json(text: str) -> list[Program]:
    """Read what `programs_to_json` wrote. Loading runs no code."""
    try:
        return list(_adapter().validate_json(text).programs)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(
            f"This is not a file of programs in format 1 ({where}: {problem['msg']}). "
            "Run the audit again to get one."
        ) from None
