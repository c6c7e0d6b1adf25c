"""From a registered version to a black box, and to rows that it accepts."""

from governance.registry.loading.model import Model, Prepared, load_model

__all__ = ["Model", "Prepared", "load_model"]
