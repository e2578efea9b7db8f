"""What was done in a history, and who knew of what: all that the models are given."""

from dataclasses import dataclass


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
    knew: frozenset = frozenset()
    """The acts on any subject that its author knew of."""
    left: object = None
    """Of a move: the parents that its author saw, once they have been worked out."""

    def place(self, known, time):
        self.knew = frozenset(known)
        self.past = frozenset(act for act in known if act.subject == self.subject)
        self.time, self.order = time, max([time, *(act.order + 1 for act in self.past)])
        return self

    def crosses(self, other):
        return other is not self and other not in self.past and self not in other.past

    def __repr__(self):
        parts = (self.kind, self.subject, self.slot, self.value)
        return " ".join(str(part) for part in parts if part is not None)


def _turn(act):
    """However many clones made a bead, it is made first. Then come old exports, and then work."""
    if act.kind == "create":
        return 0, act.value.get("exported_in", act.order), act.tie_break
    return 1 if act.kind == "update by import" else 2, act.order, act.tie_break


def by_subject(acts):
    subjects = {}
    for act in sorted(acts, key=_turn):
        subjects.setdefault(act.subject, []).append(act)
    return subjects


def only(acts, *kinds):
    return [act for act in acts if act.kind in kinds]


def is_one_line(acts):
    """Whether each knew all of those before it."""
    return sorted(len(act.knew) for act in acts) == [*range(len(acts))]


def unanswered(acts):
    """Those that none of the others had seen."""
    return [act for act in acts if not any(act in other.past for other in acts)]
