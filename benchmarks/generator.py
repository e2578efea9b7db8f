"""A seeded bd export of any size, shaped like the median of 30 public exports.

That is: 77% closed, 0.6 dependencies an issue, few comments, and descriptions whose sizes follow
those of recent exports (median 783 bytes, 90th percentile 2,159).
"""

import math
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import json

PREFIX = "bench"
LABELS = [f"area-{number}" for number in range(30)]
PEOPLE = [f"agent-{number}" for number in range(20)]
RARE_WORD = "zeppelin"
"""In one title of each 5,000, so that a search for it reads to the end."""

_START = datetime(2025, 1, 1, tzinfo=UTC)
_SPAN = timedelta(days=600)
_STATUSES = {"closed": 77.0, "open": 21.5, "in_progress": 1.0, "deferred": 0.5}
_TYPES = {"task": 72, "bug": 11, "feature": 9, "epic": 7, "chore": 1}
_PRIORITIES = {2: 59, 1: 21, 3: 11, 0: 7, 4: 2}
_NEIGHBOURHOOD = 200


def issue_id(number: int) -> str:
    # An odd multiplier that 3 does not divide permutes the ids, which then look like hashes.
    value, digits = number * 48_271_001_237 % 36**7, "0123456789abcdefghijklmnopqrstuvwxyz"
    return f"{PREFIX}-" + "".join(digits[value // 36**place % 36] for place in range(7))


class Generator:
    def __init__(self, seed: int = 1) -> None:
        self._random = draw = random.Random(seed)
        words = [
            "".join(draw.choices("etaoinshrdlucmfw", k=draw.randint(2, 9))) for _ in range(4000)
        ]
        self._prose = " ".join(draw.choices(words, k=200_000))

    def issues(self, count: int) -> Iterator[dict[str, Any]]:
        epics: list[int] = []
        for number in range(count):
            record = self._issue(number, _START + _SPAN * number / count)
            if edges := self._edges(number, record, epics):
                record["dependencies"] = edges
            if record["issue_type"] == "epic":
                epics.append(number)
            yield record

    def _issue(self, number: int, created: datetime) -> dict[str, Any]:
        draw, updated = self._random, _stamp(created + timedelta(hours=5))
        record: dict[str, Any] = {
            "id": issue_id(number),
            "title": self._text(42, 83)[:200] + (f" {RARE_WORD}" if number % 5000 == 500 else ""),
            "description": self._text(783, 2159),
            "status": self._pick(_STATUSES),
            "priority": self._pick(_PRIORITIES),
            "issue_type": self._pick(_TYPES),
            "owner": "owner@example.com",
            "created_at": _stamp(created),
            "created_by": draw.choice(PEOPLE),
            "updated_at": updated,
        }
        if record["status"] == "closed":
            record |= {"closed_at": updated, "close_reason": self._text(63, 316)}
        if record["status"] == "in_progress" or draw.random() < 0.12:
            record["assignee"] = draw.choice(PEOPLE)
        if draw.random() < 0.106:
            record["notes"] = self._text(315, 1191)
        if draw.random() < 0.101:
            record["labels"] = sorted(draw.sample(LABELS, draw.choice((1, 2, 2, 4))))
        if draw.random() < 0.026:
            about = {"issue_id": record["id"], "author": draw.choice(PEOPLE), "created_at": updated}
            record["comments"] = [about | {"text": self._text(294, 1191)} for _ in range(2)]
        return record

    def _edges(self, number: int, record: dict[str, Any], epics: list[int]) -> list[dict[str, str]]:
        """Edges point at recent beads, as real ones do, and so never form a cycle."""
        draw, targets = self._random, {}
        if number and draw.random() < 0.28:
            earlier = draw.randrange(max(0, number - _NEIGHBOURHOOD), number)
            if earlier not in epics[-_NEIGHBOURHOOD:] and record["issue_type"] != "epic":
                targets[earlier] = "blocks"
        if number and draw.random() < 0.06:
            targets[number - 1] = "discovered-from"
        if epics and record["issue_type"] != "epic" and draw.random() < 0.32:
            targets[draw.choice(epics[-5:])] = "parent-child"
        about = {"issue_id": record["id"], "created_at": record["created_at"], "metadata": "{}"}
        return [about | {"depends_on_id": issue_id(n), "type": kind} for n, kind in targets.items()]

    def _text(self, median: int, ninetieth: int) -> str:
        spread = math.log(ninetieth / median) / 1.2816
        size = min(int(self._random.lognormvariate(math.log(median), spread)), 30_000) + 4
        start = self._random.randrange(len(self._prose) - size)
        return self._prose[start : start + size].strip()

    def _pick(self, weights: dict[Any, Any]) -> Any:
        return self._random.choices(list(weights), list(weights.values()))[0]


def write_export(path: Path, count: int, seed: int = 1) -> None:
    with path.open("wb") as file:
        file.writelines(json.encode(record) + b"\n" for record in Generator(seed).issues(count))


def _stamp(moment: datetime) -> str:
    return moment.isoformat()[:19] + "Z"
