"""Commands that carry wisps into the synced log, or take lasting beads away with them.

A wisp is on one clone, and on the copies of that clone. The model holds none, so each promise is
made from what the wisp showed before the command.
"""

from tests.simulation.composites import CLOSED, simulates
from tests.simulation.matchers import Having
from tests.simulation.reading import name_of


def make(w, on):
    """A root with a step, which may hang from a lasting bead or wait for one."""
    ties = on.chance.choice(({}, {"parent": on.id}, {"depends_on": [on.id]})) if on.id else {}

    def both():
        root = w.tracker.create(on.text, ephemeral=True, inherit_labels=False, **ties)["id"]
        w.tracker.comment(root, on.text)
        w.tracker.create("step", ephemeral=True, parent=root)

    w.tracker.batch(both)


def _root(w, on):
    """One that is made if need be. It may be promoted already, and not yet retired here."""

    def roots(board):
        rows = (row for _, row in board.state.wisps.scan() if row.title != "step")
        return [bead for row in rows if not row.is_deleted and (bead := board.get(row.uid))]

    if not (found := w.tracker.read(roots)):
        make(w, on)
    return on.chance.choice(found or w.tracker.read(roots))


def _as_it_was(wisp, on):
    def targets(kind):
        names = (on.history.names.get(edge.target) for edge in wisp.edges if edge.type == kind)
        return set(names) & on.beads.keys()

    return {
        "asked_for": wisp.id,
        "title": wisp.title,
        "priority": wisp.priority,
        "status": wisp.status,
        "labels": set(wisp.labels),
        "comments": [comment.text for comment in wisp.comments],
        "parents": targets("parent-child"),
        "blockers": targets("blocks"),
    }


def edit(w, on):
    if (wisp := _root(w, on)).is_local:
        fields = ({"title": on.text}, {"priority": on.history.steps % 5}, {"add_labels": ["x"]})
        w.tracker.update(wisp.id, **on.chance.choice(fields))
        w.tracker.comment(wisp.id, on.text)
        if on.chance.random() < 0.2:
            w.tracker.close(wisp.id, force=True)


@simulates("promote")
def promote(w, on):
    if not (wisp := _root(w, on)).is_local:
        w.workflows.wisps.promote(wisp.id)
        return None
    name, is_awaited = name_of(wisp.uid, on.history.names), on.chance.random() < 0.3

    def both():
        if is_awaited:
            w.tracker.link(on.id, wisp.id)
        w.workflows.wisps.promote(wisp.id)

    w.tracker.batch(both)
    waiting = {on.name: {"blockers": Having(name)}} if is_awaited else {}
    return waiting | {name: _as_it_was(wisp, on)}


@simulates("mol squash")
def squash(w, on):
    root = _root(w, on)
    if not (digest := w.workflows.wisps.squash(root.id, on.text)["digest_id"]):
        return None
    name = name_of(root.uid, on.history.names)
    kept = {name: _as_it_was(root, on) | CLOSED} if root.is_local else {}
    return kept | {on.name_of(digest): {"description": on.text, "parents": Having(name)}}


@simulates("mol burn")
def burn(w, on):
    if on.chance.random() < 0.3 and (wisp := _root(w, on)).is_local:
        w.workflows.wisps.burn(wisp.id)
        return {name: {} for name, bead in on.beads.items() if not bead.ephemeral}
    w.workflows.wisps.burn(on.id)
    children = [name for name, bead in on.beads.items() if on.bead.uid in bead.parent_uids]
    return dict.fromkeys([on.name] if on.bead.ephemeral else [on.name, *children])


@simulates("purge")
def purge(w, on):
    """A synced bead that is marked as ephemeral goes on syncing, and so does its purge."""
    if any(bead.ephemeral and bead.status == "closed" for bead in on.beads.values()):
        w.workflows.wisps.purge()
    elif on.bead.ephemeral:
        w.workflows.wisps.promote(on.id)
    else:
        w.tracker.batch(
            lambda: (w.tracker.update(on.id, ephemeral=True), w.tracker.close(on.id, force=True))
        )
    return {name: {} for name, bead in on.beads.items() if not bead.ephemeral}
