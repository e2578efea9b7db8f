"""Writes to the bookbag that their callers sign: the server proposes, and then stores."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import NotRequired, TypedDict

from msgspec import UNSET, Struct, UnsetType, json

from beadlog.eventstore.signatures import NAMESPACE
from beadlog.projections.bookbag.records import Record
from beadlog.projections.bookbag.service import Bookbag
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.trust import keys, proposals
from beadlog.serve.operations import LARGE_BODY, Shape, operation
from beadlog.serve.problems import invalid
from beadlog.serve.project import Project
from beadlog.serve.routes.bookbag import RECORDS, Decide, Submit, Verdict
from beadlog.serve.routes.values import given

_ARMOUR = re.compile(r"-----(BEGIN|END) SSH SIGNATURE-----|\s")


class Wanted(Shape, kw_only=True):
    submit: Submit | UnsetType = UNSET
    verdict: Verdict | UnsetType = UNSET
    decide: Decide | UnsetType = UNSET


class Propose(Wanted, kw_only=True):
    """The line of a `.pub` file, and one of the others: the body of the unsigned request."""

    key: str


class Signed(Shape, kw_only=True):
    """`signature` is what `ssh-keygen -Y sign` makes of the `message`."""

    proposal: str
    signature: str


class ProposedEvent(TypedDict):
    """The bytes that would be stored, in base64."""

    header: bytes
    body: bytes
    text: bytes


class Proposed(TypedDict):
    events: list[ProposedEvent]
    message: NotRequired[str]
    namespace: NotRequired[str]
    proposal: NotRequired[str]


class _Ticket(Struct):
    """The caller keeps it, and could alter it, but would only be making another request."""

    id: str
    request: Propose
    proposal: proposals.Proposal


@operation(
    "POST",
    RECORDS + "/{id}:propose",
    "beadlog.bookbag.propose",
    kind="write_alone",
    max_body_bytes=LARGE_BODY,
)
def propose(project: Project, id: str, body: Propose) -> Proposed:
    """Store nothing, and give the `message` to sign. If all is so already, there are no events."""
    try:
        key = keys.parse_public_key(body.key)
    except ValueError as error:
        raise invalid("key", f"cannot use the key: {error}") from None
    actor, write = _write(id, body)
    with project.acting_as(actor):
        proposal, events = proposals.propose(project.bookbag, key, write)
    parts = (event.parts for event in events)
    reply = Proposed(events=[{"header": p.header, "body": p.body, "text": p.text} for p in parts])
    if proposal:
        reply["message"] = f"{BOOKBAG} {proposal.hash.hex()}"
        reply["namespace"] = NAMESPACE.decode()
        reply["proposal"] = b64encode(json.encode(_Ticket(id, body, proposal))).decode()
    return reply


@operation(
    "POST",
    RECORDS + ":store",
    "beadlog.bookbag.store",
    kind="write_alone",
    max_body_bytes=2 * LARGE_BODY,
)
def store_signed(project: Project, body: Signed) -> Record:
    """Store a signed proposal, and answer as the unsigned request does, or `stale_proposal`."""
    try:
        ticket = json.decode(b64decode(body.proposal, validate=True), type=_Ticket)
    except (ValueError, RecursionError):
        raise invalid("proposal", "send the proposal as the server gave it") from None
    try:
        signature = b64decode(_ARMOUR.sub("", body.signature), validate=True)
    except ValueError:
        raise invalid("signature", "send what `ssh-keygen -Y sign` prints") from None
    if not ticket.proposal.is_signed_by(signature):
        raise invalid(
            "signature",
            "this is not the signature of the proposal's message, with no line end, "
            f"by the proposal's key, in the namespace {NAMESPACE.decode()}",
        )
    actor, write = _write(ticket.id, ticket.request)
    with project.acting_as(actor):
        return proposals.store(project.bookbag, ticket.proposal, signature, write)


def _write(id: str, request: Propose) -> tuple[str, Callable[[Bookbag], Record]]:
    """Who writes, and what."""
    if len(entries := given(request, Wanted)) != 1:
        raise invalid("", "give one of submit, verdict and decide")
    (entry,) = entries.values()
    return entry.actor, partial(entry.write, id)
