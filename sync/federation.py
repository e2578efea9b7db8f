"""Peers: named mailboxes of any kind, each given the streams that were chosen for it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import quote

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.project.config_file import set_keys
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values import jsontext
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch
from beadlog.sync.bookmarks import load_bookmark
from beadlog.sync.exchange import checked_streams, exchange
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.git.remote import HERE
from beadlog.sync.mailbox import START, Mailbox
from beadlog.sync.remotes import Route, checked_url, routes
from beadlog.sync.report import Report
from beadlog.sync.stream_exchange import events_in

SECTION = "federation.peers"
TIERS = ("T1", "T2", "T3", "T4")
_PASSWORD_HINT = "a password belongs in git's credential helper, or in ~/.pgpass for PostgreSQL"


class Peer(NamedTuple):
    name: str
    url: str
    streams: tuple[str, ...] = SYNCED_STREAMS
    sovereignty: str = ""
    """Only recorded."""


class PeerSync(NamedTuple):
    peer: Peer
    started_at: int
    ended_at: int
    report: Report
    failure: Failure | None


class PeerStatus(NamedTuple):
    peer: Peer
    last_sync: int | None
    ahead: int
    behind: int
    """Counts of events; -1 if the peer did not answer."""
    failure: Failure | None


def list_peers(workspace: Workspace, only: str | None = None) -> list[Peer]:
    keys = workspace.config.section(SECTION)
    names = sorted(key.removesuffix(".url") for key in keys if key.endswith(".url"))
    if only is not None and only not in names:
        raise Refusal(f"there is no peer called {only!r}", hint="see `bd federation list-peers`")

    def peer(name: str) -> Peer:
        streams = tuple(re.findall(r"\w+", keys.get(f"{name}.streams", ""))) or SYNCED_STREAMS
        return Peer(name, keys[f"{name}.url"], streams, keys.get(f"{name}.sovereignty", ""))

    return [peer(name) for name in names if only in (None, name)]


def add_peer(
    workspace: Workspace,
    name: str,
    url: str,
    *,
    streams: Sequence[str] = SYNCED_STREAMS,
    user: str = "",
    sovereignty: str = "",
) -> Peer:
    """Name a git URL, another clone's path or a PostgreSQL URL. It is not contacted."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        hint = "use a letter, then letters, digits, - or _"
        raise Refusal(f"invalid peer name {name[:80]!r}", hint=hint)
    if sovereignty and sovereignty.upper() not in TIERS:
        raise Refusal(f"invalid sovereignty tier: {sovereignty}", hint=f"use {', '.join(TIERS)}")
    if any(peer.name == name for peer in list_peers(workspace)):
        hint = f"`bd federation remove-peer {name}` first"
        raise Refusal(f"the peer {name} already exists", hint=hint)
    streams = checked_streams(streams)
    peer = Peer(name, _stored_url(workspace, url, user), tuple(streams), sovereignty.upper())
    _check_allowed(workspace, peer.url)
    _save(workspace, name, peer.url, ",".join(peer.streams), peer.sovereignty)
    return peer


def remove_peer(workspace: Workspace, name: str) -> None:
    list_peers(workspace, name)
    _save(workspace, name, "", "", "")
    if any(peer.name == name for peer in list_peers(workspace)):
        raise Refusal(f"{name} is set in a shared config file", hint="remove it from config.yaml")


@takes_in
def sync_peers(workspace: Workspace, only: str | None = None) -> list[PeerSync]:
    """Exchange with each peer in turn. A failure is part of the result, and stops no other."""
    if not (peers := list_peers(workspace, only)):
        raise Refusal("no federation peers configured", hint="`bd federation add-peer NAME URL`")
    workspace.tracker_store.before_write()
    clock, results = workspace.surroundings.clock, []
    may_send = not workspace.config.is_on("no-push")
    for peer in peers:
        started_at, report, failure = clock(), Report(), None
        try:
            for mailbox, may_push in _routes(workspace, peer, may_create=may_send):
                with closing(mailbox):
                    push = may_push and may_send
                    exchange(workspace, mailbox, push=push, streams=peer.streams, report=report)
        except Failure as error:
            failure = error
        results.append(PeerSync(peer, started_at, clock(), report, failure))
    return results


def peer_statuses(workspace: Workspace, only: str | None = None) -> list[PeerStatus]:
    """Ask each peer what it has, adopting and sending nothing."""
    return [_status(workspace, peer) for peer in list_peers(workspace, only)]


def _status(workspace: Workspace, peer: Peer) -> PeerStatus:
    theirs: dict[str, set[bytes]] = {stream: set() for stream in peer.streams}
    times = [0]
    try:
        for mailbox, _ in _routes(workspace, peer, may_create=False):
            if isinstance(mailbox, GitMailbox) and mailbox.remote.target == HERE:
                continue  # A sync looks there too, but what was left with us is not the peer's.
            with closing(mailbox):
                times += (load_bookmark(workspace, mailbox.key, s).synced_at for s in peer.streams)
                for stream, event_hash in _held_by(mailbox, peer.streams):
                    theirs[stream].add(event_hash)
    except Failure as failure:
        return PeerStatus(peer, max(times) or None, -1, -1, failure)
    ours = {s: {event.hash for event in workspace.store_of(s).events(s)} for s in peer.streams}
    ahead = sum(len(ours[stream] - theirs[stream]) for stream in peer.streams)
    behind = sum(len(theirs[stream] - ours[stream]) for stream in peer.streams)
    return PeerStatus(peer, max(times) or None, ahead, behind, None)


def _held_by(mailbox: Mailbox, streams: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    for stream, listing in mailbox.fetch(dict.fromkeys(streams, START)).items():
        for name in listing.names:
            with suppress(BadBatch):  # A sync names it, and sets it aside.
                hashes = [event.hash for event in events_in(mailbox, stream, name)]
                yield from ((stream, event_hash) for event_hash in hashes)


def _routes(workspace: Workspace, peer: Peer, *, may_create: bool) -> list[Route]:
    _check_allowed(workspace, peer.url)
    if not _is_postgres(peer.url):
        return routes(workspace, peer.url)
    from beadlog.sync.postgres.address import parse_address
    from beadlog.sync.postgres.mailbox import PostgresMailbox

    mailbox = PostgresMailbox(parse_address(peer.url))
    if may_create:
        mailbox.prepare()
    return [Route(mailbox, may_push=True)]


def _stored_url(workspace: Workspace, url: str, user: str) -> str:
    if re.match(r"[\w+]+://[^/@]*:[^/]*@|.*[?&]password=", url):
        raise Refusal("the URL holds a password, which is never stored", hint=_PASSWORD_HINT)
    if _is_postgres(url):
        from beadlog.sync.postgres.address import parse_address

        return parse_address(url, user=user).url
    url = checked_url(url)
    if user:
        url, count = re.subn(
            r"^((?:https?|ssh)://)([^/@]*@)?", rf"\g<1>{quote(user, safe='')}@", url
        )
        if not count:
            raise Refusal("this kind of URL has no user", hint="leave out --user")
    path = os.path.join(workspace.location.start, url)
    return url if ":" in url and not os.path.exists(path) else os.path.abspath(path)


def _check_allowed(workspace: Workspace, url: str) -> None:
    key = "federation.allowed-remote-patterns"
    if given := workspace.config.get(key):
        patterns = jsontext.load(given) if given.startswith('["') else given.split(",")
        if not any(fnmatchcase(url, str(pattern).strip()) for pattern in patterns):
            raise Refusal(f"{url} matches none of {key}", hint="add a pattern for it")


def _is_postgres(url: str) -> bool:
    return url.lower().startswith(("postgres://", "postgresql://"))


def _save(workspace: Workspace, name: str, *values: str) -> None:
    """In the file that git does not track: whom a clone sends its events to is its own choice."""
    workspace.tracker_store.before_write()
    keys = (f"{SECTION}.{name}.{part}" for part in ("url", "streams", "sovereignty"))
    path = os.path.join(workspace.beads_dir, "config.local.yaml")
    set_keys(path, dict(zip(keys, values, strict=True)))
    workspace.config.reload()
