import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness
from threadpoolctl import threadpool_limits

from corpusvec.pipeline.projection import project


def test_neighbours_are_kept_about_as_well_as_by_scikit_learn():
    vectors = load_digits().data[:400]
    with threadpool_limits(1):
        theirs = TSNE(metric="cosine", max_iter=500, random_state=0).fit_transform(vectors)
    ours, oracle = (
        trustworthiness(vectors, p, metric="cosine") for p in (project(vectors), theirs)
    )
    assert ours > oracle - 0.01


@pytest.mark.parametrize("count", [0, 1, 2, 3, 50])
@pytest.mark.parametrize("fill", [0, 1])
def test_degenerate_samples_stay_on_the_map(count, fill):
    points = project(np.full((count, 4), fill, np.float16))
    assert points.shape == (count, 2)
    assert ((points >= 0) & (points <= 1)).all()
