"""Read a policy from a file as people save it, and say exactly what is wrong with a bad one."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from governance.errors import InputError
from governance.gate.policy import Policy

MAX_BYTES = 256_000
MAX_VALUES = 100_000  # aliases can make a small file stand for billions


def load_policy(source: str | os.PathLike[str] | Mapping[str, Any] | Policy | None = None) -> Policy:
    """The policy in a YAML or JSON file or a mapping; for None, the default one.

    `expectations` may name a saved Great Expectations suite, relative to the policy's file. Its content
    becomes part of the policy, so that the policy's hash covers it.
    """
    if isinstance(source, Policy):
        return source
    if isinstance(source, str | os.PathLike):
        where, folder, given = f"The policy {Path(source).name}", Path(source).parent, _read(Path(source))
    else:
        where, folder, given = "The policy", Path(), source
    if given is None:
        return Policy()
    if not isinstance(given, Mapping):
        raise InputError(f"{where} must be a mapping of keys to values, such as 'max_size: 80'.")
    suite = given.get("expectations")
    if isinstance(suite, str | os.PathLike):
        suite = _read(folder / suite) or {}
    if isinstance(suite, Mapping):
        suite = suite.get("expectations", suite)
    try:
        return Policy.model_validate({**given, "expectations": suite})
    except ValidationError as error:
        raise InputError(f"{where} is not valid: {_first_fault(error)}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
        message += f"; got {fault['input']!r:.60}"
    place = ".".join(map(str, fault["loc"]))
    return f"{place}{': ' if place else ''}{message.removesuffix('.')}."


def _read(path: Path) -> object:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path.name} is larger than {MAX_BYTES // 1000} kB, the limit for a policy.")
    try:
        text = content.decode(json.detect_encoding(content))
        # YAML forbids indenting with tabs, which editors do all the same, and JSON allows.
        return yaml.load(text.expandtabs(2), _Loader)
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not Unicode text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path.name} is not valid YAML{line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InputError(f"{path.name} is not a YAML file of plain keys and values.") from None


class _Loader(yaml.SafeLoader):
    """Safe YAML that refuses a repeated key, and leaves `Yes`, `no`, `007` and dates as the text they are."""

    def construct_document(self, node: yaml.Node) -> Any:
        pending = [node]
        for _ in range(MAX_VALUES):
            if not pending:
                return super().construct_document(node)
            current = pending.pop()
            if isinstance(current, yaml.SequenceNode):
                pending += current.value
            elif isinstance(current, yaml.MappingNode):
                _refuse_repeats([key for key, _ in current.value])
                pending += [part for pair in current.value for part in pair]
        raise yaml.MarkedYAMLError(problem=f"it holds more than {MAX_VALUES:,} values")

    def construct_boolean(self, node: yaml.ScalarNode) -> bool | str:
        word = node.value.lower()
        return word == "true" if word in ("true", "false") else node.value

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9][\d_]*)", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_boolean)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _refuse_repeats(keys: list[yaml.Node]) -> None:
    seen = set()
    for key in keys:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                problem = f"the key {key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
