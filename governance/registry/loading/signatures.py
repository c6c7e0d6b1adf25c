"""MLflow's kinds of signature, as one list of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from mlflow.types.schema import Object, Schema

from governance.errors import InputError
from governance.tabular.reading import Expected
from governance.tabular.signature import InputType

MAX_INPUTS = 5_000


@dataclass(frozen=True)
class Declared:
    """What a signature says. `labels` is empty if it names no columns, and `inputs` if there is none."""

    inputs: tuple[Expected, ...] = ()
    labels: tuple[str | int, ...] = ()
    tensor: np.dtype | None = None  # of the one array that the model takes


def read_signature(schema: Schema | None) -> Declared:
    """Refuses a model that does not take a table, before any of its code is run."""
    if schema is None:
        return Declared()
    specs: Sequence[Any] = schema.inputs  # all columns, or all tensors
    if len(specs) == 1 and specs[0].name is None and isinstance(specs[0].type, Object):  # a list of records
        fields = specs[0].type.properties
        inputs = [Expected(each.name, _column_type(each.name, each.dtype), each.required) for each in fields]
        return Declared(within_limit(inputs), tuple(each.name for each in fields))
    if not schema.is_tensor_spec():
        inputs = [
            Expected(str(spec.name), _column_type(spec.name, spec.type), spec.required) for spec in specs
        ]
        return Declared(within_limit(inputs), tuple(schema.input_names()) if schema.has_input_names() else ())
    if schema.has_input_names() and all(spec.shape in ((-1,), (-1, 1)) for spec in specs):
        inputs = [Expected(spec.name, _tensor_type(spec.type)) for spec in specs]
        return Declared(within_limit(inputs), tuple(schema.input_names()))
    shape = specs[0].shape
    if schema.has_input_names() or len(shape) != 2 or shape[0] != -1:
        raise InputError(
            f"The model takes a tensor of shape {shape}, not a table. An audit needs a column signature, "
            "or one unnamed tensor of shape (-1, columns)."
        )
    inputs = [
        Expected(str(place), _tensor_type(specs[0].type)) for place in range(min(shape[1], MAX_INPUTS + 1))
    ]
    return Declared(within_limit(inputs), tensor=specs[0].type)


def _column_type(name: str | None, declared: object) -> InputType:
    kind = getattr(declared, "name", type(declared).__name__).lower().replace("anytype", "any")
    if kind not in get_args(InputType):
        raise InputError(
            f"The model's input {name!r} has type {kind}. An audit takes numbers, booleans, text and dates."
        )
    return cast(InputType, kind)


def _tensor_type(dtype: np.dtype) -> InputType:
    if dtype.kind in "iu":
        return "long" if dtype.itemsize > 4 or dtype == np.uint32 else "integer"
    if dtype.kind == "f":
        return "double" if dtype.itemsize > 4 else "float"
    kinds: dict[str, InputType] = {"b": "boolean", "U": "string", "M": "datetime"}
    return kinds.get(dtype.kind, "any")


def within_limit(inputs: Sequence[Expected]) -> tuple[Expected, ...]:
    if len(inputs) > MAX_INPUTS:
        raise InputError(
            f"The model takes more than {MAX_INPUTS:,} columns, which is the limit. Audit a smaller one."
        )
    return tuple(inputs)
