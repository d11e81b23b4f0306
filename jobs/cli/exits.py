"""Exit statuses, and which errors are the user's to mend. docs/commands.md lists them."""

from corpusvec.jobs.cli.parser import UsageError
from corpusvec.jobs.cluster.errors import ClusterError
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import errors

HELD = 9
INTERRUPTED = 130
PIPE_CLOSED = 141

_STATUSES: dict[type, int] = {
    UsageError: 2,
    errors.CorpusError: 3,
    DataError: 3,
    errors.StorageError: 4,
    OSError: 4,
    errors.DamagedStoreError: 5,
    errors.StoreBusyError: 6,
    errors.RefusedError: 7,
    ClusterError: 8,
    MemoryError: 8,
    KeyboardInterrupt: INTERRUPTED,
}


def status_of(error: BaseException) -> int | None:
    """None for a fault of ours, which deserves its traceback."""
    return next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), None)
