"""The merge table, stated as plainly as possible. It imports nothing of the product.

Nothing here is incremental: each answer is worked out from the set of acts that a clone knows.
Where the table leaves a choice, the answer is `AnyOf` what would be allowed.
"""

from dataclasses import dataclass

SETS_STATUS = ("claim", "release", "close", "reopen", "block")
SETS_ASSIGNEE = ("claim", "release", "assign")
STATUS_AFTER = {"claim": "in_progress", "close": "closed", "block": "blocked"}


@dataclass(eq=False)
class Act:
    """One thing that someone did to one subject."""

    subject: str
    kind: str
    slot: object = None
    value: object = None
    past: frozenset = frozenset()
    """The acts on this subject that its author knew of."""
    time: int = 0
    order: int = 0
    tie_break: bytes = b""

    def place(self, known, time):
        self.past = frozenset(act for act in known if act.subject == self.subject)
        self.time, self.order = time, max([time, *(act.order + 1 for act in self.past)])
        return self

    def crosses(self, other):
        return other is not self and other not in self.past and self not in other.past

    def __repr__(self):
        parts = (self.kind, self.subject, self.slot, self.value)
        return " ".join(str(part) for part in parts if part is not None)


class AnyOf:
    def __init__(self, *allowed):
        self.allowed = allowed

    def __eq__(self, value):
        return value in self.allowed

    def __repr__(self):
        return f"any of {self.allowed}"


def by_subject(acts):
    subjects = {}
    for act in sorted(acts, key=lambda act: (act.order, act.tie_break)):
        subjects.setdefault(act.subject, []).append(act)
    return subjects


def only(acts, *kinds):
    return [act for act in acts if act.kind in kinds]


def unanswered(acts):
    """Those that none of the others had seen."""
    return [act for act in acts if not any(act in other.past for other in acts)]


def tracker(acts):
    """Each bead that is not deleted, by the name that the simulation gave it."""
    live = {name: own for name, own in by_subject(acts).items() if not only(own, "delete")}
    beads = {name: _bead(own, live) for name, own in live.items()}
    created_at = {name: only(own, "create")[0].time for name, own in live.items()}
    for name, bead in beads.items():
        rivals = [other for other in beads if beads[other]["asked_for"] == bead["asked_for"]]
        bead["keeps_id"] = name == min(rivals, key=created_at.get)
    unfinished = {name for name, bead in beads.items() if bead["status"] != "closed"}

    def reach(name, *edges):
        found = [name]
        for each in found:
            found += (t for e in edges for t in beads[each][e] & unfinished if t not in found)
        return found if name in unfinished else []

    def is_on_cycle(name, *edges):
        return any(name in beads[each][edge] for each in reach(name, *edges) for edge in edges)

    for name, bead in beads.items():
        bead["is_on_cycle"] = is_on_cycle(name, "blockers", "parents")
        bead["is_blocked"] = any(
            beads[above]["blockers"] & unfinished or is_on_cycle(above, "parents")
            for above in reach(name, "parents")
        )
    return beads


def _bead(acts, live):
    values = dict(only(acts, "create")[0].value)
    values |= {act.slot: act.value for act in only(acts, "set")}  # The later wins.

    def group(name):
        return {slot[1]: value for slot, value in values.items() if slot[0] == name and value}

    erased = {act.value for act in only(acts, "redact")}
    claims = _standing_claims(acts)
    status = _status(acts, claims)
    return {
        "asked_for": values["id"],
        "title": values["title"],
        "priority": values.get("priority", 2),
        "labels": set(group("label")),
        "metadata": group("metadata"),
        "blockers": group("blocker").keys() & live.keys(),
        "parents": {values.get("parent")} & live.keys(),
        "comments": [
            *values.get("comments", ()),
            *("[redacted]" if act in erased else act.value for act in only(acts, "comment")),
        ],
        "notes": [act.value for act in only(acts, "note")],
        "status": status,
        "assignee": claims[0].value if claims and status != "closed" else _assignee(acts),
        "lists_rival_claims": len({claim.value for claim in claims}) > 1,
        "lists_title": _is_listed(acts, "title"),
        "lists_priority": _is_listed(acts, "priority"),
    }


def _standing_claims(acts):
    """The holder's first: the earliest that was not ended, a confirmed one before any other."""
    claims = []
    for act in acts:
        seen = [claim for claim in claims if claim in act.past]
        if act.kind in (*SETS_STATUS, *SETS_ASSIGNEE):
            claims = [claim for claim in claims if claim not in seen]
        elif act.kind == "settle" and act.slot == "claim":
            claims = [claim for claim in claims if claim not in seen[1:]]
        if act.kind == "claim":
            claims = sorted([*claims, act], key=lambda claim: claim.slot != "confirmed")
    return claims


def _status(acts, claims):
    deliberate = only(acts, "close", "reopen", "block")
    if deliberate and deliberate[-1].kind == "close":
        return "closed"
    if claims:
        return "in_progress"
    if not (writes := only(acts, *SETS_STATUS)):
        return "open"
    latest = STATUS_AFTER.get(writes[-1].kind, "open")
    # A claim outlasts a change that missed it, even if the claim has been ended since.
    is_missed = any(claim.crosses(writes[-1]) for claim in only(acts, "claim"))
    return AnyOf(latest, "in_progress") if is_missed else latest


def _assignee(acts):
    if not (writes := only(acts, *SETS_ASSIGNEE)):
        return ""
    last = writes[-1]
    rivals = only(acts, "claim") if last.kind == "assign" else only(acts, "claim", "close")
    if any(last.crosses(rival) for rival in rivals):
        return AnyOf(*(act.value or "" for act in writes))
    return last.value or ""


def _is_listed(acts, slot):
    rivals = unanswered([act for act in only(acts, "set") if act.slot == slot])
    seen = [set(rivals) & act.past for act in only(acts, "settle") if act.slot == slot]
    if len({act.value for act in rivals}) < 2 or set(rivals) in seen:
        return False
    return AnyOf(True, False) if any(seen) else True


def bookbag(acts):
    """Each record's current round."""
    return {name: _round(own) for name, own in by_subject(acts).items()}


def _round(acts):
    output = only(acts, "submit", "import")[-1].value
    verdicts = [act for act in only(acts, "cto", "coo") if act.slot == output]
    objections = [act for act in verdicts if act.value != "PASS"]
    standing = {judge: unanswered(only(verdicts, judge)) for judge in ("cto", "coo")}
    decisions = unanswered([act for act in only(acts, "accept", "reject") if act.slot == output])
    must_know = {*objections, *only(acts, "submit")}
    outcome = "accepted" if any(must_know <= act.past for act in decisions) else "pending"

    def word(judge):
        said = {act.value for act in standing[judge]}
        return "FAIL" if "FAIL" in said else "PASS" if said else ""

    return {
        "output": output,
        "cto": word("cto"),
        "coo": word("coo"),
        "is_supported": all({act.value for act in own} == {"PASS"} for own in standing.values()),
        "outcome": "rejected" if only(decisions, "reject") else outcome,
    }
