"""Fixtures that many test folders share."""

import pytest

from corpusvec.jobs.cluster import open_cluster


@pytest.fixture(scope="module")
def client():
    """Two worker processes. Jobs use them from the first test that asks to the module's end."""
    with open_cluster(workers=2) as cluster:
        yield cluster.client
