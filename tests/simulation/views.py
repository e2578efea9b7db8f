"""What a real workspace shows, in the model's terms."""

from beadlog.projections.bookbag.queries import NoRecord
from beadlog.projections.tracker.queries import crossings
from beadlog.projections.tracker.queries.conflicts import list_conflicts
from beadlog.projections.values import jsontext
from tests.simulation.model import PREFIX


def tracker(workspace, names):
    """`names` gives the simulation's name for each uid."""

    def everything(board):
        listed = list_conflicts(board)
        beads = [bead for uid in names if (bead := board.get(uid))]
        assert len({bead.id for bead in beads}) == len(beads), "two beads show one id"
        assert all(board.find(bead.id).uid == bead.uid for bead in beads), "an id finds another"
        is_listed = any(entry["id"] == "issue_prefix" for entry in listed)
        prefix = {PREFIX: {"value": board.prefix, "lists_prefix": is_listed}}
        return {names[bead.uid]: _bead(board, bead, names, listed) for bead in beads} | prefix

    return workspace.tracker.read(everything)


def _bead(board, bead, names, listed):
    own = {(entry["kind"], entry.get("field")) for entry in listed if entry["id"] == bead.id}
    asked_for = board.state.bead(bead.uid).id
    assert (("id", None) in own) == (bead.id != asked_for), "a changed id is not listed"

    def targets(edge_type):
        return {names[t.uid] for edge, t in board.edges(bead) if t and edge.type == edge_type}

    return {
        "asked_for": asked_for,
        "keeps_id": bead.id == asked_for,
        "title": bead.title,
        "priority": bead.priority,
        "labels": set(bead.labels),
        "description": bead.description,
        "waiters": bead.waiters,
        "metadata": jsontext.load(bead.metadata or "{}"),
        "blockers": targets("blocks"),
        "parents": targets("parent-child"),
        "comments": [comment.text for comment in bead.comments],
        "notes": bead.notes.splitlines(),
        "status": bead.status,
        "assignee": bead.assignee,
        "is_blocked": board.is_blocked(bead),
        "is_on_cycle": any(bead.id in entry.get("cycle", ()) for entry in listed),
        "lists_rival_claims": ("claim", None) in own,
        "lists_title": ("field", "title") in own,
        "lists_priority": ("field", "priority") in own,
        "lists_health": ("state", "health") in own,
        "lists_waiters": ("field", "waiters") in own,
        "lists_redaction": ("redacted", None) in own,
        "lists_crossings": {kind for kind, _ in own if kind in crossings.KINDS},
    }


def bookbag(workspace, names):
    bag = workspace.bookbag
    return {
        record["bead"]: {
            "output": record["output"],
            "cto": record["cto_verdict"],
            "coo": record["coo_verdict"],
            "is_supported": not bag.shortfalls(record["bead"]),
            "outcome": record["outcome"],
        }
        for record in bag.list()
        if record["bead"].startswith("w-")
    }


def judgment(workspace, uid):
    """A bead's current work, and whether that is accepted; None if it has no record."""
    try:
        record = workspace.bookbag.show(workspace.tracker.read(lambda board: board[uid].id))
    except NoRecord:
        return None
    return record["output"], record["accepted"]
