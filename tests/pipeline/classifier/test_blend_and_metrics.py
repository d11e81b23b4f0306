import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from corpusvec.pipeline.classifier.blend import fit_blend
from corpusvec.pipeline.classifier.examples import membership
from corpusvec.pipeline.classifier.metrics import Tally, score_report
from corpusvec.pipeline.ragged import Ragged


def as_lists(member):
    return Ragged.from_lists([np.flatnonzero(row).tolist() for row in member])


@pytest.mark.parametrize("several", [False, True])
def test_scores_equal_scikit_learns(several):
    random = np.random.default_rng(0)
    truth, predicted = (np.eye(5, dtype=bool)[random.integers(low, low + 4, 300)] for low in (0, 1))
    if several:
        truth |= random.random(truth.shape) < 0.2
        predicted |= truth & (random.random(truth.shape) < 0.7)
    halves = [Tally.of(as_lists(truth[i::2]), as_lists(predicted[i::2]), 5) for i in (0, 1)]
    report = score_report(halves[0] + halves[1], "abcde")
    macro = metrics.precision_recall_fscore_support(
        truth, predicted, average="macro", zero_division=0
    )
    assert [report[name] for name in ("precision", "recall", "f1")] == pytest.approx(macro[:3])
    assert report["accuracy"] == metrics.accuracy_score(truth, predicted)
    assert report["micro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="micro"))
    if not several:
        expected = metrics.confusion_matrix(truth.argmax(axis=1), predicted.argmax(axis=1))
        assert report["confusion"]["counts"] == expected.tolist()


def test_calibration_finds_the_temperature_that_made_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(size=(2, 8000, 6)).astype(np.float32)
    member = random.multinomial(1, softmax(3 * scores[0].astype(float), axis=1)) > 0
    assert fit_blend(scores[:1], member, member.sum(axis=0), False).slopes == pytest.approx(
        [3], 0.05
    )
    telling, noise = fit_blend(scores, member, member.sum(axis=0), False).slopes
    assert telling > 2 * noise


def test_tuned_thresholds_beat_the_sign_of_the_score():
    random = np.random.default_rng(0)
    member = random.random((3000, 8)) < 0.15
    member = member[member.any(axis=1)]
    scores = (member - 1.2 + 0.3 * random.normal(size=member.shape)).astype(np.float32)[None]
    blend = fit_blend(scores, member, member.sum(axis=0), True)
    chosen = membership(blend.decide(blend.probabilities(scores)), 8)
    assert metrics.f1_score(member, scores[0] > 0, average="micro") < 0.5
    assert metrics.f1_score(member, chosen, average="micro") > 0.88
