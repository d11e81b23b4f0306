import pickle
import sys
from dataclasses import replace

import dask
import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from corpusvec.pipeline import WSDV, TextClassifier
from corpusvec.pipeline.bundles import from_bundle, to_bundle
from corpusvec.pipeline.classifier.examples import LoadedExamples
from corpusvec.pipeline.classifier.fit import fit_classifier
from corpusvec.pipeline.classifier.model import Classifier
from corpusvec.pipeline.classifier.shards import Layout, Shard
from corpusvec.pipeline.classifier.views import view_rows
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.settings import resolve_settings
from tests.news import WORDS, records

CLASSES = list(WORDS)
ROWS = sorted(records(900), key=lambda row: row["label"])  # as users' files often are
TEXTS = [row["text"] for row in ROWS]
Y = np.array([CLASSES.index(row["label"]) for row in ROWS])
SMALL = {"dimensions": 16, "topics": 3, "train_threads": 1}


@pytest.fixture(scope="module")
def model():
    return WSDV(**SMALL).fit(TEXTS).model_


def fit(model, labels=Y, classes=CLASSES, start=None, progress=None, composed=False, **chosen):
    blocks = []
    for rows in np.array_split(np.arange(len(TEXTS)), 5):
        tokens = model.tokenizer([TEXTS[row] for row in rows])
        lists = Ragged.from_lists([[label] * (label >= 0) for label in labels[rows].tolist()])
        blocks.append(
            LoadedExamples(lists, model.compose(tokens), tokens, None, model if composed else None)
        )
    context = {"memory": 2**30, "threads": 1, "start": start, "progress": progress}
    with dask.config.set(scheduler="threads"):
        return fit_classifier(blocks, classes, resolve_settings(**chosen), **context)


def written_out(view, model, own):
    """The view's matrix for one class, with naive Bayes ratios worked out here."""
    source = model.tokenizer(TEXTS) if view.table else model.transform(TEXTS)
    matrix = view_rows(view.view, view.table, source).explicit()
    if view.table:
        matrix = csr_matrix(matrix.arrays[::-1], (len(TEXTS), len(view.weights))).toarray()
    if view.emphasis is None:
        return matrix
    inside, outside = matrix[own].sum(axis=0) + 0.25, matrix[~own].sum(axis=0) + 0.25
    return normalize(matrix * np.abs(np.log(inside / inside.sum() / (outside / outside.sum()))))


SOLVERS = {
    "in memory": (10_000, {}),
    "Hessians and dual rounds": (150, {}),
    "a spectrum and diagonals": (
        150,
        {"curvature._MOST_HESSIAN_CELLS": 0, "large._DUALS_SHARE": 1e-9},
    ),
    "one slot": (150, {"fit.task_slots": lambda: [None]}),
    "three shards a view": (
        150,
        {"fit.task_slots": lambda: [None] * 7, "large._TERMS_A_SHARD": 1},
    ),
    "more shards than blocks, in small pieces": (
        150,
        {
            "fit.task_slots": lambda: [None] * 16,
            "large._TERMS_A_SHARD": 1,
            "large._TERMS_A_PIECE": 1,
        },
    ),
    "nothing cached": (150, {"large._CACHE_SHARE": 0}),
    "too few rounds": (150, {"rounds._MOST_ROUNDS": 2}),
}


@pytest.mark.parametrize("composed", [False, True], ids=["stored", "composed"])
@pytest.mark.parametrize(("sample", "limits"), SOLVERS.values(), ids=SOLVERS)
def test_every_view_reaches_linearsvcs_objective(model, sample, limits, composed, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(f"corpusvec.pipeline.classifier.{name}", value)
    stages = set()
    fitted = fit(
        model,
        max_sample_rows=sample,
        composed=composed,
        progress=lambda stage, *_: stages.add(stage),
    )
    ngrams = ["words", "characters"] if "large._DUALS_SHARE" in limits else ["n-grams"]
    streamed = ["vectors", *ngrams] if sample == 150 else []
    assert stages == {"count features", "choose C", *(f"train on {name}" for name in streamed)}
    for view in fitted.views:
        scores = view.scores(model.tokenizer(TEXTS) if view.table else model.transform(TEXTS))
        ours = best = 0
        for column, point in enumerate(view.coefficients()):
            signs, matrix = np.where(column == Y, 1, -1), written_out(view, model, column == Y)
            oracle = LinearSVC(C=view.c, tol=1e-7).fit(matrix, signs)
            np.testing.assert_allclose(
                scores[:, column], matrix @ point[:-1] + point[-1], atol=1e-3
            )
            ours += (
                point @ point / 2 + view.c * ((1 - signs * scores[:, column]).clip(0) ** 2).sum()
            )
            best += ((oracle.coef_**2).sum() + oracle.intercept_[0] ** 2) / 2
            best += view.c * ((1 - signs * oracle.decision_function(matrix)).clip(0) ** 2).sum()
        assert ours == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(
    "without", [("rounds._DRAG", 4), ("shards._FEWEST_MIXED", 1)], ids=["momentum", "mixing"]
)
def test_shards_of_a_sorted_file_need_more_rounds(without, model, monkeypatch):
    def rounds_with(name, value):
        monkeypatch.setattr(f"corpusvec.pipeline.classifier.{name}", value)
        steps = {}
        fit(
            model,
            max_sample_rows=150,
            c_grid=[1],
            progress=lambda n, done, _: steps.update({n: done}),
        )
        return steps["train on n-grams"]

    monkeypatch.setattr("corpusvec.pipeline.classifier.large._TERMS_A_SHARD", 1)
    usual = rounds_with("fit.task_slots", lambda: [None] * 8)
    assert rounds_with(*without) > 1.5 * usual


def test_a_model_that_is_not_linear_trains_on_its_stored_vectors():
    model = WSDV(sparsity=0.5, **SMALL).fit(TEXTS).model_
    chosen = {"max_sample_rows": 150, "features": "vectors"}
    known, unknown = (fit(model, composed=composed, **chosen) for composed in (True, False))
    np.testing.assert_allclose(known.vectors.weights, unknown.vectors.weights, atol=1e-4)


def test_a_spilled_shard_leaves_its_rows_and_makes_the_same_again(model):
    labels = Ragged.from_lists([[0]] * 100)
    tokens = (model.tokenizer(TEXTS[first : first + 100]) for first in range(0, 900, 100))
    blocks = [LoadedExamples(labels, np.empty(0), block, None, model) for block in tokens]
    shard = Shard.load(blocks, None, [0] * 9, Layout("vectors", 50_000))
    spilled = pickle.loads(pickle.dumps(shard))
    assert sys.getsizeof(spilled) < 1000 < sys.getsizeof(shard)
    for (rows, _), (again, _) in zip(shard, spilled, strict=True):
        assert np.array_equal(rows.matrix.values, again.matrix.values)
    assert 0 < len(spilled.kept) == len(shard.kept) < len(blocks)


def test_the_estimate_is_chance_when_labels_are_noise(model):
    fitted = fit(model, np.random.default_rng(0).permutation(Y))
    assert fitted.validation["scores"]["accuracy"] < 0.39


def test_shards_leave_out_unlabelled_rows_and_blocks(model, monkeypatch):
    monkeypatch.setattr("corpusvec.pipeline.classifier.fit.task_slots", lambda: [None] * 4)
    for name in "_TERMS_A_SHARD", "_TERMS_A_PIECE":
        monkeypatch.setattr(f"corpusvec.pipeline.classifier.large.{name}", 1)
    labels = np.where((np.arange(len(Y)) % 3 > 0) & (np.arange(len(Y)) >= 200), Y, -1)
    streamed = fit(model, labels, composed=True, c_grid=[1], max_sample_rows=100)
    for view, best in zip(streamed.views, fit(model, labels, c_grid=[1]).views, strict=True):
        np.testing.assert_allclose(view.coefficients(), best.coefficients(), atol=0.1)


def test_unlabelled_rows_are_left_out_and_a_class_may_have_one_row(model):
    labels = np.where(np.arange(len(Y)) % 3, Y, -1)
    labels[:200], labels[-1] = -1, 3
    scores = fit(model, labels, [*CLASSES, "rare"]).validation["scores"]
    assert scores["documents"] == (labels >= 0).sum()
    assert scores["per_class"]["rare"] == {"precision": 0, "recall": 0, "f1": 0, "support": 1}
    assert scores["accuracy"] > 0.7


def test_a_warm_start_keeps_c_and_learns_a_new_class(model):
    older = fit(model, np.where(Y == 0, -1, Y - 1), CLASSES[1:], c_grid=[0.7])
    fitted = fit(model, start=older, max_sample_rows=150)
    assert {view.c for view in fitted.views} == {0.7}
    for view, cold in zip(fitted.views, fit(model, c_grid=[0.7]).views, strict=True):
        np.testing.assert_allclose(view.coefficients(), cold.coefficients(), atol=0.15)


def test_the_reference_engine_agrees(model):
    vectors = model.transform(TEXTS)
    ours, theirs = (
        fit(model, engine=engine, features="vectors", c_grid=[1]).probabilities(None, vectors)
        for engine in ("native", "reference")
    )
    assert not np.array_equal(ours, theirs)
    assert np.mean(ours.argmax(axis=1) == theirs.argmax(axis=1)) > 0.95


def test_a_classifier_survives_as_json_and_arrays(model):
    fitted, tokens = fit(model), model.tokenizer([*TEXTS, ""])
    copy, vectors = from_bundle(Classifier, *to_bundle(fitted)), model.compose(tokens)
    assert np.array_equal(
        copy.probabilities(tokens, vectors), fitted.probabilities(tokens, vectors)
    )


def test_the_words_gifts_add_up_to_the_logit(model):
    fitted, tokens = fit(model), model.tokenizer(["goal goal team zzz coach goal team", "", "oil"])
    vectors, chosen = model.compose(tokens), np.array([2, 0, 0])
    logits = sum(
        slope * (view.scores(tokens if view.table else vectors) - view.biases)
        for slope, view in zip(fitted.blend.slopes, fitted.views, strict=True)
    )
    sport, empty, oil = fitted.explain(tokens, model, chosen)
    assert ({word for word, _ in sport}, empty) == ({"goal", "team", "coach"}, [])
    assert sum(gift for _, gift in sport) == pytest.approx(logits[0, 2], rel=1e-3)
    assert oil == [("oil", pytest.approx(logits[2, 0], rel=1e-3))]


def test_group_and_time_splits_expose_what_a_random_one_hides():
    authors = np.random.default_rng(1).permutation(600) // 10
    labels = np.random.default_rng(0).integers(0, 2, 60)[authors]
    texts = [
        f"{text} author{author}" for text, author in zip(TEXTS[:600:-1] * 3, authors, strict=False)
    ]

    def estimate(split):
        fitted = TextClassifier(split=split, **SMALL).fit(texts, labels, groups=authors)
        return fitted.validation_["scores"]

    assert estimate("stratified")["accuracy"] > 0.95
    assert estimate("group")["accuracy"] < 0.8
    by_time = estimate("time")
    assert by_time["accuracy"] < 0.9
    assert by_time["per_class"]["1"]["support"] == labels[authors >= 48].sum()


def test_syllables_gifts_add_up_too():
    texts = ["北京大学的学生", "上海股市今天大涨", "大学生在图书馆", "股市的交易"] * 3
    estimator = TextClassifier(**SMALL).fit(texts, ["school", "market"] * 6)
    fitted, model = estimator.classifier_, estimator.model_
    words = replace(fitted, blend=replace(fitted.blend, slopes=np.float32([0, 1, 0])))
    tokens, view = model.tokenizer(["北京大学生"]), fitted.words
    (gifts,) = words.explain(tokens, model, np.array([1]))
    assert sum(dict(gifts).values()) == pytest.approx((view.scores(tokens) - view.biases)[0, 1])


def test_two_documents_make_a_classifier():
    fitted = TextClassifier().fit(["good fine", "bad poor"], ["up", "down"])
    assert fitted.predict(["good", "poor"]).tolist() == ["up", "down"]
