import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from corpusvec.pipeline.nearest import Nearest


@pytest.mark.parametrize("cuts", [[], [1, 3, 2500]])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_blocks_give_what_scikit_learn_gives(cuts, dtype):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(3000, 24)) * rng.uniform(1, 9, (3000, 1))).astype(dtype)
    queries = rng.normal(size=(1100, 24))
    best = Nearest(len(queries), 5)
    for first, block in reversed(list(zip([0, *cuts], np.split(vectors, cuts), strict=True))):
        part = Nearest(len(queries), 5)
        part.scan(queries, block, first)
        best.merge(part)
    oracle = NearestNeighbors(n_neighbors=5, metric="cosine").fit(vectors.astype(float))
    distances, rows = oracle.kneighbors(queries)
    np.testing.assert_allclose(best.scores, 1 - distances, atol=1e-5)
    assert (best.rows == rows).mean() > 0.999


def test_zero_vectors_match_nothing_and_ties_keep_their_order():
    best = Nearest(2, 4)
    best.scan(np.array([[1, 0], [0, 0]]), np.array([[0, 0], [2, 0], [-1, 0], [1, 0]]), 10)
    assert best.rows.tolist() == [[11, 13, 12, -1], [-1] * 4]
