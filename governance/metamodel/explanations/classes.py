"""Which class an explanation is of."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from governance.errors import InputError
from governance.tabular import Level

if TYPE_CHECKING:
    from governance.metamodel.model import Metamodel


def chosen(metamodel: Metamodel, rows: pd.DataFrame, of: Level | None) -> np.ndarray:
    """The equation that explains each row: that of the class `of`, or else of the row's likeliest class."""
    if of is None:
        return metamodel.scores(rows).argmax(axis=1)
    if metamodel.link != "softmax":
        raise InputError(
            f"`of` names one of several classes, but this is a {metamodel.task} model. Leave it out."
        )
    if of not in metamodel.labels:
        raise InputError(f"of must be one of {', '.join(map(repr, metamodel.labels))}; got {of!r}.")
    return np.full(len(rows), metamodel.labels.index(of))


def centred(values: np.ndarray) -> np.ndarray:
    """Values by equation along the first axis, less their mean if there are several.

    Adding anything to every class's score changes no probability, so only these differences have a meaning.
    """
    return values - sum(values) / len(values) if len(values) > 1 else values
