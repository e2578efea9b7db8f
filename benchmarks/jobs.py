"""Work that needs the Python API or much memory. Each job is a process, and prints JSON."""

import gc
import json
import os
import random
import sys
import textwrap
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from msgspec import msgpack

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.event import (
    SALT_BYTES,
    Change,
    Header,
    decode_header,
    decode_parts,
    digest,
    encode,
    seal,
)
from beadlog.eventstore.store import Surroundings
from beadlog.projections import Workspace
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.session import Session
from beadlog.projections.values.times import DAY_US
from beadlog.sync.confirmed.server import connect
from beadlog.sync.confirmed.tracker import confirmed
from beadlog.sync.exchange import sync
from benchmarks.generator import Generator, issue_id, write_export

_CHURN_BATCH = 20_000


def export(path: str, count: str) -> None:
    write_export(Path(path), int(count))


def array(export: str, path: str) -> None:
    """The same records as `bd list --json` would write them."""
    with open(export, "rb") as lines, open(path, "w") as file:
        for number, line in enumerate(lines):
            item = textwrap.indent(json.dumps(json.loads(line), indent=2), "  ")
            file.write((",\n" if number else "[\n") + item)
        file.write("\n]\n")


def bookbag_folder(path: str, count: str) -> None:
    """Accepted records, each with a generated description as its artifact."""
    os.makedirs(path)
    verdicts = {"cto_verdict": "PASS", "coo_verdict": "PASS", "accepted": True}
    for issue in Generator().issues(int(count)):
        record = {"bead": issue["id"], "output": issue["description"], "student": "coder"}
        record |= {"timestamp": issue["created_at"], **verdicts}
        Path(path, f"{issue['id']}.json").write_text(json.dumps(record, indent=2))


def churn(folder: str, beads: str, total: str) -> None:
    """Add `total` small edits to the first `beads` beads."""
    draw = random.Random(2)

    def edit(uid: bytes) -> Change:
        if draw.random() < 0.3:
            body = events.Updated(("notes",), events.Fields())
            return Change("tracker", uid, body, {"notes": f"Progress: step {draw.random()}"})
        if draw.random() < 0.3:
            return Change(
                "tracker", uid, events.Labelled((draw.choice("ab"),), (draw.choice("ab"),))
            )
        minutes = events.Fields(estimated_minutes=draw.randrange(500))
        return Change("tracker", uid, events.Updated(("estimated_minutes",), minutes))

    def batch(session: Session) -> None:
        session.emit(edit(draw.choice(uids)) for _ in range(min(_CHURN_BATCH, int(total))))

    with Workspace.open(folder) as workspace:
        tracker = workspace.tracker
        uids = tracker.read(lambda board: [board.find(issue_id(n)).uid for n in range(int(beads))])
        for _ in range(0, int(total), _CHURN_BATCH):
            tracker.write(batch)


def crowd(folder: str, beads: str, writers: str) -> None:
    """Receive one edit from each of many writers, none of whom saw another's."""
    with Workspace.open(folder) as workspace:
        store = workspace.tracker_store
        known = workspace.tracker.read(lambda b: [b.find(issue_id(n)) for n in range(int(beads))])
        tips = store.read(lambda view: tuple(view.tips["tracker"].keys()))
        body, now, made = encode(events.Labelled(("seen",))), time.time_ns() // 1000, []
        for number in range(int(writers)):
            bead = known[number % len(known)]
            place = (bead.uid, bead.heads, tips, max(now, bead.order + 1), now)
            author = (os.urandom(16), f"clone-{number}")
            header = Header(
                b"", events.Labelled.TYPE, False, *place, *author, True, digest(body), b""
            )
            made.append(seal(header, body, b""))
        store.adopt("tracker", made)


def submit_some(folder: str) -> None:
    """Give one bead in twenty a record in the bookbag, unless that was done before."""
    with Workspace.open(folder) as workspace:
        bookbag, count = workspace.bookbag, workspace.tracker.read(Board.size) // 20

        def submit(transaction: object) -> None:
            for number in range(count):
                bookbag.submit(issue_id(number), output="Done")

        if not bookbag.list(limit=1):
            workspace.bookbag_store.transact("bench", submit)


def work_singly(folder: str, commands: str) -> None:
    """Create, claim and close beads, one event a transaction: the most signatures an event."""
    with Workspace.open(folder, surroundings=Surroundings(disk=_UnflushedDisk())) as workspace:
        tracker = workspace.tracker
        for record in Generator().issues(int(commands) // 3):
            id = tracker.create(record["title"], description=record["description"])["id"]
            tracker.claim(id)
            tracker.close(id, "Done")


class _UnflushedDisk(Disk):
    def sync(self, path: str) -> None:
        """Building a history is not what is timed."""


def modules_of_a_write(folder: str) -> list[str]:
    with Workspace.open(folder) as workspace:
        workspace.tracker.create("Write")
    return list(sys.modules)


def decode(folder: str) -> float:
    """Seconds to merely decode every event, with the bytes already in memory."""
    with Workspace.open(folder) as workspace:
        payloads = [encode(event.parts) for event in workspace.tracker_store.events("tracker")]
    kinds = (events.Created, events.Commented, events.Updated, events.Labelled)
    bodies: dict[str, Callable[[bytes], Any]] = {k.TYPE: msgpack.Decoder(k).decode for k in kinds}
    text = msgpack.Decoder(dict[str, str]).decode
    started = time.perf_counter()
    for payload in payloads:
        parts = decode_parts(payload)
        bodies.get(decode_header(parts.header).type, msgpack.decode)(parts.body)
        if parts.text:
            text(parts.text[SALT_BYTES:])
    return time.perf_counter() - started


def merge(folder: str, copy: str) -> float:
    """Seconds to adopt 1,000 month-old edits from a copy, all concurrent with edits made here."""
    ids = [issue_id(number) for number in range(1000)]
    past = Surroundings(clock=lambda: time.time_ns() // 1000 - 30 * DAY_US)
    with Workspace.open(copy, surroundings=past) as offline, Workspace.open(folder) as here:
        since, mark = offline.tracker_store.durable_head("tracker"), os.urandom(4).hex()
        offline.tracker.each(ids, partial(offline.tracker.update, design=mark))
        here.tracker.each(ids, partial(here.tracker.update, spec_id=mark))
        arrived = list(offline.tracker_store.events("tracker", since))
    with Workspace.open(folder) as here:
        started = time.perf_counter()
        assert len(here.tracker_store.adopt("tracker", arrived)) == len(ids)
        return time.perf_counter() - started


def sync_often(folder: str, times: str) -> None:
    with Workspace.open(folder) as workspace:
        for number in range(int(times)):
            workspace.tracker.update(issue_id(number % 1000), estimated_minutes=1000 + number)
            sync(workspace)


def api_rates(folder: str) -> dict[str, float]:
    """Events a second: one transaction each, and a thousand to a transaction."""
    with Workspace.open(folder) as workspace:
        tracker = workspace.tracker

        def thousand() -> None:
            for number in range(1000):
                tracker.create(f"Task {number}")

        started = time.perf_counter()
        thousand()
        middle = time.perf_counter()
        tracker.batch(thousand)
        return {
            "single": 1000 / (middle - started),
            "batched": 1000 / (time.perf_counter() - middle),
        }


def contend(folder: str, writers: str, each: str) -> dict[str, float]:
    return _together([partial(_write, folder, int(each))] * int(writers))


def claim_all(*folders: str) -> dict[str, float]:
    return _together([partial(_claim, folder) for folder in folders])


def _together(workers: list[Callable[[Any], list[float]]]) -> dict[str, float]:
    """Each worker waits at a barrier, and gives the time then and after each of its writes."""
    context = get_context("spawn")
    with context.Manager() as manager, context.Pool(len(workers)) as pool:
        start = manager.Barrier(len(workers))
        runs = [each.get() for each in [pool.apply_async(worker, [start]) for worker in workers]]
    seconds = max(times[-1] for times in runs) - min(times[0] for times in runs)
    waits = [after - before for times in runs for before, after in pairwise(times)]
    return {"count": len(waits), "rate": len(waits) / seconds, "worst": max(waits)}


def _write(folder: str, count: int, start: Any) -> list[float]:
    with Workspace.open(folder) as workspace:
        workspace.tracker.create("Warm up")
        start.wait()
        times = [time.time()]
        for number in range(count):
            workspace.tracker.create(f"Task {number}")
            times.append(time.time())
        return times


def _claim(folder: str, start: Any) -> list[float]:
    with connect(Workspace.open(folder, actor=os.path.basename(folder))) as workspace:
        tracker = confirmed(workspace)
        tracker.ready(limit=1)
        start.wait()
        times = [time.time()]
        while tracker.claim_ready():
            times.append(time.time())
        return times


if __name__ == "__main__":
    gc.disable()
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
