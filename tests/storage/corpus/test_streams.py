import bz2
import gzip
import lzma

import pyarrow as pa
import pytest

from corpusvec.storage.errors import CorpusError

CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
TEXTS = [f"line number {n} of the file" for n in range(400)]
CONTENT = "".join(f"{text}\n" for text in TEXTS).encode()


@pytest.mark.parametrize("suffix", CODECS)
def test_compressed_files_of_several_members(save, read, suffix):
    path = save(f"a.txt.{suffix}", CODECS[suffix](CONTENT) * 2)
    assert read(path, "text") == [(text,) for text in TEXTS * 2]


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("kept", [0, 1, 30, -1])
def test_a_truncated_file_is_an_error_whatever_may_be_rejected(save, read, suffix, kept):
    path = save(f"a.txt.{suffix}", CODECS[suffix](CONTENT)[:kept])
    with pytest.raises(CorpusError, match="truncated"):
        read(path, rejects=[], max_rejects=100)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz"])
@pytest.mark.parametrize("at", [40, 200, -6])
def test_a_flipped_bit_is_an_error(save, read, suffix, at):
    data = bytearray(CODECS[suffix](CONTENT))
    data[at] ^= 4
    with pytest.raises(CorpusError, match="damaged"):
        read(save(f"a.txt.{suffix}", bytes(data)))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, "un café 字 déjà vu") for name in ["utf-8-sig", "utf-16", "utf-32"]),
        *((name, "a café that we know well") for name in ["utf-16-le", "utf-16-be"]),
        ("cp1252", "It’s a “naïve” cliché – and it costs 5 €"),
        ("cp1252", "Größere Änderungen für die Straße"),
        ("cp1252", "¿Dónde está el niño? Ação já é"),
        ("cp1251", "Сегодня в городе прошёл большой праздник для всех жителей"),
        ("gb18030", "今天我们在这里讨论中国经济的发展问题，大家都有不同的看法"),
        ("cp932", "今日はとても良い天気ですね。明日も晴れるといいと思います"),
    ],
)
def test_encodings(save, read, small_pieces, encoding, text):
    assert read(save("a.txt", (f"{text}\n" * 60).encode(encoding)), "text") == [(text,)] * 60


@pytest.mark.parametrize(
    "text",
    ["café", "voilà tout", "it’s", "don’t…it’s #1 http://t.co/aB3", "£5 off", "Ærø", "½ ± 2°"],
)
def test_the_first_accent_may_come_late(save, read, small_pieces, text):
    assert read(save("a.txt", CONTENT + f"{text}\n".encode("cp1252")), "text")[-1] == (text,)


def test_a_character_cut_by_the_piece_is_still_utf8(save, read, small_pieces):
    text = "x" * 699 + "é"
    assert read(save("a.txt", text), "text") == [(text,)]


def test_an_encoding_can_be_named(save, read):
    assert read(save("a.txt", "łódź".encode("cp1250")), "text", encoding="cp1250") == [("łódź",)]
    with pytest.raises(CorpusError, match="not a known encoding"):
        read(save("a.txt", "x"), encoding="klingon")


def test_a_binary_file_is_refused(save, read):
    with pytest.raises(CorpusError, match=r"line 1: .* not text"):
        read(save("a.bin", gzip.compress(CONTENT)[10:]))
