"""Progress on standard error: live bars on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from weakref import WeakKeyDictionary, WeakSet

from corpusvec.jobs.progress.stages import Display, Stage, displays

LOG_EVERY_SECONDS = 15


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the stages and notes of every job that runs inside."""
    with ExitStack() as stack:
        display: Display = _Bars(stack) if sys.stderr.isatty() else _Lines()
        displays.append(display)
        stack.callback(displays.remove, display)
        yield


def _so_far(stage: Stage) -> str:
    if not stage.done:
        return ""
    rate = stage.done / stage.seconds
    if not stage.total:
        return f"{stage.done:,} {stage.unit}, {_rate(rate)}"
    left = timedelta(seconds=round(max(stage.total - stage.done, 0) / rate))
    return f"{stage.done:,}/{stage.total:,} {stage.unit}, {_rate(rate)}, {left} left"


def _outcome(stage: Stage) -> str:
    rate = _rate(stage.done / stage.seconds)
    counts = f" ({stage.done:,} {stage.unit}, {rate})" if stage.done > 1 else ""
    return f"{stage.name}: done in {stage.seconds:.1f} s{counts}"


def _rate(per_second: float) -> str:
    return f"{per_second:,.0f}/s" if per_second >= 10 else f"{per_second:.2g}/s"


class _Lines:
    def __init__(self) -> None:
        self._logged: WeakKeyDictionary[Stage, float] = WeakKeyDictionary()

    def update(self, stage: Stage) -> None:
        if stage not in self._logged or stage.seconds > self._logged[stage] + LOG_EVERY_SECONDS:
            self._logged[stage] = stage.seconds
            self.note(f"{stage.name}: {_so_far(stage) or 'started'}")

    def finish(self, stage: Stage, succeeded: bool) -> None:
        if succeeded:
            self.note(_outcome(stage))

    def note(self, message: str) -> None:
        print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


class _Bars:
    def __init__(self, stack: ExitStack) -> None:
        from rich import console, progress

        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[counts]}", markup=False),
            console=console.Console(stderr=True, markup=False, highlight=False, emoji=False),
            transient=True,
            redirect_stdout=False,
        )
        stack.enter_context(self._bars)
        self._tasks: dict[Stage, progress.TaskID] = {}
        self._finished: WeakSet[Stage] = WeakSet()  # a worker's report may come late

    def update(self, stage: Stage) -> None:
        if stage in self._finished:
            return
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage.name, total=None, counts="")
        task = self._tasks[stage]
        self._bars.update(task, completed=stage.done, total=stage.total, counts=_so_far(stage))

    def finish(self, stage: Stage, succeeded: bool) -> None:
        self._finished.add(stage)
        self._bars.remove_task(self._tasks.pop(stage))
        if succeeded:
            self.note(_outcome(stage))

    def note(self, message: str) -> None:
        self._bars.console.print(message, soft_wrap=True)
