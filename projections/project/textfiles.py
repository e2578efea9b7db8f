"""Reads text files as people really have them: with a BOM, in UTF-16, with CRLF, or gzipped."""

import os

from beadlog.eventstore.disk import Disk, read_file
from beadlog.eventstore.errors import Refusal, StorageFailure

MAX_TEXT_FILE_BYTES = 64 * 1024 * 1024


def encoding_of(data: bytes) -> str:
    """`json.detect_encoding`, without its import for the ASCII that every command reads."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    from json import detect_encoding

    return detect_encoding(data)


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


def refuse_unfinished_merge(text: str, name: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            raise Refusal(f"{name}:{number}: git conflict marker", hint="finish the merge first")


def read_if_present(path: str) -> str:
    return read_text(path) if os.path.exists(path) else ""


def rewrite_text(path: str, text: str) -> None:
    """Replace a user's file whole, keeping its encoding, line ends, mode and any link to it."""
    path, disk = os.path.realpath(path), Disk()
    try:
        old = read_file(path) or b""
        encoding = encoding_of(old)
        if "\r\n" in old.decode(encoding, "replace"):
            text = text.replace("\n", "\r\n")
        data = text.encode(encoding)
        disk.make_folder(os.path.dirname(path))
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        with disk.replacing(path, mode=mode) as file:
            file.write(data)
    except UnicodeEncodeError:
        raise Refusal(f"the text for {path} is not valid UTF-8", hint="check the locale") from None
    except OSError as error:
        raise StorageFailure(f"write {path}", error) from None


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
