"""Fixtures that many test folders share."""

import shutil

import pytest

from corpusvec.jobs.cluster import open_cluster
from tests import news as corpus
from tests.command import corpusvec


@pytest.fixture(scope="module")
def client():
    """Two worker processes. Jobs use them from the first test that asks to the module's end."""
    with open_cluster(workers=2) as cluster:
        yield cluster.client


@pytest.fixture(scope="session")
def _news(tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    corpus.write(folder / "train.jsonl", corpus.records(600))
    corpus.write(folder / "test.jsonl", corpus.records(200, first=600))
    corpusvec("run", "train.jsonl", "--out", "news.zarr", cwd=folder)
    return folder


@pytest.fixture
def news(_news, tmp_path, monkeypatch):
    """The test runs in a folder of its own with train.jsonl, test.jsonl and news.zarr."""
    folder = shutil.copytree(_news, tmp_path / "news")
    monkeypatch.chdir(folder)
    return folder
