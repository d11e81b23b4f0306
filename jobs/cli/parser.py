"""From the words of a command line to a job's name and keywords."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from corpusvec.jobs.cli.commands import CLUSTER, COMMANDS, OUTPUT, Argument, Command

_ABOUT = "Topic-aware document vectors in Zarr and a distributed SVM, on Dask."
_FIRST_STEPS = """examples:
  corpusvec demo
  corpusvec run train.jsonl --test test.jsonl --out news.zarr
  corpusvec predict news.zarr test.jsonl --out labels.csv

`corpusvec COMMAND --help` describes a command."""


class UsageError(Exception):
    """The command line or its --config file is wrong."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def parse(words: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """Only what the user gave becomes a keyword, so that presets and defaults fill the rest."""
    name = words[0] if words else "--help"
    if name not in COMMANDS:
        _answer_without_a_job(name)
    parser = _parser(name, COMMANDS[name])
    arguments = _parse(parser, words[1:])
    if path := arguments.pop("config", None):
        arguments = _parse_config(name, path) | arguments
    for needed in COMMANDS[name].required:
        if needed not in arguments:
            parser.error(f"--{needed} is required")
    if arguments.get("json") and arguments.get("out", "-" if name == "predict" else "") == "-":
        parser.error("--json needs standard output for itself: give --out FILE")
    return name, arguments


def _answer_without_a_job(word: str) -> NoReturn:
    if word == "--version":
        from importlib.metadata import version

        print("corpusvec", version("corpusvec"))
    elif word in ("-h", "--help", "help"):
        listed = "\n".join(f"  {name:10} {each.summary}" for name, each in COMMANDS.items())
        print(f"usage: corpusvec COMMAND ...\n\n{_ABOUT}\n\ncommands:\n{listed}\n\n{_FIRST_STEPS}")
    else:
        from corpusvec.jobs.cli.flags import suggestion

        raise UsageError(f"no command {word!r}{suggestion(word, COMMANDS)}; see `corpusvec --help`")
    sys.exit(0)


def _parser(name: str, command: Command) -> _Parser:
    from corpusvec.jobs.cli.flags import add_model_flags
    from corpusvec.pipeline.settings import Settings
    from corpusvec.storage.corpus.options import ReadOptions

    examples = (f"  corpusvec {name} {example}".rstrip() for example in command.examples)
    parser = _Parser(
        prog=f"corpusvec {name}",
        usage=f"%(prog)s {_synopsis(command)}",
        description=command.summary[0].upper() + command.summary[1:] + ".",
        epilog="\n".join(["examples:", *examples]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    _add(parser, command.arguments + OUTPUT)
    if "reading" in command.groups:
        group = parser.add_argument_group("reading the corpus (what is not given is detected)")
        add_model_flags(group, ReadOptions, False, _unused_reading_options(name))
    if "cluster" in command.groups:
        trains = "settings" in command.groups or name == "demo"
        _add(parser.add_argument_group("where it runs"), CLUSTER if trains else CLUSTER[:-1])
    if "settings" in command.groups:
        title = "settings for a refit" if name == "update" else "settings"
        group = parser.add_argument_group(title, "--method and --preset change these defaults")
        add_model_flags(group, Settings, True)
    return parser


def _unused_reading_options(name: str) -> set[str]:
    """A job that answers for every row sets none aside."""
    return {
        "predict": {"max_rejects", "label_separator"},
        "evaluate": {"max_rejects", "carry"},
        "similar": {"max_rejects", "label_separator", "carry"},
    }.get(name, set())


def _synopsis(command: Command) -> str:
    forms = {None: "{}", "?": "[{}]", "+": "{}...", "*": "[{}...]"}
    words = []
    for name, options in command.arguments:
        if not name.startswith("-"):
            words.append(forms[options.get("nargs")].format(options["metavar"]))
        elif name[2:] in command.required:
            words.append(f"{name} {options['metavar']}")
    return " ".join([*words, "[options]"])


def _add(group: "argparse._ActionsContainer", arguments: list[Argument]) -> None:
    for name, options in arguments:
        group.add_argument(name, **options)


def _flags(parser: _Parser) -> list[str]:
    return [flag for action in parser._actions for flag in action.option_strings]


def _parse(parser: _Parser, words: Sequence[str]) -> dict[str, Any]:
    from corpusvec.jobs.cli.flags import suggestion

    arguments, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        word = unknown[0].partition("=")[0]
        parser.error(f"unknown argument {word}{suggestion(word, _flags(parser))}")
    return vars(arguments)


def _parse_config(name: str, path: str) -> dict[str, Any]:
    from corpusvec.jobs.cli.flags import config_as_flags

    flags = [argument for argument in COMMANDS[name].arguments if argument[0].startswith("-")]
    parser = _parser(name, COMMANDS[name]._replace(arguments=flags))
    try:
        return _parse(parser, config_as_flags(path, _flags(parser)))
    except (OSError, ValueError, UsageError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from None
