"""Writes results, warnings and errors, as text or as bd's JSON."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, TextIO

import click
from msgspec import json

from beadlog.eventstore.errors import Failure, Refusal

SCHEMA_VERSION = 1

# Users' text must not steer a terminal: controls are shown as their pictures or as escapes.
_VISIBLE = {code: chr(0x2400 + code) for code in range(0x20) if code not in (0x09, 0x0A)}
_VISIBLE |= {code: f"\\x{code:02x}" for code in range(0x7F, 0xA0)}
_VISIBLE |= {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}


def visible(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


class Output:
    def __init__(self, flags: Mapping[str, str], is_json_configured: Callable[[], bool]) -> None:
        self._flags = flags
        self._is_json_configured = is_json_configured

    @property
    def is_json(self) -> bool:
        if "json" in self._flags or "format" in self._flags:
            return bool(self._flags.get("json")) or self._flags.get("format") == "json"
        return self._is_json_configured()

    @property
    def is_terminal(self) -> bool:
        return sys.stdout is not None and sys.stdout.isatty()

    def result(self, value: Any, *lines: str) -> None:
        """The outcome of a command: `value` under --json, else the lines, unless --quiet."""
        if self.is_json:
            self.json(value)
        elif not self._flags.get("quiet"):
            self.text(*lines)

    def json(self, value: Any, **beside: Any) -> None:
        """`beside` goes next to the data in the envelope, if there is one."""
        if os.environ.get("BD_JSON_ENVELOPE") == "1":
            value = {"data": value, **beside}
        if isinstance(value, dict):
            value = dict(sorted({**value, "schema_version": SCHEMA_VERSION}.items()))
        self.raw(json.format(_encode(value), indent=2).decode() + "\n")

    def text(self, *lines: str) -> None:
        _write(sys.stdout, "".join(visible(line) + "\n" for line in lines))

    def raw(self, text: str) -> None:
        """Text for a program, which is not made safe for a terminal."""
        _write(sys.stdout, text)

    def note(self, *lines: str) -> None:
        _write(sys.stderr, "".join(visible(line) + "\n" for line in lines))

    def warn(self, message: str) -> None:
        self.note(f"Warning: {message}")

    def progress(self, name: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda done: None)

    def failure(self, failure: Failure) -> None:
        if self.is_json:
            details = {"error": failure.message, "hint": failure.hint, "code": failure.code}
            with suppress(OSError):
                self.json({key: value for key, value in details.items() if value})
        self._complain(failure.message, failure.hint)

    def usage_error(self, error: click.ClickException) -> None:
        context = getattr(error, "ctx", None)
        message = error.format_message()
        if isinstance(error, click.NoSuchOption):
            message = f"unknown flag: {error.option_name}"
            if error.possibilities:
                message += f" (did you mean {' or '.join(sorted(error.possibilities))}?)"
        self._complain(message, f"see `{context.command_path if context else 'bd'} --help`")

    def refusals(self, verb: str, total: int, refused: Sequence[tuple[str, Refusal]]) -> None:
        """End a command on several ids with its failures, if it had any."""
        if not refused:
            return
        for issue_id, refusal in refused:
            is_named = total == 1 or issue_id in refusal.message
            self._complain(("" if is_named else f"{issue_id}: ") + refusal.message, refusal.hint)
        if self.is_json:
            failed = [
                {
                    "id": issue_id,
                    "error": r.message,
                    **({"guard_mismatch": True} if r.exit_code == 13 else {}),
                }
                for issue_id, r in refused
            ]
            error = f"{len(refused)} of {total} issues failed to {verb}"
            summary = {"error": error, "failed": failed, "schema_version": SCHEMA_VERSION}
            if len(refused) == total:
                self.json(summary | {"error": refused[0][1].message if total == 1 else error})
            self.note(_encode(summary).decode())
        raise click.exceptions.Exit(min(refusal.exit_code for _, refusal in refused))

    def flush(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None:
                stream.flush()

    def _complain(self, message: str, hint: str) -> None:
        self.note(f"Error: {message}", *([f"Hint: {hint}"] if hint else []))
        with suppress(OSError):
            self.flush()


def _write(stream: TextIO | None, text: str) -> None:
    if stream is not None:
        stream.write(text)


def _encode(value: Any) -> bytes:
    try:
        return json.encode(value)
    except UnicodeEncodeError:
        # Only an echo of an argument that is not UTF-8 can hold half a surrogate pair.
        import json as lenient

        return lenient.dumps(value, default=str, ensure_ascii=False).encode(errors="replace")
