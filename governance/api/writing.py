"""Write results to disk whole or not at all."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from governance.auditing import RECORD_FILE
from governance.errors import InputError


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, without making it."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(
            f"Cannot write to {folder}: {nearest} is not a writable folder. Choose another place."
        )


def write_files(files: Mapping[str, str], folder: Path) -> None:
    """The old record goes first and the new one comes last, so none lies beside another audit's files."""
    (folder / RECORD_FILE).unlink(missing_ok=True)
    for name in sorted(files, key=RECORD_FILE.__eq__):
        with replacing(folder / name) as file:
            file.write(files[name])


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
