"""Sums of word-topic vectors, against the dense table that the code never builds."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from corpusvec.pipeline import WCDV, WSDV, SemanticClustering
from corpusvec.pipeline.classifier import composed
from corpusvec.pipeline.classifier.sparse import Sparse
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.vectors.word_topics import WordTopics
from tests.news import records

TEXTS = [*(record["text"] for record in records(300)), "", "zzz"]
SMALL = {"dimensions": 12, "topics": 3, "epochs": 2, "train_threads": 1}


@pytest.mark.parametrize("dimensions", [1, 31, 32, 45, 100])
def test_products_match_the_dense_table(dimensions):
    chance = np.random.default_rng(dimensions)
    vectors = chance.normal(size=(50, dimensions))
    posteriors = chance.random((50, 4)) * (chance.random((50, 4)) < 0.4)
    topics = WordTopics.from_posteriors(vectors, posteriors)
    table = np.array([np.kron(*pair) for pair in zip(posteriors, vectors, strict=True)])
    counts = chance.random((30, 50), np.float32) * (chance.random((30, 50)) < np.c_[0:1:30j])
    found = csr_matrix(counts)
    matrix = Sparse(Ragged(found.indices, found.indptr.astype(np.int64)), found.data)
    weights, by_word = (padded(chance.normal(size=(size, 11))) for size in table.shape[::-1])
    back = np.zeros_like(weights)
    composed.add_from_words(topics, by_word, back)
    np.testing.assert_allclose(composed.multiplied(matrix, topics), counts @ table, atol=1e-4)
    np.testing.assert_allclose(composed.word_scores(topics, weights), table @ weights, atol=1e-4)
    np.testing.assert_allclose(back, table.T @ by_word, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "chosen", "linear"),
    [
        (WSDV, {}, True),
        (WSDV, {"unit_length": False, "pooling": "sif"}, True),
        (WSDV, {"multi_sense": True}, True),
        (WCDV, {}, True),
        (SemanticClustering, {}, True),
        (WSDV, {"sparsity": 0.5}, False),
        (WSDV, {"remove_component": True}, False),
        (SemanticClustering, {"pooling": "product"}, False),
    ],
)
def test_composed_rows_are_the_vectors_just_when_the_model_is_linear(kind, chosen, linear):
    model = kind(**SMALL, **chosen).fit(TEXTS).model_
    rows = composed.composed_rows(model, model.tokenizer(TEXTS))
    vectors = composed.multiplied(rows.matrix, model.words.topics)
    assert np.allclose(vectors, model.transform(TEXTS), atol=1e-5) == model.is_linear == linear
