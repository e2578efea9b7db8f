"""Others write while a repair is planned, and nothing of theirs is lost or stored twice."""

from contextlib import contextmanager, nullcontext

import pytest

from beadlog.eventstore.compaction import compact
from beadlog.eventstore.frames import encode_frame
from beadlog.eventstore.lock import LockTimeout
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.survey import survey
from tests.eventstore.ledger import (
    LOCAL,
    MAIN,
    accounts,
    amounts,
    events,
    files,
    open_ledger,
    post,
    problems,
    redact,
    segment,
    send,
)
from tests.eventstore.test_salvage import hurt, written


@pytest.fixture(params=[500, 1 << 20], ids=["short segments", "one segment"])
def clone(request, tmp_path):
    """Its cache lets it go on writing over damage, and it does not wait for the lock."""
    store, _ = written(tmp_path, is_cached=True, lock_timeout_s=0.05, segment_bytes=request.param)
    store.read(lambda view: store.save_checkpoint())
    return store


def repair_beside(store, *meanwhile, copies=(), stream=MAIN):
    """Another process repairs. One of `meanwhile` runs each time that it has read the logs."""
    waiting = list(meanwhile)

    @contextmanager
    def progress(name, total):
        yield lambda done: None
        if name == "Salvaging" and waiting:
            waiting.pop(0)()

    other = open_ledger(store.log_folder.removesuffix("log"), is_cached=True, progress=progress)
    done = salvage(other, stream, "ana", copies, is_synced=stream == MAIN)
    assert not waiting
    assert survey(store.streams[stream], is_synced=stream == MAIN).faults == []
    hashes = [event.hash for event in events(store, stream)]
    assert len(hashes) == len(set(hashes))
    return done


def test_what_is_written_and_received_meanwhile_is_kept(clone, tmp_path):
    originals, ben = events(clone), open_ledger(tmp_path / "ben")
    post(ben, 20)
    hurt(clone, originals[2])

    done = repair_beside(clone, lambda: (post(clone, 9, 10), send(ben, clone)), copies=originals)

    assert (done.restored, done.lost_count, done.missing) == (3, 0, [])
    post(clone, 11)
    assert (amounts(clone), problems(clone)) == ([*range(1, 12), 20], [])


def test_an_event_that_both_a_copy_and_a_sync_bring_is_stored_once(clone, tmp_path):
    originals, ben = events(clone), open_ledger(tmp_path / "ben")
    post(ben, 20)
    hurt(clone, originals[2])

    repair_beside(clone, lambda: send(ben, clone), copies=[*originals, *events(ben)])

    assert (amounts(clone), problems(clone)) == ([*range(1, 9), 20], [])


def test_a_write_that_rests_on_a_destroyed_event_still_syncs(clone, tmp_path):
    post(clone, 9, account="b")
    post(clone, 10, account="c")
    post(clone, 11)
    clone.read(lambda view: clone.save_checkpoint())
    originals = events(clone)
    for event in originals[8:10]:
        hurt(clone, event)

    done = repair_beside(clone, lambda: post(clone, 12, account="b"))

    assert (done.lost_count, set(done.missing)) == (2, {event.hash for event in originals[8:10]})
    send(clone, ben := open_ledger(tmp_path / "ben"))
    assert amounts(ben) == [*range(1, 9), 11, 12]
    ben.adopt(MAIN, originals)
    assert (amounts(ben), problems(ben)) == ([*range(1, 13)], [])


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_writer_that_dies_meanwhile_leaves_all_of_its_write_or_none(clone, tmp_path, is_whole):
    originals, ben = events(clone), open_ledger(tmp_path / "ben")
    post(ben, 20)
    send(ben, clone)
    post(ben, 21, 22)
    hurt(clone, originals[2])

    def die():
        with segment(clone, log=1).open("ab") as file:
            file.write(b"".join(map(encode_frame, events(ben)[1:]))[: None if is_whole else -5])

    repair_beside(clone, die, copies=originals)

    assert amounts(clone) == [*range(1, 9), 20, *((21, 22) if is_whole else ())]
    assert problems(clone) == []


def test_text_that_is_erased_meanwhile_does_not_come_back(clone, tmp_path):
    post(clone, 9, account="b", memo="a secret")
    clone.read(lambda view: clone.save_checkpoint())
    originals = events(clone)
    hurt(clone, originals[2])

    repair_beside(clone, lambda: redact(clone, originals[-1]), copies=originals[:-1])

    assert not any(b"a secret" in x.read_bytes() for x in segment(clone).parent.glob("*.seg"))
    assert (accounts(clone)[b"mainb"].memos, problems(clone)) == ((), [])


def test_a_copy_does_not_bring_a_text_that_came_erased_meanwhile(clone, tmp_path):
    originals, ben = events(clone), open_ledger(tmp_path / "ben")
    post(ben, 20, memo="a secret")
    copies = [*originals, *events(ben)]
    redact(ben, copies[-1])
    hurt(clone, originals[2])

    repair_beside(clone, lambda: send(ben, clone), copies=copies)

    assert not any(b"a secret" in data for data in files(tmp_path / "ana").values())
    assert (amounts(clone), problems(clone)) == ([*range(1, 9), 20], [])


def test_a_write_that_was_cut_off_from_its_head_is_stored_once(clone, tmp_path):
    """The next writer acknowledges it. The repair had it already, as a whole transaction."""
    originals, ben = events(clone), open_ledger(tmp_path / "ben")
    post(ben, 20)
    send(ben, clone)
    post(ben, 21)
    with segment(clone, log=1).open("ab") as file:
        file.write(encode_frame(events(ben)[1]))
    hurt(clone, originals[2])

    repair_beside(clone, lambda: post(clone, 9), copies=originals)

    assert (amounts(clone), problems(clone)) == ([*range(1, 10), 20, 21], [])


def test_a_sound_log_gives_up_an_event_that_the_repair_puts_in_the_other(clone, tmp_path):
    """It is the clone's own, and comes from a copy and from a sync after a backup was restored."""
    backup = files(tmp_path / "ana" / "log")
    post(clone, 9)
    send(clone, ben := open_ledger(tmp_path / "ben"))
    for path in files(tmp_path / "ana" / "log").keys() - backup.keys():
        path.unlink()
    for path, content in backup.items():
        path.write_bytes(content)
    clone.discard_checkpoint()
    post(clone, 10)
    clone.read(lambda view: clone.save_checkpoint())
    hurt(clone, events(clone)[2])

    repair_beside(clone, lambda: send(ben, clone), copies=events(ben))

    assert amounts(clone) == [*range(1, 11)]


def test_a_repair_starts_again_if_a_file_goes_before_it_is_read(tmp_path):
    store, compacted = open_ledger(tmp_path), []
    for number in (1, 2):
        post(store, number, stream=LOCAL)

    def progress(name, total):
        if name == "Salvaging" and not compacted:
            compacted.append(compact(store, LOCAL, lambda view, e: e.header.subject != b"1"))
        return nullcontext(lambda done: None)

    done = salvage(open_ledger(tmp_path, progress=progress), LOCAL, "ana", is_synced=False)

    assert (compacted, done.faults, amounts(store)) == ([1], [], [2])


def test_a_repair_that_is_overtaken_twice_keeps_writers_out_and_finishes(tmp_path):
    store = open_ledger(tmp_path, lock_timeout_s=0.05)
    for number in range(1, 5):
        post(store, number, stream=LOCAL)

    def drop(number):
        return lambda: compact(store, LOCAL, lambda view, e: e.header.subject != b"%d" % number)

    def wait_in_vain():
        with pytest.raises(LockTimeout):
            post(store, 5, stream=LOCAL)

    repair_beside(store, drop(1), drop(2), wait_in_vain, stream=LOCAL)

    assert amounts(store) == [3, 4]
