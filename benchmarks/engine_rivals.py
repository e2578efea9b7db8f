"""The same work done by the engine alone, the tracker, and the `eventsourcing` library on SQLite.

Each event records a task's title, and each commit is fsynced. As a process, it prints their rates.
"""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate

import beadlog
from beadlog.eventstore.event import Body, Change
from beadlog.eventstore.projection import Fact, State, Vocabulary
from beadlog.eventstore.store import Store
from beadlog.eventstore.tables import Tables
from beadlog.eventstore.transaction import Transaction
from benchmarks.timing import run

BATCH = 1_000
_SYNCHRONOUS_FULL = 2


class Task(Aggregate):
    def __init__(self, title: str) -> None:
        self.title = title


class Library:
    def __init__(self, folder: Path) -> None:
        self._settings = {
            "PERSISTENCE_MODULE": "eventsourcing.sqlite",
            "SQLITE_DBNAME": str(folder / "events.db"),
        }
        self._app: Any = Application(env=self._settings)
        with self._app.recorder.datastore.transaction(commit=False) as cursor:
            cursor.execute("PRAGMA synchronous")
            assert cursor.fetchone()[0] == _SYNCHRONOUS_FULL

    def add(self, titles: Sequence[str]) -> None:
        self._app.save(*map(Task, titles))

    def replay(self) -> int:
        app: Any = Application(env=self._settings)
        tasks, start = {}, 1
        while page := app.recorder.select_notifications(start, BATCH):
            for event in map(app.mapper.to_domain_event, page):
                tasks[event.originator_id] = event.mutate(None)
            start = page[-1].id + 1
        return len(tasks)


class Added(Body, frozen=True):
    TYPE = "added"


class Titled(State, kw_only=True):
    title: str = ""


class Titles:
    """The least that a projection can do: keep each subject's title."""

    version = 1
    vocabulary = Vocabulary([Added])

    def __init__(self, tables: Tables) -> None:
        self.rows = tables.table("titles", Titled)

    def load(self, stream: str, subject: bytes) -> Titled | None:
        return self.rows.get(subject)

    def extend(self, stream: str, subject: bytes, state: Any, facts: Sequence[Fact]) -> Titled:
        return Titled(title=(facts[-1].text or {}).get("title", ""))

    def merge(self, stream: str, subject: bytes, facts: Sequence[Fact], saw: Any) -> Titled:
        return self.extend(stream, subject, None, facts)

    def save(self, stream: str, subject: bytes, state: Any) -> None:
        self.rows.put(subject, state)

    def settle(self) -> None:
        """Nothing is derived."""


class Engine:
    """Its appends keep a checkpoint. Its replay, like the library's, ends in memory."""

    def __init__(self, folder: Path) -> None:
        self._log = str(folder / "log")
        self._store = Store(self._log, ["main"], Titles, checkpoint_path=str(folder / "cache"))

    def add(self, titles: Sequence[str]) -> None:
        def decide(transaction: Transaction[Titles]) -> None:
            subject = transaction.random
            transaction.emit(Change("main", subject(16), Added(), {"title": t}) for t in titles)

        self._store.transact("bench", decide)

    def replay(self) -> int:
        return Store(self._log, ["main"], Titles).read(lambda v: len(v.projection.rows.changed))


class Tracker:
    """The documented API, in a git repository. Its replay also writes the cache again."""

    def __init__(self, folder: Path) -> None:
        run(["git", "init", "-q"], folder)
        self._folder = folder
        self._client = beadlog.init(folder, prefix="bd")

    def add(self, titles: Sequence[str]) -> None:
        tracker = self._client.tracker
        if len(titles) == 1:
            tracker.create(titles[0])
        else:
            tracker.batch(lambda: [tracker.create(title) for title in titles])

    def replay(self) -> int:
        shutil.rmtree(self._folder / ".beads" / "cache")
        with beadlog.open(self._folder) as client:
            return client.tracker.read(lambda board: board.size())


def rates(rival: Callable[[Path], Any], folder: Path, singles: int, batches: int) -> list[float]:
    """Events a second: one to a commit, a thousand to a commit, and in a replay of them all."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        store = rival(Path(scratch))
        store.add(["Warm up"])
        times = [time.perf_counter()]
        for count, size in ((singles, 1), (batches, BATCH)):
            for turn in range(count):
                store.add([f"Task {turn}.{number} of {size}" for number in range(size)])
            times.append(time.perf_counter())
        total = 1 + singles + batches * BATCH
        replayed = store.replay()
        times.append(time.perf_counter())
        assert replayed == total
    counts = (singles, batches * BATCH, total)
    return [count / (times[n + 1] - times[n]) for n, count in enumerate(counts)]


if __name__ == "__main__":
    name, folder, singles, batches = sys.argv[1:]
    print(json.dumps(rates(globals()[name], Path(folder), int(singles), int(batches))))
