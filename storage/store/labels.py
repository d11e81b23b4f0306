"""Which spellings of a label are one class."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from corpusvec.storage.corpus.options import label_key
from corpusvec.storage.store.blocks import Block


def count_spellings(block: Block) -> Counter[str]:
    names, codes, _ = block.label_codes()
    return +Counter(dict(zip(names, np.bincount(codes).tolist(), strict=False)))


def class_names(spellings: Counter[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Each class's key and name: the one it already has, else its most frequent spelling."""
    rarest_first = sorted(spellings, key=lambda name: (spellings[name], name))
    names = {label_key(name): name for name in rarest_first}
    return names | {label_key(name): name for name in known if label_key(name) in names}
