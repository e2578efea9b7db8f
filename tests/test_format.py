"""The stored format: a store of version 1 opens for ever, and the format page is enough to read it.

Never make fixtures/store-v1 again. A new format gets a new fixture beside it.
"""

import json
import shutil
from pathlib import Path

import pytest
from blake3 import blake3
from msgspec import msgpack
from msgspec.structs import fields

from beadlog.eventstore.event import Body, Event, Header, Parts, decode_header, digest
from beadlog.projections.bookbag import events as bookbag_events
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.tracker import events as tracker_events
from beadlog.projections.tracker.fold.state import TrackerState
from tests import reader
from tests.jsonl_lines import JANUARY, edge, issue, load
from tests.projections.audit.story import tell
from tests.projections.world import World

FIXTURE = Path(__file__).with_name("fixtures") / "store-v1"
ANSWERS = json.loads((FIXTURE / "answers.json").read_text("utf-8"))
TITLES = {"t-epic": "Launch", "t-db": "Schéma ✓", "t-api": "REST API", "t-docs": "Manual"}
TITLES |= {"t-next": "Later", "old-1": "Imported"}
LATER_FINDINGS = {"closed_unaccepted", "two_roles", "replaced_verdict"}
# The fixture's digest, by the tracker's and the bookbag's FOLD_VERSION. Add rows; change none.
DIGESTS = {
    (2, 1): "6ce89695c5cec9fdb3c71dd3b12a8e65c351f457f88f04d8d3112210fd0af3d7",
    (2, 2): "b83c674e12a51b2e9a9795f38aacbf2214b2569579ad0ac0526df015d44fc31f",
    (3, 2): "b869aa314a0f1003129c342353622a8a52f922c48d131e346ff48744478c2d36",
    (4, 2): "40bab4fd085eb9786cdefce237cd28df22a82cc7bac2660b76df7a747c995ff7",
    (5, 2): "c01aab68f08090d62843cda1d2ba0db0821bf3f7ebd834fd415e18722988d365",
    (6, 2): "8fd32c81d58bbb208e1fc3a98da2f5f739f8b3796d01a589ea0c0b5c24cc1dc5",
    (7, 2): "5f8a379add12c8e467592028e9398d44ccf16d2473487a175d40f037f60052fe",
    (8, 2): "2ddb9e43b3b6114598bb7fa96cfac594b11fd57ddee6e8c3bba97ff6c5b8217b",
}


@pytest.fixture
def old(team):
    clone = team.repository()
    shutil.copytree(FIXTURE / "log", clone.beads / "log")
    shutil.copy(FIXTURE / "metadata.json", clone.beads)
    return clone


def narrowed(given, expected):
    """`given` without the keys that later releases have added."""
    if isinstance(given, dict) and isinstance(expected, dict):
        return {key: narrowed(given[key], expected[key]) for key in expected if key in given}
    if isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        return list(map(narrowed, given, expected))
    return given


@pytest.mark.parametrize("command", ANSWERS)
def test_a_store_of_version_1_gives_the_same_answers(old, command):
    answer = old.json(*command.split())
    if command == "verify":
        answer["findings"] = [f for f in answer["findings"] if f["kind"] not in LATER_FINDINGS]

    assert narrowed(answer, ANSWERS[command]) == ANSWERS[command]


def test_the_state_changes_only_with_a_fold_version(old):
    """Else a cache that the earlier fold wrote would pass for current."""
    versions = (TrackerState.version, BookbagState.version)

    assert old.json("verify")["state_digest"] == DIGESTS.get(versions), "raise FOLD_VERSION"


def test_a_store_of_version_1_takes_new_work_and_syncs(old, team):
    old.run("close", "t-api", "--actor", "ana")
    old.run("bundle", "create", bundle := team.root / "all.bundle")
    new = team.project("new")
    new.run("bundle", "apply", bundle)

    assert "t-next" in new.ids("ready") and new.json("verify")["ok"] and old.json("verify")["ok"]


def test_the_reader_verifies_the_old_store_and_a_new_one(tmp_path):
    tell(World(tmp_path, seed=7)).close()

    for log in (FIXTURE / "log", tmp_path / "ana/.beads/log"):
        assert reader.titles(reader.read_stream(log / "tracker")) == TITLES
    found = (reader.read_stream(FIXTURE / "log" / stream) for stream in ("tracker", "bookbag"))
    hashes = {each.hex() for events in found for each in events}
    assert hashes == {entry["hash"] for entry in ANSWERS["log"]}


def test_the_reader_refuses_a_changed_or_shortened_segment(old):
    for segment in (folder := old.beads / "log/tracker").glob("*.seg"):
        whole = segment.read_bytes()
        for damaged in (whole[:-1], whole[:32], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
            segment.write_bytes(damaged)
            with pytest.raises(ValueError, match="tracker"):
                reader.read_stream(folder)
        segment.write_bytes(whole)


def test_an_import_derives_the_identities_that_the_format_page_gives(bd):
    def derived(*parts):
        return blake3("\0".join(parts).encode()).digest()[:16]

    remark, time = {"author": "zoe", "text": "Hi", "created_at": JANUARY}, "1577872800000000"
    load(bd, issue("t-1", comments=[remark], dependencies=[edge("t-9")]), {"title": "Bare"})

    events = reader.read_stream(bd.beads / "log/tracker").values()
    bodies = {(event.subject, event.type): msgpack.decode(event.body) for event in events}
    uid, bare = derived("import", "t-1", time), derived("Bare", "", "None").hex()
    assert bodies[uid, "bead.created"]["edges"][0]["target"] == derived("absent", "t-9")
    assert bodies[uid, "comment.added"]["fingerprint"] == derived(uid.hex(), "zoe", time, "Hi", "0")
    assert (derived("import", bare, "0"), "bead.created") in bodies


def test_what_a_later_release_adds_to_a_header_a_body_or_a_text_is_ignored(bd):
    bd.create("Old", "--id", "t-1")
    with bd.open() as workspace:
        store = workspace.tracker_store
        *_, created = store.events("tracker")
        old, basis = created.header, created.hash
        values = {"priority": 0, "mood": "calm"}
        body = msgpack.encode({"names": ["title", "priority", "mood"], "values": values, "why": 1})
        text = bytes(range(16)) + msgpack.encode({"title": "New", "subtitle": "Unknown"})
        slots = [b"", "bead.updated", False, old.subject, [basis], [basis], old.order + 1, old.time]
        slots += [b"w" * 16, "zoe", True, digest(body), digest(text), False, b"", "", "a new slot"]
        header = msgpack.encode(slots)
        parts = Parts(header, body, text, b"a signature")
        store.adopt("tracker", [Event(digest(header), decode_header(header), parts)])

    assert bd.show("t-1").items() >= {"title": "New", "priority": 0}.items()
    assert bd.json("verify")["ok"]
    assert header in (bd.beads / "log/tracker/received-000001.seg").read_bytes()


def test_the_format_page_names_every_stored_type_and_field():
    page = (FIXTURE.parents[2] / "docs/format.md").read_text("utf-8")
    bodies = [*Body.__subclasses__(), *bookbag_events.Entry.__subclasses__()]
    ours = [body for body in bodies if body.__module__.startswith("beadlog.")]
    structs = (Header, tracker_events.Fields, tracker_events.Edge, *ours)
    names = {field.name for struct in structs for field in fields(struct)} | tracker_events.TEXTS
    names |= {body.TYPE for body in ours if hasattr(body, "TYPE")}

    assert "bookbag.judged" in names and [name for name in names if f"`{name}`" not in page] == []
