"""A small made-up news corpus whose classes overlap enough for a few mistakes."""

import json
import random

WORDS = {
    "business": "oil prices rise bank market shares profit trade dollar sales firm rates",
    "science": "space research computer software energy cells planet data lab study chip network",
    "sport": "team match goal coach season league win player cup final score club",
}
COMMON = "the a of to in on new year week says after first two report more big"


def records(count, first=0):
    chance = random.Random(first)
    for number in range(first, first + count):
        label = chance.choice(list(WORDS))
        pool = " ".join([*WORDS.values(), *3 * [WORDS[label], COMMON]]).split()
        words = chance.choices(pool, k=chance.randint(8, 24))
        yield {"id": str(number), "text": " ".join(words), "label": label}


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
