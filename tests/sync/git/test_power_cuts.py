"""A sync with a real bare remote, failed or cut at each of its writes in turn."""

import shutil
from contextlib import suppress

from beadlog.eventstore.store import Surroundings
from beadlog.projections import Workspace
from beadlog.sync.exchange import sync
from beadlog.sync.maintenance.repair import check_logs
from beadlog.sync.sources import read_source
from tests.eventstore.crashes import Story, Trial, fail_every_step
from tests.eventstore.faults import Died, FaultyDisk
from tests.harness import Team
from tests.projections.world import UnflushedDisk


def opened(folder, disk=None):
    return Workspace.open(folder, surroundings=Surroundings(disk=disk or UnflushedDisk()))


def create(folder, *numbers, disk=None):
    with opened(folder, disk) as workspace:
        tracker = workspace.tracker
        tracker.write(lambda _: [tracker.create(str(number)) for number in numbers])


class Sync(Story):
    """Ana takes in Ben's work in both streams, and pushes her own."""

    before = frozenset({1})
    transactions = ({10, 11}, {12}, {20})
    trials = (
        Trial("die", False, 1),
        Trial("die", True, 2),
        Trial("ENOSPC", True, None),
    )

    def prepare(self):
        self.ana, start = self.root / "ana", self.root.with_name("start")
        if start.exists():
            shutil.copytree(start, self.root, dirs_exist_ok=True)
            return
        team = Team(self.root)
        ana, ben = team.clone("ana"), team.clone("ben")
        create(ana.path, 1)
        ana.run("bookbag", "submit", "t-1", "--output", "hers")
        create(ben.path, 10, 11)
        create(ben.path, 12)
        ben.run("bookbag", "submit", "t-20", "--output", "his")
        ben.run("sync")
        shutil.rmtree(ben.path)
        shutil.copytree(self.root, start, ignore=shutil.ignore_patterns("hooks"))

    def act(self, disk):
        with opened(self.ana, disk) as workspace:
            sync(workspace)

    def held(self):
        with opened(self.ana) as workspace:
            titles = {int(issue["title"]) for issue in workspace.tracker.list()}
            return titles | ({20} if workspace.bookbag.namespaces("t-20") else set())

    def mark(self, disk, number):
        create(self.ana, number, disk=disk)
        with opened(self.ana, disk) as workspace:
            workspace.bookbag.submit(f"t-{number}", "work")

    def finish(self):
        with opened(self.ana) as workspace:
            sync(workspace)
            assert check_logs(workspace) == []
            for stream in ("tracker", "bookbag"):
                there = read_source(str(self.root / "remote.git"), stream)
                here = workspace.store_of(stream).events(stream)
                assert {event.hash for event in here} == {event.hash for event in there}
        assert self.held() >= {1, 10, 11, 12, 20}


def test_a_fault_at_any_step_of_a_sync_loses_nothing_and_the_next_finishes(tmp_path):
    steps, outcomes = fail_every_step(Sync, tmp_path)
    print(f"Sync: {len(steps)} steps, {outcomes.total()} trials")
    assert outcomes.keys() == {"died", "refused", "done"}


def test_a_dead_writers_unsynced_transaction_is_made_durable_before_it_is_pushed(team):
    ana = team.clone("ana")
    disk = FaultyDisk(str(team.root))
    create(ana.path, 1, disk=disk)
    disk.arm(1, "die")
    with suppress(Died):
        create(ana.path, 2, disk=disk)
    assert disk.steps[1] == "sync own-000001.seg"
    disk.arm()
    with opened(ana.path, disk) as workspace:
        sync(workspace)
    disk.cut_power()
    with opened(ana.path) as workspace:
        here = {event.hash for event in workspace.tracker_store.events("tracker")}
        assert len(workspace.tracker.list()) == 2
    assert here == {event.hash for event in read_source(str(team.remote), "tracker")}
