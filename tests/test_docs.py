"""Every bash and python example of the manual runs, in the order of its page."""

import re
import sys

import pytest

from tests.command import ROOT, execute

PAGES = [*ROOT.glob("README.md"), *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# .ci/run and test_install.py run these.
SET_UP = re.compile(r"^(make|pip|git) .*\n", re.MULTILINE)


def as_python(language, code):
    if language == "python":
        return code
    script = ["bash", "-euo", "pipefail", "-c", SET_UP.sub("", code)]
    return f"__import__('subprocess').run({script!r}, check=True)\n"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, news):
    examples = EXAMPLE.findall(page.read_text())
    execute(sys.executable, "-c", "".join(as_python(*example) for example in examples))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", EXAMPLE.sub("", page.read_text())):
        assert (page.parent / target).exists(), target
