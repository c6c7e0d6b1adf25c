"""Calling a model in this process or in a worker, with the same answers and the same errors."""

import io
import logging
import pickle
import subprocess
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock, RLock
from typing import Any, Literal

import numpy as np
import pandas as pd

from governance.errors import GovernanceError, InputError
from governance.registry.connection import redact
from governance.registry.loading import worker
from governance.registry.loading.flavours import Loaded
from governance.tabular import Level, Task

Method = Literal["served", "raw", "probabilities"]

_one_at_a_time = RLock()  # silence holds for the whole process


@dataclass(frozen=True)
class Facts:
    """What the raw model tells of itself. A custom Python model has none, and tells little."""

    names: tuple[str, ...] = ()
    spaces_lost: bool = False  # LightGBM stores `a b` as `a_b`
    width: int | None = None
    levels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict, repr=False)  # of its encoders
    category_places: tuple[int, ...] = ()  # the inputs that it takes as pandas categories
    category_levels: tuple[tuple[Level, ...], ...] = field(default=(), repr=False)
    passed_categories: Mapping[str, tuple[Level, ...]] = field(default_factory=dict, repr=False)  # by name
    typical: tuple[float, ...] = field(default=(), repr=False)  # a value of each input, if they have no names
    task: Task | None = None
    classes: tuple[Level, ...] = ()
    has_probabilities: bool = False
    own_loader: bool = False  # code that is not the library's stands between the pyfunc and the raw model
    own_class: bool = False  # or between the raw model's probabilities and its labels


@dataclass(frozen=True)
class Runner:
    facts: Facts
    call: Callable[[Method, pd.DataFrame | np.ndarray], pd.DataFrame]


class LoadError(InputError):
    def __init__(self, kind: str, text: str) -> None:
        reason = redact(text).strip().partition("\n")[0][:300].rstrip(".")
        super().__init__(
            f"The model cannot be loaded ({kind}: {reason}). Check that it was logged with all of its code "
            "and requirements, and that the policy does not set `environment: current`."
        )


def _raised(kind: str, count: int) -> InputError:
    return InputError(
        f"The model raised {kind} when called with {count:,} rows. Its message may quote them, so it is not "
        "shown: call the model with mlflow.pyfunc.load_model to see it. A model must answer for any "
        "mix of the values in the data, missing values and new levels included."
    )


@contextmanager
def _silence() -> Iterator[None]:
    """What a model prints, logs or warns of could be a row."""
    with _one_at_a_time, warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        restore.enter_context(redirect_stdout(io.StringIO()))
        restore.enter_context(redirect_stderr(io.StringIO()))
        restore.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        yield


def run_here(root: Path) -> Runner:
    try:
        with _silence():
            model = Loaded(str(root))
            facts = Facts(**model.facts())
    except (Exception, SystemExit) as error:
        raise LoadError(type(error).__name__, str(error)) from None

    def call(method: Method, data: pd.DataFrame | np.ndarray) -> pd.DataFrame:
        try:
            with _silence():
                return model.call(method, data.copy())  # some models write to their input
        except (Exception, SystemExit) as error:
            raise _raised(type(error).__name__, len(data)) from None

    return Runner(facts, call)


@contextmanager
def run_in_worker(root: Path, python: Sequence[str]) -> Iterator[Runner]:
    """`python` is the command that starts the interpreter."""
    command = [*python, worker.__file__, str(root)]
    pipe, lock = subprocess.PIPE, Lock()
    with TemporaryFile() as log, subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log) as process:
        requests, replies = process.stdin, process.stdout
        assert requests and replies

        def call(method: Method, data: pd.DataFrame | np.ndarray) -> pd.DataFrame:
            try:
                with lock:
                    worker.send(requests, (method, worker.pack(data)))
                    status, answer, *_ = pickle.load(replies)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise GovernanceError(
                    f"The model's process ended with code {process.wait()} during a call. "
                    "Check that the model has enough memory."
                ) from None
            if status == "error":
                raise _raised(answer, len(data))
            return worker.unpack(answer)

        try:
            if not replies.peek(1):  # type: ignore[attr-defined]
                code = process.wait()
                log.seek(0)
                reason = (
                    " ".join(redact(log.read().decode(errors="replace")).split())[-400:]
                    or f"exit code {code}"
                )
                raise GovernanceError(
                    f"The model's environment cannot be started ({reason}). Check its requirements and your "
                    "access to a package index, or set `environment: current` to use what is installed."
                )
            status, *answer = pickle.load(replies)
            if status == "error":
                raise LoadError(*answer)
            yield Runner(Facts(**answer[0]), call)
        finally:
            process.terminate()
            with suppress(BrokenPipeError):
                requests.close()
