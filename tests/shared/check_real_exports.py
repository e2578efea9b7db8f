"""Real exports survive an import. They are compared with the standard library's parsers alone."""

import gzip
import json
import os
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.jsonl_lines import event_count

FOLDER = Path(os.environ["SHARED"]) / "data" / "exports"
NAMES = (
    "abacus-2026-04 beads-2026-02 coolprop-2026-06 gastown-2025-12 portarium-2026-05 relay-2026-02"
)
OTHER_SPELLINGS = {"body": "description", "closeReason": "close_reason"} | {
    f"{name}At": f"{name}_at" for name in ("created", "updated", "closed")
}
COMPARED_APART = {"dependencies", "blockedBy", "parent", "comments", "labels"}
DERIVED = {"dependency_count", "dependent_count", "comment_count"}


def parsed(data):
    return [json.loads(line) for line in data.split("\n") if line]


def utc(text):
    return datetime.fromisoformat(text).astimezone(UTC).replace(microsecond=0)


def edges(record):
    found = {(e["depends_on_id"], e["type"]) for e in record.get("dependencies", ())}
    found |= {(target, "blocks") for target in record.get("blockedBy", ())}
    return found | ({(record["parent"], "parent-child")} if "parent" in record else set())


def comments(record):
    remarks = record.get("comments", ())
    return Counter((str(c["id"]), c["author"], c["text"], utc(c["created_at"])) for c in remarks)


def assert_kept(source, ours):
    until = source.get("defer_until")
    if source["status"] == "deferred" and until and utc(until) <= datetime.now(UTC):
        source = source | {"status": "open", "defer_until": None}
    for key, value in source.items():
        if key in COMPARED_APART | DERIVED:
            continue
        if key in OTHER_SPELLINGS and OTHER_SPELLINGS[key] not in source:
            key = OTHER_SPELLINGS[key]
        if key == "priority":
            assert ours[key] == int(str(value).lstrip("P"))
        elif not value:
            assert not ours.get(key), key
        elif key.endswith("_at") or key == "defer_until":
            assert utc(ours[key]) == utc(value), key
        else:
            assert ours[key] == value, key
    assert ours.get("labels", []) == sorted(source.get("labels", []))
    assert comments(ours) == comments(source)
    assert edges(ours) == edges(source)
    kept = {(e["depends_on_id"], e["type"]): e for e in ours.get("dependencies", ())}
    for edge in source.get("dependencies", ()):
        twin = kept[edge["depends_on_id"], edge["type"]]
        assert utc(twin["created_at"]) == utc(edge["created_at"])
        assert twin.get("created_by", "") == edge.get("created_by", "")
        assert twin["metadata"] == (edge.get("metadata") or "{}")


@pytest.mark.parametrize("name", NAMES.split())
def test_nothing_is_lost_and_nothing_is_added_twice(team, bd, name):
    path = FOLDER / f"{name}.jsonl.gz"
    data = gzip.decompress(path.read_bytes())
    bd.run("import", path)

    live = [record for record in parsed(data.decode()) if record.get("status") != "tombstone"]
    ours = {each.get("id") or each["key"]: each for each in parsed(bd.run("export", "--all"))}
    assert len(ours) == len(live) > 400
    for source in live:
        if source.get("_type") == "memory":
            assert ours[source["key"]] == source
        else:
            assert_kept(source, ours[source["id"]])
    assert sum(file.stat().st_size for file in bd.beads.rglob("*.seg")) <= 1.5 * len(data)

    before = event_count(bd)
    bd.run("import", path)
    for flags in ((), ("--all",)):
        first, copy = bd.run("export", *flags), team.project(f"copy{len(flags)}")
        copy.run("import", "-", stdin=first)
        assert copy.run("export", *flags) == first
        bd.run("import", "-", stdin=first)
    assert event_count(bd) == before


def test_a_second_clone_reaches_the_same_ready_work_by_sync_alone(team):
    first, second = team.clone("first"), team.clone("second")
    first.run("import", FOLDER / "coolprop-2026-06.jsonl.gz")
    first.run("sync")
    second.run("sync")
    ready = first.json("ready", "-n", "0")
    assert len(ready) > 50
    assert second.json("ready", "-n", "0") == ready
    assert second.run("export", "--all") == first.run("export", "--all")
