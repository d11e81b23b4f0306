"""The error for a cluster that cannot do its job."""


class ClusterError(RuntimeError):
    """The cluster cannot run the job. The message names the cause."""
