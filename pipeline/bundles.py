"""Models as JSON and arrays, so that loading one runs no code from it.

Field names are part of the store's format: give a new field a default, and rename none.
"""

import dataclasses
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Protocol, TypeVar, get_args, get_type_hints

import msgspec
import numpy as np

from corpusvec.pipeline.ragged import Array

T = TypeVar("T")
Bundle = tuple[dict[str, Any], dict[str, Array]]


class Checkpoints(Protocol):
    """Where a long training run keeps its state between attempts."""

    def load(self) -> Bundle | None: ...

    def save(self, bundle: Bundle) -> None: ...


def to_bundle(model: Any, prefix: str = "") -> Bundle:
    """Flatten nested dataclasses to JSON values and arrays, each named by its dotted path."""
    values: dict[str, Any] = {}
    arrays: dict[str, Array] = {}
    for field in dataclasses.fields(model):
        name, value = prefix + field.name, getattr(model, field.name)
        if isinstance(value, np.ndarray):
            arrays[name] = value
        elif dataclasses.is_dataclass(value):
            inner_values, inner_arrays = to_bundle(value, f"{name}.")
            values |= inner_values
            arrays |= inner_arrays
        else:
            values[name] = msgspec.json.decode(msgspec.json.encode(value))
    return values, arrays


def from_bundle(
    kind: type[T], values: Mapping[str, Any], arrays: Mapping[str, Array], prefix: str = ""
) -> T:
    """Rebuild a `kind` from `to_bundle`'s output. The types come from the code alone."""
    fields: dict[str, Any] = {}
    for field, hint in get_type_hints(kind).items():
        name = prefix + field
        if name in arrays:
            fields[field] = arrays[name]
        elif name in values:
            fields[field] = None if values[name] is None else msgspec.convert(values[name], hint)
        elif any(key.startswith(f"{name}.") for key in (*values, *arrays)):
            options = get_args(hint) if isinstance(hint, UnionType) else (hint,)
            (inner,) = (option for option in options if option is not NoneType)
            fields[field] = from_bundle(inner, values, arrays, f"{name}.")
    return kind(**fields)
