"""What listings share: how many rows they give, and how they say that there are more."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click
from msgspec import Struct

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.queries import records

if TYPE_CHECKING:
    from beadlog.cli.app import App
    from beadlog.projections.tracker.shapes import Issue

TERMINAL_ROWS, AGENT_ROWS = 50, 20

brief_flag = click.option("--brief", is_flag=True, help="Leave the long texts out of the JSON.")
offset_flag = click.option(
    "--offset", type=click.IntRange(0), default=0, help="Pass over this many first."
)
max_rows_flag = click.option(
    "--max-rows", type=click.IntRange(0), help="Exit 2 rather than give more rows than this."
)


class TooManyRows(Refusal):
    exit_code = 2


class Page(Struct, frozen=True):
    rows: list[Issue]
    is_cut: bool
    offset: int = 0

    @property
    def notice(self) -> str:
        from beadlog.projections.values.nouns import counted

        shown = counted(len(self.rows), "issue")
        which = f"{shown} after the first {self.offset}" if self.offset else f"the first {shown}"
        return f"Showing {which}; more match. Use --limit 0 to see all."

    @property
    def brief(self) -> Page:
        return Page(list(map(records.brief, self.rows)), self.is_cut, self.offset)

    def note_if_cut(self, app: App) -> None:
        """On standard error, since standard output is for a program."""
        if self.is_cut:
            app.output.note(self.notice)


def limit_flag(default: int | None = None) -> Callable[[Any], Any]:
    help_text = "At most this many; 0 for all."
    return click.option("-n", "--limit", type=click.IntRange(0), default=default, help=help_text)


def sort_flags(function: Any) -> Any:
    orders = "priority, created, updated, closed, status, id, title, type or assignee."
    function = click.option("-r", "--reverse", is_flag=True, help="In the other order.")(function)
    return click.option("--sort", help=orders)(function)


def default_limit(app: App, *, wants_all: bool = False) -> int:
    """A program gets every row, since it would not notice that some were missing."""
    if wants_all or not app.output.is_terminal:
        return 0
    is_agent = os.environ.get("BD_AGENT_MODE") == "1" or os.environ.get("CLAUDE_CODE")
    return AGENT_ROWS if is_agent else TERMINAL_ROWS


def fetch_page(
    fetch: Callable[[int | None], list[Issue]],
    limit: int,
    max_rows: int | None = 0,
    offset: int = 0,
) -> Page:
    """Ask for one row too many, to learn whether there are more without counting them."""
    most = _configured_max_rows() if max_rows is None else max_rows
    bound = min(filter(None, (limit, most)), default=0)
    rows = fetch(offset + bound + 1 if bound and offset + bound < 1 << 62 else None)[offset:]
    page = Page(rows[: limit or None], 0 < limit < len(rows), offset)
    refuse_too_many(len(page.rows), most)
    return page


def refuse_too_many(count: int, max_rows: int | None) -> None:
    most = _configured_max_rows() if max_rows is None else max_rows
    if 0 < most < count:
        raise TooManyRows(
            f"too many rows: more than {most} match",
            hint="ask for fewer, or raise --max-rows (BEADS_MAX_ROWS)",
        )


def without(rows: list[Issue], names: Sequence[str]) -> list[Any]:
    return [{key: value for key, value in row.items() if key not in names} for row in rows]


def _configured_max_rows() -> int:
    setting = os.environ.get("BEADS_MAX_ROWS", "").strip() or "0"
    if not setting.isdecimal() or len(setting) > 18:
        raise Refusal(f"invalid BEADS_MAX_ROWS {setting[:40]!r}", hint="give a number, or 0")
    return int(setting)
