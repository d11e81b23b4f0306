"""The nightly job: bring a store in line with a feed, at the cost of what changed."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from corpusvec.jobs.options import remembered_options, sort_options
from corpusvec.jobs.progress import note
from corpusvec.jobs.steps.drift import drift_report
from corpusvec.jobs.steps.job import Job, open_job
from corpusvec.jobs.steps.reading import open_input
from corpusvec.jobs.steps.refit import refit_models, retrain_classifier
from corpusvec.jobs.steps.revise import Draft, apply_feed
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import Settings, resolve_settings
from corpusvec.storage.corpus import Corpus, ReadOptions, plan_corpus
from corpusvec.storage.corpus.options import NO_COLUMN
from corpusvec.storage.errors import CorpusError
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.manifest import Manifest, Reading
from corpusvec.storage.store.versions import CANDIDATE, write_manifest


def update(
    store: Url,
    corpus: Url | Sequence[Url],
    *,
    sync: bool = False,
    max_delete: float = 0.3,
    refit: bool | Literal["auto"] = False,
    retrain: bool = False,
    rejects: Url | None = None,
    **options: Any,
) -> dict[str, Any]:
    """`options` are reading options, the keywords of `open_cluster`, and settings for a refit.

    The result's status is `published`, `unchanged`, or `held` for a refit that was clearly worse.
    """
    reading, where, chosen = sort_options(options)
    if not 0 <= max_delete <= 1:
        raise DataError("--max-delete is a share of the documents, from 0 to 1")
    with open_job("update", store, where) as job:
        live = job.store.manifest
        settings = _settings(live, chosen, bool(refit))
        with open_input(job, _plan(corpus, reading, live.reading), rejects) as feed:
            draft = apply_feed(feed, max_delete if sync else None)
            drift = drift_report(draft.manifest.fit, draft.arrivals)
            job.result |= {
                "counts": draft.counts,
                "drift": drift,
                "empty": draft.arrivals.usage.empty,
            }
            for reason in drift["reasons"]:
                note(f"a refit is due: {reason}")
            if drift["refit_due"] if refit == "auto" else refit:
                _refit(job, draft, settings)
            else:
                _publish(
                    job, retrain_classifier(job, draft.manifest) if retrain else draft.manifest
                )
            feed.remember(draft.feed, job.store.version, draft.complete)
    return job.result


def _settings(live: Manifest, chosen: dict[str, Any], refit: bool) -> Settings:
    """Another method or preset starts from its own defaults; anything else, from the store's."""
    other = any(
        chosen.get(name, live.settings[name]) != live.settings[name]
        for name in ("method", "preset")
    )
    settings = resolve_settings(
        **({"split": live.settings["split"]} if other else live.settings) | chosen
    )
    current = msgspec.convert(live.settings, Settings)
    differing = [name for name in chosen if getattr(settings, name) != getattr(current, name)]
    if differing and not refit:
        raise DataError(f"the store's models are frozen: changing {differing[0]} needs --refit")
    if settings.split != "stratified" and not live.reading.split_column:
        raise DataError(f"--split {settings.split} needs a store made with --split-column")
    return settings


def _plan(urls: Url | Sequence[Url], given: ReadOptions, first: Reading) -> Corpus:
    if extra := set(given.carry) - set(first.options.carry):
        raise CorpusError(f"the store does not carry the column {min(extra)}: only `run` adds one")
    off = {
        name: NO_COLUMN
        for name in ("id_column", "label_column")
        if getattr(first.options, name) == NO_COLUMN and not getattr(given, name)
    }
    options = msgspec.structs.replace(given, carry=first.options.carry, **off)
    corpus = plan_corpus(urls, remembered_options(first, urls, options), first.columns)
    if bool(corpus.columns.id) != bool(first.columns.id) and not given.id_column:
        had, has = ("an", "none") if first.columns.id else ("no", "one")
        raise CorpusError(
            f"the store's corpus had {had} id column and {corpus.files[0].url} has {has}, "
            "so no document would match: say which to use with --id-column NAME or --id-column none"
        )
    return corpus


def _refit(job: Job, draft: Draft, settings: Settings) -> None:
    """Whatever becomes of the new models, tonight's documents are published."""
    try:
        candidate, verdict = refit_models(job, draft.manifest, settings)
    except DataError:
        _publish(job, draft.manifest)
        raise
    job.result["refit"] = verdict
    if verdict["worse"]:
        _publish(job, draft.manifest)
        held = msgspec.structs.replace(
            candidate, version=job.store.version, summary={"refit": verdict}
        )
        write_manifest(job.files, CANDIDATE, held)
        job.result["status"] = "held"
    else:
        job.files.delete([CANDIDATE])
        job.publish(candidate, **_summary(job))


def _publish(job: Job, manifest: Manifest) -> None:
    if manifest != job.live:
        job.publish(manifest, **_summary(job))


def _summary(job: Job) -> dict[str, Any]:
    return {name: job.result[name] for name in ("counts", "drift", "refit") if name in job.result}
