"""Run benchmarks side by side with their peers, and write their tables into the docs."""

import argparse
import re
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
SECTION = re.compile(r"<!-- (\w+) -->\n.*?<!-- /\1 -->", re.DOTALL)


def main() -> None:
    # A benchmark is a module of this folder whose name marks a section of a docs page.
    pages = {
        name: page
        for page in sorted(DOCS.glob("*.md"))
        for name in SECTION.findall(page.read_text())
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "corpora", type=Path, help="folder of NAME/train.jsonl.gz and test.jsonl.gz"
    )
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(pages)}; a prefix picks several"
    )
    arguments = parser.parse_args()
    asked = arguments.names or [""]
    prefixes = tuple(name for name in asked if name not in pages)
    names = [name for name in pages if name in asked or name.startswith(prefixes)]
    if not names:
        parser.error(f"no benchmark is called {', '.join(asked)}")
    for name in names:
        tables = []
        for table in import_module(f"benchmarks.{name}").measure(arguments.corpora):
            tables.append(table.markdown())
            print(tables[-1], flush=True)
        _write_section(pages[name], name, "\n".join(tables))


def _write_section(page: Path, name: str, body: str) -> None:
    section = f"<!-- {name} -->\n{body}<!-- /{name} -->"
    page.write_text(
        SECTION.sub(lambda old: section if old[1] == name else old[0], page.read_text())
    )


if __name__ == "__main__":
    main()
