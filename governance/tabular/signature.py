"""What a model says of the columns that it takes."""

from dataclasses import dataclass
from typing import Literal

# MLflow's names: `integer` and `float` have 32 bits, `long` and `double` 64. `any` is for a model that
# names a column and not its type.
InputType = Literal["boolean", "integer", "long", "float", "double", "string", "datetime", "any"]


@dataclass(frozen=True)
class Input:
    """One column that the model takes."""

    name: str
    type: InputType = "any"
    required: bool = True  # MLflow's sense: the column must be there. Its cells may still be missing.
