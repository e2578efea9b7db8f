"""What a real workspace shows, in the model's terms."""

from beadlog.projections.bookbag.queries import NoRecord
from beadlog.projections.tracker.queries import crossings
from beadlog.projections.tracker.queries.conflicts import list_conflicts
from beadlog.projections.values import jsontext
from tests.simulation.model import PREFIX, SETTINGS


def tracker(workspace, names):
    """`names` gives the simulation's name for each uid."""

    def everything(board):
        listed = list_conflicts(board)
        beads = [bead for uid in names if (bead := board.get(uid)) and not bead.is_local]
        assert len({bead.id for bead in beads}) == len(beads), "two beads show one id"
        assert all(board.find(bead.id).uid == bead.uid for bead in beads), "an id finds another"
        ids = {entry["id"] for entry in listed}
        settings = {k: {"value": board.setting(k), "lists_setting": k in ids} for k in SETTINGS}
        settings[PREFIX]["value"] = board.prefix
        return {names[bead.uid]: _bead(board, bead, names, listed) for bead in beads} | settings

    return workspace.tracker.read(everything)


def above_open_wisps(workspace, names):
    """The lasting beads that have a step on this clone alone."""

    def parents(board):
        wisps = filter(None, map(board.get, board.state.wisps.keys()))
        return {
            names.get(above.uid)
            for wisp in wisps
            if wisp.is_local and wisp.status != "closed"
            for parent in board.parents(wisp)
            for above in (board.parents(parent) if parent.is_local else [parent])
        }

    return workspace.tracker.read(parents)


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
        "related": targets("relates-to"),
        "dangles": any(target is None for _, target in board.edges(bead)),
        "is_ephemeral": bead.ephemeral,
        "comments": [comment.text for comment in bead.comments if not comment.is_deleted],
        "notes": bead.notes.splitlines(),
        "status": bead.status,
        "assignee": bead.assignee,
        "is_blocked": board.is_blocked(bead),
        "is_on_cycle": any(bead.id in entry.get("cycle", ()) for entry in listed),
        "lists_rival_claims": ("claim", None) in own,
        "lists_title": ("field", "title") in own,
        "lists_priority": ("field", "priority") in own,
        "lists_description": ("field", "description") in own,
        "lists_status": ("field", "status") in own,
        "lists_comment": any(kind == "comment" for kind, _ in own),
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
