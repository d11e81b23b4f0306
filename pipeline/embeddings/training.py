"""What every word trainer shares: its cores, its number of epochs and its checkpoints."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from corpusvec.pipeline.bundles import Checkpoints
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings

CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Training:
    """The surroundings of the training task. `start` holds the user's own word vectors."""

    threads: int = 1
    checkpoints: Checkpoints | None = None
    on_epoch: Callable[[int, int], None] | None = None
    start: tuple[list[str], Array] | None = None

    def threads_for(self, settings: Settings) -> int:
        return settings.train_threads or self.threads


def epoch_count(settings: Settings, tokens: int) -> int:
    """Small corpora need more passes, and large ones gain little from a third."""
    return settings.epochs or min(max(round(15 * (1e6 / max(tokens, 1)) ** 0.6), 2), 50)


def run_epochs(
    state: dict[str, Array], epochs: int, step: Callable[[int], None], training: Training, name: str
) -> None:
    """Call `step(epoch)`, which updates `state` in place, from the last checkpoint of `name`."""
    first = 0
    saved = training.checkpoints.load() if training.checkpoints else None
    if saved and saved[0]["name"] == name:
        first = saved[0]["epochs_done"]
        for key, array in state.items():
            array[...] = saved[1][key]
    last_saved = time.monotonic()
    for epoch in range(first, epochs):
        step(epoch)
        if training.checkpoints and time.monotonic() - last_saved >= CHECKPOINT_SECONDS:
            training.checkpoints.save(({"name": name, "epochs_done": epoch + 1}, state))
            last_saved = time.monotonic()
        if training.on_epoch:
            training.on_epoch(epoch + 1, epochs)
