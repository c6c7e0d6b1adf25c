"""The `governance` command: arguments, progress and exit codes, and no logic."""

from governance.cli.commands import main

__all__ = ["main"]
