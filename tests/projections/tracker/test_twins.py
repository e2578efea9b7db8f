"""A clone and its copy have the same wisps, and each may make them last."""

import shutil

import pytest

from beadlog.projections.audit.redaction import redact
from tests.projections.tracker.test_crossings import Pair


@pytest.fixture
def two(tmp_path):
    pair = Pair(tmp_path)
    pair.a.create("Patrol", id="t-wisp", ephemeral=True)
    pair.a.create("Look", parent="t-wisp", ephemeral=True)
    pair.a.comment("t-wisp", "token hunter2XYZZY")
    pair.ana.close()
    shutil.copytree(tmp_path / "ana", tmp_path / "ben", dirs_exist_ok=True)
    yield pair
    for clone in pair.clones:
        clone.close()


def promote_on_both(two):
    for clone in two.clones:
        clone.workflows.wisps.promote("t-wisp")


def test_a_wisp_that_both_promote_is_one_issue(two):
    promote_on_both(two)

    assert two.sync() == [[], []]
    assert two.listed() == []
    assert [comment.text for comment in two.bead("t-wisp").comments] == ["token hunter2XYZZY"]


def test_what_the_earlier_promotion_had_differently_is_listed_and_can_be_taken(two):
    two.a.update("t-wisp", title="Night patrol", priority=0)
    promote_on_both(two)

    told = two.sync()

    assert [len(messages) for messages in told] == [2, 2]
    assert (two.bead("t-wisp").title, two.bead("t-wisp").priority) == ("Patrol", 2)
    sides = {e["field"]: [(s["value"], s["kept"]) for s in e["sides"]] for e in two.listed()}
    assert sides == {
        "priority": [(0, False), (2, True)],
        "title": [("Night patrol", False), ("Patrol", True)],
    }
    two.resolve("ours")
    assert (two.bead("t-wisp").title, two.bead("t-wisp").priority) == ("Night patrol", 0)
    assert two.listed() == []


def test_the_summary_and_the_id_of_the_earlier_digest_are_listed(two):
    ours = two.ana.workflows.wisps.squash("t-wisp", "All quiet")["digest_id"]
    theirs = two.ben.workflows.wisps.squash("t-wisp", "A door was open")["digest_id"]
    two.sync()

    assert [(e["id"], e["field"]) for e in two.listed()] == [
        (theirs, "description"),
        (theirs, "id"),
    ]
    two.resolve("ours")
    assert two.bead(ours).description == "All quiet"


@pytest.mark.parametrize("type", ["bead.created", "comment.added"])
def test_a_copy_of_redacted_text_is_listed_until_it_is_redacted_too(two, type):
    promote_on_both(two)
    ours, theirs = (
        next(e.hash.hex() for e in clone.tracker_store.events("tracker") if e.header.type == type)
        for clone in two.clones
    )
    redact(two.ana, ours, "A leak")

    for messages in two.sync():
        assert [f"`bd redact` {theirs[:12]}" in message for message in messages] == [True]
    assert two.kinds() == [("t-wisp", "redacted")]
    redact(two.ana, theirs, "A leak")
    two.sync()
    assert two.listed() == []
