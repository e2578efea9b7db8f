"""The client that a server works through."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from msgspec import UNSET, UnsetType

from beadlog.client import Client
from beadlog.eventstore.signatures import Signer
from beadlog.projections.audit.journal_pages import JournalPages
from beadlog.projections.tracker.board import NotFound
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.rules import guards
from beadlog.projections.tracker.session import Session

NAMELESS = "bd-serve"
"""The actor of a request that names none."""


class Project(Client):
    """It writes for callers, so it uses neither its operator's name, email nor key."""

    # In bd's HTTP API, an orchestrator closes what its workers hold.
    advisory_guards = frozenset({"holder", "pinned"})
    # A caller would never see the warning that its id was taken for the start of another.
    bookbag_takes_short_ids = False

    @classmethod
    def beside(cls, client: Client) -> "Project":
        project = cls(
            client.location,
            actor=NAMELESS,
            environ=client.environ,
            surroundings=client.surroundings,
            routes_calls=False,
        )
        project.config.overrides |= client.config.overrides | {"no-hooks": "true"}
        project.identity.owner = ""
        return project

    @cached_property
    def journal(self) -> JournalPages:
        return JournalPages(self)

    @contextmanager
    def acting_as(self, actor: str) -> Iterator[None]:
        self.identity.actor = actor
        try:
            yield
        finally:
            self.identity.actor = NAMELESS

    def bead(self, id: str) -> Bead:
        """By its whole id: a program never means another issue whose id starts so."""
        if (bead := self.tracker.read(lambda board: board.by_id(id))) is None:
            raise NotFound(id)
        return bead

    def expect(self, id: str, **expected: str | UnsetType) -> None:
        """Refuse unless the issue has this `revision`, `status` and `assignee`."""
        given = {name: value for name, value in expected.items() if value is not UNSET}
        guards.expect(self.bead(id), **given)

    def final_revision(self, id: str) -> str:
        """An issue's revision once this request is stored. The request must write no more."""

        def finish(session: Session) -> str:
            session.transaction.finish()
            return records.revision(self.bead(id))

        return self.tracker.write(finish)

    def _signers(self) -> dict[str, Signer]:
        return {}
