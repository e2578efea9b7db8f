"""The names under which agents wait at a gate, or hold the merge slot."""

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.rules.values import MAX_NAME_CHARACTERS


def check_name(role: str, name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_CHARACTERS:
        hint = f"give a name of 1 to {MAX_NAME_CHARACTERS} characters"
        raise Refusal(f"invalid {role} {name[:40]!r}", hint=hint)
