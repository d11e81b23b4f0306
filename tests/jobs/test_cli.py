import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from corpusvec.jobs import info
from corpusvec.jobs.cli import exits, main
from corpusvec.jobs.cli.commands import COMMANDS
from corpusvec.jobs.cli.parser import parse
from corpusvec.jobs.cli.results import describe
from corpusvec.pipeline.settings import Settings, resolve_settings
from tests import news as corpus
from tests.command import BIN, ROOT, corpusvec, corpusvec_json, environment, execute


def settings_of(*flags):
    _, arguments = parse(["run", "corpus", "--out", "store", *flags])
    return resolve_settings(**{k: v for k, v in arguments.items() if k not in ("corpus", "out")})


def modules_after(*words):
    code = f"""
import atexit, sys
from corpusvec.jobs.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
sys.exit(main({words!r}))"""
    return set(execute(sys.executable, "-c", code).stderr.split())


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_every_setting_can_be_given_in_a_config_file(preset, tmp_path):
    wanted = resolve_settings(preset=preset, stem="french", seed=7, idf=False, train_threads=1)
    values = {name: getattr(wanted, name) for name in Settings.__struct_fields__}
    values |= {name: "auto" for name in ("topics", "epochs") if values[name] is None}
    lines = (
        f"{name} = {json.dumps(value)}\n" for name, value in values.items() if value is not None
    )
    (tmp_path / "job.toml").write_text("".join(lines))
    assert settings_of("--config", str(tmp_path / "job.toml")) == wanted


def test_flags_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    (tmp_path / "job.toml").write_text('preset = "paper"\nmin-count = 2\nc_grid = [1, 2]\nseed = 3')
    flags = ["--config", str(tmp_path / "job.toml"), "--c-grid", "0.5,4", "--no-letters-only"]
    assert settings_of(*flags) == resolve_settings(
        preset="paper", min_count=2, seed=3, c_grid=(0.5, 4), letters_only=False
    )


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("rnu", 2, "did you mean run"),
        ("run train.jsonl", 2, "--out is required"),
        ("run train.jsonl --out x.zarr --topcs 3", 2, "did you mean --topics"),
        ("run train.jsonl --out x.zarr --topics 0", 3, "topics"),
        ("run train.jsonl --out x.zarr --config absent.toml", 2, "absent.toml: No such file"),
        ("run train.jsonl --out x.zarr --config typo.toml", 2, "did you mean min_count"),
        ("run train.jsonl --out x.zarr --config train.jsonl", 2, "line 1"),
        ("run absent.csv --out x.zarr", 3, "absent.csv"),
        ("run train.jsonl --out .", 7, "not a corpusvec store"),
        ("run train.jsonl --out x.zarr --workers 0", 8, "--workers"),
        ("info absent.zarr", 4, "absent.zarr"),
        ("predict news.zarr test.jsonl --json", 2, "--out"),
        ("predict news.zarr test.jsonl --out test.jsonl", 7, "overwrite"),
        ("predict news.zarr test.jsonl --out labels.txt", 4, ".parquet"),
        ("predict news.zarr test.jsonl --min-confidence 80", 3, "0 to 1"),
    ],
)
def test_a_mistake_gets_a_status_and_a_cause(line, status, cause, news, capsys):
    (news / "typo.toml").write_text("min_cuont = 2")
    assert main(line.split()) == status
    assert cause in capsys.readouterr().err
    assert main([*line.split(), "--json"]) in (status, 2)
    assert json.loads(capsys.readouterr().out).keys() == {"error", "exit_status"}


@pytest.mark.parametrize(
    "line",
    [
        f"{name} {example}"
        for name, command in COMMANDS.items()
        for example in command.examples
        if name not in ("demo", "publish")  # the demo has its own test; nothing is held here
    ],
)
def test_the_examples_in_the_help_work(line, news, client, capsys):
    assert main(shlex.split(line)) == 0
    assert capsys.readouterr().out.strip()


def test_the_manual_lists_every_command_flag_and_status():
    page = (ROOT / "docs" / "commands.md").read_text()
    flags = [flag for command in COMMANDS.values() for flag, _ in command.arguments if "--" in flag]
    for word in [*COMMANDS, *flags]:
        assert re.search(rf"{word}\b", page), word
    for status in {*exits._STATUSES.values(), exits.HELD, exits.INTERRUPTED, exits.PIPE_CLOSED}:
        assert f"| {status} |" in page


def test_the_demo_prints_its_scores(tmp_path):
    done = corpusvec("demo", cwd=tmp_path)
    assert re.search(r"accuracy +precision +recall +F1", done.stdout)
    assert float(re.search(r"^test +\d+ +([\d.]+)%", done.stdout, re.MULTILINE)[1]) > 75
    assert "done in" in done.stderr
    folder = tmp_path / "corpusvec-demo"
    documents = corpusvec_json("info", folder / "demo.zarr")["documents"]
    assert documents == len(corpus.read(folder / "train.jsonl"))


def test_help_and_small_jobs_import_only_what_they_need(news):
    assert not modules_after("run", "--help") & {"numpy", "polars", "dask", "fsspec"}
    assert not modules_after("predict", "news.zarr", "test.jsonl") & {"dask", "sklearn", "pandas"}


def test_a_line_on_standard_input_is_labelled_on_standard_output(news):
    done = corpusvec("predict", "news.zarr", "-", input="the coach and team win the cup\n")
    assert json.loads(done.stdout)["label"] == "sport"


def test_text_cannot_drive_the_terminal():
    assert describe("erase", {"ids": ["\x1b[2J\rb"]}) == "ids   [2J b"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_job_ends_cleanly(number, news):
    words = ["run", "train.jsonl", "--out", "news.zarr", "--epochs", "10000000"]
    with subprocess.Popen(
        [BIN / "corpusvec", *words], stderr=subprocess.PIPE, text=True, process_group=0
    ) as job:
        next(line for line in job.stderr if "train" in line.partition(":")[2].split(": ")[0])
        family = psutil.Process(job.pid).children(recursive=True)
        os.killpg(job.pid, number)
        rest = job.stderr.read()
    assert job.returncode == exits.INTERRUPTED
    assert rest.splitlines() == ["corpusvec: interrupted; the same command takes the job up again"]
    assert family
    assert not any(process.is_running() for process in family)
    assert info("news.zarr")["version"] == 1


def test_a_terminal_gets_live_bars(news):
    ours, theirs = pty.openpty()
    command = [BIN / "corpusvec", "evaluate", "news.zarr", "test.jsonl", "--json"]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=env) as job:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how a closed terminal ends
            while chunk := os.read(ours, 4096):
                screen += chunk
        assert json.load(job.stdout)["documents"] == 200
    os.close(ours)
    assert "━" in screen.decode()
    assert b"evaluate: done in" in screen


def test_an_ascii_locale_takes_and_prints_any_text(news):
    ascii_only = environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "café goal" in corpusvec("similar", "news.zarr", "café goal", env=ascii_only).stdout
