"""Explain a registered MLflow model with an equation and programs, and promote it only if they are true."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from governance.errors import GovernanceError, InputError, Refusal

if TYPE_CHECKING:
    from governance.api import audit, audit_many, explain, promote, verify
    from governance.metamodel import fit_metamodel
    from governance.programs import induce_programs
    from governance.tabular import uniform_rows

__version__ = "0.1.0"
__all__ = [
    "GovernanceError",
    "InputError",
    "Refusal",
    "audit",
    "audit_many",
    "explain",
    "fit_metamodel",
    "induce_programs",
    "promote",
    "uniform_rows",
    "verify",
]

# Imported when first used, so that `--help` is quick and fitting an equation does not load MLflow.
_HOMES = dict.fromkeys(("audit", "audit_many", "explain", "promote", "verify"), "api") | {
    "fit_metamodel": "metamodel",
    "induce_programs": "programs",
    "uniform_rows": "tabular",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'governance' has no attribute {name!r}")
    return getattr(import_module(f"governance.{_HOMES[name]}"), name)
