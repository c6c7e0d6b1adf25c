"""Meijer G-functions: values, gradients, and the catalogue of those with a closed form."""

from governance.meijer.function import MeijerG

__all__ = ["MeijerG"]
