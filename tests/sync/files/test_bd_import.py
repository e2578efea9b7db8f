import pytest

from tests.jsonl_lines import (
    FEBRUARY,
    JANUARY,
    MARCH,
    edge,
    event_count,
    exported,
    issue,
    jsonl,
    load,
)

FUTURE = "2098-01-01T00:00:00Z"
REMARK = {"author": "zoe", "text": "Same", "created_at": FEBRUARY}


def test_odd_values_are_kept_and_reported(bd):
    lines = jsonl(
        issue("t-1", status="pending_review", phase="two"),
        issue("t-2", issue_type="convoy", dependencies=[edge("t-1", "haunts", metadata="")]),
        issue("t-3", status="tombstone"),
        issue("t-4", dependencies=[edge("t-3"), edge("t-4")]),
        {"_type": "memory", "key": "k", "value": "v"},
        {"_type": "sticker"},
    )
    assert bd.attempt("import", "-", stdin=lines) == (
        0,
        "",
        "Imported 3 issues and 1 memory from stdin\n"
        "  skipped 1 tombstones\n"
        "  skipped records of another kind: sticker (1)\n"
        "  skipped 1 invalid dependencies: t-4 -> t-4: depends on itself\n"
        "  kept 1 dependencies on absent issues: t-4 -> t-3\n"
        "  kept unknown statuses (see status.custom): pending_review (1)\n"
        "  kept unknown types (see types.custom): convoy (1)\n"
        "  kept unknown dependency types, blocking nothing: haunts (1)\n"
        "  kept unknown keys: phase (1)\n",
    )
    assert bd.ids("ready") == ["t-2", "t-4"]
    assert exported(bd)["t-1"]["phase"] == "two"


def test_an_old_export_does_not_reopen_an_issue_unless_told_to(bd):
    load(bd, issue("t-1"))
    bd.run("close", "t-1")
    assert load(bd, issue("t-1"))["stale_skipped_ids"] == ["t-1"]
    assert bd.show("t-1")["status"] == "closed"

    assert load(bd, issue("t-1"), flags=["--allow-stale"])["updated"] == 1
    assert bd.show("t-1").keys().isdisjoint({"closed_at", "close_reason"})
    assert bd.ids("ready") == ["t-1"]


def test_a_newer_record_replaces_fields_and_only_adds_the_rest(bd):
    load(bd, issue("t-1", description="Old", labels=["a"], comments=[REMARK]))
    report = load(bd, issue("t-1", title="New", labels=["b"], updated_at=MARCH))
    assert report["updated_issues"] == [{"id": "t-1", "changes": "description, title, labels"}]
    shown = bd.show("t-1")
    assert (shown["title"], shown["labels"], shown["updated_at"]) == ("New", ["a", "b"], MARCH)
    assert "description" not in shown
    assert shown["comment_count"] == 1


def test_at_the_same_time_local_fields_win(bd):
    load(bd, issue("t-1"))
    assert load(bd, issue("t-1", title="Other", labels=["a"]))["tie_kept_local_ids"] == ["t-1"]
    assert (bd.show("t-1")["title"], bd.show("t-1")["labels"]) == ("About t-1", ["a"])


def test_a_future_date_is_applied_once(bd):
    load(bd, issue("t-1", updated_at=FUTURE))
    bd.run("update", "t-1", "--title", "Mine")
    assert load(bd, issue("t-1", updated_at=FUTURE))["skipped"] == 1
    assert bd.show("t-1")["title"] == "Mine"


def test_an_undated_record_applies_until_the_issue_is_edited_here(bd):
    load(bd, issue("t-1", updated_at=None))
    load(bd, issue("t-1", updated_at=None, title="Second"))
    assert bd.show("t-1")["title"] == "Second"
    bd.run("update", "t-1", "--title", "Mine")
    load(bd, issue("t-1", updated_at=None, title="Third"))
    assert bd.show("t-1")["title"] == "Mine"


@pytest.mark.parametrize("updated_at", [JANUARY, FUTURE, None])
def test_what_was_removed_here_does_not_come_back(bd, updated_at):
    linked = issue("t-1", labels=["a"], dependencies=[edge("t-2")], updated_at=updated_at)
    load(bd, linked, issue("t-2"), issue("t-3"))
    bd.run("update", "t-1", "--remove-label", "a")
    bd.run("dep", "remove", "t-1", "t-2")
    bd.run("delete", "t-3", "--force")
    before = event_count(bd)
    report = load(bd, linked, issue("t-2"), issue("t-3", updated_at=FUTURE))
    assert report["deleted_skipped_ids"] == ["t-3"]
    assert event_count(bd) == before


def test_an_old_export_finds_a_renamed_issue_and_spares_the_next_holder_of_its_id(bd):
    load(bd, issue("t-1"))
    bd.run("rename", "t-1", "t-one")
    bd.create("Newcomer", "--id", "t-1")
    load(bd, issue("t-1", title="Later", updated_at=FUTURE))
    assert (bd.show("t-one")["title"], bd.show("t-1")["title"]) == ("Later", "Newcomer")


def test_another_stores_issue_under_the_same_id_stays_a_separate_issue(bd):
    bd.create("Ours", "--id", "t-1")
    assert load(bd, issue("t-1", uid="ab" * 16))["shared_ids"] == ["t-1"]
    assert sorted(each["title"] for each in bd.json("list")) == ["About t-1", "Ours"]


def test_a_dangling_edge_finds_its_issue_in_a_later_import(bd):
    waiting = issue("t-1", dependencies=[edge("t-2")])
    load(bd, waiting)
    assert bd.ids("ready") == ["t-1"]
    assert load(bd, waiting, issue("t-2"))["rebound_dependencies"] == 1
    assert bd.ids("ready") == ["t-2"]
    assert len(exported(bd)["t-1"]["dependencies"]) == 1


def test_records_in_another_schema_become_proper_issues(bd):
    load(
        bd,
        {"id": "t-1", "title": "A", "body": "Text", "priority": "P1", "createdAt": JANUARY}
        | {"blockedBy": ["t-2"], "status": "closed", "closeReason": "Done"},
        {"id": "t-2", "title": "B"},
    )
    first, second = bd.show("t-1"), bd.show("t-2")
    assert (first["description"], first["priority"], first["close_reason"]) == ("Text", 1, "Done")
    assert (first["created_at"], first["closed_at"]) == (JANUARY, "2020-01-01T10:00:01Z")
    assert first["dependencies"][0]["id"] == "t-2"
    assert (second["priority"], second["status"], second["issue_type"]) == (0, "open", "task")


def test_importing_twice_adds_no_event(bd):
    records = [
        issue("t-1", comments=[REMARK | {"id": 1}, REMARK | {"id": 2}, {"text": "Bare"}]),
        issue("t-2", status="in_progress", assignee="zoe", lease_expires_at=MARCH),
        issue("t-3", status="deferred", defer_until=FEBRUARY, dependencies=[edge("t-wisp-1")]),
        issue("t-wisp-1", ephemeral=True),
        *[{"title": "Nameless", "status": "closed"}] * 2,
        {"_type": "memory", "key": "k", "value": "v"},
    ]
    assert load(bd, *records)["created"] == 6
    before = event_count(bd)
    assert load(bd, *records)["unchanged"] == 6
    assert "tie_kept_local_ids" not in bd.json("import", "-", stdin=bd.run("export", "--all"))
    assert event_count(bd) == before
    assert [c["id"] for c in bd.show("t-1")["comments"]][1:] == ["1", "2"]


def test_a_dry_run_reports_the_same_and_stores_nothing(bd):
    before = event_count(bd)
    rehearsed = load(bd, issue("t-1"), flags=["--dry-run", "--readonly"])
    assert event_count(bd) == before
    assert rehearsed == load(bd, issue("t-1")) | {"dry_run": True}


def test_dedup_leaves_out_a_known_title_and_gives_its_edges_to_the_open_issue(bd):
    ours = bd.create("about T-1")
    report = load(bd, issue("t-1"), issue("t-2", dependencies=[edge("t-1")]), flags=["--dedup"])
    assert (report["ids"], report["dedup_skipped"]) == (["t-2"], 1)
    assert bd.json("blocked")[0]["blocked_by"] == [ours]


def test_a_wisp_that_was_promoted_elsewhere_is_promoted_here(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    load(ana, issue("t-1", ephemeral=True, labels=["kept"], comments=[REMARK]))
    load(ana, issue("t-1", updated_at=MARCH))
    team.sync()
    assert (ben.show("t-1")["labels"], ben.show("t-1")["comment_count"]) == (["kept"], 1)


def test_one_export_imported_on_two_clones_gives_one_copy_and_the_work_stands(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    records = issue("t-1", comments=[REMARK], dependencies=[edge("t-2")]), issue("t-2")
    load(ana, *records, issue("t-wisp-1", ephemeral=True), issue("t-3", parent="t-wisp-1"))
    ana.run("close", "t-2")
    load(ben, *records)
    team.sync()
    shared = exported(ben, "--all")
    assert list(shared) == ["t-1", "t-2", "t-3"]
    assert (shared["t-1"]["comment_count"], shared["t-1"]["dependency_count"]) == (1, 1)
    assert shared["t-2"]["status"] == "closed"
    assert "dependencies" not in shared["t-3"]


def test_the_usual_file_is_read_unless_standard_input_is_redirected(bd):
    assert "cannot read" in bd.fails("import")
    (bd.beads / "issues.jsonl").write_text(jsonl(issue("t-1")))
    with (bd.beads / "issues.jsonl").open() as file:
        assert "`bd import -`" in bd.start("import", stdin=file).communicate()[1]
    assert bd.json("import")["ids"] == ["t-1"]


def test_a_line_copied_with_its_uid_is_refused_rather_than_replace_the_original(bd):
    original = issue("t-1", uid="ab" * 16)
    error = bd.fails("import", "-", stdin=jsonl(original, original | {"id": "t-2", "title": "New"}))
    assert error.startswith("Error: stdin:2: t-2: it has the same uid as t-1\n")
    assert exported(bd) == {}

    load(bd, original, original | {"id": "t-renamed", "updated_at": FEBRUARY})
    assert list(exported(bd)) == ["t-renamed"]


def test_a_dangling_edge_that_is_added_again_counts_once(bd):
    load(bd, issue("t-1", dependencies=[edge("t-2")]))
    bd.create("Late", "--id", "t-2")
    bd.run("dep", "add", "t-1", "t-2")
    assert bd.ids("blocked") == ["t-1"] and len(exported(bd)["t-1"]["dependencies"]) == 1
    bd.run("dep", "remove", "t-1", "t-2")
    assert "dependencies" not in exported(bd)["t-1"]


def test_an_import_by_the_holder_does_not_renew_the_lease(bd):
    held = {"status": "in_progress", "assignee": "zoe"}
    held |= {"heartbeat_at": FEBRUARY, "lease_expires_at": MARCH}
    for record in (issue("t-1", comments=[REMARK], **held), issue("t-1", updated_at=MARCH, **held)):
        load(bd, record, flags=("--actor", "zoe"))
        assert exported(bd)["t-1"]["lease_expires_at"] == MARCH
