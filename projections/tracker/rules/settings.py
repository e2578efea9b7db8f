"""Shared config, kv and memories, which all live under keys in the tracker's log."""

from beadlog.eventstore.event import Change
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import SettingChanged, setting_subject
from beadlog.projections.tracker.rules.values import check_text


def change_setting(
    board: Board,
    key: str,
    value: str | None,
    *,
    is_default: bool = False,
    is_asked_for: bool = False,
) -> list[Change]:
    """Set a key, or unset it with None. A default never replaces a value."""
    check_text("value", value or "")
    subject = setting_subject(key)
    present = board.state.settings.get(subject)
    if present is None:
        is_news = value is not None
    elif is_default:
        is_news = present.value is None and not present.is_chosen
    else:
        is_news = present.value != value or not present.is_chosen or bool(present.conflicts)
    text = {"key": key} if value is None else {"key": key, "value": value}
    body = SettingChanged(is_default, is_asked_for)
    return [Change(TRACKER, subject, body, text)] if is_news else []
