"""The tracker at one moment: what rules and queries look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.folding import View
from beadlog.projections.tracker.events import MEMORY, MEMORY_STEM, UID_BYTES, Edge, setting_subject
from beadlog.projections.tracker.fold.frontier import is_external_blocker
from beadlog.projections.tracker.fold.indexes import PREFIX_COUNT, suffixed
from beadlog.projections.tracker.fold.model import Bead, Lease
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.vocabulary import (
    CORE_TYPES,
    DEFERRED,
    IN_PROGRESS,
    INFRA_TYPES,
    OPEN,
    PARENT_CHILD,
    STATUS_CATEGORIES,
    SYSTEM_TYPES,
)
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import SECOND_US

LEASE_US = 300 * SECOND_US
_AMBIGUOUS_IDS_SHOWN = 20


class NotFound(Refusal):
    def __init__(self, reference: str, remark: str = "") -> None:
        super().__init__(
            f'no issue found matching "{reference}"{remark}',
            hint="`bd list --all` shows the ids; `bd sync` fetches other clones' issues",
            code="not_found",
        )


def items_of(setting: str | None) -> list[str]:
    """Those of a comma list or a JSON array."""
    value = setting or ""
    parsed = jsontext.load(value) if value.lstrip().startswith("[") else None
    items = map(str, parsed if isinstance(parsed, list) else value.split(","))
    return list(filter(None, map(str.strip, items)))


class Locality(Struct, frozen=True):
    """What a board needs to know that is not in the log."""

    default_prefix: Callable[[], str] = lambda: "bd"
    config: Callable[[str], str | None] = lambda key: None
    """This clone's own config, by key."""
    is_shipped: Callable[[str], bool] = lambda target: False
    """Whether the project in an `external:PROJECT:CAPABILITY` provides that capability."""
    why_unmet: Callable[[Board, Bead], str] = lambda board, gate: ""
    """What a gate still waits for, if anything. It raises a `Failure` if it cannot tell."""
    why_unaccepted: Callable[[str], str] = lambda id: ""
    """What the bookbag lacks for the acceptance of a bead's work, if anything."""
    last_judged: Callable[[Board, Bead], int] = lambda board, bead: 0
    """When a bead's record in the bookbag last changed; later than now while it awaits judges."""
    actor: Callable[[], str] = lambda: ""
    """Who is asking. To find that out may take a run of git."""
    advisory_guards: frozenset[str] = frozenset()
    """Those that only warn, even in `create` and `close`."""
    is_confirming: bool = False
    """A write counts only once a remote has accepted it, having seen everyone else's."""


class Board:
    def __init__(
        self,
        view: View[TrackerState],
        now: int,
        locality: Locality,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.view = view
        self.state = view.projection
        self.now = now
        self.locality = locality
        self.warn = warn
        """Takes a doubt about the request, which is told if the read or the write succeeds."""

    def get(self, uid: bytes) -> Bead | None:
        """A bead as it reads now: under its present id, and open if its deferral has run out."""
        bead = self.state.bead(uid)
        if bead is None:
            return None
        if (alias := self.state.indexes.aliases.get(uid)) is not None:
            bead = replace(bead, id=alias)
        if (
            bead.status == DEFERRED
            and bead.defer_until is not None
            and bead.defer_until <= self.now
        ):
            bead = replace(bead, status=OPEN, defer_until=None, is_woken=True)
        return bead

    def __getitem__(self, uid: bytes) -> Bead:
        if (bead := self.get(uid)) is None:
            raise NotFound(uid.hex())
        return bead

    def by_id(self, issue_id: str) -> Bead | None:
        indexes = self.state.indexes
        if holders := indexes.holders(issue_id):
            return self.get(holders[0])
        wanted = issue_id.rpartition("-")[0]
        losers = indexes.holders(wanted)[1:] if wanted else ()
        return next((self.get(uid) for uid in losers if suffixed(wanted, uid) == issue_id), None)

    def find(self, reference: str) -> Bead:
        """The bead that an id names, in full, without its prefix, or by the start of its hash."""
        bead = self.resolve(reference)
        self.tell_of_lost_claim(bead)
        return bead

    def resolve(self, reference: str) -> Bead:
        """As `find`, with no word of a lost claim."""
        bead = self._find(reference)
        if _is_mere_word(reference, bead):
            self.warn(f'the word "{reference}" was taken for the start of the id {bead.id}')
        return bead

    def tell_of_lost_claim(self, bead: Bead) -> None:
        if bead.lost_claims and (loss := bead.loss_of(self.locality.actor())):
            self.warn(f"{bead.id}: {loss.told}")

    def refuse_stray_words(self, references: Sequence[str], following: str | None = None) -> None:
        """Beside an id in full, a word that happens to start a hash was hardly meant as another.

        If the command takes words after its ids, `following` is the first of them, or empty if
        that can be no id. A word may then have slipped out of place beside a short id too.
        """
        if not any(map(str.isalpha, references)):
            return
        found = {}
        for reference in (*references, following or ""):
            with suppress(Refusal):
                found[reference] = self._find(reference)
        words = [reference for reference, bead in found.items() if _is_mere_word(reference, bead)]
        ids = [reference for reference in found if reference not in words]
        if following is None:
            ids = [reference for reference in ids if reference == found[reference].id]
        if ids and words and words[0] in references:
            raise Refusal(
                f'"{words[0]}" is a word, and only happens to start the id {found[words[0]].id}',
                hint="give that id in full if it is meant; --help shows the order of the arguments",
            )

    def _find(self, reference: str) -> Bead:
        if bead := self.by_id(reference):
            return bead
        if not reference or not reference.isprintable():
            raise NotFound(reference)
        if bead := self.by_id(f"{self.prefix}-{reference}"):
            return bead
        prefixes = [key.decode() for key in self.counts(PREFIX_COUNT)]
        named = [p for p in {*prefixes, self.prefix} if reference.startswith(p + "-")]
        if named:
            starts = [] if reference[-1] == "-" else [reference]
        else:
            starts = [f"{p}-{reference}" for p in prefixes if not p.endswith("-wisp")]
            starts.append(f"{self.prefix}-{reference}")
        matches = {start for start in starts if self.by_id(start)} or {
            match for start in starts for match in self._completions(start)
        }
        if len(matches) > 1:
            shown = " ".join(sorted(matches)[:_AMBIGUOUS_IDS_SHOWN])
            raise Refusal(
                f'ambiguous ID "{reference}" matches {len(matches)} issues: [{shown}]',
                hint="give more of the id",
            )
        if matches and (bead := self.by_id(matches.pop())):
            return bead
        lost = (gone for gone in self.formerly(reference) if gone.is_deleted and gone.lost_claims)
        loss = next(filter(None, (gone.loss_of(self.locality.actor()) for gone in lost)), None)
        raise NotFound(reference, f" ({loss.told})" if loss else "")

    def is_named_as_child(self, bead: Bead, parent: Bead) -> bool:
        """Whether a dotted id alone puts it there: it has no parent, and was not detached."""
        was_detached = any(slot.endswith(f":{PARENT_CHILD}") for slot, _ in bead.removed)
        return bead.id.startswith(parent.id + ".") and not (was_detached or self.parents(bead))

    def formerly(self, issue_id: str) -> list[Bead]:
        """Deleted and renamed beads that once had this id."""
        rows = self.state.indexes.former_ids.scan(issue_id.encode(errors="replace") + b"\0")
        return [bead for key, _ in rows if (bead := self.state.record(key[-UID_BYTES:]))]

    def edges(self, bead: Bead) -> list[tuple[Edge, Bead | None]]:
        """A bead's edges with their targets: None if absent.

        Hidden are those to deleted beads, and one that knew only an id and has been made again.
        """
        pairs = [(edge, self.get(edge.target)) for edge in bead.edges]
        if all(target for _, target in pairs):
            return pairs
        bound = {(target.id, edge.type) for edge, target in pairs if target}
        return [
            (edge, target)
            for edge, target in pairs
            if target
            or not ((edge.target_id, edge.type) in bound or self.state.record(edge.target))
        ]

    def incoming(self, bead: Bead) -> Iterator[tuple[str, bytes]]:
        """The type and the dependent's uid of each edge that points at a bead."""
        for key in self.state.indexes.incoming.keys(bead.uid):
            yield key[UID_BYTES : -UID_BYTES - 1].decode(), key[-UID_BYTES:]

    def dependents(self, bead: Bead, edge_type: str) -> list[Bead]:
        return [self[uid] for uid in self.state.indexes.dependents(bead.uid, edge_type)]

    def children(self, bead: Bead) -> list[Bead]:
        return self.dependents(bead, PARENT_CHILD)

    def parents(self, bead: Bead) -> list[Bead]:
        return [parent for uid in bead.parent_uids if (parent := self.get(uid))]

    def descendants(self, bead: Bead, *, live_only: bool = False) -> Iterator[Bead]:
        """Children, their children and so on, each once, nearest first, read as needed."""
        parents, seen = [bead.uid], {bead.uid}
        for parent in parents:
            for uid in self.state.indexes.dependents(parent, PARENT_CHILD):
                if uid not in seen and ((child := self[uid]).is_live or not live_only):
                    seen.add(uid)
                    parents.append(uid)
                    yield child

    def is_blocked(self, bead: Bead) -> bool:
        return (
            self.state.frontier.blocked.get(bead.uid) is not None
            or bead.uid in self.externally_blocked
        )

    def direct_blockers(self, bead: Bead) -> list[str]:
        """The ids behind a bead's own edges that hold it back."""
        holds_back = self.state.holds_back
        ids = [self[edge.target].id for edge in bead.edges if holds_back(edge)]
        return list(dict.fromkeys(ids + self.unshipped(bead)))

    def unshipped(self, bead: Bead) -> list[str]:
        targets = (edge.target_id for edge in bead.edges if is_external_blocker(edge))
        return [target for target in targets if not self.locality.is_shipped(target)]

    @cached_property
    def externally_blocked(self) -> set[bytes]:
        waiting = (self[uid] for uid, _ in self.state.frontier.awaiting_external.scan())
        roots = [bead for bead in waiting if self.unshipped(bead)]
        return {b.uid for root in roots for b in (root, *self.descendants(root, live_only=True))}

    def lease(self, bead: Bead) -> Lease | None:
        """Its holder's lease: on this clone, unless confirmed.

        The claim, and each later write of the holder to the bead, counts as a heartbeat.
        """
        lease = self._granted_lease(bead)
        if lease is None or bead.holder_wrote_at <= lease.heartbeat_at:
            return lease
        expires_at = bead.holder_wrote_at + lease.expires_at - lease.heartbeat_at
        return replace(lease, heartbeat_at=bead.holder_wrote_at, expires_at=expires_at)

    def _granted_lease(self, bead: Bead) -> Lease | None:
        if bead.status != IN_PROGRESS or bead.ephemeral:
            return None
        claim = bead.claims[0] if bead.claims else None
        if claim and claim.is_confirmed:
            beat = claim.renewed_at or claim.time
            expires_at = claim.expires_at or beat + LEASE_US
            return Lease(holder=claim.assignee, heartbeat_at=beat, expires_at=expires_at)
        lease = self.state.leases.get(bead.uid)
        since = claim.time if claim else bead.started_at or 0
        if lease and lease.holder == bead.assignee and lease.heartbeat_at > since - SECOND_US:
            return lease
        if claim is None or not self.view.is_own(bead.stream, claim.event):
            return None
        node = self.locality.config("node_id") or ""
        expires_at = claim.time + LEASE_US
        return Lease(
            holder=claim.assignee, heartbeat_at=claim.time, expires_at=expires_at, node=node
        )

    def counts(self, kind: bytes) -> dict[bytes, int]:
        return {key[len(kind) :]: n for key, n in self.state.counts.scan(kind)}

    def size(self) -> int:
        return self.state.indexes.size()

    def setting(self, key: str) -> str | None:
        setting = self.state.settings.get(setting_subject(key))
        return setting.value if setting else None

    def settings(self, kind: bytes) -> dict[str, str]:
        """All of one kind (`events.CONFIG`, `KEY_VALUE` or `MEMORY`), sorted by key."""
        rows = (setting for _, setting in self.state.settings.scan(kind))
        return dict(sorted((row.key, row.value) for row in rows if row.value is not None))

    def memories(self) -> dict[str, str]:
        return {key.removeprefix(MEMORY_STEM): text for key, text in self.settings(MEMORY).items()}

    def listed_setting(self, key: str) -> list[str]:
        """The shared and the local value of a key together."""
        shared, local = self.setting(key), self.locality.config(key)
        return list(dict.fromkeys(items_of(shared) + items_of(local))) if shared or local else []

    @property
    def prefix(self) -> str:
        return self.setting("issue_prefix") or self.locality.default_prefix()

    def statuses(self) -> dict[str, str]:
        """Each valid status with its category, which a custom one may lack."""
        custom = (item.partition(":") for item in self.listed_setting("status.custom"))
        extra = {name: category for name, _, category in custom if name not in STATUS_CATEGORIES}
        return STATUS_CATEGORIES | extra

    def category(self, status: str) -> str:
        return STATUS_CATEGORIES.get(status) or self.statuses().get(status, "")

    def issue_types(self) -> list[str]:
        return [*CORE_TYPES, *SYSTEM_TYPES, *self.listed_setting("types.custom")]

    def infra_types(self) -> frozenset[str]:
        return frozenset(self.listed_setting("types.infra")) or INFRA_TYPES

    def _completions(self, start: str) -> Iterator[str]:
        # The rest must be hash characters alone: no dotted child, no wisp, no other prefix.
        for key in self.state.indexes.ids.keys(start.encode()):
            if "." not in start and key.decode()[len(start) :].isalnum():
                yield key.decode()


def _is_mere_word(reference: str, bead: Bead) -> bool:
    return reference.isalpha() and not f"-{bead.id}".endswith(f"-{reference}")
