"""Moving over and importing leave nothing behind, or say what they left."""

import json

import pytest

from tests.jsonl_lines import FEBRUARY, JANUARY, MARCH, edge, event_count, issue, jsonl, load
from tests.projections.workflows.helpers import StandIn


def remark(number, text):
    uuid = f"01a2aed7-5a58-7acc-bf9b-{number:012}"
    return {"id": uuid, "author": "ana", "text": text, "created_at": FEBRUARY}


REMARKS = {
    "app-1": [remark(1, "First\nline"), remark(2, "Same"), remark(3, "Same")],
    "app-2": [remark(4, "Done")],
}
EXPORT = jsonl(
    issue("app-1", comment_count=3),
    issue("app-2", comment_count=1),
    issue("app-3", comment_count=0),
)
SETTINGS = {
    "issue_prefix": "app",
    "status.custom": "review",
    "kv.colour": "red",
    "kv.memory.tests": "Run them first",
    "jira.api_token": "s3cret",
    "compact_batch_size": "50",
}


@pytest.fixture
def old(team):
    """A project of bd 0.62, whose export counts comments and does not hold them."""
    project = team.repository()
    (project.beads / "dolt").mkdir(parents=True)
    (project.beads / "metadata.json").write_text('{"backend": "dolt"}')
    (project.beads / "issues.jsonl").write_text(EXPORT)
    project.original = StandIn(project, "original-bd")
    project.original.replies("version", "bd version 0.62.0")
    project.original.replies("export --all", EXPORT)
    project.original.replies("config list --json", SETTINGS)
    for id, remarks in REMARKS.items():
        project.original.replies(f"comments --json -- {id}", remarks)
    return project


def texts(project, id):
    return [comment["text"] for comment in project.show(id).get("comments", [])]


def test_the_original_program_gives_comments_pairs_and_settings_but_no_credential(old):
    (old.beads / "issues.jsonl").unlink()
    said = old.attempt("init", "--from-bd", old.original.path)
    assert "4 comments" in said.out
    assert said.err.strip().endswith("left out: jira.api_token")
    for id, remarks in REMARKS.items():
        assert old.show(id)["comments"] == [each | {"issue_id": id} for each in remarks]
    assert not any("app-3" in call for call in old.original.calls)
    assert old.run("kv", "get", "colour") == "red\n"
    assert "Run them first" in old.run("recall", "tests")
    old.run("update", "app-3", "--status", "review")
    assert not any(b"s3cret" in path.read_bytes() for path in old.beads.rglob("*.seg"))


@pytest.mark.parametrize("start", ["init -q", "init --json"])
def test_comments_that_an_export_lacks_are_counted_and_can_be_fetched_later(old, start):
    assert "lacks 4 comments of 2 issues" in old.attempt(*start.split()).err
    old.run("update", "app-2", "--title", "Edited since")
    old.run("comment", "app-2", "Written since")
    advice = old.attempt("doctor").out
    assert "only the original bd's database has 4 comments" in advice
    assert "remove them" not in advice

    assert old.json("import", "--from-bd", old.original.path)["comments"] == 4
    assert texts(old, "app-2") == ["Done", "Written since"]
    assert old.show("app-2")["title"] == "Edited since"
    assert "remove them" in old.attempt("doctor").out
    before = event_count(old)
    old.run("import", "--from-bd", old.original.path)
    assert "missing" not in old.attempt("import", old.beads / "issues.jsonl").err
    assert event_count(old) == before


def test_bootstrap_tells_what_it_left_of_the_export(team):
    project = team.repository()
    project.beads.mkdir()
    (project.beads / "issues.jsonl").write_text(EXPORT + jsonl(issue("app-4", status="tombstone")))
    said = project.attempt("bootstrap")
    assert "skipped 1 tombstones" in said.out
    assert "lacks 4 comments of 2 issues" in said.err


def test_an_original_that_fails_half_way_leaves_nothing_stored(old):
    old.original.fails("comments --json -- app-2", "the server has gone away")
    assert "has gone away" in old.fails("init", "--from-bd", old.original.path)
    old.original.replies("comments --json -- app-2", "No comments")
    assert "cannot be read" in old.fails("init", "--from-bd", old.original.path)
    old.original.replies("version", old.run("version"))
    assert "beadlog itself" in old.fails("init", "--from-bd", old.original.path)
    assert "is not a program" in old.fails("init", "--from-bd", "")
    assert not list(old.beads.rglob("*.seg"))


def test_the_prefix_is_that_of_the_project_and_not_of_its_molecules(old):
    ids = ("hq-4aa", "hq-mol-1bb", "hq-mol-2cc", "other-1", "other-2")
    (old.beads / "issues.jsonl").write_text(jsonl(*map(issue, ids)))
    assert old.json("init")["prefix"] == "hq"


def test_the_later_of_a_tombstone_and_a_record_counts(bd):
    def tombstone(id, time):
        return issue(id, status="tombstone", updated_at=None, deleted_at=time)

    load(bd, issue("t-here"))
    report = load(
        bd,
        *(issue("t-1"), tombstone("t-1", FEBRUARY)),
        *(tombstone("t-2", FEBRUARY), issue("t-2")),
        *(issue("t-again", updated_at=MARCH), tombstone("t-again", FEBRUARY)),
        *(issue("t-3"), tombstone("t-3", None)),
        *(tombstone("t-last", None), issue("t-last")),
        tombstone("t-here", MARCH),
    )
    assert set(bd.ids("list")) == {"t-again", "t-last", "t-here"}
    assert (report["skipped"], report["tombstoned_ids"]) == (9, ["t-here"])


def test_both_sides_of_a_conflict_keep_their_comments(bd):
    ours = issue("t-1", comments=[remark(1, "Shared"), remark(2, "Ours")], updated_at=MARCH)
    load(bd, ours, issue("t-1", comments=[remark(1, "Shared"), remark(3, "Theirs")]))
    assert sorted(texts(bd, "t-1")) == ["Ours", "Shared", "Theirs"]


def test_even_a_quiet_import_says_what_it_replaced_and_what_now_blocks(bd):
    load(bd, issue("t-1", title="Mine"))
    bd.run("remember", "Old", "--key", "k")
    bd.run("config", "set", "external_projects.known", ".")
    lines = jsonl(
        issue("t-1", title="Another", created_at=MARCH, updated_at=MARCH),
        issue("t-2", title="Loser", created_at=JANUARY),
        issue("t-2", title="Winner", created_at=MARCH, updated_at=MARCH),
        issue("t-3", dependencies=[edge("external:lib:x"), edge("external:known:x")]),
        issue("t-4", dependencies=[edge("external:lib:x")], status="closed"),
        {"_type": "memory", "key": "k", "value": "New"},
    )
    said = bd.attempt("import", "-", "-q", "--json", stdin=lines)
    assert "external:lib, a project that is unknown here, now blocks 1 issue;" in said.err
    assert "with the same id: t-2 (Loser), t-1 (Mine)" in said.err
    assert "memories replaced: k" in said.err
    assert json.loads(said.out)["unknown_projects"] == {"lib": 1}
