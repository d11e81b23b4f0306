import gzip
import json
from itertools import islice

from benchmarks.generate import grow, write

TEXTS = [
    " ".join(f"{kind}{(row + i) % 50}x" for i in range(40)) for row in range(20) for kind in "ab"
]
LABELS = ["a", "b"] * 20


def test_a_seed_fixes_the_corpus(tmp_path):
    path = write(grow(TEXTS, LABELS, seed=1), 300, tmp_path / "grown.jsonl.gz")
    written = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    assert written == list(islice(grow(TEXTS, LABELS, seed=1), 300))
    assert written != list(islice(grow(TEXTS, LABELS, seed=2), 300))
    assert len({record["id"] for record in written}) == 300


def test_words_stay_in_their_class_and_the_vocabulary_keeps_growing():
    records, seen, sizes = grow(TEXTS, LABELS), set(), []
    for _ in range(4):
        for record in islice(records, 5000):
            words = record["text"].split()
            assert {word[0] for word in words} == {record["label"]}
            seen.update(words)
        sizes.append(len(seen))
    assert sizes[3] > 1.1 * sizes[2] > 1.1**2 * sizes[1]
