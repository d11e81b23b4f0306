from collections import Counter

import numpy as np
import pytest

from corpusvec.pipeline import WSDV
from corpusvec.pipeline.bundles import from_bundle, to_bundle
from corpusvec.pipeline.vectors.model import VectorModel
from tests.news import records

TEXTS = [record["text"] for record in records(300)]
SMALL = {"dimensions": 12, "topics": 3, "epochs": 3, "train_threads": 1}


@pytest.fixture(scope="module", params=["tuned", "paper"])
def model(request):
    return WSDV(preset=request.param, **SMALL).fit(TEXTS).model_


def from_the_equations(model):
    """Steps 5 to 8 as dense loops, given the word vectors and posteriors."""
    topics, settings = model.words.topics, model.settings
    documents = [[w for w in text.split() if w not in model.tokenizer.stop_words] for text in TEXTS]
    totals = Counter(word for document in documents for word in document)
    posteriors = np.zeros((len(topics.slots), topics.slot_count))
    posteriors[topics.slots.row_numbers(), topics.slots.values] = topics.weights
    number = {word: row for row, word in enumerate(model.vocabulary.words.strings())}
    vectors = np.zeros((len(TEXTS), model.width))
    for vector, document in zip(vectors, documents, strict=True):
        for word, count in Counter(document).items():
            idf = np.log((1 + len(TEXTS)) / (1 + sum(word in other for other in documents))) + 1
            idf **= settings.idf_power
            sif = settings.sif_a / (settings.sif_a + totals[word] / totals.total())
            share = sif * count / len(document) if settings.pooling == "sif" else 1 + np.log(count)
            vector += share * idf * np.kron(posteriors[number[word]], topics.table[number[word]])
    if settings.remove_component:
        component = np.linalg.svd(vectors, full_matrices=False)[2][0]
        vectors -= np.outer(vectors @ component, component)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors, settings.sparsity * (
        abs(vectors.min(1).mean()) + abs(vectors.max(1).mean())
    ) / 2


def test_vectors_follow_the_equations(model):
    expected, threshold = from_the_equations(model)
    assert model.threshold == pytest.approx(threshold, rel=1e-2)
    clear = np.abs(np.abs(expected) - threshold) > 2e-3
    expected[np.abs(expected) < threshold] = 0
    np.testing.assert_allclose(model.transform(TEXTS)[clear], expected[clear], atol=2e-3)


def test_a_vector_depends_on_its_text_alone(model):
    together = model.transform(TEXTS)
    assert np.array_equal(together, np.vstack([model.transform([text]) for text in TEXTS]))
    assert np.array_equal(together, model.transform(TEXTS[::-1])[::-1])


def test_empty_and_unknown_texts_get_zeros(model):
    block = model.tokenizer(["", "zzz qqq", "oil zzz"])
    assert model.compose(block).any(axis=1).tolist() == [False, False, True]
    assert model.known_tokens(block).tolist() == [0, 0, 1]
    assert model.transform([]).shape == (0, model.width)


def test_a_million_tokens_are_used_whole(model):
    long, short = model.transform(["zzz " * 1_000_000 + "goal", "goal"])
    assert long.any()
    assert np.array_equal(long, short)


def test_a_model_survives_as_json_and_arrays(model):
    copy = from_bundle(VectorModel, *to_bundle(model))
    assert (copy.settings, copy.tokenizer) == (model.settings, model.tokenizer)
    assert np.array_equal(copy.transform(TEXTS), model.transform(TEXTS))


def test_a_capped_sample_reaches_the_end_of_a_sorted_corpus():
    texts = ["aa bb " * 20_000, "cc dd " * 20_000]
    fitted = WSDV(max_train_tokens=20_000, subsample=0.0, window=2, **SMALL).fit(texts)
    vector = dict(zip(fitted.words_, fitted.word_vectors_, strict=True))
    assert min(vector["aa"] @ vector["bb"], vector["cc"] @ vector["dd"]) > 0.8
