"""A path as bytes, unpacked if it is compressed, and text as UTF-8."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, cast

from bs4.dammit import UnicodeDammit

from semgp.errors import SemgpError

UNPACKING_ERRORS = EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SAMPLE_BYTES = 1 << 16


def open_bytes(path: Path, files: ExitStack) -> tuple[BinaryIO, str]:
    """The content, and the extension that says what it is."""
    is_input = str(path) == "-"
    file: Any = open(sys.stdin.fileno() if is_input else path, "rb", closefd=not is_input)
    files.enter_context(file)
    if unpack := _UNPACKERS.get(path.suffix.lower()):
        file, path = unpack(file), path.with_suffix("")
    elif path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
        if len(names) != 1:
            raise SemgpError(f"the archive holds {len(names)} files; unpack the one to read")
        if archive.getinfo(names[0]).flag_bits & 1:
            raise SemgpError("the archive has a password; unpack it first")
        file, path = archive.open(names[0]), Path(names[0])
    return files.enter_context(io.BufferedReader(file, _SAMPLE_BYTES)), path.suffix.lower()


def as_utf8(file: Any, encoding: str | None) -> BinaryIO:
    """Text in the form that Arrow reads. Most files have it already, and are not copied."""
    sample = file.peek()
    encoding = encoding or _encoding_of(sample)
    if encoding == "utf-8" and b"\n" in sample:
        return file
    try:
        return cast(BinaryIO, _Recoded(file, encoding))
    except LookupError:
        raise SemgpError(f"unknown encoding {encoding!r}") from None


class _Recoded(io.TextIOWrapper):
    def read(self, size: int | None = -1) -> Any:
        return super().read(size).encode()

    def readline(self, size: Any = -1) -> Any:
        return super().readline(size).encode()


def decode(data: bytes, encoding: str | None) -> str:
    """For what `as_utf8` gives, in which the first accent may come after the sample."""
    return data.decode() if encoding or data.isascii() else _decoded(data)[0]


def _encoding_of(sample: bytes) -> str:
    if len(sample) == _SAMPLE_BYTES:  # end it between characters, in UTF-8 and in UTF-16
        sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1]
        sample += b"\0" * (len(sample) % 2)
    return _decoded(sample or b"\n")[1]


def _decoded(data: bytes) -> tuple[str, str]:
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    fits = encoding.startswith(("utf-", "cp1252")) and not decoded.contains_replacement_characters
    if fits and "\0" in text[:64].rstrip("\0"):
        raise SemgpError(
            "it holds a NUL character; if it is text such as UTF-16, name its --encoding"
        )
    if not fits:
        raise SemgpError("not UTF-8, UTF-16 or Windows text; if it is text, name its --encoding")
    return text, encoding
