import shutil

import pytest

from corpusvec.jobs import run
from tests.news import records, write
from tests.stores import QUICK


@pytest.fixture(scope="module")
def _base(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    run(write(folder / "train.jsonl", records(300)), folder / "store", **QUICK)
    return folder / "store"


@pytest.fixture
def store(_base, tmp_path):
    """A private copy of a store of `records(300)`."""
    return shutil.copytree(_base, tmp_path / "store")


@pytest.fixture
def feed(tmp_path):
    """Writes rows to a file, and gives its path."""
    return lambda rows, name="feed.jsonl": write(tmp_path / name, rows)
