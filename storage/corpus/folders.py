"""What a folder holds: files of records, or a document a file, perhaps in a folder per class."""

import re
from dataclasses import replace

from corpusvec.storage.corpus.files import CorpusFile
from corpusvec.storage.corpus.formats import format_by_name, format_of, open_source
from corpusvec.storage.corpus.options import ReadOptions
from corpusvec.storage.errors import CorpusError

_HIDDEN = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|_temporary/|_delta_log/)"
    r"|(^|/)(Thumbs\.db|desktop\.ini|_SUCCESS|_(common_)?metadata)$"
)
_ABOUT = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?", re.IGNORECASE)


def select_files(
    files: list[CorpusFile], is_folder: bool, options: ReadOptions
) -> tuple[list[CorpusFile], list[CorpusFile]]:
    """The files to read, and those that are skipped."""
    kept = files
    if is_folder or len(files) > 1:
        kept = [f for f in files if not _HIDDEN.search(f.name) and not _ABOUT.fullmatch(f.name)]
    as_documents = options.input_format == "documents"
    if is_folder and kept and not options.input_format:
        records = [file for file in kept if format_by_name(file.name)]
        if 2 * len(records) >= len(kept):
            kept = records
        else:
            unnamed = next(file for file in reversed(kept) if not format_by_name(file.name))
            as_documents = not _holds_records(unnamed, options)
    if as_documents:
        kept = [replace(file, is_document=True) for file in _documents(kept, options)]
    urls = {file.url for file in kept}
    return kept, [file for file in files if file.url not in urls]


def _holds_records(file: CorpusFile, options: ReadOptions) -> bool:
    """Shards such as part-00000 have no suffix to go by."""
    try:
        with open_source(file, options, None, []) as source:
            return format_of(source) in ("jsonl", "json", "parquet", "fasttext")
    except CorpusError:
        return False


def _documents(files: list[CorpusFile], options: ReadOptions) -> list[CorpusFile]:
    in_classes = [file for file in files if "/" in file.name]
    if 2 * len(in_classes) < len(files):
        return files
    tops = {file.name.partition("/")[0] for file in in_classes}
    splits = sorted(top for top in tops if re.search(r"(?i)(^|[\W_])(train|test)$", top))
    if len(splits) > 1 and options.label_column is None:
        folder = files[0].url.removesuffix(files[0].name)
        raise CorpusError(
            f"{folder} holds {' and '.join(splits)}, which look like splits and not classes; "
            "give one of them, or confirm with --label-column label"
        )
    return in_classes
