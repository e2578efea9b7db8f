"""Reads text files as people really have them: with a BOM, in UTF-16, with CRLF, or gzipped."""

import codecs

from beadlog.eventstore.errors import Refusal

MAX_TEXT_FILE_BYTES = 64 * 1024 * 1024
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(start: bytes) -> str:
    """The encoding that a file's first bytes show."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if len(start) >= 4 and start[:4].count(0) == 2 and start[0:4:2].count(0) != 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"


def decode_text(data: bytes, name: str) -> str:
    """The text, with LF line ends."""
    if data.startswith(b"\x1f\x8b"):
        data = _unzipped(data, name)
    encoding = encoding_of(data)
    try:
        return data.decode(encoding).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise Refusal(
            f"{name}:{line}: not valid {encoding.removesuffix('-sig').upper()} text",
            hint="save the file as UTF-8",
        ) from None


def read_text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_TEXT_FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}", hint="check the path") from None
    return decode_text(within_limit(data, path), path)


def within_limit(data: bytes, name: str) -> bytes:
    if len(data) > MAX_TEXT_FILE_BYTES:
        raise Refusal(
            f"{name} is over the limit of {MAX_TEXT_FILE_BYTES >> 20} MiB",
            hint="keep large content in a file and refer to it",
        )
    return data


def _unzipped(data: bytes, name: str) -> bytes:
    import gzip
    import io
    import zlib

    try:
        with gzip.open(io.BytesIO(data)) as file:
            return within_limit(file.read(MAX_TEXT_FILE_BYTES + 1), name)
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(f"{name} is a broken gzip file: {error}", hint="make it again") from None
