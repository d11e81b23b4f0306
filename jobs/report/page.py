"""Fill the report's template from a store."""

from typing import Any

import jinja2

from corpusvec.jobs.report import charts, sections
from corpusvec.jobs.similar import excerpt
from corpusvec.jobs.stored import load_part
from corpusvec.pipeline.topics import top_words
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage import open_store
from corpusvec.storage.corpus import public_url
from corpusvec.storage.errors import StorageError
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.reader import Store
from corpusvec.storage.tables import replacing, writing

_TOPICS = 40
_MISTAKES = 30


def report(store: Url, out: Url = "report.html", *, version: int | None = None) -> dict[str, Any]:
    """Write the page, which needs no network and runs no script."""
    opened = open_store(store, version)
    name = str(opened.files).rpartition("/")[2].removesuffix(".zarr")
    target = str(out)
    if not target.lower().endswith((".html", ".htm")):
        raise StorageError(f"cannot write {public_url(target)}: the name must end in .html")
    with replacing(target) as draft:
        page = _template().render(name=name, **_contents(opened))
        with writing(target):
            draft.write_text(page, encoding="utf-8")
    return {"out": public_url(target), "version": opened.version, "model": opened.model_id}


def _contents(store: Store) -> dict[str, Any]:
    manifest = store.manifest
    model = load_part(VectorModel, store.files, manifest.model)
    topics = top_words(model, 12)
    validation = manifest.fit.get("validation") or {}
    scores = validation.get("scores")
    timings = {"Fitting the model": manifest.fit.get("timings")}
    if manifest.version != manifest.fit.get("version"):
        timings[f"The last {manifest.job}"] = manifest.summary.get("timings")
    return {
        "store": store,
        "manifest": manifest,
        "model": model,
        "validation": validation,
        "scores": scores,
        "test": sections.recorded_test(store),
        "confusion": sections.confusion(scores) if scores else None,
        "c_curves": charts.line_chart(validation.get("c_curves") or {}, log_x=True),
        "topics": topics[:_TOPICS],
        "topic_count": len(topics),
        "map": sections.document_map(store, model, topics),
        "mistakes": store.mistakes()[:_MISTAKES],
        "timings": {title: stages for title, stages in timings.items() if stages},
        "history": sections.history(store),
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("corpusvec.jobs.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "commas": "{:,}".format,
        "excerpt": excerpt,
    }
    environment.globals |= {"plot": charts, "colours": sections.COLOURS}
    return environment.get_template("page.html")
