"""A registered version, loaded: it reads data, and gives a black box with rows that it accepts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.models
import numpy as np
import pandas as pd
import yaml
from mlflow.exceptions import MlflowException

from governance.errors import InputError
from governance.registry.loading.datasets import fetch, logged_data
from governance.registry.loading.environment import Environment, start
from governance.registry.loading.inputs import Inputs, complete
from governance.registry.loading.outputs import Asked
from governance.registry.loading.runners import Method, Runner
from governance.registry.loading.scores import make_black_box
from governance.registry.loading.signatures import read_signature
from governance.registry.versions import Version, download, fingerprint_files
from governance.tabular import BlackBox, Level, Rows, Task
from governance.tabular.reading import (
    Expected,
    Table,
    distinct_labels,
    find_columns,
    read_batches,
    read_classes,
    read_column,
    read_table,
    read_values,
)
from governance.tabular.reading.sources import Data
from governance.tabular.signature import Input

NEW_LEVELS = 0.5  # a larger share of unseen levels suggests that the file spells them another way


@dataclass(frozen=True)
class Prepared:
    box: BlackBox
    rows: Rows  # row for row with the table
    notes: tuple[str, ...]  # what a reader should know of how the model and the data were taken
    cut_off: float | None = None  # where a binary model serves its positive class, if that is not 0.5


@dataclass(frozen=True)
class Model:
    """Use it in a `with` block, whose end stops its worker and removes its files."""

    version: Version
    fingerprint: str
    environment: str  # where it runs, in words
    _inputs: Inputs = field(repr=False)
    _asked: Asked = field(repr=False)
    _runner: Runner = field(repr=False)
    _folder: Path = field(repr=False)
    _stack: ExitStack = field(repr=False)

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def signature(self) -> tuple[Input, ...]:
        """Empty for a model that takes its columns by position."""
        return tuple(Input(each.name, each.type, each.required) for each in self._inputs.named)

    def read(self, data: Data | None, *, beside: Sequence[str] | None = None) -> Table:
        """The data, sampled if it is large; for None, the data set logged with the training run.

        `beside` names the target and the context. Then no other column has a say in the sample.
        """
        if data is not None:
            return read_table(self._local(data), self._inputs.named, beside=beside)
        problem = "its training run has no data set with a file as its source"
        for name, location in logged_data(self.version):
            try:
                table = self.read(location, beside=beside)
            except InputError as error:
                problem = (
                    f"the data set {name!r} of its training run cannot be used ({str(error).rstrip('.')})"
                )
                continue
            note = f"No data was given, so the training run's data set {name!r} ({table.name}) was used."
            return replace(table, notes=(note,))
        raise InputError(f"No data was given for {self.version.uri}, and {problem}. Give a file with --data.")

    def read_batches(self, data: Data, size: int) -> Iterator[Table]:
        """Every row of the data in its own order, `size` at a time."""
        return read_batches(self._local(data), size, self._inputs.named)

    def inputs_of(self, table: Table, *, target: str | None = None) -> pd.DataFrame:
        """The model's columns of a table, without calling it. `target` is left out if the table has it."""
        return self._inputs.read(table, self._inputs.find(table, target, ()))

    def prepare(
        self,
        table: Table,
        *,
        target: str | None = None,
        context: Sequence[str] = (),
        max_calls: int | None = None,
    ) -> Prepared:
        """`max_calls` caps the rows that the model is sent to learn how it answers."""
        if target is not None:
            (target,) = find_columns(table.source, [target], "it was named as the target")
        context = list(dict.fromkeys(context))
        beside = find_columns(table.source, context, "the policy names it")
        found = self._inputs.find(table, target, beside)
        inputs = self._inputs.read(table, found)
        self._inputs.check_order(inputs, table.name)
        expected = list(found.values())

        def call(method: Method, frame: pd.DataFrame) -> pd.DataFrame:
            answer = self._runner.call(method, self._inputs.hand_over(frame, expected))
            if len(answer) != len(frame) or not answer.shape[1]:
                raise InputError(
                    f"For {len(frame):,} rows the model gave {len(answer):,} answers. Return one for each."
                )
            return answer

        # Neither a signature nor the pyfunc of a booster can pass a category on.
        blocked = self._inputs.signed or not self._runner.facts.has_probabilities
        served: Method = "raw" if blocked and any(each.categorical for each in expected) else "served"
        outcomes = None if target is None else distinct_labels(table, target)[1]
        scored = make_black_box(call, served, inputs, self._runner.facts, self._asked, outcomes, max_calls)
        segments = {
            name: inputs[found[column].name]
            if column in found
            else read_column(table, column, Expected(name))
            for name, column in zip(context, beside, strict=True)
        }
        rows = Rows(inputs, _labels(table, target, scored.box), pd.DataFrame(segments) if segments else None)
        notes = (*table.notes, *self._notes(table, inputs, expected, served), *scored.notes)
        return Prepared(scored.box, rows, notes, scored.cut_off)

    def _local(self, data: Data) -> Data:
        return fetch(data, self._folder) if isinstance(data, str) else data

    def _notes(
        self, table: Table, inputs: pd.DataFrame, expected: Sequence[Expected], served: Method
    ) -> Iterator[str]:
        if not self._inputs.labels:
            yield (
                f"The model does not name its inputs, so it was given {len(expected):,} columns of "
                f"{table.name} in the order in which they stand there."
            )
        if served == "raw":
            yield "The model takes pandas categories, so its raw model was called with those of training."
        for each in expected:
            if each.levels:
                values = inputs[each.name]
                new = int((values.notna() & ~values.isin(each.levels)).sum())
                if new > len(values) * (0 if each.categorical else NEW_LEVELS):
                    fate = ", which it takes as missing" if each.categorical else ""
                    yield f"In {new:,} rows, {each.name!r} has a level that is new to the model{fate}."


def _labels(table: Table, target: str | None, box: BlackBox) -> np.ndarray | None:
    if target is None:
        return None
    labels = (
        read_values(table, target) if box.task == "regression" else read_classes(table, target, box.classes)
    )
    if np.isnan(labels).all():
        raise InputError(f"The target {target!r} of {table.name} is empty. Name another column, or none.")
    return labels


def load_model(
    version: Version,
    *,
    task: Task | None = None,
    output_column: str | int | None = None,
    positive_class: Level | None = None,
    environment: Environment = "auto",
    classes: Sequence[Level] = (),
) -> Model:
    """Download and load a version. The fingerprint is that of the very copy that is run.

    `classes` are those of an earlier audit. A model that gives only labels may not show all on a few rows.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="governance-")))
        root = download(version, folder / "model")
        fingerprint = fingerprint_files(root)
        try:
            description = mlflow.models.Model.load(root / "MLmodel")
            pyfunc = description.flavors["python_function"]
        except (MlflowException, yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"The MLmodel file of {version.uri} is damaged or has no python_function flavour. "
                "Log the model again, so that mlflow.pyfunc.load_model can load it."
            ) from None
        declared = read_signature(description.get_input_schema())
        runner, where = start(root, pyfunc, environment, stack)
        inputs, asked = (
            complete(declared, runner.facts),
            Asked(task, output_column, positive_class, tuple(classes)),
        )
        return Model(version, fingerprint, where, inputs, asked, runner, folder, stack.pop_all())
