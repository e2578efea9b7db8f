"""Finds commands whose work more than doubles when one bead's events, children and so on do.

Work is counted in calls, which no other load on the machine changes. To try every command on every
shape, which takes minutes: `python -m tests.cli.growth [SIZE [SHAPE[+SHAPE]...]]`.

It is expected to name `events export` and `events tail`, which give a whole issue and whether it is
blocked for each event. `report` settles the state at each point of its chart, so it is named at
sizes below the number of those.
"""

import cProfile
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from beadlog.eventstore import tables
from beadlog.eventstore.store import Surroundings
from tests.cli.invocations import INVOCATIONS, Stage

HUBS = ("t-a", "t-b", "t-epic")
"""The beads that most invocations name."""
MOST_CALLS_A_PAIR = 0.4
"""A loop within a loop makes at least half a call for each pair. Less is noise, or sorting."""

WAYS = (
    *("show t-epic --long", "show t-b --refs", "show t-epic --children", "show t-a --json"),
    *("list --all --tree", "list --parent t-epic --json", "list --deps", "list --json"),
    *("ready --explain", "ready --parent t-epic", "ready --limit 0 --json"),
    *("dep tree t-b --direction both", "dep tree t-epic --direction up", "dep tree t-a"),
    *("dep list t-b --direction up", "graph show --all --compact", "graph show t-epic --box"),
    *("graph show t-epic --html", "mol burn t-epic --force"),
    *("delete t-epic --cascade --force", "delete t-b --cascade --force", "delete t-b --force"),
    *("close t-b --force --suggest-next", "close t-epic --force", "defer t-epic"),
    *("create New --parent t-epic", "update t-epic --parent t-finished", "rename t-epic t-z"),
    *("history t-b", "log t-a", "dep add t-epic t-later"),
)
"""Flags that choose other code than a command's invocation runs."""
JOBS = ("rebuild", "first import", "import again", "first sync")
CAPPED = ("graph show",)
"""Its drawing grows with the square, but only up to 200 beads. `--parallel` has such a cap too."""
EVERYTHING = tuple(name for name in (*INVOCATIONS, *WAYS, *JOBS) if name not in CAPPED)


def events(tracker, n):
    for hub in HUBS:
        tracker.note(hub, f"Note {n}")
        tracker.update(hub, notes=f"Notes {n}")
    tracker.close("t-b", force=True)
    tracker.reopen("t-b")
    tracker.claim("t-blocked")
    tracker.unclaim("t-blocked")


def comments(tracker, n):
    for hub in HUBS:
        tracker.comment(hub, f"Comment {n}")


def labels(tracker, n):
    for hub in HUBS:
        tracker.label(hub, [f"kept-{n}", f"dropped-{n}"])
        tracker.label(hub, remove=[f"dropped-{n}"])


def metadata(tracker, n):
    tracker.update("t-a", metadata={f"key{n}": n})


def children(tracker, n):
    for hub in HUBS:
        child = tracker.create(f"Child {n} of {hub}", parent=hub)["id"]
        if n % 2:
            tracker.claim(child)
            tracker.close(child)


def dependents(tracker, n):
    dependent = tracker.create(f"Dependent {n}", parent="t-finished")["id"]
    for hub in HUBS:
        tracker.link(dependent, hub)
    if n % 2:
        tracker.close(dependent, force=True)


def blockers(tracker, n):
    blocker = tracker.create(f"Blocker {n}")["id"]
    for hub in (*HUBS, "t-blocked"):
        tracker.link(hub, blocker)
    if n % 2:
        tracker.close(blocker)


def waiters(tracker, n):
    """Each waits for all the children of a bead, which are finished."""
    tracker.close(tracker.create(f"Done {n}", parent="t-a")["id"])
    waiter = tracker.create(f"Waiter {n}", parent="t-epic")["id"]
    tracker.link(waiter, "t-a", "waits-for")
    tracker.claim(waiter)


def chain(tracker, n):
    """Of an epic's children, each blocked by the one before."""
    tracker.create(f"Link {n}", id=f"t-link{n}")
    tracker.link(f"t-link{n}", "t-epic", "parent-child")
    tracker.link(f"t-link{n}", f"t-link{n - 1}" if n else "t-b")


def nest(tracker, n):
    tracker.create(f"Level {n}", id=f"t-level{n}", issue_type="epic")
    tracker.link(f"t-level{n}", f"t-level{n - 1}" if n else "t-epic", "parent-child")
    if n % 2:
        tracker.claim(f"t-level{n}")


SHAPES = {
    shape.__name__: shape
    for shape in (
        *(events, comments, labels, metadata, children),
        *(dependents, blockers, waiters, chain, nest),
    )
}


def counted(work):
    profile = cProfile.Profile()
    with mock.patch.object(tables, "_FEW_ROWS", 0):  # Below it, each scan sorts all of a table.
        profile.runcall(work)
    return sum(entry.callcount for entry in profile.getstats())


def prepared(stage, name):
    """The work to count, with all done that is not a part of it."""
    bd = stage.bd
    if name == "rebuild":
        shutil.rmtree(bd.beads / "cache", ignore_errors=True)
        return lambda: bd.run("count")
    if name in JOBS:
        target = bd if name == "import again" else stage.team.project("fresh")
        if name == "first sync":
            bd.run("bundle", "create", "../all.bundle")
            return lambda: target.run("bundle", "apply", "../all.bundle")
        bd.run("export", "-o", "../all.jsonl")
        return lambda: target.run("import", "../all.jsonl")
    arguments = stage.arguments(name) if name in INVOCATIONS else shlex.split(name)
    return lambda: bd.attempt(*arguments)


def calls(stage, names):
    found = {}
    for name in names:
        found[name] = counted(prepared(stage, name))
        stage.reset()
    return found


def grow(stage, shapes, numbers):
    with stage.bd.open(surroundings=Surroundings()) as workspace:
        tracker = workspace.tracker
        tracker.batch(lambda: [shape(tracker, n) for n in numbers for shape in shapes])
        workspace.tracker_store.read(lambda view: workspace.tracker_store.save_checkpoint())
    stage.keep()


def too_steep(stage, shapes, names, size, start=4):
    """By command, the calls that grow with the square of the size, as a multiple of that."""
    grow(stage, shapes, range(start))
    calls(stage, names)  # The first run imports modules.
    low = calls(stage, names)
    grow(stage, shapes, range(start, start + size))
    middle = calls(stage, names)
    grow(stage, shapes, range(start + size, start + 2 * size))
    high = calls(stage, [name for name in names if middle[name] - low[name] > size])
    squared = {name: (high[name] - 2 * middle[name] + low[name]) / (2 * size**2) for name in high}
    return {name: round(each, 2) for name, each in squared.items() if each > MOST_CALLS_A_PAIR}


def main(size="60", *shapes):
    is_steep = False
    for shape in shapes or SHAPES:
        together = [SHAPES[name] for name in shape.split("+")]
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HOME"] = folder
            steep = too_steep(Stage(Path(folder)), together, EVERYTHING, int(size))
        print(f"{shape}: {steep or 'none'}", flush=True)
        is_steep |= bool(steep)
    return is_steep


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
