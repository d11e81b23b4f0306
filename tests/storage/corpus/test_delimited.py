import csv
import io
import random

import pytest

from corpusvec.storage.corpus import delimited, plan_corpus
from corpusvec.storage.errors import CorpusError


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def listed(pairs):
    return [(text, [label]) for text, label in pairs]


@pytest.mark.parametrize("header", [[], [("text", "label")], [("Beschreibung", "Kategorie")]])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"delimiter": ";"},
        {"delimiter": "\t"},
        {"delimiter": "|"},
        {"quotechar": "'"},
        {"quoting": csv.QUOTE_ALL},
        {"lineterminator": "\r\n"},
        {"lineterminator": "\r"},
        {"lineterminator": "\r\r\n"},
    ],
    ids=str,
)
def test_every_dialect_gives_the_same_documents(save, read, stories, dialect, name, header):
    assert read(save(name, table(header + stories, **dialect))) == listed(stories)


@pytest.mark.parametrize(
    "top", ["Export\n\n", "Export,\n,\n", "By,Ann\nOn,Monday\n", "sep=,\n", "# a note\n", "\n\n"]
)
def test_rows_above_the_header_are_skipped_and_reported(save, read, stories, top):
    path = save("a.csv", top + table([(" Text ", "LABEL"), *stories]))
    assert read(path) == listed(stories)
    assert bool(plan_corpus(path).notes) == bool(top.strip())


def test_title_above_a_table_with_no_header(save, read, stories):
    assert read(save("a.csv", "Export of Monday,\n,\n" + table(stories))) == listed(stories)


@pytest.mark.parametrize("seed", range(30))
def test_hard_fields_match_the_csv_module_across_pieces(save, read, small_pieces, seed):
    rng = random.Random(seed)
    bits = ["word", "two words", ",", ";", '"', '""', "\n", "\r\n", "é", "字", "'", "\\", "\0"]
    dialect = {"delimiter": ",;\t"[seed % 3], "lineterminator": rng.choice(["\n", "\r\n"])}
    content, expected = table([("id", "text", "label")], **dialect), []
    for n in range(120):
        text = "a" + "".join(rng.choices(bits, k=rng.choice([0, 2, 9, 150]) * (n % 4 == 0))) + "z"
        expected.append((f"{n:03}", text, ["NA"], content.count("\n") + 1))
        content += table([(f"{n:03}", text, "NA")], **dialect)
        content += rng.choice([""] * 30 + ["\n", dialect["delimiter"] * 2 + "\n"])
    assert read(save("a.csv", content), "id text labels line") == expected


def test_regular_chunks_take_the_fast_path(save, read, stories, small_pieces, monkeypatch):
    calls, exact = [], delimited._Table.parse_exact
    monkeypatch.setattr(delimited._Table, "parse_exact", lambda *a: calls.append(1) or exact(*a))
    assert read(save("a.csv", table([("text", "label"), *stories] * 9))) == listed(stories * 9)
    assert len(calls) == 2  # the first piece, once to plan and once to read


def test_quotes_in_unquoted_tsv_swallow_no_row(save, read, small_pieces):
    texts = ['"Hello there my friend', 'and so good bye"', 'a 5" disk', '"Yes" she said'] * 40
    path = save("a.tsv", "".join(f"pos\t{text}\n" for text in texts))
    assert read(path, "text") == [(text,) for text in texts]


def test_backslash_escapes(save, read, stories):
    rows = [(f'{text} "quoted, too" here', label) for text, label in stories]
    content = table(rows, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    assert read(save("a.csv", content)) == listed(rows)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"one,two,three", "3 field"),
        (b"no label here", "1 field"),
        (b'"never closed,x', "quote"),
        (b'"a" b,x', "quote"),
        (b"caf\xe9 au lait,x", "encoding"),
    ],
)
@pytest.mark.parametrize("before", [6, 29])
def test_a_malformed_record_is_named_or_set_aside(
    save, read, stories, small_pieces, bad, reason, before
):
    top = table([("text", "label"), *stories[:before]]).encode()
    path = save("a.csv", top + bad + b"\n" + table(stories[before:]).encode())
    with pytest.raises(CorpusError, match=rf"a\.csv, line {before + 2}: .*{reason}"):
        read(path)
    rejects = []
    assert read(path, rejects=rejects, max_rejects=1) == listed(stories)
    assert [(r.line, r.record) for r in rejects] == [
        (before + 2, bad.decode(errors="backslashreplace"))
    ]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text\nhello, world\ngood, thanks\n", ["hello, world", "good, thanks"]),
        ('text\n"two\nlines"\n""\n\nend', ["two\nlines", "", "end"]),
        ("hello, my good world\n", ["hello, my good world"]),
        ("text,label\n,a\nword,\n", ["", "word"]),
        ("id,text\n1,a; b; c\n", ["a; b; c"]),
        ('"id" , "text" \n"1" , "a, b" \n', ["a, b"]),
        ("__label__1 a, b\n", ["a, b"]),
    ],
)
def test_tiny_tables_lose_no_text(save, read, content, texts):
    assert read(save("a.csv", content), "text") == [(text,) for text in texts]


def test_flags_override_what_is_sniffed(save, read):
    path = save("a.dat", "text:label\nfine words here:x\n")
    assert read(path, separator=":") == [("fine words here", ["x"])]
    assert len(read(path, separator=":", header="no", text_column=("1",))) == 2


def test_first_documents_longer_than_a_piece(save, read, stories, small_pieces):
    rows = [(text * 100, label) for text, label in stories]
    assert read(save("a.csv", table(rows))) == listed(rows)
