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
            if decoder is None and (encoding or not piece.isascii() or _is_wide(piece)):
                self.encoding = encoding or self._encoding_of(piece)
                decoder = codecs.getincrementaldecoder(self.encoding)("corpusvec.keep")
            following = self._read(PIECE_BYTES)
            if decoder and self.encoding != "utf_8":
                piece = decoder.decode(piece, not following).encode(errors="surrogateescape")
            yield piece
            piece = following

    def _encoding_of(self, piece: bytes) -> str:
        text = piece.decode(errors="replace")
        bad = text.count("\ufffd")
        good = len(text) - len(text.encode("ascii", "ignore")) - bad
        # UTF-8 with a stray byte has one malformed record; it is not in another encoding.
        if good >= bad - (text[-1] == "\ufffd") and not _is_wide(piece):
            return "utf_8"
        from charset_normalizer import from_bytes

        if not _is_wide(piece):
            piece = (
                b"\n".join(line for line in piece.splitlines()[:-1] if not line.isascii()) or piece
            )
        matches = from_bytes(piece, preemptive_behaviour=False)
        if (best := matches.best()) is None:
            raise CorpusError(f"{self.file.url} is not text in a known encoding; give --encoding")
        # Western text fits a dozen code pages equally well, and nearly always is in this one.
        western = any("cp1252" in match.could_be_from_charset for match in matches)
        return "cp1252" if western and not _is_wide(piece) else best.encoding


def _is_wide(piece: bytes) -> bool:
    """UTF-16 or UTF-32."""
    start = piece[:4096]
    return start.startswith((b"\xff\xfe", b"\xfe\xff")) or start.count(0) > len(start) / 10


def plain_newlines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Drop a byte-order mark, and end lines with LF where the file ends them with CR alone."""
    lone_cr = None
    for piece in pieces:
        if lone_cr is None:
            piece = piece.removeprefix(codecs.BOM_UTF8)
            lone_cr = piece.count(b"\r") > 2 * piece.count(b"\n")
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if lone_cr else piece
