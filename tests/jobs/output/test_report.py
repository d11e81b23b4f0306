import html
import json
import os
import re
import subprocess

import pytest

from corpusvec.jobs import export, report, run
from corpusvec.jobs.report.charts import BOTTOM, LEFT, RIGHT, TOP, line_chart
from corpusvec.storage import open_store
from corpusvec.storage.errors import StorageError
from tests.needs import need_program

PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent.trim());
const seen = {
  title: document.title,
  foreign: all("img, script, iframe, link, [src], [href]").length - 1,
  sections: all("section").filter((node) => node.offsetHeight > 50).map((node) => node.id),
  overflows: document.documentElement.scrollWidth > innerWidth,
  tiles: texts(".tile b"),
  test: texts(".test"),
  classes: texts("#classes .name"),
  matrix: texts(".matrix td").reduce((sum, text) => sum + Number(text), 0),
  mistakes: texts("#mistakes code"),
  colours: new Set(all(".map circle").map((node) => getComputedStyle(node).fill)).size,
  points: all(".map circle").length,
};
document.body.textContent = JSON.stringify(seen);
</script>"""


def in_browser(page, folder):
    """What Chromium makes of the page, without the policy that would hide a failure to escape."""
    browser = need_program("chromium", "chromium-browser", "google-chrome")
    probed = folder / "probed.html"
    unguarded = re.sub("<meta http-equiv.*", "", page.read_text("utf-8"), count=1)
    probed.write_text(unguarded + PROBE, "utf-8")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--window-size=600,900",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, f"--user-data-dir={folder / 'profile'}", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search(r"<body>(\{.*\})", dom)[1]))


def sections(page):
    return re.findall('<section id="(.*?)"', page.read_text("utf-8"))


def test_the_page_in_a_browser(store, records, tmp_path):
    report(store, tmp_path / "r.html")
    seen = in_browser(tmp_path / "r.html", tmp_path)
    scores = open_store(store).manifest.fit["validation"]["scores"]
    assert (seen["title"], seen["foreign"], seen["overflows"]) == ("s · corpusvec report", 0, False)
    assert seen["sections"] == [
        "classes",
        "confusion",
        "mistakes",
        "c",
        "map",
        "topics",
        "times",
        "versions",
    ]
    assert seen["tiles"][:3] == [str(len(records)), "3", f"{scores['accuracy']:.1%}"]
    assert set(seen["classes"]) == {record["label"] for record in records.values()} - {None}
    assert seen["test"][0].startswith("On the 18 test documents: accuracy 100.0%")
    assert seen["matrix"] == scores["documents"]
    assert seen["mistakes"][0] == next(id_ for id_ in records if "<script>" in id_)
    assert (seen["points"], seen["colours"]) == (len(records) - 1, 3)


def test_a_store_without_labels(records, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(record["text"] for record in records.values()))
    run(tmp_path / "a.txt", tmp_path / "s.zarr", dimensions=16, topics=3, workers=1)
    report(tmp_path / "s.zarr", tmp_path / "r.html")
    assert sections(tmp_path / "r.html") == ["map", "topics", "times", "versions"]
    assert "coloured by strongest topic" in (tmp_path / "r.html").read_text("utf-8")


def test_a_model_without_documents(store, tmp_path):
    export(store, tmp_path / "m", what="model")
    report(tmp_path / "m", tmp_path / "r.html")
    assert sections(tmp_path / "r.html") == [
        "classes",
        "confusion",
        "c",
        "topics",
        "times",
        "versions",
    ]


def test_only_a_page_is_overwritten(store, tmp_path):
    with pytest.raises(StorageError, match=r"must end in \.html"):
        report(store, tmp_path / "train.jsonl")


@pytest.mark.parametrize(
    "points", [[(1, 0.0)], [(1, 1.0), (2, 1.0)], [(0.01, 0.9131), (30, 0.9137)], [(1, 0), (9, 1)]]
)
def test_chart_marks_stay_on_the_chart(points):
    chart = line_chart({"a": points}, log_x=True)
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y, _ in chart.lines["a"])
    assert all(0 <= float(text[:-1]) <= 100 for _, text in chart.y_ticks)
    assert 2 <= len(chart.y_ticks) <= 7
