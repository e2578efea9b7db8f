"""The roster, and what it lets `log`, `blame` and `verify` say of a name."""

import time
from pathlib import Path

import pytest
from msgspec.structs import replace

import beadlog
from beadlog.eventstore.event import seal
from beadlog.eventstore.store import Surroundings
from beadlog.projections.trust.proofs import proofs_of
from tests.harness import Clone
from tests.signing import logged


@pytest.fixture
def ana(bd, keys):
    keys.enrol(bd, ana="cto", ben="")
    return keys.acting(bd, "ana")


def standings(clone, *arguments):
    return [(entry["actor"], entry["proof"]) for entry in clone.json("log", *arguments)]


def test_add_list_and_revoke_keep_the_file_and_its_comments(ana, keys):
    path = ana.beads / "roster.toml"
    path.write_text(path.read_text() + "# Ben starts in May")
    before = path.read_text()

    assert "Already" in ana.run("roster", "add", "ana", "--key", keys["ana"], "--role", "cto")
    assert "is ana's" in ana.fails("roster", "add", "eve", "--key", f"{keys['ana']}.pub")
    assert "invalid role" in ana.fails("roster", "add", "eve", "--key", keys["eve"], "--role", "x")
    assert "no key" in ana.fails("roster", "revoke", "eve")
    ana.fails("--readonly", "roster", "revoke", "ben")
    assert path.read_text() == before
    keys.enrol(ana, ana="principal")
    ana.run("roster", "revoke", "ben")

    assert [(m["name"], m["roles"], m["is_revoked"]) for m in ana.json("roster", "list")] == [
        ("ana", ["cto", "principal"], False),
        ("ben", [], True),
    ]
    assert path.read_text().startswith(before)
    assert "Already" in ana.run("roster", "revoke", "ben")
    assert "was revoked" in ana.fails("roster", "add", "ben", "--key", keys["ben"])


def test_a_roster_is_read_however_it_was_saved_and_a_wrong_one_is_refused(ana, keys):
    path, listed = ana.beads / "roster.toml", ana.json("roster", "list")
    text, key = path.read_text(), Path(f"{keys['ana']}.pub").read_text().strip()
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(text, encoding, newline="\r\n")
        assert ana.json("roster", "list") == listed
    causes = {
        text.replace("roles", "role"): "unknown field `role`",
        text.replace('"cto"', '"CTO"'): "'CTO'",
        text.replace("ssh-ed25519 AAAA", "ssh-ed25519 "): "the key of ana",
        f'{text}[[member]]\nname = "eve"\nkey = "{key}"': "cannot share one key",
        f"{text}<<<<<<< HEAD\n": "conflict marker",
        f"{text}[[": "invalid roster",
    }

    for content, cause in causes.items():
        path.write_text(content)
        assert cause in ana.fails("log")
    assert "No such file" in ana.fails("verify", "--roster", "absent.toml")


def test_each_event_is_proved_unsigned_or_signed_with_anothers_key(ana, keys):
    ana.run("create", "One", "--id", "t-1")
    ana.run("create", "Two", "--id", "t-2")
    keys.acting(ana, "ana", key="").run("priority", "t-1", "0")
    keys.acting(ana, "ana", key="ben").run("assign", "t-1", "ben")
    keys.acting(ana, "eve").run("note", "t-1", "Hello")
    ana.run("update", "t-1", "t-2", "--title", "Both")

    kinds = ["proved", "unsigned", "wrong_key", "wrong_key", "proved"]
    assert [proof for _, proof in standings(ana, "t-1")] == kinds
    assert "[signed with ben's key]" in ana.run("log") and "[unsigned]" in ana.run("blame", "t-1")
    blamed = {row["field"]: row["proof"] for row in ana.json("blame", "t-1")}
    assert (blamed["title"], blamed["assignee"]) == ("proved", "wrong_key")
    audit = ana.json("verify")
    assert audit["streams"]["tracker"]["proofs"] == {"proved": 4, "unsigned": 2, "wrong_key": 2}
    assert [(f["kind"], f["id"]) for f in audit["findings"]] == [("unproved_name", "t-1")] * 3
    assert "3 findings" in ana.fails("verify", "--strict")
    middle = ana.json("log", "t-1")[-1]["hash"]
    assert standings(ana, "--at", middle)[-1] == ("ana", "proved")
    assert ana.json("verify", "--at", middle)["findings"] == audit["findings"]


def test_an_auditor_brings_their_own_roster(ana, keys, team):
    kept = team.root / "kept.toml"
    kept.write_text((ana.beads / "roster.toml").read_text())
    ana.run("roster", "add", "ana", "--key", keys["eve"])
    keys.acting(ana, "ana", key="eve").create("Forged")
    ana.run("bundle", "create", team.root / "all.bundle")

    ana.run("verify", "--strict")
    ana.fails("verify", "--strict", "--roster", kept)
    Clone(team.root).fails("--roster", "kept.toml", "verify", "--strict", "all.bundle")
    with beadlog.open(ana.path, roster=kept) as project:
        assert project.log()[-1]["proof"] == "wrong_key"


def test_a_revoked_key_proves_only_what_was_known_then_whatever_its_clock_says(team, keys):
    ana, thief = keys.acting(team.clone("ana"), "ana"), team.clone("thief")
    keys.enrol(ana, ana="", ben="")
    keys.acting(ana, "ben").run("create", "Honest", "--id", "t-1")
    ana.run("roster", "revoke", "ben")
    last_year = Surroundings(clock=lambda: int((time.time() - 365 * 86_400) * 1e6))
    stolen = {"BD_SIGN_KEY": keys["ben"]}
    with beadlog.open(thief.path, actor="ben", environ=stolen, surroundings=last_year) as project:
        project.tracker.create("Backdated", id="t-2")
    thief.run("sync"), ana.run("sync")

    assert standings(ana, "t-1") == [("ben", "proved")]
    assert standings(ana, "t-2") == [("ben", "revoked")]


def test_a_signature_vouches_for_no_event_slipped_in_before_its_transaction(ana):
    ana.create("Honest")
    start, signed = logged(ana, "tracker")
    header = replace(start.header, actor="ana", key=signed.header.key, ends_transaction=False)
    planted = replace(seal(header, start.parts.body, start.parts.text), hash=start.hash)

    with ana.open() as workspace:
        proofs = proofs_of("tracker", [planted, signed], workspace.read_roster())

    assert [proof.standing for proof in proofs.values()] == ["unsigned", "proved"]
