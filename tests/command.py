"""The command line as a real process."""

import json
import os
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]


def environment(**extra):
    """This interpreter's scripts come first on PATH, as in an activated environment."""
    return os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | extra


def execute(*words, status=0, env=None, **options):
    done = subprocess.run(
        list(map(str, words)),
        capture_output=True,
        text=True,
        timeout=600,
        env=env or environment(),
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def corpusvec(*words, **options):
    done = execute(BIN / "corpusvec", *words, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def corpusvec_json(*words, **options):
    return json.loads(corpusvec(*words, "--json", **options).stdout)
