import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from corpusvec.jobs import evaluate, load_model, streaming
from corpusvec.storage.errors import CorpusError
from tests import news as corpus


def test_scores_equal_scikit_learns(news, monkeypatch):
    monkeypatch.setattr(streaming, "_FRAME_ROWS", 3)
    rows = corpus.read(news / "test.jsonl") + corpus.read(news / "train.jsonl")[:4]
    rows += [{"id": name, "text": "qq", "label": name} for name in ("weather", "art", " SPORT")]
    unlabelled = [{"id": f"u{number}", "text": "oil"} for number in range(7)]
    result = evaluate("news.zarr", corpus.write(news / "mixed.jsonl", rows + unlabelled))
    truth = [row["label"].strip().lower() for row in rows]
    predicted = load_model("news.zarr").predict([row["text"] for row in rows]).tolist()
    macro = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    scores = [result["scores"][name] for name in ("precision", "recall", "f1", "accuracy")]
    assert scores == pytest.approx([*macro[:3], accuracy_score(truth, predicted)])
    assert result["unseen_classes"] == ["art", "weather"]
    counts = [result[name] for name in ("documents", "unlabelled", "empty", "overlap")]
    assert counts == [214, 7, 3, 4]


def test_a_corpus_without_labels_is_refused(news):
    with pytest.raises(CorpusError, match="no labels"):
        evaluate("news.zarr", corpus.write(news / "bare.jsonl", [{"id": "1", "text": "oil"}]))
