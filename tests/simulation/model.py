"""The tracker's merge table, stated as plainly as possible. It imports nothing of the product.

Nothing here is incremental: each answer is worked out from the set of acts that a clone knows.
Where the table leaves a choice, the answer is `AnyOf` what would be allowed.
"""

from tests.simulation.acts import by_subject, only, unanswered
from tests.simulation.matchers import AnyOf, Between

SETS_STATUS = ("claim", "release", "close", "reopen", "block")
SETS_ASSIGNEE = ("claim", "release", "assign")
PREFIX, CUSTOM_KEYS = "issue_prefix", ("custom.a", "custom.b")
SETTINGS = {PREFIX: "t"} | dict.fromkeys(CUSTOM_KEYS)
"""Each with its value before anyone sets it."""
DELETED = "deleted"
MADE_WITH = ("id", "title", "description", "priority", "status")
RETIRING = ("duplicates", "supersedes")
STATUS_AFTER = {"claim": "in_progress", "close": "closed", "release": "open", "reopen": "open"}


def tracker(acts, above_open_wisps=()):
    """Each setting, and each bead that is not deleted, by the name that the simulation gave it."""
    subjects = by_subject(acts)
    settings = {key: _setting(subjects.pop(key, []), usual) for key, usual in SETTINGS.items()}
    live = {name: own for name, own in subjects.items() if not only(own, "delete")}
    beads = {name: _bead(own, live) for name, own in live.items()}
    born = {name: _birth(only(own, "create")[-1]) for name, own in live.items()}
    for name, bead in beads.items():
        rivals = [other for other in beads if beads[other]["asked_for"] == bead["asked_for"]]
        bead["keeps_id"] = name == min(rivals, key=born.get)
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
        bead["lists_crossings"] = {
            kind
            for kind, causes in _suspicions(name, subjects, above_open_wisps)
            if _is_crossed(kind, causes, subjects[name])
        }
    lost = {name for name in subjects.keys() - live.keys() if _has_lost_work(subjects[name])}
    return beads | settings | {DELETED: {"lists_lost_work": lost}}


def _birth(creation):
    return creation.value.get("created_at", creation.time), creation.value["uid"]


def _setting(acts, usual):
    """The last that was set, or else the first that was given at init."""
    standing = only(acts, "set")[-1:] or acts[:1]
    return {
        "value": standing[0].value if standing else usual,
        "lists_setting": len({act.value for act in unanswered(acts)}) > 1,
    }


def _bead(acts, live):
    made = only(acts, "create")
    values = {s: v for act in made for s, v in act.value.items() if s[0] in ("label", "blocker")}
    values |= made[-1].value
    for act in acts:  # The later wins.
        if act.kind == "set" and act.slot == "health":
            values = {s: v for s, v in values.items() if not str(s[1]).startswith("health:")}
            values["label", act.value] = True
        elif act.kind in ("set", "update by import") or (
            act.kind == "pin" and act.value[:-7] == values["id"]
        ):
            values[act.slot] = act.value
        elif act.kind == "set several":
            values |= {(act.slot, key): value for key, value in act.value.items()}

    def group(name):
        return {s[1]: v for s, v in values.items() if s[0] == name and v not in (None, False)}

    erased = {act.value for act in only(acts, "redact")}
    claims = _standing_claims(acts)
    status = _status(acts, claims)
    return {
        "asked_for": values["id"],
        "title": values["title"],
        "priority": values.get("priority", 2),
        "labels": set(group("label")),
        "description": _description(acts, erased),
        "waiters": values.get("waiters", ()),
        "metadata": group("metadata"),
        "blockers": group("blocker").keys() & live.keys(),
        "parents": _edges(acts, "parent-child").keys() & live.keys(),
        "related": _edges(acts, "relates-to").keys() & live.keys(),
        "dangles": values.get("dangles", False),
        "is_ephemeral": values.get("is_ephemeral", False),
        "comments": [*values.get("comments", ()), *_comments(acts, erased)],
        "notes": [act.value for act in only(acts, "note")],
        "status": status,
        "assignee": claims[0].value if claims and status != "closed" else _assignee(acts),
        "lists_rival_claims": len({claim.value for claim in claims}) > 1,
        "lists_slots": _contested(acts, erased),
        "lists_redaction": _may_repeat_erased_text(acts, erased),
    }


def _comments(acts, erased):
    """One that two clones promoted is there once. A deletion outlasts any edit."""
    texts = {}
    for act in only(acts, "comment", "edit comment"):
        if act.slot not in texts or (act.kind == "edit comment" and texts[act.slot]):
            texts[act.slot] = _text(act, erased)
    return filter(None, texts.values())


def _text(act, erased):
    return "[redacted]" if act in erased else act.value


def _description(acts, erased):
    """A rewrite changes ids and nothing else. Of two for one id, the later counts."""
    text = only(acts, "create")[-1].value.get("description", "")
    rewrites = only(acts, "rewrite")
    for act in acts:
        if act.kind == "set" and act.slot == "description":
            text = _text(act, erased)
        elif act.kind == "rewrite":
            new = dict(act.value)
            for rival in rewrites[: rewrites.index(act)]:
                if rival.crosses(act):
                    shared = (id for id in act.value if rival.value.get(id, "[")[0] != "[")
                    new |= {rival.value[id]: act.value[id] for id in shared}
            words = ((word.rstrip("."), word) for word in text.split(" "))
            text = " ".join(word.replace(id, new.get(id, id)) for id, word in words)
    return text


def _may_repeat_erased_text(acts, erased):
    settlements = [act for act in only(acts, "settle") if act.slot == "redacted"]
    return any(
        edit.slot == redaction.value.slot
        and edit.value
        and (edit.kind == "comment" or redaction.value in edit.past)
        and edit not in erased
        and edit.crosses(redaction)
        and not any({edit, redaction} <= each.past for each in settlements)
        for redaction in only(acts, "redact")
        for edit in only(acts, "set", "comment", "edit comment")
    )


def _edges(acts, *kinds):
    """Each target, with the act that last made the edge. A move leaves the parents that it saw."""
    edges, moved_to = {}, None
    for act in only(acts, "create", "set"):
        given = act.value if act.kind == "create" else {act.slot: act.value}
        if "parent" in given and "parent-child" in kinds:
            if act.left is None:
                act.left = [*_edges([each for each in acts if each in act.past], "parent-child")]
            for parent in (*act.left, moved_to):
                edges.pop(parent, None)
            if act.kind == "set":
                moved_to = given["parent"]
            if given["parent"]:
                edges[given["parent"]] = act
        for slot, is_on in given.items():
            if slot[0] in kinds and is_on:
                edges[slot[1]] = act
            elif slot[0] in kinds:
                edges.pop(slot[1], None)
    return edges


def _suspicions(name, subjects, above_open_wisps):
    """The states about several beads that may not be meant, each with the acts that made it."""

    def is_closed(each):
        return _status(subjects[each], _standing_claims(subjects[each])) == "closed"

    def deletion(each):
        return only(subjects[each], "delete")[:1]

    def close(each):
        return only(subjects[each], "close")[-1:]

    def made(each):
        return only(subjects[each], "create")[-1].value

    def pointing_at(target, kind):
        edges = {each: _edges(own, kind) for each, own in subjects.items() if not deletion(each)}
        return {each: own[target] for each, own in edges.items() if target in own}

    acts = subjects[name]
    parents = _edges(acts, "parent-child")
    if len(links := [link for parent, link in parents.items() if not deletion(parent)]) > 1:
        yield "parents", links
    if is_closed(name):
        path, at = {}, name
        while at not in path and is_closed(at) and not deletion(at):
            retiring = (a for a in only(subjects[at], "set") if a.slot[0] in RETIRING)
            if not (first := next(retiring, None)):
                return
            path[at], at = _edges(subjects[at], first.slot[0])[first.slot[1]], first.slot[1]
        if deletion(at) and not is_closed(at):
            yield "duplicate", [*path.values(), *deletion(at)]
        elif at == name == min(path, key=lambda each: made(each)["uid"]):
            yield "duplicate", [*path.values()]
        return
    for parent, link in parents.items():
        if deletion(parent):
            yield "orphan", [link, *deletion(parent)]
        elif is_closed(parent) and close(parent):
            yield "open_child", [link, *close(parent), *_reopening(acts)]
    for blocker, link in _edges(acts, "blocker").items():
        if deletion(blocker) and not is_closed(blocker):
            yield "orphan", [link, *deletion(blocker)]
    if made(name).get("type") == "molecule" and not made(name).get("is_template"):
        steps = [name]
        for step in steps:
            steps += (child for child in pointing_at(step, "parent-child") if child not in steps)
        closes = [act for step in steps[1:] for act in close(step)]
        if (
            all(map(is_closed, steps[1:]))
            and len(closes) > 1
            and not {*steps} & {*above_open_wisps}
        ):
            yield "finished", closes + _reopening(acts)
    if made(name).get("type") in ("epic", "molecule"):
        related = pointing_at(name, "relates-to")
        links = [
            related[each] for each in related if made(each).get("is_swarm") and not is_closed(each)
        ]
        if len(links) > 1:
            yield "swarm", links


def _reopening(acts):
    moves = only(acts, *SETS_STATUS)
    was_closed = [_is_made_closed(acts), *(act.kind == "close" for act in moves)]
    pairs = zip(was_closed, moves, strict=False)
    return [act for is_after_close, act in pairs if is_after_close and act.kind != "close"][-1:]


def _is_made_closed(acts):
    return only(acts, "create")[-1].value.get("status") == "closed"


def _is_crossed(kind, causes, acts):
    """Nobody who had a part in it knew the whole, and nobody has settled it since."""
    if any(set(causes) <= {act, *act.knew} for act in causes):
        return False
    sides = {act.tie_break.hex() for act in causes}
    return not any(act.slot == kind and act.value == sides for act in only(acts, "settle"))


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
    if deliberate[-1].kind == "close" if deliberate else _is_made_closed(acts):
        return "closed"
    if claims:
        return "in_progress"
    if not (writes := only(acts, *SETS_STATUS)):
        return "open"
    latest = _status_after(writes[-1])
    # A claim outlasts a change that missed it, even if the claim has been ended since.
    is_missed = any(claim.crosses(writes[-1]) for claim in only(acts, "claim"))
    return AnyOf(latest, "in_progress") if is_missed else latest


def _status_after(act):
    return act.value if act.kind == "block" else STATUS_AFTER[act.kind]


def _assignee(acts):
    if not (writes := only(acts, *SETS_ASSIGNEE)):
        return ""
    last = writes[-1]
    rivals = only(acts, "claim") if last.kind == "assign" else only(acts, "claim", "close")
    if any(last.crosses(rival) for rival in rivals):
        return AnyOf(*(act.value or "" for act in writes))
    return last.value or ""


def _contested(acts, erased):
    """The slots whose newest writes disagree. Rival claims have an entry of their own."""
    writes = {}
    for act in acts:
        for slot, value in _written(act, only(acts, "create"), erased).items():
            writes.setdefault(slot, {})[act] = value
    surely, perhaps = set(), set()
    for slot, values in writes.items():
        rivals = unanswered(values)
        seen = [set(rivals) & act.past for act in only(acts, "settle") if act.slot == slot]
        is_at_odds = len({repr(values[act]) for act in rivals}) > 1 and rivals != only(
            rivals, "claim"
        )
        if is_at_odds and set(rivals) not in seen:
            (perhaps if any(seen) else surely).add(slot)
    return Between(surely, surely | perhaps)


def _written(act, creations, erased):
    """Where two clones made one bead, each wrote whatever the other made differently."""
    match act.kind, act.slot:
        case "create", _ if "exported_in" not in act.value:
            slots = (s for s in MADE_WITH if len({each.value.get(s) for each in creations}) > 1)
            return {slot: act.value.get(slot) for slot in slots}
        case "set", "health":
            return {"health": act.value, ("label", act.value): True}
        case "set", tuple():
            return {act.slot: act.value or None}
        case "set" | "update by import", _:
            return {act.slot: _text(act, erased)}
        case "set several", _:
            return {(act.slot, key): value for key, value in act.value.items()}
        case "edit comment", _:
            return {("comment", act.slot): _text(act, erased)}
    written = {"status": _status_after(act)} if act.kind in SETS_STATUS else {}
    return written | ({"assignee": act.value or ""} if act.kind in SETS_ASSIGNEE else {})


def _has_lost_work(acts):
    deletions = only(acts, "delete")
    settled = [act.past for act in only(acts, "settle") if act.slot == "deleted"]
    return any(
        act.kind not in ("create", "delete", "settle", "redact", "rewrite", "pin")
        and all(act.crosses(deletion) for deletion in deletions)
        and not any(act in past for past in settled)
        for act in acts
    )
