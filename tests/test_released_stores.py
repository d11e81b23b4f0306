"""A store of each released format opens whole. Never write these archives again: add new ones.

format1.tar.xz is a default `run` on FIRST with 8 dimensions and 3 topics, then an `update --sync`
with SECOND.
"""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from corpusvec import jobs
from corpusvec.storage import open_store
from tests import news
from tests.stores import expected

FIRST = list(news.records(120))
SECOND = [FIRST[1] | {"text": "a late goal"}, FIRST[2] | {"label": "other"}, *FIRST[3:]]
SECOND += news.records(10, first=120)
ARCHIVES = sorted(Path(__file__).with_name("released").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def released(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "store", filter="data")
    return tmp_path / "store"


@pytest.mark.parametrize(("version", "rows"), [(1, FIRST), (2, SECOND)])
def test_every_version_reads_and_predicts(released, version, rows):
    jobs.verify(released)
    store, model = open_store(released, version), jobs.load_model(released, version)
    texts = [text for block in store.blocks for text in block.texts()]
    found = zip(store.ids, texts, store.labels, strict=True)
    assert {id_: (text, [label]) for id_, text, label in found} == expected(rows)
    vectors = store.vectors.compute(scheduler="sync")
    np.testing.assert_allclose(vectors, model.transform(texts), atol=1e-6)
    assert model.predict(list(news.WORDS.values())).tolist() == list(news.WORDS)


def test_it_takes_an_update(released, tmp_path, client):
    feed = news.write(tmp_path / "feed.jsonl", [*SECOND, *news.records(5, first=200)])
    assert jobs.update(released, feed)["counts"]["added"] == 5
