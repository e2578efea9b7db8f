"""What the bookbag shows after a merge, worked out from the acts as in `model.py`."""

from tests.simulation.acts import by_subject, only, unanswered
from tests.simulation.matchers import AnyOf

JUDGED = "judged"


def bookbag(acts):
    """Each record's current round."""
    return {name: _round(own) for name, own in by_subject(acts).items() if name != JUDGED}


def judgment(acts, bead):
    """What may be shown for a bead of the tracker: work of its own that no later work replaced."""
    own = [act for act in acts if act.subject == JUDGED and act.slot == bead]
    accepted = {act.value for act in only(own, "approve")}
    latest = [act.value for act in unanswered(only(own, "hand in"))]
    allowed = [(output, output in accepted) for output in latest]
    if any(one.crosses(other) for one in only(own, "hand in") for other in own):
        allowed += ((output, False) for output in latest)
    return AnyOf(*allowed) if allowed else None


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
