"""Bundles, backups, and the readers of both formats."""

import gzip
import io
import shutil
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.event import Event, Parts
from beadlog.eventstore.frames import encode_frame
from beadlog.eventstore.segments import checksummed
from beadlog.projections import Workspace
from beadlog.sync import batch
from beadlog.sync.bundle import create_bundle, decode_bundle
from beadlog.sync.intake import take_in
from beadlog.sync.sources import read_source
from tests.harness import sized
from tests.sync.remote_tools import encode_batches, hashes, refs, titles


@pytest.fixture
def file(team, bd):
    bd.create("carried")
    with bd.open() as workspace:
        workspace.bookbag.submit("t-1", output="the work")
    bd.run("bundle", "create", team.root / "all.bundle")
    return team.root / "all.bundle"


def test_a_bundle_fills_a_repository_that_has_no_workspace(team, file):
    ben = team.repository("ben")
    assert [ben.json("bundle", "apply", file)["received"] for _ in range(2)] == [3, 0]
    assert titles(ben) == ["carried"]


def test_a_bundle_can_hold_one_stream_and_be_gzipped(team, bd, file):
    assert bd.json("bundle", "create", file, "--stream", "bookbag")["streams"] == {"bookbag": 1}
    file.write_bytes(gzip.compress(file.read_bytes()))
    ben = team.project("ben")
    assert ben.json("bundle", "apply", file)["received"] == 1
    assert titles(ben) == []


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda data: b"", "not a beadlog bundle"),
        (lambda data: data.replace(b"\n", b"\r\n"), "not a beadlog bundle"),
        (lambda data: data[:-5], "cut short"),
        (lambda data: data + b"\n", "after its last batch"),
        (lambda data: data.replace(b"the work", b"the fake"), "fails its checksum"),
        (lambda data: checksummed(data[:8] + b"\7\0\0\0") + data[16:], "version 7"),
    ],
)
def test_a_spoilt_bundle_is_named_and_changes_nothing(team, file, spoil, problem):
    file.write_bytes(spoil(file.read_bytes()))
    ben = team.project("ben")
    complaint = ben.fails("bundle", "apply", file)
    assert problem in complaint and str(file) in complaint
    assert titles(ben) == []


def test_a_bundle_never_replaces_another_kind_of_file(bd):
    (bd.path / "main.c").write_text("int main;")
    assert "is not a bundle" in bd.fails("bundle", "create", "main.c")
    assert (bd.path / "main.c").read_text() == "int main;"


def test_a_backup_keeps_what_the_clone_lost(team, bd):
    assert "no backup is configured" in bd.fails("backup", "sync")
    bd.run("backup", "init", "../vault")
    bd.create("before the accident")
    assert bd.json("backup", "status")["behind"] == 2
    bd.run("backup", "sync")
    shutil.rmtree(bd.beads / "log")
    bd.create("after the accident")

    bd.run("backup", "sync")
    bd.run("backup", "restore")

    assert titles(bd) == ["after the accident", "before the accident"]
    assert bd.json("backup", "status")["behind"] == 0
    bd.run("backup", "remove")
    elsewhere = team.repository("elsewhere")
    elsewhere.run("backup", "restore", "../vault")
    assert titles(elsewhere) == titles(bd)


def test_a_damaged_backup_is_kept_beside_the_new_one(team, bd):
    bd.run("backup", "init", "../vault")
    (team.root / "vault/beadlog.bundle").write_bytes(b"rot")
    assert "it is kept as" in bd.attempt("backup", "sync").err
    assert len(list((team.root / "vault").iterdir())) == 2


def test_a_source_is_read_without_the_clones_own_logs(team):
    ana = team.clone("ana")
    ana.create("safe elsewhere")
    ana.run("sync")
    with ana.open() as workspace:
        expected, before = hashes(workspace), refs(ana.path)
        create_bundle(workspace, team.root / "b")
    next(ana.beads.rglob("*.seg")).write_bytes(b"ruined")

    for source in ((f"{team.root}/b", None), (str(team.remote), None), ("origin", ana.open())):
        assert {event.hash for event in read_source(source[0], "tracker", source[1])} == expected
    assert refs(ana.path) == before


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    with Workspace.init(folder, prefix="t", actor="ana", environ={}) as workspace:
        parent = workspace.tracker.create("parent")["id"]
        workspace.tracker.update(parent, title="renamed", add_labels=["one"])
        create_bundle(workspace, folder / "bundle")
        return (folder / "bundle").read_bytes(), list(workspace.tracker_store.events("tracker"))


def test_a_history_is_split_only_between_transactions(sample):
    batches = encode_batches("tracker", sample[1], batch_bytes=1)
    assert [len(batch.decode_batch(each).events) for each in batches] == [1, 1, 2]


def test_every_flipped_byte_and_every_cut_of_a_bundle_is_noticed(sample):
    data = sample[0]
    for at in range(len(data)):
        for spoilt in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(Failure):
                decode_bundle(io.BytesIO(spoilt))


def sealed(frames, count, length=None, stream=b"tracker"):
    """A batch whose checksums hold, whatever is in it."""
    sizes = count.to_bytes(4, "little") + (length or len(frames)).to_bytes(8, "little")
    return batch.preamble(batch.MAGIC) + checksummed(stream.ljust(16, b"\0") + sizes) + frames


@given(
    st.binary(max_size=80), st.integers(0, 2**32 - 1), st.integers(1, 2**64 - 1) | st.just(2**30)
)
def test_no_size_is_believed(sample, frames, count, length):
    bundle = sample[0][:16] + checksummed(b"\xff" * 4) + sealed(frames, count, length)
    tracemalloc.start()
    try:
        with pytest.raises(batch.BadBatch):
            decode_bundle(io.BufferedReader(io.BytesIO(bundle)))
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with Workspace.init(tmp_path_factory.mktemp("target"), actor="ben", environ={}) as workspace:
        yield workspace


@settings(max_examples=sized(400, 40))
@given(st.integers(0, 3), st.integers(0, 300), st.integers(0, 4), st.binary(max_size=6))
def test_a_mutated_header_is_adopted_or_refused_and_the_store_goes_on(
    sample, target, index, at, removed, inserted
):
    events = list(sample[1])
    parts = events[index].parts
    at %= len(parts.header)
    header = parts.header[:at] + inserted + parts.header[at + removed :]
    events[index] = Event(b"", events[index].header, Parts(header, parts.body, parts.text, b""))
    with suppress(batch.BadBatch):
        decoded = batch.decode_batch(sealed(b"".join(map(encode_frame, events)), len(events)))
        intake = take_in(target.tracker_store, "tracker", {"only": decoded.events})
        is_held = {event.hash for event in decoded.events} <= hashes(target)
        assert is_held != bool(intake.refused or intake.waiting)
    assert isinstance(target.tracker.ready(), list)
