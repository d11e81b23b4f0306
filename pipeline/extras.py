"""Libraries that only the reference engine needs."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from corpusvec.pipeline.errors import DataError


def import_extra(name: str) -> Any:
    """The library, or an error with the command that installs it."""
    if find_spec(name) is None:
        raise DataError(
            f"--engine reference needs {name} on every worker: pip install 'corpusvec[{name}]'"
        )
    return import_module(name)
