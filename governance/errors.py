"""The errors that users see. Each message names the cause and ends with the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class GovernanceError(Exception):
    """Something went wrong that is neither the input's fault nor a decision of the gate."""

    exit_code = 3


class InputError(GovernanceError, ValueError):
    """The model, data, policy or an argument is wrong. Nothing was written."""

    exit_code = 2


class Refusal(GovernanceError):
    """The gate says no."""

    exit_code = 1


def closest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name nearest to `name`, with a leading space, or nothing."""
    folded = {other.casefold(): other for other in known}
    wanted = name.casefold()
    near = get_close_matches(wanted, folded, n=1) or [other for other in folded if other.startswith(wanted)]
    return f" Closest: {folded[near[0]]!r}." if near else ""
