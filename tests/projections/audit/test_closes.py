"""Closed beads, by what the bookbag said when they were closed."""

import json

from beadlog.projections.audit.closes import closes


def standings(bd):
    with bd.open() as workspace:
        return {c["id"]: (c["said"], c["says_now"]) for c in closes(workspace)}


def submit(bd, id, *flags):
    bd.run("bookbag", "submit", id, "--output", "Done", *flags)


def accept(bd, id, *flags):
    for judge in ("cto", "coo"):
        bd.run("bookbag", "verdict", id, "--judge", judge, "--verdict", "PASS", *flags)
    bd.run("bookbag", "accept", id, *flags)


def test_each_close_is_filed_under_what_was_said_then(bd):
    ids = ["t-good", "t-pushed", "t-bad", "t-early", "t-unseen", "t-late", "t-open"]
    for id in ids:
        bd.create(id, "--id", id)
    for id in ids[:4]:
        submit(bd, id)
    accept(bd, "t-good")
    bd.run("bookbag", "accept", "t-pushed", "--override", "--reason", "Urgent")
    bd.run("bookbag", "reject", "t-bad")
    bd.run("close", *ids[:5])
    bd.run("update", "t-late", "--status", "closed")
    accept(bd, "t-early")
    submit(bd, "t-late")
    submit(bd, "t-good")
    bd.run("close", bd.create("Wisp", "--ephemeral"))
    bd.run("close", gone := bd.create("Deleted"))
    bd.run("delete", gone, "--force")

    assert list(standings(bd).items()) == [
        ("t-bad", ("rejected", "rejected")),
        ("t-early", ("pending", "accepted")),
        ("t-pushed", ("overridden", "overridden")),
        ("t-unseen", ("never_submitted", "never_submitted")),
        ("t-late", ("never_submitted", "pending")),
        ("t-good", ("accepted", "pending")),
    ]


def test_the_judgment_follows_a_rename_and_does_not_pass_to_the_next_holder_of_the_id(bd):
    bd.create("First", "--id", "t-a")
    submit(bd, "t-a")
    accept(bd, "t-a")
    bd.run("rename", "t-a", "t-b")
    bd.create("Second", "--id", "t-a")
    bd.run("close", "t-a", "t-b")
    submit(bd, "t-a")

    assert standings(bd) == {"t-b": ("accepted", "accepted"), "t-a": ("never_submitted", "pending")}


def test_the_last_close_counts_and_the_past_shows_the_one_before(bd):
    bd.create("Work", "--id", "t-a")
    submit(bd, "t-a")
    bd.run("close", "t-a", "--actor", "ben")
    first = bd.json("log", "-n", 1)[0]["hash"]
    bd.run("reopen", "t-a")
    accept(bd, "t-a")
    bd.run("close", "t-a", "--actor", "ana")

    with bd.open() as workspace:
        (now,), (then,) = closes(workspace), closes(workspace.at(first))
    assert (now["said"], now["closed_by"]) == ("accepted", "ana")
    assert (then["said"], then["closed_by"], then["event"]) == ("pending", "ben", first)


def test_an_acceptance_in_another_namespace_does_not_hide_a_rejection(bd):
    bd.create("Work", "--id", "t-a")
    submit(bd, "t-a", "--repo", "api")
    bd.run("bookbag", "reject", "t-a", "--repo", "api")
    submit(bd, "t-a")
    accept(bd, "t-a")
    bd.run("close", "t-a")

    assert standings(bd) == {"t-a": ("rejected", "rejected")}


def test_imported_dates_count_only_for_imported_closes(bd, tmp_path):
    bd.create("Closed here", "--id", "t-here")
    bd.run("close", "t-here")
    closed_on = {"t-before": "2025-01-01T00:00:00Z", "t-after": "2025-03-01T00:00:00Z"}
    lines = (
        json.dumps({"id": id, "title": id, "status": "closed", "closed_at": time})
        for id, time in closed_on.items()
    )
    bd.run("import", "-", stdin="\n".join(lines))
    (folder := tmp_path / "bags").mkdir()
    for id in (*closed_on, "t-here"):
        record = {"bead": id, "cto_verdict": "PASS", "coo_verdict": "PASS", "accepted": True}
        (folder / f"{id}.json").write_text(
            json.dumps(record | {"timestamp": "2025-02-01T00:00:00Z"})
        )
    bd.run("bookbag", "import", folder)

    assert standings(bd) == {
        "t-before": ("never_submitted", "accepted"),
        "t-here": ("never_submitted", "accepted"),
        "t-after": ("accepted", "accepted"),
    }
