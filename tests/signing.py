"""Real SSH keys and agents, and what a cheat would do to signatures."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from tests.harness import Clone, skip_on_windows


class Keys:
    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, name):
        return self.make(name)

    def make(self, name, kind="ed25519", passphrase=""):
        skip_on_windows("ssh-keygen")
        path = self.folder / name
        if not path.exists():
            command = ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-a", "1", "-f", path]
            subprocess.run(command, check=True)
        return str(path)

    def enrol(self, clone, **roles):
        """Put people on a clone's roster, each with a role or with ""."""
        for name, role in roles.items():
            flags = ["--role", role] if role else []
            clone.run("roster", "add", name, "--key", f"{self[name]}.pub", *flags)

    def acting(self, clone, name, key=None):
        """The same clone as `name` uses it, with their own key or that of `key`; "" is none."""
        person = Clone(clone.path, name)
        person.env["BD_SIGN_KEY"] = "" if key == "" else self[key or name]
        return person


@contextmanager
def ssh_agent():
    """The environment of a new, empty agent."""
    with TemporaryDirectory() as folder:  # A socket's path must be short.
        address = str(Path(folder, "agent"))
        with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.PIPE) as agent:
            try:
                agent.stdout.readline()
                yield {"SSH_AUTH_SOCK": address}
            finally:
                agent.terminate()


@contextmanager
def roster_hidden(clone):
    """A cheat does not let their own `bd` stop them."""
    path, aside = clone.beads / "roster.toml", clone.path / "roster.aside"
    path.rename(aside)
    try:
        yield
    finally:
        aside.rename(path)


def logged(clone, stream):
    with clone.open() as workspace:
        return list(workspace.store_of(stream).events(stream))


def with_signature(event, signature):
    return replace(event, parts=replace(event.parts, signature=signature))


def rewrite_log(clone, stream, forged):
    """Swap events for others of the same hash, with every checksum and the head put right."""
    by_hash = {event.hash: event for event in forged}
    events = [by_hash.get(event.hash, event) for event in logged(clone, stream)]
    shutil.rmtree(clone.beads / "log" / stream)
    shutil.rmtree(clone.beads / "cache")
    with clone.open() as workspace:
        files = workspace.store_of(stream).streams[stream]
        files.disk.make_folder(files.folder)
        files.append(files.recover(), 0, events)
