import json
import random
import re

import pytest

from corpusvec.storage.corpus import Columns, source
from corpusvec.storage.errors import CorpusError

GOOD = '{"text": "fine café words", "label": "é"}\n'.encode()


def test_values_keep_their_spelling(save, read):
    lines = [
        '{"id": "007", "text": "a", "label": "NA"}',
        '{"id": 12345678901234567890123, "text": ["b", "c"], "label": 3.0}',
        '{"id": 2, "text": null, "label": [" x", "y", "x"]}',
        "",
        '{"text": "half \\ud83d", "label": NaN}',
        '{"id": 4, "text": 12, "label": true}',
        '{"id": 5, "text": "", "label": []}',
    ]
    assert read(save("a.jsonl", "\n".join(lines)), "id text labels line") == [
        ("007", "a", ["NA"], 1),
        ("12345678901234567890123", "b c", ["3"], 2),
        ("2", "", ["x", "y"], 3),
        (None, "half ?", None, 5),
        ("4", "12", ["true"], 6),
        ("5", "", None, 7),
    ]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b'{"text": "a"}{"text": "b"}', "goes on"),
        (b'{"label": "x"}', "has no 'text'"),
        (b'{"text": {"a": 1}}', "object in 'text'"),
        (b"17", "not an object"),
        (b'{"text": "caf\xe9"}', "encoding"),
        (b'{"text": ' + b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_record_is_named_or_set_aside(save, read, small_pieces, bad, reason):
    path = save("a.jsonl", GOOD * 50 + bad + b"\n" + GOOD + bad)
    with pytest.raises(CorpusError, match=rf"a\.jsonl, line 51: .*{reason}"):
        read(path)
    with pytest.raises(CorpusError, match=r"line 53: .*more than the 1 "):
        read(path, rejects=[], max_rejects=1)
    rejects = []
    assert len(read(path, rejects=rejects, max_rejects=2)) == 51
    assert [reject.line for reject in rejects] == [51, 53]


def test_the_stated_depth_is_read(save, read):
    path = save("a.jsonl", '{"text": "a", "x": ' + "[" * 500 + "]" * 500 + "}")
    assert read(path) == [("a", None)]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.jsonl", '{"text": "'),
        ("a.json", '[{"text": "'),
        ("a.txt", ""),
        ("a.csv", 'text,label\n"'),
    ],
)
def test_a_record_past_the_limit_is_refused(save, read, small_pieces, monkeypatch, name, start):
    monkeypatch.setattr(source, "MAX_RECORD_BYTES", 5000)
    with pytest.raises(CorpusError, match=r"line [12]: the record is longer than the limit"):
        read(save(name, start + ("x\n" if name == "a.csv" else "x") * 50_000))


@pytest.mark.parametrize("key", ["label", "topic"])
def test_labels_that_start_late_are_found(save, read, small_pieces, key):
    path = save("a.jsonl", '{"text": "a b"}\n' * 200 + json.dumps({"text": "c", key: "x"}))
    remembered = Columns(label=key) if key != "label" else None
    assert read(path, remembered=remembered)[-2:] == [("a b", None), ("c", ["x"])]


def test_nested_fields_have_dotted_names(save, read):
    path = save("a.jsonl", '{"doc": {"body": "some words"}, "meta": {"topic": "x", "by": 7}}')
    assert read(path, "text labels carry.meta.by", carry=("meta.by",)) == [
        ("some words", ["x"], "7")
    ]


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("seed", range(4))
def test_arrays_stream_with_their_line_numbers(save, read, small_pieces, indent, seed):
    rng = random.Random(seed)
    bits = ["word ", "}, {", "]", '"', "\n", "字"]
    records = [
        {"text": "".join(rng.choices(bits, k=rng.choice([1, 1, 3, 200])))}
        | ({"spans": [{"a": 1}, {"a": 2}]} if rng.random() < 0.2 else {})
        for _ in range(150)
    ]
    content = json.dumps(records, indent=indent, ensure_ascii=False)
    starts = [content.count("\n", 0, m.start()) + 1 for m in re.finditer(r'\{\s*"text"', content)]
    expected = [(record["text"], line) for record, line in zip(records, starts, strict=True)]
    assert read(save("a.json", content), "text line") == expected


@pytest.mark.parametrize(
    "value",
    [
        {"version": 1, "data": [{"text": "a", "label": "x"}, {"text": "b", "label": "y"}]},
        {"text": ["a", "b"], "label": ["x", "y"]},
        {"text": {"0": "a", "1": "b"}, "label": {"0": "x", "1": "y"}},
        {"d1": {"text": "a", "label": "x"}, "d2": {"text": "b", "label": "y"}},
        {"0": {"text": "a", "label": "x"}, "1": {"text": "b", "label": "y"}},
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_a_file_that_is_one_object(save, read, value, indent):
    assert read(save("a.json", json.dumps(value, indent=indent))) == [("a", ["x"]), ("b", ["y"])]


@pytest.mark.parametrize("cut", [1, 2, 3, 9])
def test_a_truncated_array_is_an_error(save, read, small_pieces, cut):
    content = json.dumps([{"text": "some words"}] * 100, indent=1)
    with pytest.raises(CorpusError, match=r"a\.json, line 30\d"):
        read(save("a.json", content[:-cut]), rejects=[], max_rejects=5)


def test_an_array_a_line_is_not_read_as_texts(save, read):
    assert read(save("a.json", '["a b", "c d"]\n'), "text") == [("a b",), ("c d",)]
    with pytest.raises(CorpusError, match="line 1: the record is not an object"):
        read(save("a.jsonl", '["pos", "a b"]\n["neg", "c d"]\n'))
