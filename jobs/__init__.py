"""What a user runs. Each job returns a JSON-ready dict, and prints nothing."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_HOMES = {
    "load_model": "model",
    "neighbors": "topics",
    **dict.fromkeys(["changes", "publish", "rollback", "versions"], "history"),
    **{
        name: name
        for name in (
            *("demo", "erase", "evaluate", "export", "info", "predict", "prune"),
            *("report", "run", "similar", "topics", "update", "verify"),
        )
    },
}
__all__ = list(_HOMES)


class _Jobs(ModuleType):
    """Loads a job on first use, so that no command pays for the imports of another."""

    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module `run` would otherwise hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Jobs
