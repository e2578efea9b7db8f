"""Claims that a git remote accepts by compare-and-swap."""

import json

import pytest

from beadlog.projections import Refusal
from beadlog.sync.confirmed import writer
from beadlog.sync.confirmed.tracker import confirmed
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.mailbox import RemoteFailure
from beadlog.sync.stream_exchange import Correspondence

CLAIM_NEXT = ("ready", "--claim", "--confirm")


@pytest.fixture
def pair(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ids = [ana.create(title, "-p", n) for n, title in enumerate(("First", "Second"))]
    team.sync()
    return ana, ben, ids


def lose_the_reply(monkeypatch, *, is_delivered):
    """The next append fails, and so does every fetch after it."""
    append = GitMailbox.append

    def away(*arguments):
        raise RemoteFailure("the connection dropped")

    def dropped(mailbox, parcels):
        if is_delivered:
            append(mailbox, parcels)
        monkeypatch.setattr(GitMailbox, "fetch", away)
        away()

    monkeypatch.setattr(GitMailbox, "append", dropped)
    monkeypatch.setattr(writer, "_PAUSES_AFTER_A_LOST_REPLY_S", (0,))


def test_a_clone_that_has_not_synced_is_refused_with_the_holders_name(pair):
    ana, ben, (first, second) = pair
    ana.run("update", first, "--claim", "--confirm")

    assert "already claimed by ana" in ben.fails("update", first, "--claim", "--confirm")
    assert ben.ids(*CLAIM_NEXT) == [second]
    assert ana.ids(*CLAIM_NEXT) == []


def test_the_loser_of_a_race_moves_on_to_the_next_bead(pair, monkeypatch):
    ana, ben, (first, second) = pair
    append = GitMailbox.append

    def overtaken(mailbox, parcels):
        monkeypatch.setattr(GitMailbox, "append", append)
        assert ana.ids(*CLAIM_NEXT) == [first]
        return append(mailbox, parcels)

    monkeypatch.setattr(GitMailbox, "append", overtaken)

    assert ben.ids(*CLAIM_NEXT) == [second]
    claims = [e["actor"] for e in ben.json("log", first) if e["type"] == "bead.claimed"]
    assert claims == ["ana"]


def test_an_unreachable_remote_claims_nothing(team, pair):
    ana, _, (first, _) = pair
    before = ana.json("log")
    team.remote.rename(team.root / "away.git")

    assert "origin" in ana.fails(*CLAIM_NEXT)
    assert ana.json("log") == before
    assert ana.attempt("show", first).err == ""


def test_there_must_be_a_remote_and_a_claim(bd):
    issue = bd.create("Alone")

    assert "no remote to confirm with" in bd.fails("update", issue, "--claim", "--confirm")
    assert "--confirm needs --claim" in bd.fails("ready", "--confirm")
    assert bd.show(issue)["status"] == "open"


@pytest.mark.parametrize("is_delivered", [True, False])
def test_the_next_command_finds_out_how_a_lost_reply_went(pair, monkeypatch, is_delivered):
    ana, _, (first, _) = pair
    with monkeypatch.context() as patch:
        lose_the_reply(patch, is_delivered=is_delivered)
        assert "may or may not" in ana.fails(*CLAIM_NEXT)

    result = ana.attempt("show", first, "--json")

    assert f"your claim of {first}" in result.err
    assert ("was accepted" if is_delivered else "was not accepted") in result.err
    assert json.loads(result.out)[0].get("assignee") == ("ana" if is_delivered else None)
    assert ana.attempt("show", first).err == ""


def test_a_retry_gets_the_bead_whose_reply_was_lost_and_the_chain_stays_straight(pair, monkeypatch):
    ana, ben, (first, second) = pair
    with monkeypatch.context() as patch:
        lose_the_reply(patch, is_delivered=True)
        ana.fails(*CLAIM_NEXT)
    assert ben.ids(*CLAIM_NEXT) == [second]

    assert ana.ids(*CLAIM_NEXT) == [first]
    ana.run("close", first)
    assert "fork" not in ana.run("verify")


def test_offline_work_goes_out_with_the_claim_that_rests_on_it(pair):
    ana, ben, _ = pair
    fresh = ana.create("Not synced yet")

    ana.run("update", fresh, "--claim", "--confirm")
    ben.run("sync")

    assert ben.show(fresh)["assignee"] == "ana"


def test_a_confirmed_claim_outranks_an_earlier_offline_one(team, pair):
    ana, ben, (first, _) = pair
    ben.run("update", first, "--claim")
    ana.run("update", first, "--claim", "--confirm")

    assert first in ben.run("sync")
    team.sync()

    assert ana.show(first)["assignee"] == ben.show(first)["assignee"] == "ana"


def test_the_config_key_makes_confirming_the_default(team, pair):
    ana, ben, (first, second) = pair
    ana.run("config", "set", "claim.confirm", "true")
    team.sync()

    assert ana.ids("ready", "--claim") == [first]
    assert ben.ids("ready", "--claim") == [second]
    team.remote.rename(team.root / "away.git")
    offline = ben.create("Offline")
    ben.fails("update", offline, "--claim")
    ben.run("update", offline, "--claim", "--confirm=false")


def test_only_a_worker_that_stopped_its_heartbeats_is_reclaimed_from_another_machine(pair):
    ana, ben, (dead, alive) = pair
    for issue in (dead, alive):
        ana.run("update", issue, "--claim", "--confirm")
        ana.run("heartbeat", issue, "--ttl", "1ms")
    ben.run("sync")
    # Ben's copy now says that both leases ran out. Only the remote knows better.
    ana.run("heartbeat", alive)

    reclaimed = ben.json("reclaim", "--older-than", "0s")["reclaimed"]

    assert reclaimed == [{"id": dead, "previous_owner": "ana"}]
    assert ben.show(alive)["assignee"] == "ana"
    assert "status open" in ana.fails("heartbeat", dead)


def test_the_merge_slot_passes_between_machines_with_no_sync(pair):
    ana, ben, _ = pair
    ana.run("merge-slot", "create")
    ana.run("merge-slot", "acquire", "--confirm")

    assert "held by ana" in ben.fails("merge-slot", "acquire", "--confirm")
    ana.run("merge-slot", "release")
    assert ben.json("merge-slot", "acquire", "--confirm")["acquired"]


def test_from_python_a_confirmed_claim_cannot_hide_in_an_offline_batch(pair):
    ana, ben, (first, _) = pair
    with ana.open() as workspace:
        tracker = confirmed(workspace)
        with pytest.raises(Refusal, match="cannot join"):
            workspace.tracker.batch(lambda: tracker.claim(first))
        assert tracker.claim_ready()["id"] == first

    assert "ana" in ben.fails("update", first, "--claim", "--confirm")


def test_a_clone_that_also_pushes_to_a_mirror_confirms_where_the_others_do(team, pair):
    ana, ben, (first, _) = pair
    ana.git("init", "-q", "--bare", team.root / "mirror.git")
    for url in (team.root / "mirror.git", team.remote):
        ana.git("remote", "set-url", "--add", "--push", "origin", url)
    ana.run("update", first, "--claim", "--confirm")

    assert "claimed by ana" in ben.fails("update", first, "--claim", "--confirm")


def test_a_clone_that_is_the_others_remote_confirms_with_itself(team):
    hub, ben = team.project("hub", actor="hub"), team.project("ben", actor="ben")
    ben.git("remote", "add", "origin", hub.path)
    issue = ben.create("Shared")
    ben.run("update", issue, "--claim", "--confirm")

    assert "claimed by ben" in hub.fails("update", issue, "--claim", "--confirm")


def test_a_claim_in_a_batch_that_has_to_wait_is_not_repeated(pair, monkeypatch):
    ana, ben, (first, second) = pair
    ana.create("The claim follows this, which never arrives")
    with monkeypatch.context() as patch:
        patch.setattr(Correspondence, "unsent_now", lambda side: [])
        ana.run("update", first, "--claim", "--confirm")

    assert "cannot adopt yet" in ben.fails("update", first, "--claim", "--confirm")
    ben.run("update", second, "--claim", "--confirm")


def test_a_reader_does_not_wait_for_a_claim_that_is_under_way(pair, monkeypatch):
    ana, _, (first, _) = pair
    append, seen = GitMailbox.append, []

    def slow(mailbox, parcels):
        seen.append(ana.attempt("show", first))
        return append(mailbox, parcels)

    monkeypatch.setattr(GitMailbox, "append", slow)

    assert ana.ids(*CLAIM_NEXT) == [first]
    assert [(result.code, result.err) for result in seen] == [(0, "")]
