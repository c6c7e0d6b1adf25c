"""One function over many items: in this process, on this machine's cores, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed

from governance.errors import GovernanceError, InputError
from governance.registry.connection import redact

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 20
TASKS_PER_THREAD = 4  # in flight: enough to keep workers busy, few enough to bound memory


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], *, workers: int, scheduler: str | None
) -> Iterator[Result]:
    """`items` are drawn only as workers become free. joblib shares the BLAS threads among its workers."""
    if scheduler is not None:
        return _on_dask(function, items, scheduler)
    if workers < 1:
        raise InputError(f"workers must be at least 1; got {workers}.")
    return Parallel(workers, return_as="generator", batch_size=1)(map(delayed(function), items))


def _on_dask(function: Callable[[Item], Result], items: Iterable[Item], address: str) -> Iterator[Result]:
    try:
        from distributed import Client, Future
    except ImportError:
        raise InputError("A scheduler needs Dask. Install this package with its `dask` extra.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise GovernanceError(f"No Dask scheduler answers at {redact(address)}. Check the address.") from None
    with client:
        running: deque[Future] = deque()
        for item in items:
            running.append(client.submit(function, item, pure=False))
            if len(running) >= TASKS_PER_THREAD * max(1, sum(client.nthreads().values())):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
