"""From the scores of the equations to the model's own scale."""

from typing import Literal

import numpy as np
from scipy.special import expit, softmax

Link = Literal["identity", "log", "logit", "softmax"]

MAX_EXPONENT = 700.0  # under the log link a higher score would overflow


def to_output(scores: np.ndarray, link: Link) -> np.ndarray:
    """Shape (rows, equations) to the same shape."""
    if link == "softmax":
        return softmax(scores, axis=1)
    if link == "log":
        return np.exp(np.minimum(scores, MAX_EXPONENT))
    return expit(scores) if link == "logit" else scores
