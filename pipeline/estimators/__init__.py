"""scikit-learn estimators over the same block functions as the jobs."""

from corpusvec.pipeline.estimators.svm import LinearSVM
from corpusvec.pipeline.estimators.text_classifier import TextClassifier
from corpusvec.pipeline.estimators.vectorizers import WCDV, WSDV, SemanticClustering, SkipGram

__all__ = ["WCDV", "WSDV", "LinearSVM", "SemanticClustering", "SkipGram", "TextClassifier"]
