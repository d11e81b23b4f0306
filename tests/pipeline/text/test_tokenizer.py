import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import RegexpTokenizer

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import resolve_settings
from corpusvec.pipeline.text.keys import KeyIndex
from corpusvec.pipeline.text.ngrams import character_ngrams, word_ngrams
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.text.tokens import TokenBlock

quick = settings(derandomize=True, deadline=None, max_examples=60)
ascii_texts = st.lists(st.text(st.characters(codec="ascii")), max_size=6)


def spelt(block):
    words = block.words.strings()
    return [[words[word] for word in block.ids[row]] for row in range(len(block))]


def tokenize(text, **chosen):
    return spelt(Tokenizer.from_settings(resolve_settings(**chosen))([text]))[0]


@quick
@given(ascii_texts)
def test_ascii_splits_like_a_regular_expression(texts):
    assert spelt(Tokenizer()(texts)) == [
        re.findall(r"[a-z0-9]+|[!-/:-@\[-`{-~]+", text.lower()) for text in texts
    ]


@quick
@given(ascii_texts)
def test_letters_only_splits_like_nltk(texts):
    expected = RegexpTokenizer("[a-z]+").tokenize_sents(text.lower() for text in texts)
    assert spelt(Tokenizer(letters_only=True)(texts)) == expected


@quick
@given(st.lists(st.text(st.characters()), min_size=1, max_size=6), st.booleans())
def test_a_text_splits_alike_in_any_block(texts, pretokenized):
    tokenizer = Tokenizer(pretokenized=pretokenized)
    joined = TokenBlock.concat([tokenizer([text]) for text in texts])
    assert spelt(joined) == spelt(tokenizer(texts))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café CAFE\u0301 Straße", ["café", "café", "strasse"]),
        ("Привет, МИР!", ["привет", ",", "мир", "!"]),
        ("مرحبا، بالعالم", ["مرحبا", ",", "بالعالم"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा", "."]),
        ("ภาษาไทยง่ายมาก", ["ภาษา", "ไทย", "ง่าย", "มาก"]),
        ("体验２Ｄ巅峰", ["体验", "2d", "巅峰"]),
        ("猫がいる", ["猫", "が", "いる"]),
        ("İstanbul soft\u00adware fine😀", ["istanbul", "software", "fine", "😀"]),
        ("“it’s”—so…", ['"', "it", "'", "s", '"-', "so", "..."]),
        ("lone\ud800surrogate", ["lone", "surrogate"]),
    ],
)
def test_scripts(text, words):
    assert tokenize(text) == words


def test_options():
    text = "The cats' 2 bowls are Running"
    assert tokenize(text, stop_words=["english", "Bowls"]) == ["cats", "'", "2", "running"]
    assert tokenize(text, stem="English") == ["the", "cat", "'", "2", "bowl", "are", "run"]
    assert tokenize(text, pretokenized=True) == text.split()
    with pytest.raises(DataError, match="no stemmer for 'klingon'"):
        tokenize(text, stem="klingon")


def test_ngrams_are_shared_exactly_where_spellings_are():
    words = ["table", "stable", "naïve", "ïve", "a"]
    keys = character_ngrams(Tokenizer()(words).words)

    def runs(word):
        spaced = f" {word} "
        sizes = (size for size in (3, 4) if size < len(spaced))
        return {spaced} | {spaced[i : i + n] for n in sizes for i in range(len(spaced) - n + 1)}

    for i, first in enumerate(words):
        for j, second in enumerate(words):
            assert len(set(keys[i]) & set(keys[j])) == len(runs(first) & runs(second))

    pairs = word_ngrams(Tokenizer()(["a b c", "c b", "b c"]))
    assert pairs.lengths.tolist() == [5, 3, 3]
    assert [len(set(pairs[0]) & set(pairs[row])) for row in (1, 2)] == [2, 3]


def test_syllables_and_their_pairs_are_shared_wherever_words_are_cut():
    texts = ["北京 大学", "北 京大 学", "北京 x 大学"]
    ngrams = word_ngrams(Tokenizer(pretokenized=True)(texts))
    first, recut, parted = (set(ngrams[row]) for row in range(3))
    assert len(first) == 2 + 1 + 4 + 3  # words, their pair, syllables, their pairs
    assert len(first & recut) == 4 + 3
    assert len(first & parted) == 2 + 4 + 2


def test_index_finds_keys_or_says_that_it_cannot():
    keys = Tokenizer()([" ".join(f"w{number}" for number in range(3000))]).keys
    assert KeyIndex(keys[:2000]).find(keys).tolist() == [*range(2000), *[-1] * 1000]
    assert set(KeyIndex(keys[:0]).find(keys)) == {-1}
