import gzip

import fsspec
import numpy as np
import pytest
from gensim.models import KeyedVectors

from corpusvec.storage.errors import CorpusError, RefusedError
from corpusvec.storage.word_vectors import read_word_vectors

WORDS = ["Paris", "café", "42"]
VECTORS = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
SAVERS = {
    "word2vec": lambda keyed, path: keyed.save_word2vec_format(path),
    "binary": lambda keyed, path: keyed.save_word2vec_format(path, binary=True),
    "glove": lambda keyed, path: keyed.save_word2vec_format(path, write_header=False),
    "native": lambda keyed, path: keyed.save(path),
    "native-parts": lambda keyed, path: keyed.save(path, separately=["vectors"]),
}


def save(form, path):
    keyed = KeyedVectors(4)
    keyed.add_vectors(WORDS, VECTORS)
    SAVERS[form](keyed, str(path))


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.gz"])
@pytest.mark.parametrize("form", SAVERS)
def test_each_format_is_told_by_its_content(form, name, tmp_path):
    save(form, tmp_path / name)
    words, vectors = read_word_vectors(str(tmp_path / name), named=True)
    assert words == WORDS
    np.testing.assert_array_equal(vectors, VECTORS)


@pytest.mark.parametrize("form", SAVERS)
def test_a_url(form, tmp_path):
    save(form, tmp_path / "vectors")
    for part in tmp_path.iterdir():
        fsspec.filesystem("memory").pipe(f"/{form}/{part.name}", part.read_bytes())
    np.testing.assert_array_equal(
        read_word_vectors(f"memory://{form}/vectors", named=True)[1], VECTORS
    )


def test_a_pickle_that_the_user_did_not_name_is_not_loaded(tmp_path):
    save("native", tmp_path / "vectors")
    with pytest.raises(RefusedError, match="name it with --word-vectors"):
        read_word_vectors(str(tmp_path / "vectors"))


def test_text_as_editors_save_it(tmp_path):
    path = tmp_path / "glove.txt.gz"
    path.write_bytes(gzip.compress("\ufeffa 1 2 \r\n\r\n. . .\t3\t4\r\n".encode()))
    words, vectors = read_word_vectors(str(path))
    assert (words, vectors.tolist()) == (["a", ". . ."], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such word vector file"),
        ("", "holds no word vectors"),
        ("a 1 2\nb 1\n", "line 2 is not a word and 2 numbers"),
        ("3 2\na 1 2\n", "promises 3 words, and it has 1"),
        ("a 1 2\nb nan 2\n", "'b' is not finite"),
        ("some prose here\n", "line 1"),
    ],
)
def test_a_bad_file_names_the_cause(content, message, tmp_path):
    path = tmp_path / "vectors.txt"
    if content is not None:
        path.write_text(content)
    with pytest.raises(CorpusError, match=message):
        read_word_vectors(str(path))
