"""Who acted, and whether their names are proved."""

from collections.abc import Iterable, Sequence

from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.verification import Checks, prover_of
from beadlog.projections.history import Past
from beadlog.projections.tracker.vocabulary import normal_name
from beadlog.projections.trust.roster import Roster


def add_proofs(
    rows: Sequence[Entry], checks: Checks, roster: Roster | None, past: Past | None
) -> None:
    by_hash = {row["hash"]: row for row in rows}
    for stream, check in checks.items():
        prover = prover_of(stream, check, roster, past)
        for event in check.events[stream]:
            by_hash[event.hash.hex()] |= prover.proof(event).fields


def spellings(actors: Iterable[str]) -> list[tuple[str, str]]:
    """Each name, with the first spelling that was used for it."""
    first: dict[str, str] = {}
    return [(name, first.setdefault(normal_name(name), name)) for name in dict.fromkeys(actors)]
