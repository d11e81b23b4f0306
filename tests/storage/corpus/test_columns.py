import pytest

from corpusvec.storage.corpus import Columns, ReadOptions, label_key
from corpusvec.storage.corpus.columns import choose_columns
from corpusvec.storage.errors import CorpusError

PROSE = [f"the story number {n} goes here" for n in range(40)]
CLASSES = ["a", "b"] * 20
UNIQUE = [f"k{n}" for n in range(40)]
DATES = ["2024-01-02"] * 40


def chosen(sample, remembered=None, **options):
    columns = choose_columns(sample, ReadOptions(**options), remembered)
    return columns.text, columns.label, columns.id


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            {"title": PROSE, "TEXT": PROSE, "topic": CLASSES, "Label": CLASSES, "ID": CLASSES},
            (("TEXT",), "Label", "ID"),
        ),
        (
            {"Class Index": CLASSES, "Title": UNIQUE, "Description": PROSE},
            (("Title", "Description"), "Class Index", None),
        ),
        ({"PhraseId": UNIQUE, "Phrase": PROSE, "x": CLASSES}, (("Phrase",), "x", "PhraseId")),
        (
            {"user_id": UNIQUE, "post": PROSE, "day": DATES, "lang": CLASSES},
            (("post",), None, None),
        ),
        ({"1": CLASSES, "2": PROSE, "3": PROSE}, (("2", "3"), "1", None)),
        ({"1": ["今天我们讨论经济"] * 40, "2": ["体育"] * 40}, (("1",), "2", None)),
    ],
)
def test_guesses(sample, expected):
    assert chosen(sample) == expected


def test_an_ambiguous_label_lists_the_candidates_and_the_flag():
    sample = {"text": PROSE, "topic": CLASSES, "sentiment": CLASSES}
    with pytest.raises(CorpusError, match=r"'topic' \('a', 'b'\), 'sentiment'.*--label-column"):
        chosen(sample)
    assert chosen(sample, label_column="3")[1] == "sentiment"
    assert chosen(sample, label_column="none")[1] is None


def test_a_missing_column_lists_those_there_are():
    with pytest.raises(CorpusError, match=r"no column 'body' for --text-column.*'text', 'x'"):
        chosen({"text": PROSE, "x": CLASSES}, text_column=("body",))


def test_training_columns_are_applied_again():
    trained = Columns(("title", "body"), "mood", "key", unused=("text", "label"))
    sample = {"text": PROSE, "Body": PROSE, "title": PROSE, "label": CLASSES, "key": UNIQUE}
    assert chosen(sample, trained) == (("title", "Body"), None, "key")
    assert chosen(sample | {"mood": CLASSES}, trained)[1] == "mood"
    assert chosen({"sentence": PROSE}, trained) == (("sentence",), None, None)
    with pytest.raises(CorpusError, match="no column 'body', which was part of the text"):
        chosen({"title": PROSE}, trained)


def test_remembered_numbers_hold_only_for_a_table_as_wide():
    trained = Columns(("3",), "1", None, unused=("2",))
    assert chosen({"1": CLASSES, "2": PROSE, "3": PROSE}, trained) == (("3",), "1", None)
    assert chosen({"1": PROSE}, trained) == (("1",), None, None)


def test_label_keys():
    assert len({label_key(label) for label in ["Café", " CAFÉ ", "cafe\u0301"]}) == 1
    assert [label_key(label) for label in ["3.0", "007", "1.10"]] == ["3", "007", "1.10"]
