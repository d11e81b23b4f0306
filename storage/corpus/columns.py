"""Which columns hold the text, label and id: by flags, then training, then names, then values."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from corpusvec.storage.corpus.options import NO_COLUMN, Columns, ReadOptions
from corpusvec.storage.errors import CorpusError

Sample = Mapping[str, Sequence[str | None]]


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_TEXT_NAMES = _words(
    "text texts title headline subject description body content contents abstract summary review"
    " sentence message question comment tweet document article narrative utterance query"
)
_LABEL_NAMES = _words(
    "label labels category categories class classes target sentiment polarity topic topics tag"
    " tags intent genre y"
)
_ID_NAMES = _words("id docid doc_id document_id uid uuid guid")
# These repeat like classes, or read like text, and are neither.
_METADATA = _words(
    "date time timestamp created updated year url link path file filename author authors user"
    " username customer product source lang language split fold index unnamed"
    " address location"
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{2}")
_NOT_A_CLASS = re.compile(r"\d+[-/.]\d+[-/.]\d|\d+:\d\d|-?\d*\.\d{3}|https?:")


@lru_cache(4096)
def plain_name(name: str) -> str:
    """`Class Index`, `class-index` and `ClassIndex` are all `class_index`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID$)", " ", unicodedata.normalize("NFKC", name))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold())) or name


def is_usual_name(name: str) -> bool:
    words = plain_name(name).split("_") if len(name) < 40 else []
    usual = _TEXT_NAMES | _LABEL_NAMES | _ID_NAMES | {"index", "name"}
    return bool(words) and usual.issuperset(words) and words != ["y"]


def word_count(value: str) -> int:
    return len(value[:200].split()) + len(_UNSPACED.findall(value, 0, 200))


def _named(wanted: str | None, names: Sequence[str]) -> str | None:
    if wanted is None or wanted in names:
        return wanted
    return next((name for name in names if plain_name(name) == plain_name(wanted)), None)


def find_column(wanted: str, names: Sequence[str], flag: str) -> str:
    """The column that a flag asks for, by name or by number from 1."""
    if (name := _named(wanted, names)) is not None:
        return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise CorpusError(f"no column {wanted!r} for {flag}; the columns are {_listed(names)}")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + ", ..." * (len(names) > 30)


def _is_numbered(names: Sequence[str]) -> bool:
    return all(name.isdecimal() for name in names)


def _name_has(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(plain_name(name).split("_"))


def choose_columns(sample: Sample, options: ReadOptions, remembered: Columns | None) -> Columns:
    names = list(sample)
    values = {name: [v.strip() for v in sample[name] if v and v.strip()] for name in names}
    known = remembered if remembered and _applies(remembered, names) else None
    flags = {"--label-column": options.label_column, "--id-column": options.id_column}
    label, id_ = (
        None if wanted in (None, NO_COLUMN) else find_column(wanted, names, flag)
        for flag, wanted in flags.items()
    )

    def rest(*taken: str | None) -> dict[str, list[str]]:
        return {name: values[name] for name in names if name not in taken}

    if options.text_column:
        text = _asked_text(options.text_column, names)
    else:
        text = _remembered_text(known, names) or _guess_text(rest(label, id_))
    # What training left unused stays unused, whatever this file lacks.
    unused = [_named(name, names) for name in known.unused] if known else []
    if options.id_column is None:
        free = rest(*text, label, *unused)
        id_ = _named(known.id if known else None, list(free)) or _guess_id(free)
    if options.label_column is None:
        free = rest(*text, id_, *unused)
        label = _named(known.label if known else None, list(free)) or _guess_label(
            free, by_value=not known
        )
    return Columns(text, label, id_, tuple(rest(*text, label, id_)))


def _applies(remembered: Columns, names: Sequence[str]) -> bool:
    if _is_numbered(remembered.text):  # a number means the same only in a table as wide
        before = {*remembered.text, remembered.label, remembered.id, *remembered.unused}
        return before - {None} == set(names)
    return any(_named(name, names) for name in remembered.text)


def _asked_text(asked: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    wanted = [part for name in asked for part in ([name] if name in names else name.split(","))]
    return tuple(find_column(name, names, "--text-column") for name in wanted)


def _remembered_text(known: Columns | None, names: Sequence[str]) -> tuple[str, ...]:
    for name in known.text if known else ():
        if not _named(name, names):
            raise CorpusError(
                f"no column {name!r}, which was part of the text before; "
                f"the columns are {_listed(names)}; choose with --text-column"
            )
    return tuple(_named(name, names) or name for name in known.text) if known else ()


def _guess_text(values: dict[str, list[str]]) -> tuple[str, ...]:
    if name := _named("text", list(values)):
        return (name,)
    lengths = {
        name: sum(map(word_count, cells[:100])) / len(cells[:100]) if cells else 0
        for name, cells in values.items()
        if _may_be_text(name, cells)
    }
    longest = max(lengths.values(), default=0)
    text = tuple(
        name
        for name, length in lengths.items()
        if (length == longest and (length > 1 or len(lengths) == 1))
        or ((length >= 3 or plain_name(name) in _TEXT_NAMES) and not _repeats(values[name], 0.5))
    )
    if not text:
        raise CorpusError(
            f"no column looks like text; choose among {_listed(list(values))} with --text-column"
        )
    return text


def _may_be_text(name: str, cells: Sequence[str]) -> bool:
    last_word = plain_name(name).rpartition("_")[2]
    if _name_has(name, _LABEL_NAMES | _ID_NAMES) or last_word in _METADATA:
        return False
    start = "".join(cell[:100] for cell in cells[:20])
    return plain_name(name) in _TEXT_NAMES or sum(map(str.isalpha, start)) > 0.4 * len(start)


def _repeats(cells: Sequence[str], distinct_share: float) -> bool:
    return len(set(cells)) < distinct_share * len(cells)


def _guess_id(values: dict[str, list[str]]) -> str | None:
    if name := _named("id", list(values)):
        return name
    for place, (name, cells) in enumerate(values.items()):
        foreign = _name_has(name, _METADATA | _LABEL_NAMES)
        leading = place == 0 and plain_name(name).endswith("_id") and not foreign
        if (leading or plain_name(name) in _ID_NAMES) and not _repeats(cells, 1):
            return name
    return None


def _guess_label(values: dict[str, list[str]], by_value: bool) -> str | None:
    if name := _named("label", list(values)):
        return name
    candidates = [name for name in values if _name_has(name, _LABEL_NAMES)]
    if not candidates and by_value:
        short = [name for name, cells in values.items() if _may_be_classes(name, cells)]
        few_rows = [name for name in short if len(values[name]) < 20 and len(short) == 1]
        candidates = [name for name in short if _repeats(values[name], 0.9)] or few_rows
    if len(candidates) > 1:
        shown = ", ".join(f"{name!r} ({_examples(values[name])})" for name in candidates[:10])
        raise CorpusError(
            f"the label could be in any of the columns {shown}; "
            f"choose with --label-column NAME, or --label-column {NO_COLUMN}"
        )
    return candidates[0] if candidates else None


def _may_be_classes(name: str, cells: Sequence[str]) -> bool:
    if not cells or _name_has(name, _METADATA | _ID_NAMES):
        return False
    return not _NOT_A_CLASS.match(cells[0]) and sum(map(len, cells)) < 60 * len(cells)


def _examples(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:20]) for cell in list(dict.fromkeys(cells))[:3]) or "empty"
