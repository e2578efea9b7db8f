"""An import that is too large for memory, and too long to keep other writers out."""

import pytest

import beadlog
from beadlog.sync.files import record_spool
from tests.jsonl_lines import FEBRUARY, MARCH, edge, event_count, exported, issue, jsonl, load
from tests.paused_import import SMALL_LIMITS, finish, paused_import

MANY = [issue(f"t-{n}", dependencies=[edge(f"t-{n + 1}")] if n % 2 else None) for n in range(1, 61)]


def write(tmp_path, *records):
    (path := tmp_path / "many.jsonl").write_text(jsonl(*records))
    return path


def shrink_limits(monkeypatch):
    for limit in SMALL_LIMITS:
        monkeypatch.setattr(*limit)


@pytest.mark.parametrize("flags", [(), ("--dedup",), ("--allow-stale",), ("--dry-run",)])
def test_a_bulk_import_gives_what_a_small_one_gives(team, monkeypatch, flags):
    comment = {"author": "ana", "text": "Seen", "created_at": FEBRUARY}
    earlier = (
        issue("t-1", updated_at=MARCH),
        issue("t-2", labels=["old"]),
        issue("t-3", ephemeral=True, labels=["kept"]),
        issue("t-old", title="About t-50", dependencies=[edge("t-40")]),
    )
    records = (
        *MANY,
        issue("t-2", title="Newer", updated_at=FEBRUARY, dependencies=[edge("t-wisp")]),
        issue("t-3", updated_at=FEBRUARY),
        issue("t-30", comments=[comment], updated_at="2019-01-01T00:00:00Z", comment_count=2),
        issue("t-31", status="tombstone", deleted_at=MARCH),
        issue("t-wisp", ephemeral=True, metadata={"big": 2**70}, odd="key"),
        issue(None, title="Nameless", status="odd"),
        {"_type": "memory", "key": "shed", "value": "Under the pot"},
    )

    def outcome(name):
        load(clone := team.project(name), *earlier)
        report = load(clone, *records, flags=flags)
        assert clone.json("verify")["ok"]
        return report, clone.run("export", "--all"), event_count(clone)

    small = outcome("small")
    shrink_limits(monkeypatch)
    assert outcome("bulk") == small


def test_what_others_do_during_an_import_stands(bd, tmp_path):
    load(bd, *map(issue, ("t-1", "t-2", "t-3", "t-4", "t-6")))
    newer = {"updated_at": FEBRUARY, "title": "From the file"}
    path = write(
        tmp_path,
        *MANY,
        issue("t-1", priority=0, **newer),
        issue("t-2", **newer),
        issue("t-3", status="in_progress", assignee="ben", dependencies=[edge("t-4")], **newer),
    )
    with paused_import(bd, path, "job") as importer:
        assert len(exported(bd)) == 5
        bd.run("update", "t-1", "--title", "From here")
        bd.run("delete", "t-2", "--force")
        bd.run("update", "t-3", "--claim", "--actor", "ana")
        bd.run("dep", "add", "t-4", "t-3")
        bd.create("Same id", "--id", "t-5")
        load(bd, MANY[9])
        report = finish(importer)

    now = exported(bd)
    assert (now["t-1"]["title"], now["t-1"]["priority"]) == ("From here", 0)
    assert "t-2" not in now
    assert (now["t-3"]["title"], now["t-3"]["assignee"]) == ("From the file", "ana")
    (suffixed,) = (id for id in now if id.startswith("t-5-"))
    assert (now["t-5"]["title"], now[suffixed]["title"]) == ("About t-5", "Same id")
    assert len(now) == 60
    assert report["shared_ids"] == ["t-5"]
    assert "while the import ran: t-5." in report["warnings"][0]
    assert {"t-1", "t-2", "t-3", suffixed} <= set(bd.ids("conflicts"))
    assert bd.json("dep", "cycles")
    assert bd.json("verify")["ok"]


@pytest.mark.parametrize("point", ["job", "landing"])
def test_a_killed_import_leaves_nothing(bd, tmp_path, point):
    before, path = bd.create("Before"), write(tmp_path, *MANY)
    with paused_import(bd, path, point):
        assert list(exported(bd)) == [before]

    assert list(exported(bd)) == [before]
    bd.create("After")
    assert bd.json("import", path)["created"] == 60
    assert len(exported(bd)) == 62
    assert bd.json("verify")["ok"]


def test_a_bulk_import_within_a_batch_is_part_of_it(bd, tmp_path, monkeypatch):

    shrink_limits(monkeypatch)
    path = write(tmp_path, *MANY)
    with beadlog.open(bd.path) as client:
        assert client.tracker.rehearse(lambda: client.import_file(path)).created == 60
    assert exported(bd) == {}


def test_a_temporary_folder_that_takes_nothing_is_named(bd, tmp_path, monkeypatch):
    monkeypatch.setattr(record_spool, "MEMORY_BYTES", 3000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))

    assert "TMPDIR" in bd.fails("import", write(tmp_path, *MANY))
    assert exported(bd) == {}
