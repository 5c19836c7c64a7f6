"""The `pdfast` command."""

from pdfast.cli.entry import main

__all__ = ["main"]
