"""Run one command: its progress on standard error, its result on standard output."""

import gc
import io
import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from corpusvec import jobs
from corpusvec.jobs.cli.parser import parse

_ALWAYS_ON_WORKERS = ("demo", "run")


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status. With no `argv`, this is the whole program, and sets the process up."""
    if argv is not None:
        return _run(argv)
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()  # spares a last collection over every library


def _run(words: Sequence[str]) -> int:
    as_json = "--json" in words
    try:
        name, arguments = parse(words)
        as_json = arguments.pop("json", False)
        return _show(name, _call(name, arguments), as_json)
    except (Exception, KeyboardInterrupt) as error:
        return _fail(error, as_json)


def _call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    from corpusvec.jobs.cluster import local
    from corpusvec.jobs.progress.display import show_progress

    with ExitStack() as stack:
        if name in _ALWAYS_ON_WORKERS and "scheduler" not in arguments:
            stack.enter_context(local.launching_early())
        if not arguments.pop("quiet", False):
            stack.enter_context(show_progress())
        result: dict[str, Any] = getattr(jobs, name)(**arguments)
    return result


def _show(name: str, result: dict[str, Any], as_json: bool) -> int:
    from corpusvec.jobs.cli.exits import HELD
    from corpusvec.jobs.cli.results import describe

    if as_json:
        print(json.dumps(result), flush=True)
    else:
        rows_on_stdout = result.get("out") == "-"
        print(describe(name, result), file=sys.stderr if rows_on_stdout else sys.stdout, flush=True)
    return HELD if result.get("status") == "held" else 0


def _fail(error: BaseException, as_json: bool) -> int:
    from corpusvec.jobs.cli import exits

    if isinstance(error, BrokenPipeError):  # as under `| head`; nothing more can be flushed
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exits.PIPE_CLOSED
    status, message = exits.status_of(error), str(error) or type(error).__name__
    if status == exits.INTERRUPTED:
        message = "interrupted; the same command takes the job up again"
    if as_json:
        print(json.dumps({"error": message, "exit_status": status or 1}))
    if status is None:
        raise error
    print(f"corpusvec: {message}", file=sys.stderr)
    return status
