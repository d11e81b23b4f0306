import time

import dask
import pytest

from corpusvec.jobs.progress import Progress, display, note
from corpusvec.jobs.progress.display import show_progress


def test_results_keep_their_order_and_are_counted(client):
    progress = Progress()
    tasks = [dask.delayed(lambda n: time.sleep(n / 50) or n)(n) for n in (5, 1, 2)]
    with progress.stage("read", unit="documents") as stage:
        assert stage.compute(client, tasks, size=lambda n: n) == [5, 1, 2]
    assert stage.done == 8
    assert list(progress.timings) == ["read"]


def test_a_failure_is_raised(client):
    with pytest.raises(ZeroDivisionError), Progress().stage("divide") as stage:
        stage.compute(client, [dask.delayed(divmod)(1, 0)])


def test_a_worker_reports(client):
    with Progress().stage("train") as stage:
        client.submit(stage.remote(client), 3, 7).result()
        for _ in range(1000):
            time.sleep(0 if stage.done else 0.01)
    assert (stage.done, stage.total) == (3, 7)


def test_a_log_gets_plain_lines_and_python_callers_get_none(capsys, monkeypatch):
    def job():
        note("took [text]")
        with Progress().stage("compose", total=4) as stage:
            stage.advance(2)

    job()
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(display, "LOG_EVERY_SECONDS", 0)
    with show_progress():
        job()
    out, log = capsys.readouterr()
    assert out == ""
    assert "\x1b" not in log
    for words in ("took [text]", "compose: started", "2/4 blocks", "left", "compose: done in"):
        assert words in log
