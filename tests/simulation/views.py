"""What a real workspace shows, in the model's terms."""

from beadlog.projections.bookbag.queries import NoRecord
from beadlog.projections.tracker.queries import crossings
from beadlog.projections.tracker.queries.conflicts import find_all
from beadlog.projections.values import jsontext
from tests.simulation.model import DELETED, PREFIX, SETTINGS


def tracker(workspace, names):
    """`names` gives the simulation's name for each uid."""

    def everything(board):
        listed = find_all(board)
        beads = [bead for uid in names if (bead := board.get(uid)) and not bead.is_local]
        assert len({bead.id for bead in beads}) == len(beads), "two beads show one id"
        assert all(board.find(bead.id).uid == bead.uid for bead in beads), "an id finds another"
        ids = {each.entry["id"] for each in listed}
        settings = {k: {"value": board.setting(k), "lists_setting": k in ids} for k in SETTINGS}
        settings[PREFIX]["value"] = board.prefix
        lost = {names[each.subject] for each in listed if each.slot == "deleted"}
        shown = {names[bead.uid]: _bead(board, bead, names, listed) for bead in beads}
        return shown | settings | {DELETED: {"lists_lost_work": lost}}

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


def slot_of(conflict, names):
    """The model's name for what a conflict is about."""
    kind, field = conflict.entry["kind"], conflict.entry.get("field")
    if kind == "dependency":
        _, target, edge_type = conflict.slot.split(":")
        return "blocker" if edge_type == "blocks" else edge_type, names[bytes.fromhex(target)]
    if kind in ("label", "metadata", "comment"):
        return kind, field
    return "is_ephemeral" if field == "ephemeral" else field or kind


def _bead(board, bead, names, listed):
    own = [each for each in listed if each.subject == bead.uid]
    assert all(c.entry["id"] == bead.id for c in own), "a conflict is listed under another id"
    kinds = {each.entry["kind"] for each in own}
    slots = {slot_of(each, names) for each in own if "field" in each.entry}
    asked_for = board.state.bead(bead.uid).id
    assert ("id" in kinds) == (bead.id != asked_for), "a changed id is not listed"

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
        "is_on_cycle": any(bead.id in each.entry.get("cycle", ()) for each in listed),
        "lists_rival_claims": "claim" in kinds,
        "lists_slots": slots - {"close_reason"},  # The model holds no reasons.
        "lists_redaction": "redacted" in kinds,
        "lists_crossings": kinds.intersection(crossings.KINDS),
    }


def conflicts(workspace):
    """Each of the tracker's, by what it is about."""
    return {
        (each.subject, each.entry["kind"], each.slot): each.entry
        for each in workspace.tracker.read(find_all)
    }


def bookbag(workspace, names):
    # The reads within one read share its look at the files.
    return workspace.bookbag_store.read(lambda view: _records(workspace.bookbag))


def _records(bag):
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
