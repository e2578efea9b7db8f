"""One clone: real files and a real workspace, with the simulation's clock, chance and disk."""

import os
import shutil

from nacl.bindings import crypto_sign, crypto_sign_seed_keypair

from beadlog.eventstore.signatures import ED25519, Signer, ssh_strings
from beadlog.eventstore.store import Surroundings
from beadlog.projections import Workspace
from beadlog.projections.project.discovery import Location
from tests.projections.world import UnflushedDisk

STREAMS = ("tracker", "bookbag")


class SigningWorkspace(Workspace):
    """Its key is not from ssh-keygen, so that a seed always gives the same hashes."""

    PUBLIC, SECRET = crypto_sign_seed_keypair(bytes(32))
    SIGNER = Signer(
        ssh_strings(ED25519, PUBLIC), lambda data: crypto_sign(data, SigningWorkspace.SECRET)[:64]
    )

    def _signers(self):
        return dict.fromkeys(STREAMS, self.SIGNER)


class Machine:
    def __init__(self, history, name):
        self.history = history
        self.name = name
        self.folder = os.path.join(history.folder, name)
        self.signs = int(name[1:]) % 3 == 1
        self.skew_us = 0
        self.remotes = history.remotes[:1]
        """Those that it can reach just now."""
        self.knows = {stream: set() for stream in STREAMS}
        """The acts that it has acknowledged, or was seen to hold."""
        self.workspace = None
        os.mkdir(self.folder)
        self.restart()

    @property
    def now(self):
        return self.history.now + self.skew_us

    def restart(self, disk=None):
        """A new process, which has only the files to go by."""
        self.stop()
        surroundings = Surroundings(
            clock=lambda: self.now,
            random=self.history.chance.randbytes,
            disk=disk or UnflushedDisk(),
            segment_bytes=self.history.segment_bytes,
        )
        self.workspace = (SigningWorkspace if self.signs else Workspace)(
            Location(os.path.join(self.folder, ".beads"), self.folder),
            actor=self.name,
            environ={"GIT_AUTHOR_EMAIL": f"{self.name}@example.com", "BD_ISSUE_PREFIX": "t"},
            surroundings=surroundings,
        )

    def stop(self):
        if self.workspace is not None:
            self.workspace.close()

    def events(self, stream):
        return list(self.workspace.store_of(stream).events(stream))

    @property
    def may_have_wisps(self):
        return os.path.isdir(os.path.join(self.folder, ".beads", "log", "local"))

    def lose_cache(self):
        self.stop()
        shutil.rmtree(os.path.join(self.folder, ".beads", "cache"), ignore_errors=True)

    def copy(self, name, *, can_tell):
        """A copy that cannot tell, like a VM's snapshot, goes on as the same writer."""
        self.restart()
        twin = Machine(self.history, name)
        shutil.copytree(self.folder, twin.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        twin.knows = {stream: set(acts) for stream, acts in self.knows.items()}
        log = os.path.join(twin.folder, ".beads", "log")
        if not can_tell and os.path.exists(path := os.path.join(log, "writer")):
            with open(path) as file:
                writer = file.read().split()[0]
            with open(path, "w") as file:
                file.write(f"{writer} {os.stat(log).st_ino}\n")
        return twin

    def has_checkpoint(self, stream):
        """Whether reads start from a checkpoint that was really saved."""
        return self.workspace.store_of(stream).read(lambda view: bool(view.tables.base.tables))

    def id_asked_for(self, uid):
        return self.workspace.tracker.read(lambda board: board.state.record(uid).id)
