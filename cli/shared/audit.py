"""What the auditor's commands share: their source of events, their flags and their files."""

from __future__ import annotations

import gc
import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import click

from beadlog.cli.app import App
from beadlog.cli.flags.times import parse_point
from beadlog.eventstore.errors import Refusal
from beadlog.projections.audit.tail import POLL_S, Tail
from beadlog.projections.history import Past
from beadlog.projections.project import layout
from beadlog.projections.workspace import Workspace

if TYPE_CHECKING:
    from beadlog.sync.maintenance.verify import KeptAnchor


def source_of(app: App) -> Workspace | Past:
    """The workspace, or its past under `--at`."""
    point = app.flags.get("at")
    return app.workspace.at(parse_point(point)) if point else app.workspace


def waiting_tail(app: App, streams: Sequence[str]) -> Tail:
    """For `--follow`: what has been printed is flushed before each wait."""
    if app.flags.get("at"):
        raise Refusal("cannot use --follow with --at", hint="the past gets no new events")
    if app.flags.get("from"):
        raise Refusal("cannot use --follow with --from", hint="a source is read once; ask again")

    def wait() -> None:
        app.output.flush()
        time.sleep(POLL_S)
        app.workspace.catch_up()

    gc.enable()  # This process may run for days.
    return Tail(app.workspace, streams, wait)


def anchor_flags(run: Callable[..., None]) -> Callable[..., None]:
    anchor = click.option("--anchor", metavar="FILE", help="Check against a file of `bd anchor`.")
    signers = click.option(
        "--allowed-signers",
        "signers",
        metavar="FILE",
        help="Require the anchor to be signed by a key in this ssh-keygen file.",
    )
    return anchor(signers(run))


def kept_anchor(anchor: str | None, signers: str | None) -> KeptAnchor | None:
    if anchor is None and signers is not None:
        raise Refusal("--allowed-signers needs an anchor to check", hint="add --anchor FILE")
    from beadlog.sync.maintenance.verify import KeptAnchor

    return None if anchor is None else KeptAnchor(anchor, signers)


def write_file(app: App, path: str, parts: Iterable[str]) -> None:
    log = os.path.join(os.path.realpath(app.workspace.beads_dir), layout.LOG, "")
    if os.path.realpath(path).startswith(log):
        raise Refusal(f"cannot write {path}: it is inside the log", hint="choose another place")
    try:
        with open(path, "wb") as file:
            file.writelines(part.encode(errors="replace") for part in parts)
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}", hint="check the path") from None
