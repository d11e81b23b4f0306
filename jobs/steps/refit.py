"""Train new models on a store's own texts, and compare them with the live ones."""

import math
from functools import partial
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from corpusvec.jobs.progress import note
from corpusvec.jobs.steps.blocks import repack
from corpusvec.jobs.steps.classify import find_classes, judge, require_two_classes, train_classifier
from corpusvec.jobs.steps.drift import Arrivals, Usage, arrivals_since, clearly_below
from corpusvec.jobs.steps.fitting import fit_vectors, with_classifier
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.sizing import block_limits
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import Settings
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.manifest import BlockRef, Manifest
from corpusvec.storage.store.reader import Store

HELD_OUT_MARGIN = 0.01  # on the same rows, even a small gap is real
ESTIMATE_MARGIN = 0.05  # two estimates come from different rows
FEWEST_HELD_OUT, MOST_HELD_OUT = 20, 5000
_ALL_BELOW = 100  # of fewer new rows than this, all are held out; of more, at most half


def refit_models(job: Job, draft: Manifest, settings: Settings) -> tuple[Manifest, dict[str, Any]]:
    """A candidate that has learnt from every live row, and how it compares with the old models."""
    refs = one_segment(job, draft, settings)
    labelled = find_classes(job, [Block(job.files, ref) for ref in refs], draft.fit["classes"])
    if draft.classifier:
        require_two_classes(labelled.classes)
    vectors = fit_vectors(job, refs, settings, draft.reading, labelled.classes)
    candidate = with_classifier(job, vectors, labelled, _newest(job, draft))
    if not (draft.classifier and candidate.classifier):
        return candidate, _by_coverage(draft, candidate)
    estimates = _by_estimates(draft, candidate)
    held_out = _by_held_out(job, draft, vectors)
    # New labels that are noise score both models alike, and show only in the estimate.
    undecided = held_out and not held_out["worse"] and not held_out["better"]
    return candidate, estimates if not held_out or (undecided and estimates["worse"]) else held_out


def retrain_classifier(job: Job, draft: Manifest) -> Manifest:
    """Teach the classifier the labels that came since it was fitted, under the same vectors."""
    since = arrivals_since(draft.fit)
    if not (since.labelled or since.new_classes):
        note("no new labels, so the classifier stays")
        return draft
    labelled = find_classes(job, Store(job.files, draft).blocks, draft.fit["classes"])
    if len(labelled.classes) < 2:
        note("fewer than two classes have examples, so the classifier stays")
        return draft
    fit = draft.fit | {"since": msgspec.to_builtins(Arrivals(since.usage))}
    job.result["retrained"] = True
    return with_classifier(
        job, replace(draft, fit=fit), labelled, _newest(job, draft), draft.classifier
    )


def one_segment(job: Job, manifest: Manifest, settings: Settings) -> list[BlockRef]:
    """Blocks that hold the version's live rows and no others."""
    if not manifest.documents:
        raise DataError("the store holds no documents to fit on")
    blocks, limits = Store(job.files, manifest).blocks, block_limits(job, settings)
    fitting = all(block.ref.live == block.ref.rows <= limits.rows + 1 for block in blocks)
    if fitting and len(manifest.segments) == 1:
        return [block.ref for block in blocks]
    return repack(job, blocks, limits)


def _newest(job: Job, draft: Manifest) -> int:
    return job.store.version if draft == job.live else job.next_version


def _by_held_out(job: Job, live: Manifest, candidate: Manifest) -> dict[str, Any] | None:
    """Both classifiers label the same new rows, whose labels neither has learnt from."""
    arrived = arrivals_since(live.fit).labelled
    one_in = 1 if arrived < _ALL_BELOW else max(2, math.ceil(arrived / MOST_HELD_OUT))
    blocks = Store(job.files, candidate).blocks
    calls = (partial(_hold_out, block, live.fit["version"], one_in) for block in blocks)
    held, rest = (
        [b for b in side if len(b)] for side in zip(*job.compute("hold out", calls), strict=True)
    )
    if sum(map(len, held)) < FEWEST_HELD_OUT:
        return None
    classes = find_classes(job, rest, live.fit["classes"]).classes
    if len(classes) < 2:
        return None
    trial = train_classifier(job, candidate, rest, classes)
    assert live.classifier
    old = judge(job, live.model, live.classifier, held)
    new = judge(job, candidate.model, trial.path, held)
    variance = float(np.var(new.astype(int) - old)) / len(old)
    verdict = _verdict("held-out accuracy", old.mean(), new.mean(), HELD_OUT_MARGIN, variance)
    return verdict | {"rows": len(old)}


def _hold_out(block: Block, seen: int, one_in: int) -> tuple[Block, Block]:
    """The block's labelled rows: those held out, and the rest."""
    labelled = np.diff(block.label_codes().offsets) > 0
    held = (block.arrived() > seen) & (block.hashes()[:, 0] % one_in == 0)
    return block.take(np.flatnonzero(labelled & held)), block.take(np.flatnonzero(labelled & ~held))


def _by_estimates(live: Manifest, candidate: Manifest) -> dict[str, Any]:
    old, new = (manifest.fit["validation"]["scores"] for manifest in (live, candidate))
    variance = sum(s["accuracy"] * (1 - s["accuracy"]) / max(s["documents"], 1) for s in (old, new))
    return _verdict(
        "cross-validated accuracy", old["accuracy"], new["accuracy"], ESTIMATE_MARGIN, variance
    )


def _by_coverage(live: Manifest, candidate: Manifest) -> dict[str, Any]:
    old, new = (msgspec.convert(manifest.fit["usage"], Usage) for manifest in (live, candidate))
    old += arrivals_since(live.fit).usage
    known = [1 - (usage.unknown_rate or 0) for usage in (old, new)]
    return _verdict("vocabulary coverage", known[0], known[1], ESTIMATE_MARGIN, 0)


def _verdict(
    measure: str, live: float, new: float, margin: float, variance: float
) -> dict[str, Any]:
    live, new = float(live), float(new)
    worse, better = (
        clearly_below(new, live, margin, variance),
        clearly_below(live, new, margin, variance),
    )
    return {"measure": measure, "live": live, "candidate": new, "worse": worse, "better": better}
