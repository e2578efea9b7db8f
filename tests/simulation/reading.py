"""The acts that a command of several steps came to, read off its events."""

import json

from beadlog.eventstore.event import Redacted
from beadlog.projections.tracker import events
from tests.simulation.acts import Act

_KINDS = {
    events.Closed: "close",
    events.Reopened: "reopen",
    events.Released: "release",
    events.Deleted: "delete",
}


def name_of(uid, names):
    return names.get(uid, uid.hex()[:8])


def comment_id(event):
    return events.VOCABULARY.read(event).body.id


def acts_of(logged, names, earlier):
    """One act for each event. `names` gains the beads that they create."""
    facts = [events.VOCABULARY.read(event) for event in logged]
    for fact in facts:
        if type(fact.body) is events.Created:
            names[fact.header.subject] = name_of(fact.header.subject, names)
    return [
        Act(names.get(f.header.subject) or f.text["key"], *_meaning(f, names, earlier))
        for f in facts
    ]


def _meaning(fact, names, earlier):
    body, text = fact.body, fact.text

    def edge(target, kind):
        return "blocker" if kind == "blocks" else kind, names[target]

    match body:
        case events.Created(fields=fields):
            values = {"id": body.id, "title": text["title"], "type": fields.issue_type}
            values |= {"description": text.get("description", ""), "priority": fields.priority}
            values |= {"status": fields.status, "is_swarm": fields.mol_type}
            values |= {"created_at": fields.created_at, "is_template": fields.is_template}
            values |= {("label", label): True for label in body.labels}
            values |= {
                ("metadata", k): v for k, v in json.loads(text.get("metadata", "{}")).items()
            }
            return "create", None, values | {edge(e.target, e.type): True for e in body.edges}
        case events.Updated(names=("waiters",)):
            return "set", "waiters", body.values.waiters
        case events.Updated(names=("title" | "description" as slot,)):
            return "set", slot, text[slot]
        case events.Updated(names=("priority",)):
            return "set", "priority", body.values.priority
        case events.Updated(names=("ephemeral", *_)):
            return "set", "is_ephemeral", body.values.ephemeral
        case events.Updated(names=("status",)):
            status = body.values.status
            return ("reopen",) if status == "open" else ("block", None, status)
        case events.Updated(names=()):
            assert not text, "an automatic rewrite holds a copy of the text"
            return "rewrite", None, dict(body.mentions)
        case events.Renamed():
            return "pin" if body.is_automatic else "set", "id", body.id
        case events.Labelled(added=(label,)) if label.startswith("health:"):
            return "set", "health", label
        case events.Labelled():
            return (
                "set several",
                "label",
                dict.fromkeys(body.removed) | dict.fromkeys(body.added, True),
            )
        case events.MetadataChanged():
            given = {key: json.loads(text[key]) for key in body.set}
            return "set several", "metadata", given | dict.fromkeys(body.unset)
        case events.Linked():
            return "set", edge(body.edge.target, body.edge.type), True
        case events.Unlinked() if body.target not in names:
            return "set", "dangles", False
        case events.Unlinked():
            return "set", edge(body.target, body.type), False
        case events.Commented():
            return "comment", body.id, text["text"]
        case events.Noted():
            return "note", None, text["text"]
        case Redacted():
            return "redact", None, earlier[body.event]
        case events.Claimed():
            return "claim", None, body.assignee
        case events.SettingChanged():
            return "init" if body.is_default else "set", "value", text.get("value")
    return (_KINDS[type(body)],)
