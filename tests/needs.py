"""Skip a test whose optional part is missing, except under .ci/run, which installs them all."""

import importlib
import importlib.util
import os
import shutil

import pytest


def need(present, what):
    if present:
        return
    if os.environ.get("CORPUSVEC_REQUIRE_ALL"):
        pytest.fail(f"{what} is missing", pytrace=False)
    pytest.skip(f"needs {what}", allow_module_level=True)


def need_module(name):
    need(importlib.util.find_spec(name), f"the package {name}")
    return importlib.import_module(name)


def need_program(*names):
    """The path of the first of these programs that is installed."""
    path = next(filter(None, map(shutil.which, names)), None)
    need(path, f"the program {names[0]}")
    return path
