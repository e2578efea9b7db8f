"""Each write, fsync, truncation and rename fails in turn, and the power is cut."""

import os

import pytest

from beadlog.eventstore.compaction import compact
from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.survey import survey
from tests.eventstore.crashes import TRIALS, Story, Trial, fail_every_step
from tests.eventstore.faults import FaultyDisk
from tests.eventstore.ledger import (
    LOCAL,
    MAIN,
    amounts,
    entry,
    events,
    files,
    flip,
    open_ledger,
    place,
    post,
    problems,
    redact,
    segment,
)
from tests.harness import sized

SECRET = "hunter2-hunter2"


class LedgerStory(Story):
    segment_bytes = 1 << 20

    def open(self, name="ana", **outside):
        return open_ledger(self.root / name, segment_bytes=self.segment_bytes, **outside)

    def prepare(self):
        for number in sorted(self.before):
            post(self.open(), number)

    def held(self):
        found = amounts(self.open())
        assert len(found) == len(set(found))
        return set(found)

    def mark(self, disk, number):
        post(self.open(disk=disk), number)

    def finish(self):
        assert problems(self.open()) == []


class FirstWrite(LedgerStory):
    transactions = ({10, 11, 12},)

    def act(self, disk):
        post(self.open(disk=disk), *sorted(self.transactions[-1]))


class Append(FirstWrite):
    before = frozenset({1, 2})


class RollOver(Append):
    segment_bytes = 700
    transactions = ({10, 11, 12, 13, 14, 15},)


class TwoStreams(Append):
    transactions = ({10, 11}, {20, 21})

    def act(self, disk):
        changes = [entry(20, stream=LOCAL), entry(10), entry(21, stream=LOCAL), entry(11)]
        self.open(disk=disk).transact("ana", lambda transaction: transaction.emit(changes))


class BulkWrite(RollOver):
    def act(self, disk):
        def decide(transaction):
            for number in sorted(self.transactions[-1]):
                transaction.emit([entry(number)])

        self.open(disk=disk).transact_bulk("ana", decide)


class Recovery(RollOver):
    """A dead writer left one whole transaction past the head, and half of the next."""

    before = frozenset({1, 2, 3})
    transactions = ({10, 11},)

    def prepare(self):
        store = self.open()
        post(store, 1)
        head = segment(store).with_name("head")
        old_head = head.read_bytes()
        post(store, 2, 3)
        post(store, 70, 71, 72, 73)
        os.truncate(place(store, events(store)[-1])[0], 100)
        head.write_bytes(old_head)


class RecoveryWithNoHead(Recovery):
    trials = TRIALS[1::2]

    def prepare(self):
        super().prepare()
        segment(self.open()).with_name("head").unlink()

    def resume(self, disk):
        # With no head, junk at the end could be acknowledged bytes, so it takes a repair.
        store = self.open(disk=disk)
        if store.streams[MAIN].acknowledged() is None and self.has_junk(store):
            salvage(store, MAIN, "ana", is_synced=True)

    def has_junk(self, store):
        return len(survey(store.streams[MAIN], is_synced=True).faults) > 1


class Adoption(RollOver):
    transactions = ({10, 11}, {12}, {13, 14, 15})

    def prepare(self):
        super().prepare()
        for transaction in self.transactions:
            post(self.open("ben"), *transaction)

    def act(self, disk):
        self.open(disk=disk).adopt(MAIN, events(self.open("ben")))

    def finish(self):
        self.act(FaultyDisk(str(self.root)))
        assert self.held() >= set(range(10, 16))
        super().finish()


class AdoptionOfErasedText(RollOver):
    """The redaction that allows the first event comes last, so no earlier part may count."""

    transactions = ({10, 11, 12, 13},)

    def prepare(self):
        super().prepare()
        post(self.open("ben"), 10, memo=SECRET)
        self.post_and_redact()

    def post_and_redact(self):
        ben = self.open("ben")
        for number in (11, 12, 13):
            post(ben, number)
        redact(ben, next(event for event in events(ben) if event.parts.text))

    def act(self, disk):
        self.open(disk=disk).adopt(MAIN, events(self.open("ben")))


class AdoptionOfOwnErasedText(AdoptionOfErasedText):
    """That first event is this clone's own, which only the other has stored."""

    def prepare(self):
        RollOver.prepare(self)
        ana, secret = self.open(), [entry(10, memo=SECRET)]
        _, proposed = ana.propose("ana", lambda transaction: transaction.emit(secret))
        self.open("ben").adopt(MAIN, [*events(ana), *proposed[MAIN]])
        self.post_and_redact()


class Erasure(LedgerStory):
    before = frozenset({1, 2})

    def prepare(self):
        post(self.open(), 1, memo=SECRET)
        post(self.open(), 2)

    def act(self, disk):
        redact(self.open(disk=disk), events(self.open())[0])

    def finish(self):
        super().finish()
        erase_redacted(self.open())
        is_redacted = any(event.header.type == "redacted" for event in events(self.open()))
        assert is_redacted != any(SECRET.encode() in data for data in files(self.root).values())


class Compaction(LedgerStory):
    before = frozenset({1, 2, 3})
    segment_bytes = 700
    trials = (*TRIALS, *(Trial("die", True, seed) for seed in range(7, 10)))

    def prepare(self):
        post(self.open(), 1)
        for numbers in ((2, 50), (51, 52), (3, 53)):
            post(self.open(), *numbers, stream=LOCAL)

    def act(self, disk):
        compact(self.open(disk=disk), LOCAL, lambda view, event: len(event.header.subject) == 1)

    def held(self):
        held, unwanted = super().held(), {50, 51, 52, 53}
        assert held & unwanted in (set(), unwanted)
        return held - unwanted

    def mark(self, disk, number):
        self.act(disk)
        super().mark(disk, number)


class Salvage(LedgerStory):
    """The transaction of 2 and 3 is damaged, and there is no copy of it."""

    before = frozenset({1, 4, 5, 6})
    segment_bytes = 700

    def prepare(self):
        store = self.open()
        for numbers in ((1,), (2, 3), (4, 5), (6,)):
            post(store, *numbers)
        self.originals = events(store)
        path, offset = place(store, self.originals[1])
        flip(path, offset + 40)
        self.damaged = path.read_bytes()

    def copies(self):
        return []

    def act(self, disk):
        salvage(self.open(disk=disk), MAIN, "ana", self.copies(), is_synced=True)

    def resume(self, disk):
        if survey(self.open().streams[MAIN], is_synced=True).faults:
            self.act(disk)

    def finish(self):
        self.resume(FaultyDisk(str(self.root)))  # A power cut can bring removed segments back.
        assert self.damaged in files(self.root).values()
        assert survey(self.open().streams[MAIN], is_synced=True).faults == []
        self.open("ben").adopt(MAIN, events(self.open()))
        self.open().adopt(MAIN, self.originals)
        assert self.held() >= {2, 3}
        super().finish()


class Restore(Salvage):
    before = frozenset(range(1, 7))

    def copies(self):
        return self.originals


class SalvageWithNoHead(Salvage):
    trials = TRIALS[1::2]

    def prepare(self):
        super().prepare()
        segment(self.open()).with_name("head").write_bytes(b"junk")


STORIES = [
    *(FirstWrite, Append, RollOver, TwoStreams, BulkWrite, Recovery, RecoveryWithNoHead),
    *(Adoption, AdoptionOfErasedText, AdoptionOfOwnErasedText),
    *(Erasure, Compaction, Salvage, Restore, SalvageWithNoHead),
]


@pytest.mark.parametrize("story", STORIES)
def test_a_fault_at_any_step_leaves_each_transaction_whole_or_absent(story, tmp_path):
    steps, outcomes = fail_every_step(story, tmp_path, stride=sized(1, 4))
    print(f"{story.__name__}: {len(steps)} steps, {outcomes.total()} trials")
    assert outcomes.keys() == {"died", "refused", "done"}


@pytest.mark.parametrize(
    ("story", "skipped"),
    [
        (Append, "sync own-000001.seg"),
        (RollOver, "sync own-000002.seg"),
        (RollOver, "sync_folder main"),
        (FirstWrite, "sync_folder log"),
        (Erasure, "sync own-000001.seg.new"),
        (Erasure, "sync_folder main"),
        (Compaction, "sync head"),
        (Salvage, "sync head"),
        (Salvage, "sync_folder damaged"),
    ],
)
def test_the_trials_fail_when_an_fsync_is_removed(story, skipped, tmp_path):
    class ForgetfulDisk(FaultyDisk):
        def sync(self, path):
            if f"sync {os.path.basename(path)}" != skipped:
                super().sync(path)

        def sync_folder(self, path):
            if f"sync_folder {os.path.basename(path)}" != skipped:
                super().sync_folder(path)

    with pytest.raises((AssertionError, Damage)):
        fail_every_step(story, tmp_path, ForgetfulDisk)
