"""Splits a file into JSON objects, each with its line: JSONL, a JSON array, or indented JSON.

Members stay the text that was written, so that no number is rounded.
"""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from json import detect_encoding
from typing import IO, Any

from msgspec import Raw, ValidationError, json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.values import jsontext
from beadlog.projections.values.dropped import Dropped

MAX_LINE_CHARACTERS = 64 * 1024 * 1024
MAX_DOCUMENT_CHARACTERS = 1024 * 1024 * 1024
_PART_CHARACTERS = 1024 * 1024

Members = dict[str, Raw]

_CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_WRAPPERS = ("data", "issues")
_ABOUT_THE_ANSWER = ("schema_version", "meta", "pagination")
_decode_object = json.Decoder(Members).decode
_decode_array = json.Decoder(list[Raw]).decode


class BadLine(Refusal):
    def __init__(self, name: str, line: int, problem: str, hint: str = "") -> None:
        hint = hint or "fix or remove that line"
        super().__init__(f"{name}:{line}: {problem}", hint=f"nothing was imported; {hint}")
        self.line = line


def read_objects(file: IO[bytes], name: str, dropped: Dropped) -> Iterator[tuple[int, Members]]:
    """Each object with the line on which it starts. `name` is the file's name in errors."""
    lines = _lines(file, name)
    for number, line in lines:
        start = line.strip("\ufeff \t\n")
        if start == "{":
            start = _joined(start, _through_brace(lines), name, number)
        elif start[:1] == "[" and start[-1] != "]":
            for first, part in _array_in_parts(start, lines, name, number):
                yield from _objects(part, name, first, dropped)
            return
        if start:
            yield from _objects(start, name, number, dropped)


def _lines(file: IO[bytes], name: str) -> Iterator[tuple[int, str]]:
    number, encoding = 0, "utf-8"
    try:
        start, stream = _peeked(file)
        if start.startswith(b"\x1f\x8b"):
            import gzip

            start, stream = _peeked(gzip.GzipFile(fileobj=stream))
        encoding = detect_encoding(start)
        # A bad byte is let through as half a pair, so that it is found on its own line.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
        text = io.TextIOWrapper(stream, encoding, errors)
        while line := text.readline(MAX_LINE_CHARACTERS + 2):
            number += 1
            if len(line) > MAX_LINE_CHARACTERS + 1:
                problem = f"the line is over the limit of {MAX_LINE_CHARACTERS >> 20} MiB"
                raise BadLine(name, number, problem, "an export has one issue on each line")
            if line.startswith(_CONFLICT_MARKERS):
                hint = "delete the marker lines and keep both sides: the newest of each issue wins"
                raise BadLine(name, number, "git conflict marker", hint)
            yield number, line
    except UnicodeError:
        problem = f"not valid {encoding.upper()} text, here or further on"
        raise BadLine(name, number + 1, problem, "save the file as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"broken gzip data: {error}"
        raise Refusal(f"cannot read {name}: {cause}", hint="make the file again") from None


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self._start, self._rest = start, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._start = self._start or self._rest.read(len(buffer)), b""
        buffer[: len(data)] = data
        return len(data)


def _peeked(file: Any) -> tuple[bytes, io.BufferedReader]:
    start = file.read(4)
    return start, io.BufferedReader(_Rewound(start, file), 1 << 16)


def _through_brace(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The rest of an indented object, which ends at a brace in the first column."""
    for number, line in lines:
        yield number, line
        if line.rstrip() == "}":
            return


def _joined(start: str, rest: Iterable[tuple[int, str]], name: str, number: int) -> str:
    document = io.StringIO()
    for _, line in chain([(number, start + "\n")], rest):
        _add_line(document, line, name, number)
    return document.getvalue()


def _array_in_parts(
    start: str, rest: Iterable[tuple[int, str]], name: str, number: int
) -> Iterator[tuple[int, str]]:
    """Shorter arrays, each with its first line. Indentation suggests a cut; decoding proves it."""
    part, enough, margin = io.StringIO(), _PART_CHARACTERS, None
    part.write(last := start + "\n")
    for next_number, line in rest:
        if margin is None and (text := line.lstrip()):
            margin = line.removesuffix(text) + "{"
        if part.tell() > enough and line.startswith(margin or "{") and last.endswith("},\n"):
            closed = part.getvalue().removesuffix(",\n") + "]"
            if _is_array(closed):
                yield number, closed
                part, enough = io.StringIO(), _PART_CHARACTERS
                number, line = next_number, "[" + line
            else:
                enough *= 2
        _add_line(part, last := line, name, number)
    yield number, part.getvalue()


def _is_array(text: str) -> bool:
    try:
        return bool(_decode_array(jsontext.replace_lone_surrogates(text.encode())))
    except (ValueError, RecursionError):
        return False


def _add_line(document: io.StringIO, line: str, name: str, number: int) -> None:
    document.write(line)
    if document.tell() > MAX_DOCUMENT_CHARACTERS:
        problem = f"the JSON value is over the limit of {MAX_DOCUMENT_CHARACTERS >> 30} GiB"
        raise BadLine(name, number, problem, "use `bd export`, which writes JSONL")


def _objects(text: str, name: str, number: int, dropped: Dropped) -> Iterator[tuple[int, Members]]:
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        line = number + text.count("\n", 0, error.start)
        raise BadLine(name, line, "not valid UTF-8 text", "save the file as UTF-8") from None
    items = None
    if data[:1] == b"[":
        data, items = _decoded(_decode_array, data, name, number)
    else:
        data, members = _decoded(_decode_object, data, name, number)
        if "title" in members or (items := _wrapped(members, dropped)) is None:
            dropped.repeated_keys(text)
            yield number, members
            return
    offset = 0
    for item in map(bytes, items):
        found = data.find(item, offset)
        number += data.count(b"\n", offset, found)
        dropped.repeated_keys(item.decode())
        yield number, _decoded(_decode_object, item, name, number)[1]
        number, offset = number + item.count(b"\n"), found + len(item)


def _wrapped(members: Members, dropped: Dropped) -> list[Raw] | None:
    """The issues in bd's JSON envelope, or in the answer of `list --skip-labels`."""
    for key in _WRAPPERS:
        if key in members and bytes(members[key])[:1] == b"[":
            beside = (each for each in members if each not in (key, *_ABOUT_THE_ANSWER))
            dropped.left_out(f"keys beside `{key}`", *beside)
            return _decode_array(members[key])
    return None


def _decoded(decode: Any, data: bytes, name: str, number: int) -> tuple[bytes, Any]:
    try:
        try:
            return data, decode(data)
        except ValueError:
            data = jsontext.replace_lone_surrogates(data)
            return data, decode(data)
    except RecursionError:
        raise BadLine(name, number, f"nested over {jsontext.MAX_NESTING} deep") from None
    except ValidationError:
        hint = "an export has one JSON object on each line, as `bd export` writes it"
        raise BadLine(name, number, "expected a JSON object", hint) from None
    except ValueError as error:
        place = re.search(r" \(byte (\d+)\)", str(error))
        number += data.rstrip().count(b"\n", 0, int(place[1]) if place else None)
        cause = (
            str(error).removeprefix("JSON is malformed: ").removesuffix(place[0] if place else "")
        )
        raise BadLine(name, number, f"invalid JSON: {cause.lower()}") from None
