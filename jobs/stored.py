"""The pipeline's view of a store: its models as objects, and its blocks as tokens and classes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from corpusvec.pipeline.bundles import from_bundle
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.storage.corpus import label_key
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.parts import Part

T = TypeVar("T")


def load_part(kind: type[T], files: Files, path: str) -> T:
    """A `VectorModel` or a `Classifier`. A path names its content, so a process keeps the last."""
    model = _load(kind, files, path)  # type: ignore[arg-type]
    assert isinstance(model, kind)
    return model


@lru_cache(maxsize=2)
def _load(kind: type, files: Files, path: str) -> object:
    return from_bundle(kind, *Part(files, path).bundle())


def load_tokenizer(files: Files, model: str) -> Tokenizer:
    """The tokenizer that a vector model was saved with, without reading the model's arrays."""
    return from_bundle(Tokenizer, Part(files, model).values, {}, "tokenizer.")


def class_numbers(block: Block, classes: Sequence[str]) -> Ragged:
    """Each row's classes. One that is not among `classes` gets the number after them."""
    names, codes, offsets = block.label_codes()
    number_of = {label_key(name): number for number, name in enumerate(classes)}
    numbers = np.array([number_of.get(label_key(name), len(classes)) for name in names], np.int32)
    return Ragged(numbers[codes], offsets)
