"""Block sizes that suit the workers' memory, and refusals of jobs that cannot fit."""

import math
import shutil
from typing import NamedTuple

from corpusvec.jobs.steps.job import Job
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import Settings, settle_topics
from corpusvec.storage.errors import StorageError

_MOST_ROWS, _MOST_TEXT_BYTES = 16_384, 6 << 20
_FEWEST_ROWS = 64
_COPIES_OF_VECTORS = 12  # a block's vectors get this share of a task's memory
_BYTES_A_CHARACTER = 256  # and its text this one, which leaves room for character n-grams
_LIBRARY_BYTES = 300e6
_USUAL_CLASSES = 64


class Limits(NamedTuple):
    """The most that one block holds."""

    rows: int
    text_bytes: int


def block_limits(job: Job, settings: Settings) -> Limits:
    """They do not depend on how many workers there are, so neither does the model."""
    width = settings.dimensions * _most_topics(settings)
    if settings.method in ("average", "gaussian-sc", "vmf-sc"):
        width = max(settings.dimensions, _most_topics(settings))
    rows = job.task_memory // (4 * width * _COPIES_OF_VECTORS)
    if rows < _FEWEST_ROWS:
        raise DataError(
            f"vectors of {width:,} numbers do not fit workers of {_size(job.cluster.memory)}: "
            "lower --topics or --dimensions, or raise --memory-limit"
        )
    return Limits(
        min(rows, _MOST_ROWS), min(job.task_memory // _BYTES_A_CHARACTER, _MOST_TEXT_BYTES)
    )


def require_training_fits(job: Job, settings: Settings, words: int, tokens: int) -> None:
    if job.cluster.resources:  # the user chose a worker for it
        return
    sample = 12 * min(tokens, settings.max_train_tokens)  # its pieces, joined, and thinned
    tables = 4 * words * (6 * settings.dimensions + 3 * _most_topics(settings))
    if settings.method == "wcdv":
        tables *= settings.components or 1
    if (needed := _LIBRARY_BYTES + sample + tables) > job.cluster.memory:
        setting = "--max-train-tokens" if sample > tables else "--max-vocabulary or --dimensions"
        raise DataError(
            f"training word vectors needs about {_size(needed)}, and a worker has "
            f"{_size(job.cluster.memory)}: lower {setting}, raise --memory-limit, "
            "or pin it to a larger worker with --train-resource"
        )


def require_disk(job: Job, needed: int) -> None:
    if job.files.is_local and needed > (free := shutil.disk_usage(job.files.url).free):
        raise StorageError(
            f"the vectors need {_size(needed)}, and {job.files} has {_size(free)} free: "
            "make room, or use --dtype float16 or fewer --topics"
        )


def _most_topics(settings: Settings) -> int:
    return settle_topics(settings, _USUAL_CLASSES, math.inf).topics or 1


def _size(count: float) -> str:
    return f"{count / 1e9:.2f} GB"
