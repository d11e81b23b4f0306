import numpy as np
import pytest

from corpusvec.pipeline.embeddings.replicas import Replicas


@pytest.mark.parametrize("threads", [2, 3, 9])
def test_unrelated_changes_add_up_and_equal_ones_count_once(threads):
    table = Replicas(3, 8, threads)
    table.merged[:] = 1
    table.reset()
    table.of(0)[0, 0] += 2
    table.of(1)[0, 1] += 3
    table.of(0)[1] += 5
    table.of(1)[1] += 5
    table.merge()
    expected = [[3, 4, *[1] * 6], [6] * 8, [1] * 8]
    np.testing.assert_allclose(table.merged, expected, rtol=1e-6)
    for thread in range(threads):
        np.testing.assert_array_equal(table.of(thread)[:3], table.merged)
