"""What a store holds, from its manifest alone."""

from typing import Any

import msgspec

from corpusvec.storage.store.files import Url
from corpusvec.storage.store.reader import open_store


def info(store: Url, *, version: int | None = None) -> dict[str, Any]:
    opened = open_store(store, version)
    manifest = opened.manifest
    fit = {name: manifest.fit.get(name) for name in ("vocabulary", "tokens", "steps", "validation")}
    return {
        "store": str(opened.files),
        "format": manifest.format,
        "version": manifest.version,
        "created": manifest.created,
        "job": manifest.job,
        "documents": manifest.documents,
        "segments": len(manifest.segments),
        "width": manifest.width,
        "model": opened.model_id,
        "classifier": opened.classifier_id,
        "classes": manifest.fit.get("classes", []),
        **fit,
        "columns": msgspec.json.decode(msgspec.json.encode(manifest.reading.columns)),
        "settings": manifest.settings,
        "summary": manifest.summary,
    }
