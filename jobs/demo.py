"""The main job on a real corpus that needs no download: SciPy's docstrings, by subpackage."""

import json
import random
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Unpack

from corpusvec.jobs.cluster import ClusterOptions
from corpusvec.jobs.progress import note
from corpusvec.jobs.run import run

SUBPACKAGES = (
    *("integrate", "interpolate", "io", "linalg", "ndimage"),
    *("optimize", "signal", "sparse", "spatial", "stats"),
)
MIN_WORDS = 20
TEST_SHARE = 0.2

_DOCSTRING = re.compile(r':\n +r?"""(.*?)"""', re.DOTALL)
# Examples and dotted names spell out the subpackage, which would give the label away.
_GIVEAWAY = re.compile(
    rf"\n +Examples\n.*|\bscipy\.[\w.]+|\b(?:{'|'.join(SUBPACKAGES)})\.\w+", re.S
)


def demo(out: str = "corpusvec-demo", **cluster: Unpack[ClusterOptions]) -> dict[str, Any]:
    """Write train.jsonl and test.jsonl in the folder `out`, and make demo.zarr from them."""
    folder = Path(out)
    train, test = write_corpus(folder)
    note(f"wrote SciPy's docstrings, labelled by subpackage, to {train} and {test}")
    return run(str(train), str(folder / "demo.zarr"), test=str(test), **cluster)


def write_corpus(folder: Path) -> tuple[Path, Path]:
    documents = list({document["text"]: document for document in _docstrings()}.values())
    random.Random(0).shuffle(documents)
    held_out = int(TEST_SHARE * len(documents))
    train, test = folder / "train.jsonl", folder / "test.jsonl"
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in (train, documents[held_out:]), (test, documents[:held_out]):
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        if not path.exists():
            path.write_bytes(content)
        elif path.read_bytes() != content:
            raise FileExistsError(f"{path} is not this demo's file: choose another --out")
    return train, test


def _docstrings() -> Iterator[dict[str, str]]:
    """Read from the source files, which is far quicker than importing them."""
    spec = find_spec("scipy")
    assert spec
    assert spec.origin
    root = Path(spec.origin).parent
    for label in SUBPACKAGES:
        for path in sorted((root / label).rglob("*.py")):
            module = path.relative_to(root)
            if "tests" in module.parts:
                continue
            for number, docstring in enumerate(_DOCSTRING.findall(path.read_text("utf-8"))):
                words = _GIVEAWAY.sub(" ", docstring).split()
                if len(words) >= MIN_WORDS:
                    name = f"{module.as_posix()}#{number}"
                    yield {"id": name, "text": " ".join(words), "label": label}
