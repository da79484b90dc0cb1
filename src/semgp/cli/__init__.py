"""The `semgp` command. Commands import their libraries when they run, to keep `--help` quick."""

from semgp.cli.app import main

__all__ = ["main"]
