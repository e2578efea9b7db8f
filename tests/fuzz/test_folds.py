"""A fold accepts whatever `adopt` lets in, and no command crashes on the result."""

import json
import os
import random
import shutil

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.store import Surroundings
from beadlog.eventstore.verify import verify
from beadlog.projections.tracker.events import setting_subject
from tests.fuzz.strange_events import IDS, UIDS, WORDS, StrangeHistory
from tests.harness import sized
from tests.projections.world import UnflushedDisk

HISTORIES = int(os.environ.get("FUZZ_HISTORIES", sized(25, 5)))
COMMANDS = {
    "tracker": (
        *("list --all", "ready", "blocked", "status", "count", "search a", "export", "prime"),
        *("conflicts", "log", "memories", "config list", "dep cycles", "epic status"),
        *("show ID", "history ID", "blame ID", "comments ID", "dep tree ID", "children ID"),
        *("create new --parent ID", "create new", "ready --claim", "comment ID hello"),
        *("update ID --set-metadata a=1 --append-notes b", "close ID --force", "delete ID --force"),
    ),
    "bookbag": (
        *("bookbag list", "bookbag show ID", "bookbag history ID", "bookbag validate ID"),
        *("conflicts", "log", "bookbag verdict ID --judge cto --verdict PASS"),
        *("bookbag accept ID", "bookbag reject ID", "bookbag submit ID --output new"),
    ),
}


def subjects(bd, stream):
    """Those that real events have, and some that none could."""
    if stream == "tracker":
        return [*UIDS * 4, *map(setting_subject, WORDS["key"]), b"", b"lease:" + UIDS[0]]
    for bead in IDS[:2]:
        bd.run("bookbag", "submit", bead, "--output", "work")
    with bd.open() as workspace:
        return [*(e.header.subject for e in workspace.bookbag_store.events(stream))] * 4 + [b""]


def exercise(bd, stream, about, seed):
    chance = random.Random(seed)
    for folder in ("cache", "log/tracker", "log/local", "log/bookbag"):
        shutil.rmtree(bd.beads / folder, ignore_errors=True)
    history = StrangeHistory(chance, stream)
    for _ in range(chance.randint(5, 60)):
        history.add(about)
    with bd.open(surroundings=Surroundings(disk=UnflushedDisk())) as workspace:
        store, waiting = workspace.store_of(stream), causes_first(history.events)
        while waiting:
            count = chance.randint(1, 8)
            store.adopt(stream, waiting[:count])
            waiting = waiting[count:]
        problems = verify(store, ["local"]).problems
        assert not problems, problems[0].message
    for command in COMMANDS[stream]:
        flags = chance.choice([[], ["--json"]])
        result = bd.attempt(*command.replace("ID", chance.choice(IDS[:2])).split(), *flags)
        assert result.code == 0 or (result.err or result.out), command
        assert "\x1b" not in result.out + result.err, command
        if flags and result.code == 0 and command not in ("export", "prime"):
            json.loads(result.out, parse_constant=pytest.fail)


@pytest.mark.parametrize("stream", COMMANDS)
def test_strange_events_fold_as_a_replay_does_and_break_no_command(bd, stream):
    about = subjects(bd, stream)

    @settings(max_examples=HISTORIES, phases=[Phase.generate])
    @given(st.integers(0, 2**32))
    def survives(seed):
        exercise(bd, stream, about, seed)

    survives()
