"""Errors with a cause that the user can mend. Each message names it."""


class StorageError(Exception):
    """Bytes could not be read or written: a full disk, an outage, a missing store."""


class CorpusError(StorageError):
    """The input is missing or malformed."""


class DamagedStoreError(StorageError):
    """A published file is missing, or fails its checksum."""


class StoreBusyError(StorageError):
    """Another job is writing to the store."""


class RefusedError(StorageError):
    """The job would destroy data, and nothing says that this is meant."""
