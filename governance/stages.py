"""How long work tells of its progress. The command draws bars; the Python API logs lines."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Progress = Callable[[float], None]  # gets the share done
Stages = Callable[[str], AbstractContextManager[Progress]]

log = logging.getLogger("governance")


@contextmanager
def logged(label: str) -> Iterator[Progress]:
    started = time.perf_counter()
    log.info("%s ...", label)
    yield lambda share: None
    log.info("%s: done in %.1f s", label, time.perf_counter() - started)
