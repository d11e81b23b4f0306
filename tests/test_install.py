"""The package works away from the checkout, installed from a wheel and from a git URL."""

import shutil
import sys

import pytest

from tests.command import ROOT, environment, execute
from tests.needs import need_program

SOURCES = ("pipeline", "storage", "jobs")
PIP = (sys.executable, "-m", "pip", "--quiet")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")
JOB = """
import sys
from corpusvec.jobs import cli, run
assert cli.__file__.startswith(sys.argv[1]), cli.__file__
assert run("train.jsonl", "fresh.zarr", test="test.jsonl")["test"]["scores"]["accuracy"] > 0.8
"""


def copy_of_the_project(folder):
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(project):
    execute(*PIP, "wheel", *OFFLINE, "--wheel-dir", project / "dist", project)
    return next((project / "dist").glob("*.whl"))


def git_url(project):
    git = (need_program("git"), "-C", project, "-c", "user.name=a", "-c", "user.email=a@b.invalid")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add all"]):
        execute(*git, *words)
    return f"git+{project.as_uri()}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Both installs go here, so that the second finds the kernels compiled."""
    return tmp_path_factory.mktemp("installed") / "site"


@pytest.mark.parametrize("form", [wheel, git_url])
def test_the_installed_package_runs_its_main_job(form, site, news, tmp_path):
    project = copy_of_the_project(tmp_path / "project")
    shutil.rmtree(site, ignore_errors=True)
    execute(*PIP, "install", *OFFLINE, "--target", site, form(project))
    for name in SOURCES:
        for path in filter(lambda path: path.is_file(), (project / name).rglob("*")):
            installed = site / "corpusvec" / path.relative_to(project)
            assert installed.read_bytes() == path.read_bytes()
            shutil.copystat(path, installed)  # Numba's cache goes by the source's time
        (news / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")
    env = environment(PYTHONPATH=str(site), NUMBA_CACHE_DIR=str(site.parent / "kernels"))
    execute(sys.executable, "-c", JOB, site, env=env)
    execute(site / "bin" / "corpusvec", "report", "fresh.zarr", env=env)
