"""Grow a real corpus to any size, for timing only.

    python -m benchmarks.generate CORPORA agnews 1200000 big.jsonl

Each document joins the start of one real text to the end of another of its class. A few words
then get a suffix from a heavy-tailed distribution, so the vocabulary never stops growing.
"""

import argparse
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import fsspec
import msgspec
import numpy as np

COINED_SHARE = 0.02
BATCH = 10_000
_LETTERS = str.maketrans(string.digits, "bcdfghjklm")  # a letters-only tokenizer keeps them


def grow(texts: Sequence[str], labels: Sequence[str], seed: int = 0) -> Iterator[dict[str, str]]:
    """An endless stream of records. A shorter corpus of one seed is the start of a longer one."""
    random = np.random.default_rng(seed)
    documents = [text.split() or [""] for text in texts]
    classmates = defaultdict(list)
    for words, label in zip(documents, labels, strict=True):
        classmates[label].append(words)
    number = 0
    while True:
        suffixes = _suffixes(random)
        for row, mate, cut, dice in random.random((BATCH, 4)).tolist():
            first = int(row * len(documents))
            head, mates = documents[first], classmates[labels[first]]
            tail = mates[int(mate * len(mates))]
            words = head[: int(cut * len(head))] + tail[int(cut * len(tail)) :]
            for place, suffix in islice(suffixes, int(COINED_SHARE * len(words) + dice)):
                words[int(place * len(words))] += suffix
            yield {"id": f"d{number}", "text": " ".join(words), "label": labels[first]}
            number += 1


def _suffixes(random: np.random.Generator) -> Iterator[tuple[float, str]]:
    while True:
        ranks = (str(rank).translate(_LETTERS) for rank in random.zipf(1.5, BATCH).tolist())
        yield from zip(random.random(BATCH).tolist(), ranks, strict=True)


def write(records: Iterator[dict[str, str]], count: int, path: Path) -> Path:
    """Write the next `count` records as JSON Lines, compressed as the suffix says."""
    encoder, records = msgspec.json.Encoder(), islice(records, count)
    with fsspec.open(str(path), "wb", compression="infer") as file:
        while batch := list(islice(records, BATCH)):
            file.write(encoder.encode_lines(batch))
    return path


def main() -> None:
    from benchmarks.harness import load_split

    parser = argparse.ArgumentParser(description="Grow a real corpus to any size.")
    parser.add_argument("corpora", type=Path, help="the folder of corpora")
    parser.add_argument("name", help="the corpus whose training split to grow")
    parser.add_argument("documents", type=int)
    parser.add_argument("out", type=Path, help="a .jsonl or .jsonl.gz file")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    records = grow(*load_split(options.corpora, options.name, "train"), options.seed)
    write(records, options.documents, options.out)


if __name__ == "__main__":
    main()
