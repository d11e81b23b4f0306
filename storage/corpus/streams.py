"""From a file to its bytes, decompressed, and on to UTF-8 in pieces of bounded size."""

import codecs
import importlib
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from corpusvec.storage.corpus.files import CorpusFile, naming
from corpusvec.storage.errors import CorpusError

HEAD_BYTES = 256 << 10
PIECE_BYTES = 2 << 20
COMPRESSED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)$", re.IGNORECASE)

_CODECS = {
    rb"\x1f\x8b": "isal.igzip",
    rb"BZh\d(1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ": "lzma",
    rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18": (
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    ),
}
_MARKS = {
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf_32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf_16"),
    codecs.BOM_UTF8: "utf_8",
}

# An undecodable byte travels on as invalid UTF-8, so that the reader can name its line.
codecs.register_error("corpusvec.keep", lambda error: ("\udcff", getattr(error, "end", 0)))


class Stream:
    """One open file. `head` is its first piece, from which its format is told."""

    def __init__(self, file: CorpusFile, stack: ExitStack) -> None:
        self.file, self.encoding = file, "utf_8"
        self._stack, self._streamed = stack, "http" in file.fs.protocol
        with naming(file.url):
            raw = file.fs.open(file.path, "rb", **({"block_size": 0} if self._streamed else {}))
            self._bytes: Any = stack.enter_context(io.BufferedReader(raw))
            magic = self._bytes.peek(10)
        self._codec = next((name for sign, name in _CODECS.items() if re.match(sign, magic)), None)
        if self._codec:
            self._bytes = importlib.import_module(self._codec).open(self._bytes)
        elif COMPRESSED.search(file.name) and len(magic) < 10:
            raise CorpusError(f"{file.url} is truncated: it holds only {len(magic)} bytes")
        self.head = self._read(HEAD_BYTES)
        self.is_short = len(self.head) < HEAD_BYTES

    def _read(self, size: int) -> bytes:
        with naming(self.file.url), self._naming_damage():
            return bytes(self._bytes.read(size))

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            from_codec = re.search("EOF|Gzip|Isal|LZMA|Zstd", type(error).__name__)
            if self._codec and (from_codec or "Invalid data stream" in str(error)):
                raise CorpusError(f"{self.file.url} is truncated or damaged: {error}") from None
            raise

    def seekable(self) -> IO[bytes]:
        """The whole file, for formats that keep their index at the end."""
        whole: IO[bytes] = self._bytes
        if self._codec or self._streamed:
            whole = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            whole.write(self.head)
            with naming(self.file.url), self._naming_damage():
                shutil.copyfileobj(self._bytes, whole)
        whole.seek(0)
        return whole

    def utf8(self, encoding: str | None) -> Iterator[bytes]:
        """The text as UTF-8, cut anywhere. Its encoding is told at the first byte that needs it."""
        piece, decoder = self.head, None
        while piece:
            following = self._read(PIECE_BYTES)
            if decoder is None and (encoding or not piece.isascii() or _is_wide(piece)):
                self.encoding = encoding or _encoding_of(piece, whole=not following)
                decoder = codecs.getincrementaldecoder(self.encoding)("corpusvec.keep")
            if decoder and self.encoding != "utf_8":
                piece = decoder.decode(piece, not following).encode(errors="surrogateescape")
            yield piece
            piece = following


def _encoding_of(piece: bytes, whole: bool) -> str:
    """Bytes that fit nothing count as UTF-8, under which the reader names their line."""
    if marked := [name for mark, name in _MARKS.items() if piece.startswith(mark)]:
        return marked[0]
    if _is_wide(piece):
        return _detect(piece, ["utf_16_le", "utf_16_be"])
    text = codecs.getincrementaldecoder("utf_8")("replace").decode(piece, whole)
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    if good >= bad:
        return "utf_8"  # a stray byte makes one malformed record, not another encoding
    # Accents that stand alone fit a dozen code pages equally, and nearly always are this one.
    if 2 * sum(map(len, re.findall(rb"[\x80-\xff]{4,}", piece))) < bad:
        return "cp1252"
    lines = [line for line in piece.splitlines() if not line.isascii()]
    return _detect(b"\n".join(lines if whole else lines[:-1] or lines), None)


def _detect(sample: bytes, candidates: list[str] | None) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False)
    if any("cp1252" in match.could_be_from_charset for match in matches):
        return "cp1252"
    return best.encoding if (best := matches.best()) else "utf_8"


def _is_wide(piece: bytes) -> bool:
    """UTF-16 without a byte-order mark."""
    return piece.count(0, 0, 4096) > min(len(piece), 4096) / 4


def plain_newlines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Drop a byte-order mark, and end lines with LF where the file ends them with CR alone."""
    lone_cr = None
    for piece in pieces:
        if lone_cr is None:
            piece = piece.removeprefix(codecs.BOM_UTF8)
            lone_cr = piece.count(b"\r") > 2 * piece.count(b"\n")
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if lone_cr else piece
