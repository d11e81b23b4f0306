"""Named stages with counts and times. Nothing is shown unless the command line asks."""

from corpusvec.jobs.progress.stages import Progress, Stage, note

__all__ = ["Progress", "Stage", "note"]
