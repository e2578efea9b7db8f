"""Runs one action once for every step at which it can fail, in every way that step can fail."""

import gc
import shutil
from collections import Counter
from typing import NamedTuple

from beadlog.eventstore.errors import Failure
from tests.eventstore.faults import Died, FaultyDisk
from tests.harness import IS_WINDOWS


class Trial(NamedTuple):
    fault: str
    goes_on: bool
    """Whether another command writes before the power is cut."""
    seed: int | None
    """Which unsynced bytes and names outlive the cut; with None, none do."""


TRIALS = (
    *(Trial("die", False, seed) for seed in (None, 1, 2)),
    *(Trial("die", True, seed) for seed in (None, 3)),
    Trial("ENOSPC", True, 4),
    Trial("EACCES", True, 5),
    Trial("EIO for good", True, None),
    Trial("EIO", False, None),
    Trial("ENOSPC for good", False, 6),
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


def fail_every_step(story_type, root, disk_type=FaultyDisk, stride=1):
    """Returns the steps of a run without faults, and how often each outcome was seen."""
    story, disk = _start(story_type, root, disk_type)
    story.act(disk)
    steps, outcomes = disk.steps, Counter()
    for step, name in enumerate([*steps, "after the end"]):
        for trial in story.trials[step % stride :: stride]:
            story, disk = _start(story_type, root, disk_type)
            try:
                outcomes[_trial(story, disk, step, trial)] += 1
            except BaseException as error:
                error.add_note(f"{trial} at step {step} ({name}), and then {disk.steps}")
                raise
    return steps, outcomes


def _start(story_type, root, disk_type):
    folder = root / "machine"
    _close_spools(folder)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    story = story_type(folder)
    story.prepare()
    return story, disk_type(str(folder))


def _close_spools(folder):
    """As the end of a process does. On Windows they have names, and nobody else can open them."""
    if IS_WINDOWS and any(folder.glob("*/log/tmp*")):
        gc.collect()


def _trial(story, disk, step, trial):
    disk.arm(step, trial.fault)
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
    if trial.goes_on:
        story.resume(disk)
        story.mark(disk, 901)
        owed |= _check(story, owed | {901})
    _close_spools(story.root)
    disk.cut_power(trial.seed and step * 10 + trial.seed)
    disk = FaultyDisk(str(story.root))
    if not trial.goes_on:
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
