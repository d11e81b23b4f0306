"""Labels for new texts or for a store's own rows."""

from corpusvec.jobs.predict.job import predict

__all__ = ["predict"]
