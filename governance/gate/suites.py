"""Run Great Expectations in memory and in silence, and keep nothing of its results that quotes a value."""

import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pandas as pd

from governance.errors import InputError, closest
from governance.gate.policy import Expectation
from governance.gate.records import ExpectationResult

_ONE_AT_A_TIME = threading.Lock()  # the current context is global to the process


def run_suite(
    table: pd.DataFrame, expectations: Sequence[Expectation], *, name_rows: bool = False
) -> list[ExpectationResult]:
    """One result for each expectation, in their order. One that cannot be evaluated fails.

    With `name_rows`, a failure lists the index of the rows at fault: only for a table that describes columns.
    """
    if not expectations:
        return []
    with _ONE_AT_A_TIME, _context() as context:
        import great_expectations as gx

        # A suite drops an expectation that it already holds, so equal ones share a result.
        keys = [expectation.model_dump_json(include={"type", "kwargs"}) for expectation in expectations]
        suite = gx.ExpectationSuite("suite")
        suite.expectations = [
            _built(one, key) for key, one in dict(zip(keys, expectations, strict=True)).items()
        ]
        asset = context.data_sources.add_pandas("memory").add_dataframe_asset("table")
        batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
        found = batch.validate(suite, result_format="COMPLETE" if name_rows else "BASIC").results
    by_key = {result.expectation_config.meta["key"]: result for result in found}
    return [
        ExpectationResult(
            type=expectation.type,
            kwargs=expectation.kwargs,
            description=expectation.description or _in_words(expectation),
            success=bool(by_key[key].success),
            blocking=expectation.severity == "critical",
            detail="" if by_key[key].success else _detail(by_key[key].result),
        )
        for key, expectation in zip(keys, expectations, strict=True)
    ]


@contextmanager
def _context() -> Iterator[Any]:
    """A context that stores and sends nothing. The caller's own, if there is one, is current again after."""
    logger = logging.getLogger("great_expectations")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)  # its messages can quote values
    with warnings.catch_warnings(action="ignore"):
        import great_expectations as gx
        from great_expectations.data_context.data_context.context_factory import project_manager
        from great_expectations.data_context.types import base

        callers = None
        with suppress(gx.exceptions.DataContextRequiredError):
            callers = project_manager._project
        config = base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(),
            progress_bars=base.ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
        try:
            yield gx.get_context(config, mode="ephemeral")
        finally:
            project_manager.set_project(callers)
            logger.setLevel(level)


def _built(expectation: Expectation, key: str) -> Any:
    from great_expectations.expectations import registry

    known = [
        name for name in registry.list_registered_expectation_implementations() if name.startswith("expect_")
    ]
    if expectation.type not in known:
        raise InputError(
            f"The policy's expectation {expectation.type!r} is unknown.{closest(expectation.type, known)}"
        )
    kind: Any = registry.get_expectation_impl(expectation.type)
    try:
        return kind(**expectation.kwargs, meta={"key": key})
    except (TypeError, ValueError) as error:
        fault = " ".join(str(error).split())
        raise InputError(
            f"The policy's {expectation.type} has wrong kwargs: {fault}. Correct them."
        ) from None


def _in_words(expectation: Expectation) -> str:
    words = expectation.type.replace("_", " ").capitalize()
    return f"{words}: {', '.join(expectation.columns)}" if expectation.columns else words


def _detail(result: dict[str, Any]) -> str:
    if names := result.get("unexpected_index_list"):
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        return ", ".join(map(repr, names[:5])) + more
    if result.get("unexpected_count") and result.get("element_count"):
        return f"{result['unexpected_count']:,} of {result['element_count']:,} rows"
    return "" if result else "it could not be evaluated on this data"
