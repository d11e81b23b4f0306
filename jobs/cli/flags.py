"""Flags from the typed models of settings and reading options, and TOML files as flags."""

import argparse
import difflib
import tomllib
from collections.abc import Callable, Collection
from typing import Any

from msgspec import inspect

_SCALARS: dict[type, tuple[Callable[[str], Any], str]] = {
    inspect.IntType: (int, "N"),
    inspect.FloatType: (float, "X"),
    inspect.StrType: (str, "TEXT"),
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_model_flags(
    group: "argparse._ArgumentGroup", model: type, split_lists: bool, omit: Collection[str] = ()
) -> None:
    """One flag a field. With `split_lists`, a list may also be given with commas."""
    struct = inspect.type_info(model)
    assert isinstance(struct, inspect.StructType)
    for field in (field for field in struct.fields if field.name not in omit):
        assert isinstance(field.type, inspect.Metadata)
        about = (field.type.extra_json_schema or {})["description"].replace("%", "%%")
        default = "" if field.default in (None, ()) else f" (default: {field.default})"
        options = _options(field.type.type, split_lists)
        group.add_argument(flag_of(field.name), help=about + default, **options)


def _options(kind: inspect.Type, split_lists: bool) -> dict[str, Any]:
    match kind:
        case inspect.BoolType():
            return {"action": argparse.BooleanOptionalAction}
        case inspect.LiteralType(values=values):
            return {"choices": values, "type": str.lower}
        case inspect.UnionType(types=(inspect.IntType(), inspect.NoneType())):
            return {"type": count, "metavar": "N|auto"}
        case inspect.UnionType(types=(inner, inspect.NoneType())):
            return _options(inner, split_lists)
        case inspect.VarTupleType(item_type=item) if split_lists:
            parse, metavar = _SCALARS[type(item)]
            return {"action": "extend", "type": _list_of(parse), "metavar": f"{metavar},..."}
        case inspect.VarTupleType(item_type=item):
            return _options(item, split_lists) | {"action": "append"}
    parse, metavar = _SCALARS[type(kind)]
    return {"type": parse, "metavar": metavar}


def count(word: str) -> int | None:
    return None if word.lower() == "auto" else int(word)


def _list_of(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def list_(words: str) -> list[Any]:
        return [parse(word.strip()) for word in words.split(",") if word.strip()]

    list_.__name__ = "list"  # argparse names the type in its message
    return list_


def config_as_flags(path: str, known: Collection[str]) -> list[str]:
    """The flags that a TOML file stands for, so that one parser checks both."""
    with open(path, encoding="utf-8-sig") as file:
        table = tomllib.loads(file.read())
    flags: list[str] = []
    for key, value in table.items():
        flag = flag_of(key.lower())
        if isinstance(value, dict):
            raise ValueError(f"write the keys of [{key}] at the top level")
        if flag not in known or flag == "--config":
            keys = [each[2:].replace("-", "_") for each in known]
            raise ValueError(f"unknown key {key}{suggestion(key, keys)}")
        if isinstance(value, bool) and f"--no-{flag[2:]}" in known:
            flags.append(flag if value else f"--no-{flag[2:]}")
        elif isinstance(value, bool):
            flags += [flag] * value
        else:
            values = (value or [""]) if isinstance(value, list) else [value]
            flags += [f"{flag}={each}" for each in values]
    return flags


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""
