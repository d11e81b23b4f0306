"""One self-contained HTML page about a store."""

from corpusvec.jobs.report.page import report

__all__ = ["report"]
