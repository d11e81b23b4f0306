import dask
import dask.bag as db
import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import resolve_settings
from corpusvec.pipeline.text.counts import Counts, count_words, merge_counts
from corpusvec.pipeline.text.tokenizer import Tokenizer

RANDOM = np.random.default_rng(0)
TEXTS = [" ".join(f"w{word}" for word in RANDOM.zipf(1.3, 30)) for _ in range(200)] + [""]


def vocabulary_of(texts, blocks, **chosen):
    parts = [part.tolist() for part in np.array_split(texts, blocks)]
    bag = db.from_sequence(parts, npartitions=blocks).map(Tokenizer())
    with dask.config.set(scheduler="sync"):
        return count_words(bag, resolve_settings(**chosen))


def test_counts_and_idf_equal_scikit_learns():
    vocabulary, oracle = vocabulary_of(TEXTS, 7, min_count=3), CountVectorizer()
    matrix = oracle.fit_transform(TEXTS)
    counts = np.asarray(matrix.sum(axis=0))[0]
    columns = [oracle.vocabulary_[word] for word in vocabulary.words.strings()]
    assert sorted(columns) == np.flatnonzero(counts >= 3).tolist()
    np.testing.assert_allclose(vocabulary.frequencies, counts[columns] / counts.sum())
    np.testing.assert_allclose(vocabulary.idf, TfidfTransformer().fit(matrix).idf_[columns], 1e-6)


def test_blocks_do_not_change_the_order_of_words():
    assert vocabulary_of(TEXTS, 1).words.strings() == vocabulary_of(TEXTS, 9).words.strings()


def test_a_bounded_table_keeps_exact_counts_of_frequent_words():
    tables = [Counts.of_words(Tokenizer()(TEXTS[start::4])) for start in range(4)]
    bounded, whole = merge_counts(tables, 20), merge_counts(tables, 10**6).most_frequent(20)
    assert bounded.words.strings() == whole.words.strings()
    assert (len(bounded.keys), bounded.tokens) == (20, 6000)


def test_tiny_and_wordless_corpora():
    assert sorted(vocabulary_of(["one two", "three"], 1).words.strings()) == ["one", "three", "two"]
    with pytest.raises(DataError, match="none of the 2 texts has a word"):
        vocabulary_of(["", "?!"], 1)
