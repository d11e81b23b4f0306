"""The command line."""

from corpusvec.jobs.cli.entry import main

__all__ = ["main"]
