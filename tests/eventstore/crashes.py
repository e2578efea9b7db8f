"""Runs one action once for every step at which it can fail, in every way that step can fail."""

import shutil
from collections import Counter

from beadlog.eventstore.errors import Failure
from tests.eventstore.faults import Died, FaultyDisk

GO_ON = "go on"
# A fault, and what comes next: a power cut at once with that seed, or more work and then one.
TRIALS = (
    *(("die", after) for after in (None, 1, 2, 3, GO_ON)),
    *((error, GO_ON) for error in ("ENOSPC", "EACCES", "EIO for good")),
    ("EIO", None),
    ("ENOSPC for good", 4),
)


class Story:
    """`held` gives the marks that a fresh process finds, and `mark` stores one more."""

    before = frozenset()
    """Acknowledged before the action starts."""
    transactions = ()
    """What the action adds, in order. Each must end up whole or absent."""
    trials = TRIALS

    def __init__(self, root):
        self.root = root

    def prepare(self): ...

    def act(self, disk): ...

    def held(self): ...

    def mark(self, disk, number): ...

    def resume(self, disk):
        """What a user must do before going on; nothing, unless the store was damaged before."""

    def finish(self):
        """Checks of the story's own, once the machine is back."""


def fail_every_step(story_type, root, disk_type=FaultyDisk):
    """Returns the steps of a run without faults, and how often each outcome was seen."""
    story, disk = _start(story_type, root, disk_type)
    story.act(disk)
    steps, outcomes = disk.steps, Counter()
    for step, name in enumerate([*steps, "after the end"]):
        for fault, after in story.trials:
            story, disk = _start(story_type, root, disk_type)
            try:
                outcomes[_trial(story, disk, step, fault, after)] += 1
            except BaseException as error:
                error.add_note(f"{fault} at step {step} ({name}), then {after}: {disk.steps}")
                raise
    return steps, outcomes


def _start(story_type, root, disk_type):
    folder = root / "machine"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    story = story_type(folder)
    story.prepare()
    return story, disk_type(str(folder))


def _trial(story, disk, step, fault, after):
    disk.arm(step, fault)
    owed = set(story.before)
    try:
        story.act(disk)
    except Died:
        outcome = "died"
    except Failure as failure:
        assert failure.code == "storage" and failure.hint, failure
        outcome = "refused"
    else:
        outcome = "done"
        owed.update(*story.transactions)
    disk.arm()
    if after == GO_ON:
        story.resume(disk)
        story.mark(disk, 901)
        owed |= _check(story, owed | {901})
    disk.cut_power(step * 10 + after if isinstance(after, int) else None)
    disk = FaultyDisk(str(story.root))
    if after != GO_ON:
        story.resume(disk)
    held = _check(story, owed)
    story.mark(disk, 902)
    assert story.held() == held | {902}
    story.finish()
    return outcome


def _check(story, owed):
    held = story.held()
    assert held >= owed, "an acknowledged write was lost"
    added = held - story.before - {901}
    prefixes = [set().union(*story.transactions[:n]) for n in range(len(story.transactions) + 1)]
    assert added in prefixes, "a transaction is there in part"
    return held
