"""Clones with a seeded clock and randomness, which exchange events directly."""

import random

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.store import Surroundings
from beadlog.projections import Workspace
from beadlog.projections.project.discovery import Location

START_US = 1_800_000_000_000_000


class UnflushedDisk(Disk):
    """Real files without the wait for the drive, for tests that cut no power."""

    def sync(self, path):
        pass

    def sync_folder(self, path):
        pass


class World:
    def __init__(self, root, seed=0):
        self.root = root
        self.now = START_US
        self.random = random.Random(seed)
        self.skew = {}

    def open(self, name):
        def clock():
            self.now += 1000
            return self.now + self.skew.get(name, 0)

        surroundings = Surroundings(clock=clock, random=self.random.randbytes, disk=UnflushedDisk())
        environ = {"GIT_AUTHOR_EMAIL": f"{name}@example.com", "BD_ISSUE_PREFIX": "t"}
        location = Location(str(self.root / name / ".beads"), str(self.root))
        return Workspace(location, actor=name, environ=environ, surroundings=surroundings)


def send(source, target):
    return target.tracker_store.adopt("tracker", source.tracker_store.events("tracker"))


def exchange(*clones):
    for clone in clones[1:]:
        send(clone, clones[0])
    for clone in clones[1:]:
        send(clones[0], clone)
