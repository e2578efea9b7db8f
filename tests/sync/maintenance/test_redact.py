import json

import pytest

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.store import Surroundings
from beadlog.projections.audit.redaction import redact
from beadlog.sync.files import auto_export
from tests.projections.audit.story import SECRET
from tests.sync.remote_tools import reachable_bytes


def files_with_secret(clone):
    files = (path for path in clone.beads.rglob("*") if path.is_file())
    return sorted(path.name for path in files if SECRET.encode() in path.read_bytes())


def is_reachable(repository):
    return SECRET.encode() in reachable_bytes(repository)


def newest(clone):
    return clone.json("log", "-n1")[0]["hash"]


def checkpoint(clone):
    with clone.open() as workspace:
        store = workspace.tracker_store
        store.exclusively(lambda view: store.save_checkpoint())


def test_a_pasted_token_is_taken_back_from_every_clone_and_the_remote(team, monkeypatch):
    monkeypatch.setattr(auto_export, "AT_ONCE_ISSUES", 10)
    ana, ben = team.clone("ana"), team.clone("ben")
    for clone in team.clones:
        clone.run("config", "set", "export.auto", "true")
    bug = ana.create("Login fails")
    ana.run("remember", "my private note")
    with ana.open() as workspace:
        workspace.tracker.comment(bug, f"use {SECRET} to log in")
    leak = newest(ana)
    ana.run("update", bug, "--priority", 1)
    assert "private note" not in ana.run("export")
    team.sync()
    for clone in team.clones:
        checkpoint(clone)
        assert {"issues.jsonl", "tracker.checkpoint"} < set(files_with_secret(clone))
    monkeypatch.setattr(auto_export, "AT_ONCE_ISSUES", 0)

    said = ana.run("redact", leak[:10], "--reason", "pasted token")

    assert "on the remote origin" in said and "--purge" in said and "other clones" in said
    assert SECRET not in said and files_with_secret(ana) == []
    assert is_reachable(team.remote) and is_reachable(ana.path)

    assert ana.json("redact", leak, "--reason", "again", "--purge")["purged"] == ["origin"]
    assert not is_reachable(team.remote) and not is_reachable(ana.path)

    ben.run("sync")
    assert files_with_secret(ben) == [] and not is_reachable(ben.path)
    assert not is_reachable(team.remote)
    assert ben.json("verify") == ana.json("verify") == ana.json("verify", "origin")
    assert ben.show(bug)["comments"][0]["text"] == "[redacted]"
    assert SECRET not in ben.run("show", bug, "--at", leak) + ben.run("events", "export")
    _, comment, _, redaction = ben.json("log", bug)
    assert comment["redacted"] and "text" not in comment
    assert (redaction["body"], redaction["text"]) == ({"event": leak}, {"reason": "pasted token"})


def test_in_server_mode_others_get_the_redaction_at_once_and_the_server_is_purged(team, postgres):
    ana, ben, url = team.project("ana"), team.project("ben"), postgres.url()
    ana.run("server", "use", url), ben.run("server", "use", url)
    bug = ana.create("Bug", "-d", SECRET)
    leak = newest(ben)

    def is_on_server():
        database = url.rpartition("/")[2]
        query = (
            "SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns"
        )
        columns = postgres.execute(
            database, f"{query} WHERE data_type = 'bytea' AND table_schema !~ '^pg_'"
        )
        rows = (
            postgres.execute(database, f"SELECT {name} FROM {table}") for table, name in columns
        )
        return any(SECRET.encode() in (value or b"") for found in rows for (value,) in found)

    assert f"on the remote {url}" in ana.run("redact", leak, "-r", "token")
    assert ben.show(bug)["title"] == "[redacted]" and files_with_secret(ben) == []
    assert is_on_server()
    assert ana.json("redact", leak, "-r", "token", "--purge")["purged"] == [url]
    assert not is_on_server()


def test_the_text_leaves_torn_tails_and_the_wal_of_a_cache_that_is_open(bd):
    bd.create("Bug", "--id", "t-a")
    with bd.open() as dashboard:
        dashboard.tracker.comment("t-a", SECRET)
        dashboard.tracker_store.exclusively(lambda view: dashboard.tracker_store.save_checkpoint())
        leak = newest(bd)
        with open(bd.beads / "log/tracker/own-000001.seg", "ab") as segment:
            segment.write(SECRET.encode())
        bd.create("Work goes on")
        endings = {name.rpartition(".")[2] for name in files_with_secret(bd)}
        assert endings == {"seg", "torn", "checkpoint-wal"}

        bd.run("redact", leak, "-r", "token")

        assert dashboard.tracker.comments("t-a")[0]["text"] == "[redacted]"
    assert files_with_secret(bd) == []


def test_repeats_files_and_labels_are_named_and_text_takes_all_repeats(bd):
    bd.create("Bug", "--id", "t-a", "-d", f"key: {SECRET}")
    leak = newest(bd)
    bd.run("update", "t-a", "-d", f'the "key" is {SECRET}, it seems')
    edit = newest(bd)
    bd.run("bookbag", "submit", "t-a", "--output", f"export KEY={SECRET}")
    submission = newest(bd)
    bd.run("export", "-o", ".beads/by-hand.jsonl")
    bd.run("update", "t-a", "--add-label", SECRET)

    first = bd.json("redact", leak, "-r", "token")

    assert first["redacted"] == [leak] and SECRET not in json.dumps(first)
    assert [each["hash"] for each in first["repeats"]] == [edit, submission]
    assert [each["type"] for each in first["unerasable"]] == ["bead.labelled"]
    assert first["files"] == [str(bd.beads / "by-hand.jsonl")]

    second = bd.json("redact", leak, "-r", "token", "--text", "-", stdin=SECRET + "\n")

    assert second["redacted"] == [leak, edit, submission]
    assert bd.show("t-a")["description"] == "[redacted]"
    assert SECRET not in bd.run("bookbag", "show", "t-a", "--json")
    assert bd.json("verify")["ok"]


@pytest.mark.parametrize("is_synced_first", [True, False])
def test_both_copies_of_a_double_import_go(team, is_synced_first):
    ana, ben = team.clone("ana"), team.clone("ben")
    time = "2026-01-01T00:00:00Z"
    comment = {"id": 1, "author": "x", "text": SECRET, "created_at": time}
    record = {"id": "t-a", "title": "Bug", "created_at": time, "comments": [comment]}
    (export := team.root / "old.jsonl").write_text(json.dumps(record))
    ana.run("import", export), ben.run("import", export)
    leak = newest(ana)
    if not is_synced_first:
        ana.run("redact", leak, "-r", "token")
    team.sync()
    if not is_synced_first:
        assert f"bd redact {leak[:12]}" in ana.json("verify")["notes"][0]

    assert len(ana.json("redact", leak, "-r", "token")["redacted"]) == 2

    team.sync()
    assert files_with_secret(ana) == files_with_secret(ben) == []
    assert ben.json("verify")["notes"] == []


def test_a_memory_and_a_wisp_can_be_redacted(bd):
    bd.run("remember", SECRET, "--key", "deploy")
    memory, wisp = newest(bd), bd.create("Patrol", "--ephemeral", "-d", SECRET)

    assert len(bd.json("redact", memory, "-r", "token", "--text", SECRET)["redacted"]) == 2

    assert files_with_secret(bd) == [] and bd.show(wisp)["title"] == "[redacted]"
    assert bd.json("verify")["ok"]


def test_a_secret_does_not_stay_in_the_key_of_a_memory_that_was_forgotten_or_replaced(bd):
    key = bd.json("remember", "The password is Hunter-22")["key"]
    leak = newest(bd)
    bd.run("forget", key)
    forgotten = newest(bd)
    bd.run("remember", "Ask Ana", "--key", key)
    replaced = newest(bd)

    result = bd.json("redact", leak, "-r", "private")

    assert result["redacted"] == [leak, forgotten]
    assert [entry["hash"] for entry in result["repeats"]] == [replaced]
    bd.run("forget", key)
    assert bd.json("verify")["notes"] == []


def test_an_erasure_that_fails_hides_the_text_and_a_rerun_finishes_it(bd):
    class FullDisk(Disk):
        def replace(self, path, data):
            raise OSError(28, "No space left on device")

    bd.create("Bug", "--id", "t-a", "-d", SECRET)
    leak = newest(bd)
    with bd.open(surroundings=Surroundings(disk=FullDisk())) as workspace:  # noqa: SIM117
        with pytest.raises(StorageFailure):
            redact(workspace, leak, "token")

    for command in (["log"], ["log", "t-a"], ["show", "t-a", "--at", leak], ["history", "t-a"]):
        assert SECRET not in bd.run(*command, "--json")
    assert "its text is still stored" in bd.json("verify")["notes"][0]
    assert bd.json("redact", leak, "-r", "token")["already_redacted"]
    assert files_with_secret(bd) == []


def test_a_purge_that_fails_leaves_the_redaction_standing(bd, team):
    bd.git("remote", "add", "origin", team.root / "gone.git")
    bd.create("Bug", "-d", SECRET)

    assert "redacted here, but not beyond this clone" in bd.fails(
        "redact", newest(bd), "-r", "x", "--purge"
    )
    assert files_with_secret(bd) == []


def test_a_refused_redaction_changes_nothing(bd):
    bd.create("Bug", "--id", "t-a", "-d", SECRET)
    leak = newest(bd)
    bd.run("update", "t-a", "--claim")
    before = bd.json("log")

    for arguments, complaint in [
        ([newest(bd), "-r", "x"], "has no free text"),
        ([leak, "-r", " "], "needs a reason"),
        ([leak, "-r", f"remove {SECRET}"], "the reason repeats"),
        ([leak, "-r", "x", "--text", "something else"], "does not contain"),
        ([leak, "-r", "x", "--text", ""], "too short"),
        ([leak, "-r", "x", "--purge", "--remote", "nowhere"], "no remote called"),
        ([leak, "-r", "x", "--readonly"], "read-only"),
        (["t-a", "-r", "x"], "is not an event's hash"),
        (["abcdef123", "-r", "x"], "no event here"),
    ]:
        assert complaint in bd.fails("redact", *arguments)
    assert bd.json("log") == before
