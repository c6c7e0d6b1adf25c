"""The process that keeps a model loaded in its own environment, and what is sent to it and back.

It is run as a script, with nothing of ours installed, and keeps to Python 3.8. The two sides may
have different releases of NumPy and pandas, so only built-in types cross.
"""

from __future__ import annotations

import os
import pickle
import runpy
import sys
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream, protocol=4)
    stream.flush()


def pack(data: pd.DataFrame | np.ndarray) -> tuple[Any, ...]:
    if isinstance(data, np.ndarray):
        return "array", data.dtype.str, data.shape, data.tobytes()
    return "frame", data.columns.tolist(), [_pack_column(values) for _, values in data.items()]


def _pack_column(values: pd.Series) -> tuple[Any, ...]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category", pack(values.cat.codes.to_numpy()), values.cat.categories.tolist()
    if isinstance(values.dtype, np.dtype) and values.dtype != object:
        return pack(values.to_numpy())
    codes, distinct = pd.factorize(values)
    blank = None if (codes < 0).any() and values.iloc[codes.argmin()] is None else np.nan
    plain = [value.item() if isinstance(value, np.generic) else value for value in distinct.tolist()]
    return "objects", pack(codes), [*plain, blank], values.dtype == object


def unpack(message: tuple[Any, ...]) -> Any:
    kind, *parts = message
    if kind == "array":
        return np.frombuffer(parts[2], dtype=parts[0]).reshape(parts[1]).copy()
    if kind == "frame":
        return pd.DataFrame(dict(enumerate(map(unpack, parts[1])))).set_axis(parts[0], axis=1)
    if kind == "category":
        return pd.Categorical.from_codes(unpack(parts[0]), parts[1])
    values = pd.Series(parts[1], dtype=object if parts[2] else None)
    return values.take(unpack(parts[0])).reset_index(drop=True)


def serve(path: str) -> None:
    """Answer ("ok", result) or ("error", type, text): first with the model's facts, then to each call."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    silence = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):  # what a model prints could be a row, and would garble the replies
        os.dup2(silence, standard)
    try:
        model = runpy.run_path(str(Path(__file__).with_name("flavours.py")))["Loaded"](path)
        send(replies, ("ok", model.facts()))
    except Exception as error:
        send(replies, ("error", type(error).__name__, str(error)))
        return
    while requests.peek(1):
        method, data = pickle.load(requests)
        try:
            send(replies, ("ok", pack(model.call(method, unpack(data)))))
        except Exception as error:
            send(replies, ("error", type(error).__name__, str(error)))


if __name__ == "__main__":
    serve(sys.argv[1])
