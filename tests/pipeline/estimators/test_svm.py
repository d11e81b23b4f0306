import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from corpusvec.pipeline import LinearSVM
from corpusvec.pipeline.classifier.folds import held_out_rows
from corpusvec.pipeline.estimators.labels import LabelSet
from corpusvec.pipeline.settings import resolve_settings

RAW, Y = make_classification(1500, 37, n_informative=12, n_classes=11, random_state=0)
X = normalize(RAW)


def excess(fitted, matrix, labels, c, **options):
    """How far the objective lies above LinearSVC's, as a share of it."""
    oracle = LinearSVC(C=c, tol=1e-8, max_iter=10_000, **options).fit(matrix, labels)
    own = labels[:, None] == oracle.classes_[-len(oracle.coef_) :]
    balance = len(labels) / len(oracle.classes_) / own.sum(axis=0) if options else 1

    def objective(model):
        scores = matrix @ model.coef_.T + model.intercept_
        losses = np.where(own, balance, 1) * np.maximum(1 - np.where(own, scores, -scores), 0) ** 2
        return ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2 + c * losses.sum()

    return objective(fitted) / objective(oracle) - 1


@pytest.mark.parametrize(
    ("matrix", "labels", "c"),
    [
        (X, Y, 0.05),
        (X, Y, 7),
        (X, Y % 2, 1),
        (sparse.csr_matrix(X * (X > 0.1)), Y, 1),
        (RAW * 10 + 5, Y, 1),
    ],
    ids=["small C", "large C", "two classes", "sparse", "unscaled"],
)
def test_reaches_linearsvcs_objective(matrix, labels, c):
    assert abs(excess(LinearSVM(c).fit(matrix, labels), matrix, labels, c)) < 1e-3


@pytest.mark.parametrize("weights", ["balanced", {0: 3.0}])
def test_class_weights_are_linearsvcs(weights):
    labels, options = np.minimum(Y, 2), {"class_weight": weights}
    assert abs(excess(LinearSVM(1, **options).fit(X, labels), X, labels, 1, **options)) < 1e-3


def test_both_of_two_classes_keep_their_weights():
    fits = (svm(C=0.1, class_weight={0: 4, 1: 0.5}).fit(X, Y > 0) for svm in (LinearSVM, LinearSVC))
    np.testing.assert_allclose(*(fit.decision_function(X) for fit in fits), atol=0.1)


def test_the_c_curve_is_grid_searchs():
    grid, labels = [1e-4, 1e-2, 1.0], np.minimum(Y, 3) * (X[:, 0] > 0)
    folds = held_out_rows(LabelSet.of(labels).numbers, None, resolve_settings(c_grid=grid))
    splits = [(np.setdiff1d(np.arange(len(X)), rows), rows) for rows in folds]
    fitted, oracle = (
        LinearSVM(grid).fit(X, labels),
        GridSearchCV(LinearSVC(), {"C": grid}, cv=splits),
    )
    expected = oracle.fit(X, labels).cv_results_["mean_test_score"]
    np.testing.assert_allclose([score for _, score in fitted.c_curve_], expected, atol=0.02)
    assert oracle.best_params_["C"] == fitted.C_


def test_dask_arrays_train_on_workers_and_predict_lazily(client):
    blocks = da.from_array(X, (400, 20))
    fitted = LinearSVM(1).fit(blocks, da.from_array(Y, 500))
    assert abs(excess(fitted, X, Y, 1)) < 1e-3
    assert np.array_equal(fitted.predict(blocks).compute(), fitted.predict(X))


def test_scikit_learns_checks():
    results = check_estimator(LinearSVM(1.0), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40
