"""The user's own word vectors: word2vec (text or binary), GloVe, or gensim's KeyedVectors."""

from collections.abc import Iterable
from posixpath import basename
from tempfile import TemporaryDirectory

import fsspec
import numpy as np
from numpy.typing import NDArray

from corpusvec.storage.errors import CorpusError, RefusedError

WordVectors = tuple[list[str], NDArray[np.float32]]
_PICKLE_MARK = b"\x80"


def read_word_vectors(url: str, *, named: bool = False) -> WordVectors:
    """The words and their (words, d) vectors. The file's content tells its format.

    A KeyedVectors file is a pickle, which can run code. It is loaded only if the user `named`
    it for this job, never because a store remembers it.
    """
    try:
        words, vectors = _read(url, named)
    except RefusedError:
        raise
    except FileNotFoundError as error:
        raise CorpusError(f"no such word vector file: {error.filename or url}") from None
    except Exception as error:  # gensim and pickle raise every kind
        raise CorpusError(f"{url} is no word2vec, GloVe or KeyedVectors file: {error}") from None
    if not vectors.size:
        raise CorpusError(f"{url} holds no word vectors")
    broken = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
    if len(broken):
        raise CorpusError(f"{url}: the vector of {words[broken[0]]!r} is not finite")
    return words, vectors


def _read(url: str, named: bool) -> WordVectors:
    with fsspec.open(url, compression="infer") as file:
        first, second = file.readline(), file.readline()
    if first.startswith(_PICKLE_MARK) and not named:
        raise RefusedError(
            f"{url} is a pickle, which can run code. If you trust it, name it with --word-vectors."
        )
    counts = first.removeprefix(b"\xef\xbb\xbf").split()
    has_header = len(counts) == 2 and all(map(bytes.isdigit, counts))
    if first.startswith(_PICKLE_MARK) or (has_header and not _is_text(second, int(counts[1]))):
        return _read_with_gensim(url, binary=has_header)
    with fsspec.open(url, "rt", "infer", encoding="utf-8-sig", errors="replace") as lines:
        if has_header:
            next(lines)
        dimensions = int(counts[1]) if has_header else len(counts) - 1
        words, vectors = _read_text(lines, dimensions, 1 + has_header)
    if has_header and len(words) != int(counts[0]):
        raise ValueError(f"its header promises {int(counts[0]):,} words, and it has {len(words):,}")
    return words, vectors


def _is_text(line: bytes, dimensions: int) -> bool:
    try:
        return len([float(field) for field in line.split()[1:]]) == dimensions
    except ValueError:
        return False


def _read_text(lines: Iterable[str], dimensions: int, first_line: int) -> WordVectors:
    """Split from the right: some of GloVe's words hold spaces, which gensim cannot read."""
    words, rows = [], []
    for number, line in enumerate(lines, first_line):
        if line.isspace():
            continue
        word, *fields = line.rsplit(None, dimensions)
        try:
            rows.append(np.array(fields, np.float32).reshape(dimensions))
        except ValueError:
            raise ValueError(f"line {number} is not a word and {dimensions} numbers") from None
        words.append(word)
    return words, np.array(rows, np.float32)


def _read_with_gensim(url: str, binary: bool) -> WordVectors:
    from gensim.models import KeyedVectors

    files, path = fsspec.url_to_fs(url)
    with TemporaryDirectory() as folder:
        if "file" not in files.protocol:
            # gensim keeps a large model's arrays in files beside it.
            for part in [path, *files.glob(f"{path}.*.npy")]:
                files.get_file(part, f"{folder}/{basename(part)}")
            path = f"{folder}/{basename(path)}"
        if binary:
            keyed = KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
        else:
            keyed = KeyedVectors.load(path)
    keyed = getattr(keyed, "wv", keyed)  # a whole Word2Vec model
    return [str(word) for word in keyed.index_to_key], np.asarray(keyed.vectors, np.float32)
