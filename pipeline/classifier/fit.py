"""Fit a classifier to blocks of examples.

C and the view weights are chosen on a sample. A view that fits one worker is then solved there.
Any other is finished in passes over all blocks, by `finish_views`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier import sample as sampling
from corpusvec.pipeline.classifier.curvature import Spectrum, hessian_stride
from corpusvec.pipeline.classifier.examples import Examples
from corpusvec.pipeline.classifier.folds import held_out_rows
from corpusvec.pipeline.classifier.large import Plan, Progress, Unfinished, finish_views
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.model import Classifier
from corpusvec.pipeline.classifier.sample import Sample, Survey
from corpusvec.pipeline.classifier.search import InMemory, Search
from corpusvec.pipeline.classifier.validation import validate
from corpusvec.pipeline.classifier.views import VECTORS, NgramTable, view_rows
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.tasks import compute, constant, persist, reduce_tree, task, task_slots
from corpusvec.pipeline.text.counts import Counts
from corpusvec.pipeline.text.tokens import TokenBlock

_Chosen = tuple[list[Array] | TokenBlock, Sample]  # some rows' vectors or tokens, and their labels


def fit_classifier(
    blocks: Sequence[Examples | Delayed],
    classes: Sequence[str],
    settings: Settings,
    *,
    memory: int,
    threads: int,
    start: Classifier | None = None,
    progress: Progress | None = None,
    class_scales: Array | float = 1.0,
) -> Classifier:
    """`memory` is one worker's bytes and `threads` one task's cores.

    `start`, a classifier over the same vectors, lends its values of C and its weights.
    `progress` is told a stage's name, its steps done, and their total or 0.
    """
    tell = progress or (lambda stage, done, total: None)
    nodes = [constant(block) for block in blocks]
    tell("count features", 0, 1)
    survey, tables, (width, words) = _survey(nodes, classes, settings)
    tell("count features", 1, 1)
    weights = survey.class_weights(settings) * class_scales
    large = frozenset(view for view in tables if not survey.fits(view, width, memory, settings))
    chances = survey.chances(width, memory, settings)
    stride = hessian_stride(survey.rows, width, len(classes))
    older = {view.view: view for view in start.views} if start else {}
    slots = task_slots()
    plan = Plan(
        survey,
        settings,
        threads,
        chances,
        weights,
        large,
        frozenset(older),
        memory,
        stride,
        words,
        slots,
    )

    tell("choose C", 0, 1)
    sample, fits = _sample_fits(nodes, tables, plan, older)
    searches = [fit[1] for fit in fits]
    names = {"views": list(tables), "classes": list(classes)}
    verdict = task(validate, searches, sample, **names, survey=survey, settings=settings)
    (blend, vectors_blend, validation), *fitted = compute([verdict, *(fit[::2] for fit in fits)])
    tell("choose C", 1, 1)

    views = {view.view: view for view, _ in fitted}
    if settings.engine == "reference":
        from corpusvec.pipeline.classifier.on_dask_ml import fit_on_dask_ml

        views[VECTORS] = fit_on_dask_ml(nodes, views[VECTORS], weights, survey, settings.seed)
        large -= {VECTORS}
    unfinished = []
    for view, spectrum in (pair for pair in fitted if pair[0].view in large):
        warm = None
        if start and view.view in older:
            numbers = {name: number for number, name in enumerate(start.classes)}
            columns = np.array([numbers.get(name, -1) for name in classes])
            warm = view.start_from(older[view.view], columns)
        unfinished.append(Unfinished(view, warm, spectrum))
    views |= {view.view: view for view in finish_views(nodes, unfinished, plan, tell)}
    return Classifier(tuple(classes), blend, vectors_blend, validation, **views)


def _survey(
    nodes: list[Delayed], classes: Sequence[str], settings: Settings
) -> tuple[Survey, dict[str, Delayed | None], tuple[int, int]]:
    """The totals, each view's n-gram table as a result kept on a worker, and the `_widths`."""
    ngrams = settings.features == "all"
    parts = [task(sampling.survey, node, classes=len(classes), ngrams=ngrams) for node in nodes]
    summary: Any = persist([task(_summarise, reduce_tree(sampling.merge_surveys, parts))])[0]
    survey, views, widths = compute([summary[0], task(list, summary[1]), task(_widths, nodes[0])])
    survey.require_two_classes(classes)
    return survey, {VECTORS: None} | {view: summary[1][view] for view in views}, widths


def _summarise(total: tuple[Survey, dict[str, Counts]]) -> tuple[Survey, dict[str, NgramTable]]:
    survey, counts = total
    classes = len(survey.class_sizes)
    return survey, {view: NgramTable.of(table, classes) for view, table in counts.items()}


def _widths(block: Examples) -> tuple[int, int]:
    """Of the vectors, and of their composed rows or 0."""
    if model := block.vector_model():
        return model.width, len(model.words.topics.slots) * model.is_linear
    return block.vectors().shape[1], 0


def _sample_fits(
    nodes: list[Delayed],
    tables: dict[str, Delayed | None],
    plan: Plan,
    older: dict[str, LinearView],
) -> tuple[Delayed, list[Any]]:
    """The sample, and a task for each view that searches and fits on it."""
    sample, *sampled = _choose(nodes, plan.chances, plan.settings)
    everything, *whole = _choose(nodes, np.ones_like(plan.chances), plan.settings)
    fits = []
    for view, table in tables.items():
        grid = (older[view].c,) if view in older else plan.settings.c_grid
        grows = view not in plan.streamed and plan.chances.min() < 1
        final = (whole[view != VECTORS], everything) if grows else None
        searched = sampled[view != VECTORS], sample
        fits.append(task(_fit_view, searched, final, table, view=view, grid=grid, plan=plan))
    return sample, fits


def _choose(nodes: list[Delayed], chances: Array, settings: Settings) -> tuple[Any, Any, Any]:
    """Tasks for a sample's labels, vectors and tokens."""
    choose = partial(task, sampling.choose_rows, chances=chances, settings=settings)
    parts = [choose(node, number=number) for number, node in enumerate(nodes)]
    pairs = list(zip(nodes, parts, strict=True))
    vectors = [task(sampling.sampled_vectors, *pair) for pair in pairs]
    tokens = task(TokenBlock.concat, [task(sampling.sampled_tokens, *pair) for pair in pairs])
    return task(sampling.join_samples, parts), vectors, tokens


def _fit_view(
    searched: _Chosen,
    final: _Chosen | None,
    table: NgramTable | None,
    view: str,
    grid: Sequence[float],
    plan: Plan,
) -> tuple[LinearView, Search, Spectrum | None]:
    def load(source: list[Array] | TokenBlock, sample: Sample) -> InMemory:
        joined = np.concatenate(source, dtype=np.float32) if isinstance(source, list) else source
        rows = view_rows(view, table, joined)
        return InMemory(rows, sample.labels, plan.class_weights, plan.settings.seed, plan.threads)

    problem, sample = load(*searched), searched[1]
    folds = held_out_rows(sample.labels, sample.split_keys, plan.settings)
    alone = plan.settings.features == "vectors"
    search = problem.search(folds, grid, plan.survey.multi_label, alone)
    if plan.in_rounds(view):
        zeros = np.zeros((problem.rows.width + 1, len(plan.class_weights)), np.float32)
        return LinearView(view, table, zeros[:-1], zeros[-1], None, search.c), search, None
    if final:
        del problem
        problem = load(*final)
    fit = LinearView(view, table, *problem.fit(search.c), search.c)
    needs_spectrum = view in plan.streamed and not plan.hessian_stride
    return fit, search, problem.spectrum if needs_spectrum else None
