"""Each command's own arguments and examples. A command calls the job of the same name."""

from typing import Any, NamedTuple

Argument = tuple[str, dict[str, Any]]


class Command(NamedTuple):
    summary: str
    arguments: list[Argument]
    examples: list[str]
    groups: tuple[str, ...] = ()  # shared sets of flags: reading, settings, cluster
    required: tuple[str, ...] = ()  # flags that the command line or --config must give


def _text(word: str) -> str:
    """Bytes that the locale could not decode are taken for UTF-8."""
    return word.encode(errors="surrogateescape").decode(errors="replace")


def _positional(name: str, about: str, **options: Any) -> Argument:
    return name, {"metavar": name.upper(), "help": about, **options}


def _value(flag: str, metavar: str, about: str, kind: Any = str, **options: Any) -> Argument:
    return flag, {"metavar": metavar, "help": about, "type": kind, **options}


def _switch(flag: str, about: str) -> Argument:
    return flag, {"action": "store_true", "help": about}


def _several(flag: str, metavar: str, about: str, **options: Any) -> Argument:
    return _value(flag, metavar, about, nargs="+", action="extend", **options)


CLUSTER = [
    _value("--workers", "N", "worker processes on this machine (default: one a core)", int),
    _value("--memory-limit", "SIZE", "memory of each of them, such as 2GB"),
    _value("--scheduler", "ADDRESS", "use this Dask scheduler instead"),
    _value("--train-resource", "NAME", "train on a worker that offers this Dask resource"),
]
OUTPUT = [
    _value("--config", "FILE", "TOML file of flags; the command line wins"),
    _switch("--json", "print the result as one JSON object"),
    _switch("--quiet", "show no progress"),
]

_STORE = _positional("store", "path or URL of a store")
_CORPUS = _positional("corpus", "files, folders, globs or URLs; - is standard input", nargs="+")
_VERSION = _value("--version", "N", "use this version of the store (default: the latest)", int)
_REJECTS = _value("--rejects", "FILE", "where to list the records that --max-rejects sets aside")
_TOP = _value("--top", "N", "how many to list (default: 10)", int)
_TABLE = ".jsonl, .csv or .parquet"

COMMANDS = {
    "demo": Command(
        "run the main job on SciPy's docstrings; needs no download",
        [_value("--out", "FOLDER", "where the corpus and store go (default: corpusvec-demo)")],
        [""],
        ("cluster",),
    ),
    "run": Command(
        "learn vectors and a classifier from a corpus, into a store",
        [
            _CORPUS,
            _value("--out", "STORE", "path or URL of the store to write (required)"),
            _several("--test", "CORPUS", "labelled documents to score; no fit sees them"),
            _value("--split-column", "NAME", "column of groups or times, for --split"),
            _REJECTS,
        ],
        [
            "train.jsonl --test test.jsonl --out news.zarr",
            "train.jsonl --out paper.zarr --preset paper --min-count 5",
        ],
        ("reading", "cluster", "settings"),
        ("out",),
    ),
    "update": Command(
        "add, change and relabel documents under the store's model",
        [
            _STORE,
            _CORPUS,
            _switch("--sync", "also delete the documents that the corpus lacks"),
            _value("--max-delete", "SHARE", "most that --sync may delete (default: 0.3)", float),
            _value(
                "--refit",
                "auto",
                "train new models; with auto, only when drift says it is due",
                nargs="?",
                const=True,
                choices=["auto"],
            ),
            _switch("--retrain", "retrain the classifier alone, from a warm start"),
            _REJECTS,
        ],
        ["news.zarr test.jsonl", "news.zarr train.jsonl test.jsonl --sync --refit auto"],
        ("reading", "cluster", "settings"),
    ),
    "predict": Command(
        "label new documents, or the store's own",
        [
            _STORE,
            _positional("corpus", "what to label (default: the stored rows)", nargs="*"),
            _value(
                "--out", "FILE", f"{_TABLE}, or a folder for Parquet (default: standard output)"
            ),
            _value("--since", "N", "only stored rows added or changed after version N", int),
            _value("--top-k", "K", "also list the K likeliest classes", int),
            _value("--min-confidence", "P", "give no label under this probability", float),
            _switch("--probabilities", "add a column for each class"),
            _switch("--explain", "add the words that drove each prediction"),
            _VERSION,
        ],
        [
            "news.zarr test.jsonl --out labels.csv --top-k 2 --explain",
            "news.zarr --out predictions/ --min-confidence 0.8",
        ],
        ("reading", "cluster"),
    ),
    "evaluate": Command(
        "score the classifier on labelled documents",
        [_STORE, _CORPUS, _VERSION],
        ["news.zarr test.jsonl"],
        ("reading", "cluster"),
    ),
    "info": Command("describe a store", [_STORE, _VERSION], ["news.zarr"]),
    "report": Command(
        "write one HTML page about a store",
        [_STORE, _value("--out", "FILE", "the page (default: report.html)"), _VERSION],
        ["news.zarr --out news.html"],
    ),
    "similar": Command(
        "find the stored documents nearest to a text or an id",
        [
            _STORE,
            _positional("texts", "texts to search for", type=_text, nargs="*"),
            _several("--id", "ID", "search for these stored documents", dest="ids", kind=_text),
            _several("--queries", "CORPUS", "search for every document of a corpus"),
            _value("--out", "FILE", f"write the matches as {_TABLE}"),
            _TOP,
            _VERSION,
        ],
        ['news.zarr "oil prices rise"', "news.zarr --queries test.jsonl --out near.csv --top 3"],
        ("reading", "cluster"),
    ),
    "topics": Command(
        "list each topic's top words", [_STORE, _TOP, _VERSION], ["news.zarr"], ("cluster",)
    ),
    "neighbors": Command(
        "list the words nearest to a word, by sense",
        [_STORE, _positional("word", "a word of the vocabulary", type=_text), _TOP, _VERSION],
        ["news.zarr bank"],
    ),
    "export": Command(
        "write the vectors, the word vectors or the model alone",
        [
            _STORE,
            _value("--out", "PATH", "where to; the suffix chooses the format (required)"),
            ("--what", {"choices": ["vectors", "words", "model"], "help": "(default: vectors)"}),
            _VERSION,
        ],
        ["news.zarr --out vectors.parquet", "news.zarr --what model --out news.model"],
        required=("out",),
    ),
    "versions": Command("list a store's versions", [_STORE], ["news.zarr"]),
    "changes": Command(
        "list the ids added, changed and deleted since a version",
        [
            _STORE,
            _value("--since", "N", "the version to compare with (required)", int),
            _value("--out", "FILE", f"write the ids as {_TABLE}"),
            _VERSION,
        ],
        ["news.zarr --since 1 --json"],
        required=("since",),
    ),
    "rollback": Command(
        "publish an earlier version again, as a new one",
        [
            _STORE,
            _positional(
                "version", "(default: the one before the latest)", nargs="?", type=int, default=None
            ),
        ],
        ["news.zarr 1"],
    ),
    "publish": Command(
        "publish a refit that was held back for being worse", [_STORE], ["news.zarr"], ("cluster",)
    ),
    "prune": Command(
        "drop old versions and compact the store",
        [
            _STORE,
            _value("--keep", "N", "keep the N latest versions", int),
            _value("--keep-days", "DAYS", "keep the versions this recent", float),
            _value(
                "--grace-hours", "HOURS", "time that readers get to finish (default: 12)", float
            ),
        ],
        ["news.zarr --keep 7"],
        ("cluster",),
    ),
    "erase": Command(
        "remove documents from every version, and keep them out",
        [
            _STORE,
            _several("--ids", "ID", "ids of the documents", kind=_text),
            _value("--ids-file", "FILE", "file of ids, one a line"),
        ],
        ["news.zarr --ids 17 42"],
    ),
    "verify": Command("check every file against its checksum", [_STORE, _VERSION], ["news.zarr"]),
}
