import pickle

import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_ml.wrappers import ParallelPostFit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import estimator_checks

from corpusvec.pipeline import WCDV, WSDV, LinearSVM, SemanticClustering, SkipGram, TextClassifier
from corpusvec.pipeline.errors import DataError
from tests.news import records

TEXTS, LABELS = map(list, zip(*((row["text"], row["label"]) for row in records(400)), strict=True))
SMALL = {"dimensions": 16, "topics": 3, "train_threads": 1}
# The other checks feed numeric matrices.
CHECKS = [
    estimator_checks.check_estimator_cloneable,
    estimator_checks.check_estimator_repr,
    estimator_checks.check_no_attributes_set_in_init,
    estimator_checks.check_parameters_default_constructible,
    estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
    estimator_checks.check_get_params_invariance,
    estimator_checks.check_set_params,
    estimator_checks.check_mixin_order,
    estimator_checks.check_valid_tag_types,
    estimator_checks.check_estimators_unfitted,
]


@pytest.fixture(scope="module")
def classifier():
    return TextClassifier(**SMALL).fit(TEXTS[:300], LABELS[:300])


@pytest.mark.parametrize("kind", [WSDV, WCDV, SemanticClustering, SkipGram, TextClassifier])
def test_scikit_learns_checks_and_a_fit(kind):
    for check in CHECKS:
        check(kind.__name__, kind())
    steps = [kind(**SMALL)] + [LinearSVM(1)] * (kind is not TextClassifier)
    fitted = pickle.loads(pickle.dumps(make_pipeline(*steps).fit(TEXTS[:300], LABELS[:300])))
    assert fitted.score(TEXTS[300:], LABELS[300:]) > 0.6


def test_grid_search():
    search = GridSearchCV(TextClassifier(**SMALL), {"min_count": np.array([2, 5])}, cv=2)
    assert search.fit(pd.Series(TEXTS), pd.Series(LABELS)).best_score_ > 0.7


def test_parallel_post_fit(classifier):
    series = dd.from_pandas(pd.Series(TEXTS), npartitions=3)
    wrapped = ParallelPostFit(classifier, predict_meta=classifier.classes_[:1])
    assert list(wrapped.predict(series).compute()) == list(classifier.predict(TEXTS))


def test_a_bag_on_workers_gives_what_a_list_does(client, classifier):
    bag = db.from_sequence(TEXTS[:300], npartitions=3)
    fitted = TextClassifier(**SMALL).fit(bag, LABELS[:300])
    assert np.array_equal(fitted.model_.transform(TEXTS), classifier.model_.transform(TEXTS))
    expected = classifier.predict_proba(TEXTS[:300])
    np.testing.assert_allclose(fitted.predict_proba(bag).compute(), expected, atol=0.02)


def test_labels_come_back_in_the_form_that_they_had():
    lists = [[label] + ["oil"] * ("oil" in text) for text, label in zip(TEXTS, LABELS, strict=True)]
    matrix = MultiLabelBinarizer().fit(lists)
    as_lists = TextClassifier(**SMALL).fit(TEXTS, lists).predict(TEXTS)
    assert (
        np.mean([("oil" in a) == ("oil" in b) for a, b in zip(as_lists, lists, strict=True)]) > 0.95
    )
    as_matrix = TextClassifier(**SMALL).fit(TEXTS, matrix.transform(lists)).predict(TEXTS)
    assert np.mean(as_matrix == matrix.transform(as_lists)) > 0.98


def test_mistakes_name_their_cause(classifier):
    with pytest.raises(TypeError, match="topcis"):
        WSDV(topcis=3)
    with pytest.raises(DataError, match="topics"):
        WSDV(topics=0).fit(TEXTS)
    with pytest.raises(DataError, match="list of texts"):
        classifier.predict("oil prices")
    with pytest.raises(DataError, match="text 1 is None"):
        classifier.predict(["oil", None])
    with pytest.raises(DataError, match="400 rows but 3 labels"):
        TextClassifier(**SMALL).fit(TEXTS, ["a", "b", "a"])
    with pytest.raises(DataError, match="only one class, 'a'"):
        TextClassifier(**SMALL).fit(TEXTS, ["a"] * 400)
