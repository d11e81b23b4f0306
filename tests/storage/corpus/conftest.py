import pytest

from corpusvec.storage.corpus import ReadOptions, plan_corpus, streams


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read():
    """The chosen fields of each document of a corpus."""

    def read(urls, fields="text labels", remembered=None, rejects=None, **options):
        corpus = plan_corpus(urls, ReadOptions(**options), remembered)
        frames = corpus.read(rejects=rejects)
        return [row for frame in frames for row in frame.select(fields.split()).rows()]

    return read


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a file of a few kilobytes cross many piece boundaries."""
    monkeypatch.setattr(streams, "HEAD_BYTES", 700)
    monkeypatch.setattr(streams, "PIECE_BYTES", 257)


@pytest.fixture
def stories():
    """Pairs of a text and its label."""
    topics = ["sport", "money", "café"]
    return [(f"Story {n}, about the {topics[n % 3]} of today", topics[n % 3]) for n in range(30)]
