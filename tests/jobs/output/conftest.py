import json
import random

import pytest

from corpusvec import jobs
from corpusvec.jobs.cluster import open_cluster

MARKUP = '</title></style><img src=x onerror="document.title=1"><script>document.title=1</script>'
CLASSES = {
    "sport": "goal match team coach league striker referee season",
    "money": "bank shares profit market trader bond rates dollar",
    f"=food{MARKUP}": "soup bread oven flour spice butter recipe kitchen",
}


def _write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="package")
def records():
    """The live documents of `store`, by id. One is mislabelled, and one is empty."""
    rng, records = random.Random(0), {}
    for number in range(240):
        label, words = list(CLASSES.items())[number % 3]
        text = " ".join(rng.choices([*words.split(), "the", "and"], k=20))
        records[f"d{number}"] = {"text": text, "label": label}
    records["d1"]["text"] = f"{CLASSES['sport']} " * 3 + MARKUP
    records[f"={MARKUP}"] = records.pop("d1")
    records["empty"] = {"text": "", "label": None}
    return records


@pytest.fixture(scope="package")
def store(records, tmp_path_factory):
    """A store of two versions: the second deletes, changes and adds rows."""
    folder = tmp_path_factory.mktemp("output")
    last = [{"id": id_} | record for id_, record in records.items()]
    first = [last[0] | {"text": "goal and team"}, last[1] | {"id": "gone"}, *last[20:]]
    with open_cluster(workers=1):
        train, test = _write(folder / "1.jsonl", first), _write(folder / "t.jsonl", last[2:20])
        jobs.run(train, folder / "s.zarr", test=test, dimensions=16, topics=3)
        jobs.update(folder / "s.zarr", _write(folder / "2.jsonl", last), sync=True)
    return folder / "s.zarr"
