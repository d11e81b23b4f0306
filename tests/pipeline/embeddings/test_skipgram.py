import numpy as np
import pytest
from gensim.models import Word2Vec

from corpusvec.pipeline.embeddings import training
from corpusvec.pipeline.embeddings.skipgram import train_skipgram
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.settings import resolve_settings

WORDS = 60
RANDOM = np.random.default_rng(0)
# Words on a ring: each document draws from one stretch of it.
LISTS = [
    ((RANDOM.integers(WORDS) + RANDOM.integers(0, 12, 20)) % WORDS).tolist() for _ in range(600)
]
CHOSEN = {"dimensions": 20, "window": 5, "epochs": 6, "subsample": 0.0, "learning_rate": 0.025}


def train(lists=LISTS, context=None, **chosen):
    documents = Ragged.from_lists(lists)
    counts = np.bincount(documents.values)
    return train_skipgram(
        documents, counts, resolve_settings(**CHOSEN | chosen), context or Training()
    )


def cosines(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (unit @ unit.T).ravel()


@pytest.mark.parametrize("threads", [1, 2])
def test_words_relate_as_they_do_in_gensim(threads):
    sentences = [list(map(str, words)) for words in LISTS]
    oracle = Word2Vec(sentences, vector_size=20, sg=1, sample=0, epochs=6, workers=1)
    theirs = oracle.wv[list(map(str, range(WORDS)))]
    assert np.corrcoef(cosines(train(train_threads=threads)[0]), cosines(theirs))[0, 1] > 0.97


def test_one_seed_and_thread_give_the_same_bits():
    assert np.array_equal(train()[0], train()[0])
    assert not np.array_equal(train()[0], train(seed=1)[0])


def test_spherical_vectors_have_unit_length_and_the_same_neighbours():
    vectors = train(spherical=True)[0]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, 1e-5)
    assert np.corrcoef(cosines(vectors), cosines(train()[0]))[0, 1] > 0.9


def test_the_end_of_a_long_document_is_trained():
    inputs, outputs = train([[0, 1] * 20_000 + [2, 3] * 200], epochs=2)
    assert inputs[2] @ outputs[3] > inputs[2] @ outputs[0] + 2


def test_a_word_repeated_endlessly_does_not_diverge():
    vectors = train([[0] * 5000, [1, 0] * 5000], window=25, learning_rate=0.2)
    assert np.isfinite(vectors).all()


class _Interrupted(Exception):
    pass


class _Shelf:
    bundle = None

    def load(self):
        return self.bundle

    def save(self, bundle):
        self.bundle = bundle[0], {name: array.copy() for name, array in bundle[1].items()}


def test_training_resumes_from_a_checkpoint(monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    shelf, epochs = _Shelf(), []

    def stop_once_halfway(done, total):
        epochs.append(done)
        if epochs == [1, 2, 3]:
            raise _Interrupted

    context = Training(checkpoints=shelf, on_epoch=stop_once_halfway)
    with pytest.raises(_Interrupted):
        train(context=context)
    assert np.array_equal(train(context=context)[0], train()[0])
    assert epochs == [1, 2, 3, 4, 5, 6]
