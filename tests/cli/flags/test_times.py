from datetime import UTC, datetime, timedelta

import pytest

from beadlog.cli.flags.times import parse_time
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.durations import parse_duration

SATURDAY = datetime(2026, 1, 31, 12, 0)


@pytest.mark.parametrize(
    ("text", "local"),
    [
        ("+6h", "2026-01-31 18:00"),
        ("-2d", "2026-01-29 12:00"),
        ("1w", "2026-02-07 12:00"),
        ("+1m", "2026-03-03 12:00"),
        ("+1mo", "2026-03-03 12:00"),
        ("-5min", "2026-01-31 11:55"),
        ("-1h30m", "2026-01-31 10:30"),
        ("+1.5d", "2026-02-02 00:00"),
        ("-1y", "2025-01-31 12:00"),
        ("2026-03-01", "2026-03-01 00:00"),
        ("2026-03-01 09:30:00", "2026-03-01 09:30"),
        ("in 3 days", "2026-02-03 12:00"),
        ("2 hours ago", "2026-01-31 10:00"),
        ("tomorrow", "2026-02-01 12:00"),
        ("Yesterday", "2026-01-30 12:00"),
        ("tomorrow at 9am", "2026-02-01 09:00"),
        ("next monday", "2026-02-02 12:00"),
    ],
)
def test_each_spelling_of_a_time(text, local):
    assert parse_time(text, now=SATURDAY) == datetime.fromisoformat(local).astimezone()


def test_a_zone_that_is_given_counts():
    assert parse_time("2026-03-01t09:00:00+02:00") == datetime(2026, 3, 1, 7, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["", "soon", "01/02/2026", "2026-02-30", "5", "+99999999y", "tomorrow or so", "+1.5y"]
)
def test_what_is_not_plainly_a_time_is_refused(text):
    with pytest.raises(Refusal, match="invalid --due"):
        parse_time(text, "--due", now=SATURDAY)


def test_in_a_duration_m_is_minutes():
    assert parse_duration("1h30m") == parse_duration("1.5h") == timedelta(minutes=90)
    for text in ("10", "1M", "1y", "", "-1s", "9" * 18 + "h"):
        with pytest.raises(Refusal):
            parse_duration(text)


@pytest.mark.parametrize("duration", ["90m", "90min", "1h30m", "1d", "1.5D", "2w", "500ms"])
def test_every_flag_and_key_takes_every_duration(bd, duration):
    bd.run("update", bd.create("Held", "--id", "t-a"), "--claim")
    bd.run("bookbag", "submit", "t-a", "--output", "Done")
    bd.run("bookbag", "reject", "t-a", "--reason", "No")
    for command in (
        "heartbeat t-a --ttl",
        "reclaim --older-than",
        "purge --older-than",
        "stale --days",
        "mol wisp gc --age",
        "gate create --blocks t-a --type timer --timeout",
        "gate discover --max-age",
        "bookbag wait t-a --for decision --timeout",
        "config set export.interval",
        "config set sync.timeout",
    ):
        bd.run(*command.split(), duration)


def test_hours_ago_are_no_call_for_help(bd):
    issue = bd.create("New")
    assert [entry["IssueID"] for entry in bd.json("diff", "-1h")] == [issue]
    assert bd.run("diff", "-h").startswith("Usage")


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("list --created-after -5m", "counts months; write -5min or -5mo"),
        ("query created>5m", "counts months"),
        ("list --created-after 2d", "lies in the future; for that long ago, write -2d"),
        ("log --since 2d", "lies in the future"),
        ("list --at 2d", "lies in the future"),
        ("stale --days 0", "every issue counts as stale"),
    ],
)
def test_a_time_that_may_not_mean_what_it_seems_gets_a_warning(bd, command, warning):
    result = bd.attempt(*command.split())
    assert result.code == 0 and warning in result.err


def test_a_clear_time_gets_no_warning(bd):
    issue = bd.create("New")
    for flags in ("--created-after -5min", "--created-after -1mo", "--created-before +2d"):
        result = bd.attempt("list", *flags.split())
        assert issue in result.out and not result.err
