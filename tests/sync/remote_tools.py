"""What the sync tests do to remotes and clones behind beadlog's back."""

import subprocess

from beadlog.eventstore.event import Change, Redacted
from beadlog.sync.batch import Batches
from tests.harness import Clone, git, git_command, skip_on_windows

MAIN = "refs/beads/tracker/main"


def titles(clone):
    return sorted(issue["title"] for issue in clone.json("list", "--all"))


def hashes(workspace, stream="tracker"):
    return {event.hash for event in workspace.store_of(stream).events(stream)}


def refs(repository, *patterns):
    return git(repository, "for-each-ref", "--format=%(refname)", *patterns).split()


def raw_git(repository, *arguments, feed=b""):
    command = git_command(repository, *arguments)
    return subprocess.run(command, input=feed, check=True, capture_output=True).stdout


def commit_file(repository, content, parent=None, name="batch-0000"):
    blob = raw_git(repository, "hash-object", "-w", "--stdin", feed=content).decode().strip()
    tree = raw_git(repository, "mktree", feed=f"100644 blob {blob}\t{name}\n".encode())
    parents = ["-p", parent] if parent else []
    return git(repository, "commit-tree", "-m", "x", *parents, tree.decode().strip()).strip()


def reachable_bytes(repository):
    names = raw_git(repository, "rev-list", "--all", "--objects", "--no-object-names")
    return raw_git(repository, "cat-file", "--batch", feed=names)


def script(path, text):
    skip_on_windows("shell scripts")
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def git_clone(team, name, *options, source=None):
    git(team.root, "clone", "-q", *options, source or f"file://{team.remote}", name)
    return Clone(team.root / name, name)


def push_some_source(clone):
    for version in ("one", "two"):
        (clone.path / "main.c").write_text(version)
        clone.git("add", "main.c")
        clone.git("commit", "-qm", version)
    clone.git("push", "-q", "origin", "main")


def redact(workspace, secret):
    store = workspace.tracker_store
    event = next(e for e in store.events("tracker") if secret.encode() in e.parts.text)
    change = Change("tracker", event.header.subject, Redacted(event.hash), {"reason": "a token"})
    store.transact("auditor", lambda transaction: transaction.emit([change]))


def encode_batches(stream, events, batch_bytes=None):
    return list(Batches(stream, list(events), batch_bytes=batch_bytes))
