"""Skip-gram on gensim, the reference engine."""

from collections.abc import Iterator

import numpy as np
from gensim.models.word2vec import MAX_WORDS_IN_BATCH, Word2Vec

from corpusvec.pipeline.embeddings.training import Training, epoch_count, run_epochs
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings


def train_on_gensim(
    documents: Ragged,
    counts: Array,
    settings: Settings,
    training: Training,
    start: Array | None = None,
) -> tuple[Array, Array]:
    """Input and output embeddings, as `train_skipgram` gives them."""
    if settings.spherical:
        raise DataError("gensim cannot train on the sphere: drop --spherical or --engine reference")
    model = Word2Vec(
        sg=1,
        vector_size=settings.dimensions,
        window=settings.window,
        negative=settings.negatives,
        sample=settings.subsample,
        min_count=1,
        sorted_vocab=0,
        seed=settings.seed,
        workers=training.threads_for(settings),
    )
    model.build_vocab_from_freq(dict(enumerate(counts.tolist())))
    if start is not None:
        model.wv.vectors[:] = start
    epochs = epoch_count(settings, len(documents.values))
    rates = np.linspace(settings.learning_rate, model.min_alpha, epochs + 1)

    def step(epoch: int) -> None:
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(documents))
        model.min_alpha_yet_reached = rates[epoch]  # or gensim warns that the rate has risen
        model.train(
            _Sentences(documents, order),
            total_words=len(documents.values),
            epochs=1,
            start_alpha=rates[epoch],
            end_alpha=rates[epoch + 1],
        )

    state = {"inputs": model.wv.vectors, "outputs": model.syn1neg}
    run_epochs(state, epochs, step, training, f"gensim {len(counts)}")
    return model.wv.vectors, model.syn1neg


class _Sentences:
    """Documents in pieces, since gensim silently ignores the end of a long sentence."""

    def __init__(self, documents: Ragged, order: Array) -> None:
        self.documents, self.order = documents, order

    def __iter__(self) -> Iterator[list[int]]:
        for row in self.order:
            document = self.documents[row]
            for first in range(0, len(document), MAX_WORDS_IN_BATCH):
                yield document[first : first + MAX_WORDS_IN_BATCH].tolist()
