"""A job's result, for a person to read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Result = dict[str, Any]

_MOST_ROWS = 25
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # text from a corpus must not drive the terminal


def describe(command: str, result: Result) -> str:
    lines = _LAYOUTS.get(command, _fields)(result)
    return "\n".join(_CONTROL.sub(" ", line).rstrip() for line in lines)


def _cell(value: Any) -> str:
    match value:
        case None | [] | "":
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
        case list():
            return ", ".join(map(_cell, value[:_MOST_ROWS])) + ", ..." * (len(value) > _MOST_ROWS)
        case dict():
            return ", ".join(f"{_words(name)} {_cell(each)}" for name, each in value.items()) or "-"
    return str(value)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _table(rows: Iterable[Sequence[Any]], numbers: bool = False) -> Iterator[str]:
    """Aligned columns; with `numbers`, all but the first to the right."""
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pad = str.rjust if numbers else str.ljust
    for first, *others in cells:
        yield "  ".join([first.ljust(widths[0]), *map(pad, others, widths[1:])])


def _fields(result: Result, names: Iterable[str] | None = None) -> Iterator[str]:
    names = names or (name for name in result if name not in ("job", "started", "timings"))
    return _table([_words(name), result[name]] for name in names if result.get(name) is not None)


def _percents(scores: Result, names: Iterable[str]) -> list[str]:
    return [f"{100 * scores[name]:.2f}%" for name in names]


def _scores(titled: dict[str, Result | None]) -> Iterator[str]:
    """`titled` holds reports with `scores` and `vectors_alone`."""
    rows: list[list[Any]] = []
    for title, report in titled.items():
        full, alone = (report.get(name) if report else None for name in ("scores", "vectors_alone"))
        for name, scores in (title, full), ("  vectors alone", alone != full and alone):
            if scores:
                measures = _percents(scores, ("accuracy", "precision", "recall", "f1", "micro_f1"))
                rows.append([name, scores["documents"], *measures])
    if rows:
        header = [" ", "documents", "accuracy", "precision", "recall", "F1", "micro F1"]
        yield ""
        yield from _table([header, *rows], numbers=True)
        yield "Precision, recall and F1 are macro averages."


def _caveats(test: Result) -> Iterator[str]:
    for name, caveat in {
        "overlap": "Test texts that also occur in training",
        "empty": "Test texts with no known word",
        "unlabelled": "Test rows without a label, not scored",
        "unseen_classes": "Test classes that training never saw",
    }.items():
        if test[name]:
            yield f"{caveat}: {_cell(test[name])}"


def _run(result: Result) -> Iterator[str]:
    names = ("store", "version", "status", "documents", "empty", "rejected", "rejects", "erased")
    shown = {name: result.get(name) or None for name in (*names, "vocabulary", "width", "model")}
    yield from _fields(shown | {"classes": len(result["classes"]), "seconds": result["seconds"]})
    yield from _scores({"cross-validated": result["validation"], "test": result.get("test")})
    if "test" in result:
        yield from _caveats(result["test"])


def _demo(result: Result) -> Iterator[str]:
    yield from _run(result)
    yield from ("", f"Next: corpusvec report {result['store']}")


def _evaluate(result: Result) -> Iterator[str]:
    classes = sorted(result["scores"]["per_class"].items(), key=lambda item: -item[1]["support"])
    rows = [
        [name, scores["support"], *_percents(scores, ("precision", "recall", "f1"))]
        for name, scores in classes[:_MOST_ROWS]
    ]
    yield from _table([["class", "documents", "precision", "recall", "F1"], *rows], numbers=True)
    if len(classes) > _MOST_ROWS:
        yield f"--json lists all {len(classes):,} classes."
    yield from _scores({"test": result})
    yield from _caveats(result)


def _info(result: Result) -> Iterator[str]:
    steps = [step for step, ran in (result["steps"] or {}).items() if ran]
    shown = ("method", "preset", "features", "topics", "dimensions", "dtype")
    settings = {name: result["settings"][name] for name in shown}
    fields = result | {"steps": steps, "settings": settings, "validation": None, "summary": None}
    yield from _fields(fields)
    yield from _scores({"cross-validated": result["validation"]})


def _update(result: Result) -> Iterator[str]:
    drift = dict(result.get("drift") or {})
    due, reasons = drift.pop("refit_due", False), drift.pop("reasons", [])
    yield from _fields(result | {"drift": None, "validation": None, "steps": None} | drift)
    yield from _scores({"cross-validated": result.get("validation")})
    if result["status"] == "held":
        yield "The refit is worse than the live model. `corpusvec publish` publishes it even so."
    elif due:
        yield f"A refit is due (--refit): {'; '.join(reasons)}"


def _predict(result: Result) -> Iterator[str]:
    target = "" if result["out"] == "-" else f" to {result['out']}"
    counts = f"{result['empty']:,} with no known word, {result['abstained']:,} with no label"
    yield f"wrote {result['documents']:,} prediction(s){target}: {counts}"


def _records(records: Sequence[Result], names: Sequence[str]) -> Iterator[str]:
    return _table([list(map(_words, names)), *([row[name] for name in names] for row in records)])


def _similar(result: Result) -> Iterator[str]:
    if "matches" not in result:
        yield from _fields(result)
        return
    queries: dict[str, list[Result]] = {}
    for match in result["matches"]:
        queries.setdefault(match["query"], []).append(
            match | {"text": (match["excerpt"] or "")[:80]}
        )
    for query, matches in queries.items():
        yield f"{query[:100]}:" + " no known word" * (matches[0]["id"] is None)
        if matches[0]["id"] is not None:
            yield from (
                f"  {line}" for line in _records(matches, ["similarity", "id", "labels", "text"])
            )


def _topics(result: Result) -> Iterator[str]:
    rows = [
        [topic["topic"], f"{topic['share']:.1%}", topic["reranked_coherence"], topic["reranked"]]
        for topic in result["topics"]
    ]
    yield from _table([["topic", "share", "coherence", "words"], *rows])
    means = _cell(result["reranked_coherence"]), _cell(result["coherence"])
    yield "Mean coherence: {}; before re-ranking, {}.".format(*means)


def _neighbors(result: Result) -> Iterator[str]:
    return _table(
        [
            sense["sense"],
            ", ".join(f"{n['word']} {n['similarity']:.2f}" for n in sense["neighbors"]),
        ]
        for sense in result["senses"]
    )


def _versions(result: Result) -> Iterator[str]:
    names = ["version", "created", "job", "documents", "model", "classifier", "counts"]
    yield from _records(result["versions"], names)
    if held := result["held"]:
        yield f"The refit {held['model']} is held back. `corpusvec publish` publishes it."


_LAYOUTS: dict[str, Callable[[Result], Iterator[str]]] = {
    "demo": _demo,
    "run": _run,
    "update": _update,
    "predict": _predict,
    "evaluate": _evaluate,
    "info": _info,
    "similar": _similar,
    "topics": _topics,
    "neighbors": _neighbors,
    "versions": _versions,
}
