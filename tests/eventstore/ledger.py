"""A tiny projection, so that the engine is tested without the tracker: accounts with entries."""

import itertools
from pathlib import Path

from beadlog.eventstore.event import Body, Change, Header, Redacted, digest, seal
from beadlog.eventstore.projection import State, Vocabulary
from beadlog.eventstore.store import Store, Surroundings
from beadlog.eventstore.verify import verify
from tests.projections.world import START_US, UnflushedDisk

MAIN, LOCAL = "main", "local"
_ticks = itertools.count(START_US, 1000)


class Posted(Body, frozen=True):
    TYPE = "posted"

    amount: int


class Account(State, kw_only=True):
    amounts: tuple[int, ...] = ()
    memos: tuple[str, ...] = ()


class Ledger:
    version = 1
    vocabulary = Vocabulary([Posted])

    def __init__(self, tables):
        self.accounts = tables.table("accounts", Account)

    def load(self, stream, subject):
        return self.accounts.get(stream.encode() + subject)

    def save(self, stream, subject, state):
        key = stream.encode() + subject
        self.accounts.put(key, state) if state else self.accounts.delete(key)

    def extend(self, stream, subject, state, facts):
        state = state or Account()
        posts = [fact for fact in facts if type(fact.body) is Posted]
        return Account(
            amounts=state.amounts + tuple(fact.body.amount for fact in posts),
            memos=state.memos + tuple(fact.text.get("memo", "") for fact in posts if fact.text),
        )

    def merge(self, stream, subject, facts, saw):
        return self.extend(stream, subject, None, facts)

    def settle(self):
        pass


def open_ledger(root, *, is_cached=False, projection=Ledger, **outside):
    defaults = {"disk": UnflushedDisk(), "clock": lambda: next(_ticks)}
    return Store(
        str(Path(root, "log")),
        [MAIN, LOCAL],
        projection,
        checkpoint_path=str(Path(root, "cache", "checkpoint")) if is_cached else None,
        surroundings=Surroundings(**defaults | outside),
    )


def entry(amount, *, account=None, memo="", stream=MAIN):
    subject = (account or str(amount)).encode()
    return Change(stream, subject, Posted(amount), {"memo": memo} if memo else None)


def post(store, *numbers, **details):
    """One transaction, with an event for each amount."""
    store.transact("ana", lambda each: each.emit(entry(n, **details) for n in numbers))


def redact(store, event):
    change = Change(MAIN, event.header.subject, Redacted(event.hash), {"reason": "secret"})
    store.transact("ana", lambda transaction: transaction.emit([change]))


def accounts(store):
    return store.read(lambda view: dict(view.projection.accounts.scan()))


def amounts(store):
    return sorted(amount for account in accounts(store).values() for amount in account.amounts)


def events(store, stream=MAIN):
    return list(store.events(stream))


def send(source, target):
    return target.adopt(MAIN, events(source))


def problems(store):
    return [problem.message for problem in verify(store, [LOCAL]).problems]


def segment(store, number=1, log=0, stream=MAIN):
    return Path(store.streams[stream].logs[log].path(number))


def place(store, event, stream=MAIN):
    path, offset = store.streams[stream].where(event)
    return Path(path), offset


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x41
    path.write_bytes(data)


def files(root):
    """Every file's content, but for the empty ones that locks leave."""
    found = (path for path in Path(root).rglob("*") if path.is_file())
    return {path: data for path in found if (data := path.read_bytes())}


def handmade(body=b"\x81\xa6amount\x07", text=b"", **slots):
    """A well-hashed event that no rule has seen."""
    defaults = {
        "previous": b"",
        "type": Posted.TYPE,
        "must_understand": False,
        "subject": b"a",
        "basis": (),
        "seen": (),
        "order": START_US,
        "time": START_US,
        "writer": b"w" * 16,
        "actor": "stranger",
        "ends_transaction": True,
        "body_digest": digest(body),
        "text_digest": digest(text) if text else b"",
    }
    return seal(Header(**defaults | slots), body, text)
