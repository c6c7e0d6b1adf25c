"""One run of a command: where its words go, its progress, and its exit code."""

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress

from rich import progress as bars
from rich.console import Console, RenderableType

from governance.errors import GovernanceError, InputError, Refusal
from governance.stages import Progress, log, logged

EXITS = {
    Refusal.exit_code: "refused",
    InputError.exit_code: "bad input",
    GovernanceError.exit_code: "crashed",
}


class Terminal:
    """Results go to standard output; progress and messages to standard error. No text is read as markup."""

    def __init__(self) -> None:
        self.stdout = sys.stdout
        self.results, self.messages = (
            Console(
                file=file, markup=False, highlight=False, emoji=False, width=None if file.isatty() else 160
            )
            for file in (sys.stdout, sys.stderr)
        )
        self.exit_code = 0

    def say(self, result: RenderableType, style: str | None = None) -> None:
        self.results.print(result, style=style, soft_wrap=isinstance(result, str))

    @contextmanager
    def stage(self, label: str) -> Iterator[Progress]:
        """A bar on a terminal, plain lines in a log."""
        if not self.messages.is_terminal:
            with logged(label) as progress:
                yield progress
            return
        columns = (
            bars.TextColumn("{task.description:<32}", markup=False),
            bars.BarColumn(24),
            bars.TimeElapsedColumn(),
        )
        with bars.Progress(*columns, console=self.messages, redirect_stdout=False) as display:
            task = display.add_task(label, total=None)
            yield lambda share: display.update(task, total=1, completed=share)
            display.update(task, total=1, completed=1)


@contextmanager
def session() -> Iterator[Terminal]:
    """Whatever happens inside ends as one of the four exit codes. Only a finished yes is 0."""
    terminal, handler = Terminal(), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with redirect_stdout(sys.stderr):  # a model may print
            yield terminal
    except GovernanceError as error:
        terminal.exit_code = error.exit_code
        log.error("%s: %s", "Refused" if isinstance(error, Refusal) else "Error", error)
    except BaseException as error:  # a model's own sys.exit(0) among them
        terminal.exit_code = GovernanceError.exit_code
        log.error("Error: %s", _unexpected(error))
    finally:
        log.removeHandler(handler)
    if terminal.exit_code and "MLFLOW_RUN_ID" in os.environ:
        _mark(EXITS[terminal.exit_code])
    sys.exit(terminal.exit_code)


def _unexpected(error: BaseException) -> str:
    """Without the error's own text, which may quote a row or a secret."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted."
    if os.environ.get("GOVERNANCE_TRACEBACK"):
        return "".join(traceback.format_exception(error))
    cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    return f"an unexpected {type(error).__name__}{cause}. Run again with GOVERNANCE_TRACEBACK=1 to see where."


def _mark(reason: str) -> None:
    with suppress(Exception):  # the store may be what failed
        from governance.registry.connection import store_errors
        from governance.registry.runs import mark_exit

        with store_errors():
            mark_exit(reason)
