"""Where a job's tasks run: the caller's Client, a scheduler, or processes on this machine."""

from corpusvec.jobs.cluster.connect import Cluster, ClusterOptions, open_cluster
from corpusvec.jobs.cluster.errors import ClusterError

__all__ = ["Cluster", "ClusterError", "ClusterOptions", "open_cluster"]
