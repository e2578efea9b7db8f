from datetime import UTC, datetime, timedelta

import pytest

from beadlog.cli.flags.times import parse_duration, parse_time
from beadlog.eventstore.errors import Refusal

SATURDAY = datetime(2026, 1, 31, 12, 0)


@pytest.mark.parametrize(
    ("text", "local"),
    [
        ("+6h", "2026-01-31 18:00"),
        ("-2d", "2026-01-29 12:00"),
        ("1w", "2026-02-07 12:00"),
        ("+1m", "2026-03-03 12:00"),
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
    "text", ["", "soon", "01/02/2026", "2026-02-30", "5", "+99999999y", "tomorrow or so", "+1.5d"]
)
def test_what_is_not_plainly_a_time_is_refused(text):
    with pytest.raises(Refusal, match="invalid --due"):
        parse_time(text, "--due", now=SATURDAY)


def test_in_a_duration_m_is_minutes():
    assert parse_duration("1h30m") == parse_duration("1.5h") == timedelta(minutes=90)
    for text in ("10", "1d", "-1s", "9" * 18 + "h"):
        with pytest.raises(Refusal):
            parse_duration(text)
