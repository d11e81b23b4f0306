import numpy as np
import pytest

from corpusvec.pipeline.bundles import from_bundle, to_bundle
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import resolve_settings
from corpusvec.pipeline.text.counts import Counts, choose_vocabulary
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.topics import Cooccurrences, nearest_words, top_words
from corpusvec.pipeline.vectors.fit import complete_model
from corpusvec.pipeline.vectors.methods import learn_words
from corpusvec.pipeline.vectors.model import VectorModel
from tests.needs import need_module

THEMES = [
    ["money", "loan", "credit", "rate", "cash", "debt", "fund", "coin"],
    ["river", "water", "fish", "shore", "boat", "reed", "mud", "flood"],
    ["goal", "match", "team", "score", "coach", "ball", "league", "cup"],
]
RNG = np.random.default_rng(0)
# "bank" occurs in the first two themes.
TEXTS = [
    " ".join(RNG.permutation([*RNG.choice(THEMES[n % 3], 9), *["bank"] * (n % 3 < 2)]))
    for n in range(450)
]
METHODS = ["wsdv", "wcdv", "scdv", "scdv-ms", "gaussian-sc", "vmf-sc", "average"]


def fit(texts=TEXTS, start=None, **chosen):
    small = {"dimensions": 16, "topics": 3, "epochs": 6, "subsample": 0}
    settings = resolve_settings(**small | chosen)
    block = Tokenizer.from_settings(settings)(texts)
    vocabulary = choose_vocabulary(Counts.of_words(block), settings)
    documents = vocabulary.encode(block)
    words = learn_words(documents, vocabulary, settings, Training(start=start))
    return complete_model(words, documents, vocabulary, settings)


@pytest.mark.parametrize(
    "chosen",
    [{"method": method, "preset": preset} for method in METHODS for preset in ("tuned", "paper")]
    + [
        {"multi_sense": True},
        {"point_weights": "precision"},
        {"method": "vmf-sc", "spherical": True, "vmf_fit": "em"},
        {"method": "gaussian-sc", "spherical": True},
        {"engine": "reference"},
    ],
    ids=str,
)
def test_every_method_tells_the_themes_apart_and_survives_saving(chosen):
    if "engine" in chosen:
        need_module("pomegranate")
    model = fit(**chosen)
    vectors = model.transform(TEXTS)
    centres = np.array([vectors[theme::3].mean(axis=0) for theme in range(3)])
    nearest = np.linalg.norm(vectors[:, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(nearest == np.arange(450) % 3) > 0.97
    restored = from_bundle(VectorModel, *to_bundle(model))
    np.testing.assert_array_equal(restored.transform(TEXTS[7:8])[0], vectors[7])
    assert not restored.transform(["", "unheard of"]).any()
    np.testing.assert_array_equal(fit(**chosen).transform(TEXTS), vectors)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("texts", [["one"], ["one two", "two three", ""]])
def test_a_vocabulary_smaller_than_k(method, texts):
    model = fit(texts, method=method, topics=5)
    vectors = model.transform(texts)
    assert np.isfinite(vectors).all()
    assert vectors[0].any()
    assert top_words(model)


def test_eq_1_multiplies_densities_and_so_saturates():
    product, mean = (
        fit(method="vmf-sc", pooling=pooling, unit_length=False, idf=False, temperature=1)
        .transform(["money loan credit river"])
        .max()
        for pooling in ("product", "mean")
    )
    assert product == pytest.approx(1, abs=1e-3)
    assert mean == pytest.approx(0.75, abs=0.02)


def test_the_papers_wcdv_concatenates_weighted_means():
    model = fit(method="wcdv", preset="paper", pooling="mean", unit_length=False)
    word = model.vocabulary.words.strings().index("loan")
    weighted = model.words.component_weights[word, :, None] * model.words.components[word]
    expected = model.vocabulary.idf[word] * weighted.ravel()
    np.testing.assert_allclose(model.transform(["loan"])[0], expected, rtol=1e-5)


def test_only_the_polysemous_word_is_split_and_new_text_is_tagged_alone():
    model = fit(multi_sense=True)
    names = np.array(model.words.names(model.vocabulary.words.strings()))
    assert [name for name in names if ":" in name] == ["bank:0", "bank:1"]

    def banks(*texts):
        tagged = model.words.senses.tag(model.vocabulary.encode(model.tokenizer(texts)))
        return [name for name in names[tagged.values] if name.startswith("bank")]

    lender, shore, alone = banks("cash loan bank", "bank river fish", "bank")
    assert lender != shore
    assert alone == "bank:0"
    assert banks("river fish", "bank", "river fish") == banks("loan cash", "bank") == [alone]
    neighbours = nearest_words(model, "Bank", top=5)
    assert {word for word, _ in neighbours[lender]} < set(THEMES[0])
    assert {word for word, _ in neighbours[shore]} < set(THEMES[1])


def test_frozen_vectors_are_used_as_given():
    vectors = np.float32([[1, 0, 0], [0, 2, 0], [0, 0, 3], [4, 4, 0], [5, 5, 5]])
    start = ["MONEY", "money", "River", "river_fish", "absent"], vectors
    plain = {"idf": False, "unit_words": False, "unit_length": False, "pooling": "mean"}
    model = fit(start=start, method="average", freeze_word_vectors=True, **plain)
    composed = model.transform(["money", "river", "fish"])
    np.testing.assert_array_equal(composed, [[0, 2, 0], [0, 0, 3], [0, 0, 0]])
    with pytest.raises(DataError, match="has no vector"):
        nearest_words(model, "fish")


@pytest.mark.parametrize("chosen", [{}, {"engine": "reference"}, {"method": "wcdv"}], ids=str)
def test_training_starts_from_the_given_vectors(chosen):
    if "engine" in chosen:
        need_module("pomegranate")
    start = ["money", "river"], 5 * np.eye(2, 7, dtype=np.float32)
    raw = {"add_context_vectors": False, "unit_words": False, "learning_rate": 1e-4, "epochs": 1}
    model = fit(start=start, **raw | chosen)
    rows = [model.vocabulary.words.strings().index(word) for word in start[0]]
    np.testing.assert_allclose(model.words.vectors[rows], start[1], atol=1)
    assert model.words.vectors.any(axis=1).all()


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"freeze_word_vectors": True}, "no word vectors to freeze"),
        ({"start": (["xyz"], np.ones((1, 4), np.float32))}, "start with 'xyz'"),
        ({"method": "wcdv", "multi_sense": True}, "its own senses"),
        ({"engine": "reference", "spherical": True}, "gensim cannot"),
    ],
)
def test_impossible_settings_name_the_cause(chosen, message):
    with pytest.raises(DataError, match=message):
        fit(**chosen)


def test_topics_are_the_themes_and_rerank_by_frequency():
    model = fit()
    topics = top_words(model, top=9)
    assert {frozenset(topic.words) - {"bank"} for topic in topics} == set(map(frozenset, THEMES))
    assert sum(topic.share for topic in topics) == pytest.approx(1)
    counts = dict(zip(model.vocabulary.words.strings(), model.vocabulary.counts, strict=True))
    for topic in topics:
        assert (np.diff([counts[word] for word in topic.reranked]) <= 0).all()


def test_coherence_matches_a_naive_count_over_blocks():
    model = fit()
    words = ["money", "bank", "goal"]
    ids = np.array([model.vocabulary.words.strings().index(word) for word in words])
    first, second = (
        Cooccurrences.of(model.tokenizer(texts), model.vocabulary, [ids, ids[:1]])
        for texts in (TEXTS[:100], TEXTS[100:])
    )

    def chance(*wanted):
        return (1 + sum(set(wanted) <= set(text.split()) for text in TEXTS)) / 451

    pairs = [(a, b) for a in words for b in words if a < b]
    expected = np.mean([np.log(chance(a, b) / chance(a) / chance(b)) for a, b in pairs])
    assert (first + second).coherences() == [pytest.approx(expected), None]


def test_an_unknown_word_gets_close_spellings():
    with pytest.raises(DataError, match="close spellings: river"):
        nearest_words(fit(), "rivver")
