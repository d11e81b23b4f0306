"""The mathematics, from text to scores. The names here are scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpusvec.pipeline.estimators import (
        WCDV,
        WSDV,
        LinearSVM,
        SemanticClustering,
        SkipGram,
        TextClassifier,
    )

__all__ = ["WCDV", "WSDV", "LinearSVM", "SemanticClustering", "SkipGram", "TextClassifier"]


def __getattr__(name: str) -> Any:
    """Load the estimators on first use: scikit-learn would add a second to every job."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators"), name)
