"""Writes results, warnings and errors, as text or as bd's JSON."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from itertools import islice
from typing import IO, Any, TextIO

import click
from msgspec import json

from beadlog.cli.outlets import Outlets
from beadlog.cli.render import terminal
from beadlog.cli.render.terminal import Style, visible
from beadlog.eventstore.errors import Failure, Refusal

SCHEMA_VERSION = 1
_ROWS_AT_ONCE = 500
_JUDGMENT_FLAGS = ("--verdict", "--cto", "--coo", "--judge", "--finding", "--accepted")

__all__ = ["SCHEMA_VERSION", "Output", "one_line", "shortened", "told", "visible"]


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


def shortened(text: str, limit: int = 120) -> str:
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def told(
    changed: bool, record: Mapping[str, Any], done: str, state: str
) -> tuple[Mapping[str, Any], str]:
    """A write's JSON and its line. A tick means that it happened: else the state is told."""
    return (record, done) if changed else ({**record, "changed": False}, f"○ No change: {state}")


class Output:
    def __init__(self, flags: Mapping[str, str], is_json_configured: Callable[[], bool]) -> None:
        self._flags = flags
        self._is_json_configured = is_json_configured
        self._has_answered = False
        self.outlets = Outlets()
        self._warned: set[str] = set()
        self.columns: Sequence[str] = ()
        """Under --csv, the first of them. The rows that JSON would give are then a table."""

    @property
    def is_json(self) -> bool:
        if self.columns or self._flags.get("fields"):
            return True
        if "json" in self._flags or "format" in self._flags:
            return bool(self._flags.get("json")) or self._flags.get("format", "").lower() == "json"
        return self._is_json_configured()

    @property
    def is_terminal(self) -> bool:
        return terminal.is_terminal(sys.stdout)

    @cached_property
    def is_coloured(self) -> bool:
        return terminal.takes_colour(sys.stdout) and not self._flags.get("no-color")

    def paint(self, text: str, *styles: Style) -> str:
        """Text in colour for `text`, `result` or `note`; unchanged unless a terminal takes it."""
        return terminal.marked(text, styles) if self.is_coloured else text

    def result(self, value: Any, *lines: str) -> None:
        """The outcome of a command: `value` under --json, else the lines, unless --quiet."""
        if self.is_json:
            self.json(value)
        elif not self._flags.get("quiet"):
            self.text(*lines)

    def change(self, changed: bool, record: Mapping[str, Any], done: str, state: str) -> None:
        """As `result`, for a write that may have found all as it was asked to be."""
        self.result(*told(changed, record, done, state))

    def changes(self, reports: Sequence[tuple[Mapping[str, Any], str]]) -> None:
        """As `change`, for several things, each as `told` gives it."""
        self.result([record for record, _ in reports], *(line for _, line in reports))

    def answer(self, value: Any, *lines: str) -> None:
        """As `result`, for what was asked for, which --quiet does not hide."""
        if self.is_json:
            self.json(value)
        else:
            self.text(*lines)

    def json(self, value: Any, *, beside: dict[str, Any] | None = None) -> None:
        """`beside` goes next to the data in the envelope, if there is one."""
        self._document(self._selected(value), beside)

    def json_list(self, rows: Iterable[Any]) -> None:
        """As `json`, written a part at a time if no flag needs to see all the rows first."""
        if self.columns or self._flags.get("fields") or _has_envelope():
            self.json(list(rows))
            return
        rows, opening = iter(rows), b"["
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            self._has_answered = True
            self._json_text(opening + json.format(_encode(some), indent=2)[1:-2], end="")
            opening = b","
        self._has_answered = True
        self._json_text(b"[]" if opening == b"[" else b"\n]")

    def json_line(self, value: Any) -> None:
        """One compact line, which is never put in an envelope."""
        self._json_text(_encode(value))

    def json_stream(self) -> IO[bytes]:
        """Standard output, for JSON that is encoded already."""
        if self._flags.get("fields"):
            self.no_effect("--fields", "on an export, which is always whole")
        return terminal.DefusedJson(sys.stdout) if self.is_terminal else sys.stdout.buffer

    def text(self, *lines: str) -> None:
        self._lines(sys.stdout, lines)

    def raw(self, text: str) -> None:
        """Text for a program: exact in a pipe or a file, and defused only on a terminal."""
        self.outlets.write(sys.stdout, visible(text) if self.is_terminal else text)

    def note(self, *lines: str) -> None:
        self._lines(sys.stderr, lines)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.note(f"{self.paint('Warning:', 'yellow')} {message}")

    def no_effect(self, flag: str, why: str) -> None:
        from beadlog.projections.values.dropped import no_effect

        self.warn(no_effect(flag, why))

    def progress(self, name: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        """Shows a bar on a terminal during long work; the function takes each step's size."""
        is_watched = terminal.is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb"
        if self._flags.get("quiet") or not is_watched:
            return nullcontext(lambda done: None)
        from beadlog.cli.render.progress import progress_bar

        return progress_bar(name, total, is_coloured=self.is_coloured)

    def failure(self, failure: Failure) -> None:
        # A second document after a result would make the whole of stdout unreadable as JSON.
        if self.is_json and not (self._has_answered or self.columns):
            details = {"error": failure.message, "hint": failure.hint, "code": failure.code}
            with suppress(OSError, Failure):
                self._document({key: value for key, value in details.items() if value})
        self._complain(failure.message, failure.hint)

    def usage_error(self, error: click.ClickException) -> None:
        context = getattr(error, "ctx", None)
        message = error.format_message()
        if isinstance(error, click.NoSuchOption):
            kind = "flag" if error.option_name.startswith("--") else "shorthand flag"
            message = f"unknown {kind}: {error.option_name}"
            is_bookbag = context is not None and "bookbag" in context.command_path
            if error.option_name.startswith(_JUDGMENT_FLAGS) and not is_bookbag:
                hint = "judgments are kept apart: use `bd bookbag verdict`, `accept` or `reject`"
                self._complain(message, hint)
                return
            if error.possibilities:
                message += f" (did you mean {error.possibilities[0]}?)"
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
                self._document(summary | {"error": refused[0][1].message if total == 1 else error})
            self.note(terminal.visible_json(_encode(summary).decode()))
        raise click.exceptions.Exit(min(refusal.exit_code for _, refusal in refused))

    def flush(self) -> None:
        self.outlets.flush()

    def _selected(self, value: Any) -> Any:
        if not (given := self._flags.get("fields")):
            return value
        from beadlog.cli.flags.selection import may_hold_issues, selected

        if not may_hold_issues(value):
            self.no_effect("--fields", "on an answer that holds no issue")
        elif self.columns:
            self.columns = given.split(",")
        return selected(value, given.split(","))

    def _document(self, value: Any, beside: dict[str, Any] | None = None) -> None:
        if self.columns:
            self._table(value)
            return
        if _has_envelope():
            value = {"data": value, **(beside or {})}
        if isinstance(value, dict):
            if isinstance(value.get("schema_version"), str):  # A user's key, as in `kv list`.
                self.warn("your key schema_version shows in JSON only with BD_JSON_ENVELOPE=1")
            value = dict(sorted({**value, "schema_version": SCHEMA_VERSION}.items()))
        self._has_answered = True
        self._json_text(json.format(_encode(value), indent=2))

    def _table(self, rows: Sequence[Mapping[str, Any]]) -> None:
        from beadlog.cli.render.table import as_csv

        text = as_csv(rows, self.columns, self.warn)
        if self.is_terminal:
            self.raw(text.removeprefix("\ufeff").replace("\r\n", "\n"))
            return
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(newline="")  # Or Windows would double each row's return.
        self.raw(text)

    def _json_text(self, encoded: bytes, end: str = "\n") -> None:
        text = encoded.decode() + end
        self.outlets.write(sys.stdout, terminal.visible_json(text) if self.is_terminal else text)

    def _lines(self, stream: TextIO | None, lines: Sequence[str]) -> None:
        is_coloured = self.is_coloured and terminal.is_terminal(stream)
        rendered = (terminal.render(line, is_coloured=is_coloured) + "\n" for line in lines)
        self.outlets.write(stream, "".join(rendered))

    def _complain(self, message: str, hint: str) -> None:
        with suppress(OSError, Failure):
            self.note(f"{self.paint('Error:', 'red')} {message}")
            if hint:
                self.note(f"Hint: {hint}")
            self.flush()


def _has_envelope() -> bool:
    return os.environ.get("BD_JSON_ENVELOPE") == "1"


def _encode(value: Any) -> bytes:
    try:
        return json.encode(value)
    except UnicodeEncodeError:
        # Only an echo of an argument that is not UTF-8 can hold half a surrogate pair.
        import json as lenient

        return lenient.dumps(value, default=str, ensure_ascii=False).encode(errors="replace")
