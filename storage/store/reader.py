"""One version of a store, for reading. Opening it runs no code from it."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from corpusvec.storage.corpus.options import label_key
from corpusvec.storage.errors import StorageError
from corpusvec.storage.store import versions
from corpusvec.storage.store.blocks import Block, blocks_of, vectors_of
from corpusvec.storage.store.checksums import digest
from corpusvec.storage.store.files import Files, Url
from corpusvec.storage.store.keys import keys_of, rows_with
from corpusvec.storage.store.labels import class_names
from corpusvec.storage.store.manifest import Manifest, id_of
from corpusvec.storage.store.parts import Array, Bundle, Part

if TYPE_CHECKING:
    import dask.array as da


_MERGED_CELLS = 2**23


def open_store(url: Url, version: int | None = None) -> "Store":
    """The latest version, or any kept one. What is published later does not change it."""
    files = Files.at(url)
    return Store(files, versions.read_version(files, version))


class Store:
    """`ids`, `labels` and `vectors` list the live documents in the same order."""

    def __init__(self, files: Files, manifest: Manifest) -> None:
        self.files, self.manifest = files, manifest
        self.version = manifest.version
        self.model_id = id_of(manifest.model)
        self.classifier_id = manifest.classifier and id_of(manifest.classifier)
        self.blocks = [block for block in blocks_of(files, manifest.segments) if len(block)]

    def __len__(self) -> int:
        return self.manifest.documents

    def __repr__(self) -> str:
        return f"<Store {self.files}, version {self.version}, {len(self):,} documents>"

    @cached_property
    def vectors(self) -> "da.Array":
        """(documents, width), lazily. The small blocks that updates leave share a chunk."""
        import dask.array as da

        name = "vectors-" + digest(repr((self.files, self.manifest.segments)).encode())
        meta = np.empty((0, self.manifest.width), self.manifest.settings["dtype"])
        runs: list[list[Block]] = [[]]
        for block in self.blocks:
            if runs[-1] and sum(map(len, [*runs[-1], block])) * meta.shape[1] > _MERGED_CELLS:
                runs.append([])
            runs[-1].append(block)
        graph = {
            (name, n, 0): (partial(vectors_of, run, meta.shape[1], meta.dtype),)
            for n, run in enumerate(runs)
        }
        chunks = tuple(sum(map(len, run)) for run in runs), (self.manifest.width,)
        return da.Array(graph, name, chunks, meta=meta)

    @cached_property
    def ids(self) -> Array:
        return np.array([id_ for block in self.blocks for id_ in block.ids()], object)

    @cached_property
    def labels(self) -> Array:
        """Each document's class, or None. If any has several, each one's list of classes."""
        rows = [row for block in self.blocks for row in block.labels()]
        spellings = Counter(label for row in rows for label in row)
        names = class_names(spellings, self.manifest.fit.get("classes", ()))
        class_of = {spelling: names[label_key(spelling)] for spelling in spellings}
        rows = [list(dict.fromkeys(map(class_of.get, row))) for row in rows]  # type: ignore[arg-type]
        if any(len(row) > 1 for row in rows):
            return np.fromiter(rows, object, len(rows))
        return np.array([row[0] if row else None for row in rows], object)

    def vectors_for(self, ids: Sequence[str]) -> Array:
        """The vectors of these documents, in this order."""
        found: dict[str, Array] = {}
        for block in self.find(keys_of(ids)):
            found.update(zip(block.ids(), block.vectors(), strict=True))
        if missing := [id_ for id_ in ids if id_ not in found]:
            raise StorageError(f"{self.files} has no document with the id {missing[0]!r}")
        vectors = np.array([found[id_] for id_ in ids], self.manifest.settings["dtype"])
        return vectors.reshape(-1, self.manifest.width)

    def find(self, keys: Array) -> list[Block]:
        """The live rows whose ids have these keys."""
        found = ((block, rows_with(block.hashes()[:, :2], keys)) for block in self.blocks)
        return [block.take(rows) for block, rows in found if len(rows)]

    def changed_since(self, version: int) -> list[Block]:
        """The rows that were added, or got another text, after that version."""
        kinds = self.changes_since(version)
        rows: dict[tuple[Any, int], list[Array]] = {}
        for block in kinds["added"] + kinds["changed"]:
            rows.setdefault((block.array, block.start), []).append(block.rows())
        found = ((block, rows.get((block.array, block.start))) for block in self.blocks)
        return [block.at(np.sort(np.concatenate(own))) for block, own in found if own]

    def changes_since(self, version: int) -> dict[str, list[Block]]:
        """The added, changed, relabelled and deleted rows. The last lie in the earlier version."""
        from corpusvec.storage.store.compare import changes_between

        return changes_between(open_store(self.files.url, version).blocks, self.blocks)

    def mistakes(self) -> list[dict[str, Any]]:
        """The classifier's most confident held-out mistakes that are still live."""
        listed = {
            tuple(map(int, key)): rest for key, *rest in self.manifest.fit.get("mistakes", [])
        }
        mistakes = []
        for block in self.find(np.array(list(listed), np.uint64).reshape(-1, 2)):
            columns = block.hashes().tolist(), block.ids(), block.texts(), block.labels()
            for hashes, id_, text, labels in zip(*columns, strict=True):
                predicted, probability = listed[tuple(hashes[:2])]
                row = {"id": id_, "text": text, "labels": labels, "predicted": predicted}
                mistakes.append(row | {"probability": probability})
        return sorted(mistakes, key=lambda mistake: -mistake["probability"])

    def history(self) -> list[Manifest]:
        """The manifests of all kept versions, oldest first."""
        paths = map(versions.path_of, versions.numbers(self.files))
        return [versions.read_manifest(self.files, path) for path in paths]

    def model_bundle(self) -> Bundle:
        return Part(self.files, self.manifest.model).bundle()

    def classifier_bundle(self) -> Bundle | None:
        path = self.manifest.classifier
        return Part(self.files, path).bundle() if path else None
