"""One seeded history: clones work, crash, are copied and sync, and are checked all along."""

import os
import random
import tempfile
from collections import Counter
from unittest import mock

from beadlog.eventstore import follower
from beadlog.eventstore.errors import Failure, Refusal, StorageFailure
from beadlog.eventstore.verify import verify
from beadlog.projections.project import layout, write_guard
from beadlog.sync.exchange import exchange
from beadlog.sync.mailbox import RemoteFailure
from beadlog.sync.news import news_of
from beadlog.sync.report import Unfinished
from tests.eventstore.faults import Died, FaultyDisk
from tests.projections.world import START_US
from tests.simulation import bookbag_model, commands, model, reading, views
from tests.simulation.acts import is_one_line
from tests.simulation.machine import STREAMS, Machine
from tests.simulation.network import Connection, Remote, break_after

MOST_CLONES = 8
SKEWS_US = (0, 0, 0, -86_400_000_000, -20_000_000, 20_000_000, 86_400_000_000)
_MEMORY_FOLDER = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


class HistoryFailed(AssertionError):
    pass


def _nothing(*arguments):
    return None


def _listed(fields):
    yield from fields.get("lists_crossings", ())
    yield from (slot if type(slot) is str else slot[0] for slot in fields.get("lists_slots", ()))
    yield from ["lost work"] * len(fields.get("lists_lost_work", ()))
    yield from (n[6:] for n, value in fields.items() if n.startswith("lists_") and value is True)


def simulate(seed, theme=None):
    """Run one history, and count what happened in it. Without a theme, the seed may pick one."""
    with tempfile.TemporaryDirectory(prefix="beadlog-", dir=_MEMORY_FOLDER) as folder:
        history = History(seed, folder, theme)
        try:
            # A history is too short to fill the usual tail, and would never save a checkpoint.
            with (
                mock.patch.object(follower, "TAIL_ROWS", history.tail_rows),
                # There is no git here and no viewer, and looking out for them took much time.
                mock.patch.multiple(write_guard, find_checkout=_nothing, freeze_marker=_nothing),
                mock.patch.multiple(layout, shield=_nothing, signal_change=_nothing),
            ):
                history.run()
        except Exception as error:
            story = "\n".join(history.story)
            raise HistoryFailed(
                f"{story}\nseed {seed} failed: {type(error).__name__}: {error}\n"
                f"replay it with: python -m tests.simulation --first-seed {seed} --histories 1"
            ) from error
        finally:
            for machine in history.machines:
                machine.stop()
    return history


class History:
    def __init__(self, seed, folder, theme):
        self.chance = chance = random.Random(seed)
        self.folder = folder
        self.now, self.steps = START_US, 0
        # Each history dwells on a few kinds of edit, so that they meet each other often.
        self.edits = chance.sample(commands.EDITS, chance.randint(2, 6))
        self.bookbag_share = chance.choice((0.05, 0.05, 0.05, 0.3, 0.9, 0.9))
        self.starts_with_a_molecule = False
        if theme:
            self.bookbag_share = 0.05
        elif self.bookbag_share < 0.5 and chance.random() < 0.75:
            theme = chance.choice(commands.THEMES)
        if theme:
            self.edits = [*theme, *self.edits[:1], commands.RESOLVE]
            self.starts_with_a_molecule = chance.random() < 0.6
        self.segment_bytes = chance.choice((1500, 1 << 20))
        self.tail_rows = chance.choice((16, 32))
        self.remotes = [Remote("near"), Remote("far")]
        self.machines = []
        self.acts = {}
        """By the hash of the event that recorded each."""
        self.names = {}
        self.listings = {}
        self.story = []
        self.counts = Counter()

    def run(self):
        chance = self.chance
        for _ in range(chance.choice((3,) * 12 + (4, 4, 4, 5, 6, 7, 8))):
            self.machines.append(Machine(self, f"m{len(self.machines)}"))
            self.machines[-1].skew_us = chance.choice(SKEWS_US)
        self.share_a_start()
        steps = {self.work: 62, self.sync: 22, self.crash: 6, self.upset: 10}
        for step in chance.choices(
            list(steps), steps.values(), k=chance.choice((12, 16, 16, 20, 24, 45))
        ):
            step(chance.choice(self.machines))
        self.converge()

    @property
    def used_streams(self):
        """The start and the end pass over a stream that nobody has written to."""
        return [s for s in STREAMS if any(machine.knows[s] for machine in self.machines)]

    def tell(self, machine, what, *details):
        self.steps += 1
        self.now += self.chance.randint(1, 3_000_000)
        self.counts[what] += 1
        self.story.append(" ".join(map(str, (f"{self.steps:3} {machine.name}", what, *details))))

    def share_a_start(self):
        """Most clones begin with the same few beads, so that their edits collide."""
        for _ in range(3):
            self.work(self.machines[0])
        for machine in self.machines:
            if machine is self.machines[0] or self.chance.random() < 0.7:
                self.exchange(machine, self.remotes[0], streams=self.used_streams)
        if commands.PROMOTE in self.edits:  # Only the copies of a clone can have the same wisp.
            self.work(self.machines[0], edit=commands.MAKE_A_WISP)
            self.copy(self.machines[0])

    def copy(self, machine):
        if len(self.machines) < MOST_CLONES:
            can_tell = self.chance.random() < 0.5
            self.machines.append(machine.copy(f"m{len(self.machines)}", can_tell=can_tell))

    def work(self, machine, disk=None, edit=None):
        command = commands.choose(self, machine, edit)
        self.tell(machine, "command", *(command.acts or command.about))
        if disk:
            machine.restart(disk)
        outcome, result = "done", None
        try:
            result = command.run(machine.workspace)
        except Refusal as refusal:
            outcome = "refused"
            self.story[-1] += f" (refused: {refusal.message})"
        except (Died, StorageFailure):
            assert disk, "a sound disk failed"
            outcome = "cut short"
        if disk:
            self.recover(machine, disk)
        self.record(machine, command, outcome)
        if command.about and result:
            self.hold_to(machine, result)

    def record(self, machine, command, outcome):
        """Tell the model what a command did: all of it, or nothing."""
        stream, known = command.stream, machine.knows[command.stream]
        logged = machine.events(stream)
        new = [event for event in logged if event.hash not in self.acts]
        if command.acts is None:
            acts = reading.acts_of(new, self.names, self.acts)
            self.story[-1] += "".join(f"\n        {act}" for act in acts)
            self.counts[f"stored: {command.about[0]}"] += bool(new)
        else:
            acts = command.acts * len(new) if command.is_import else command.acts
        ends = [event for event in new if event.header.ends_transaction]
        assert ends == new[-1:], "a command was not stored as one whole transaction"
        assert not new or outcome != "refused", "a refused command wrote"
        assert len(new) in (0, len(acts)), f"{len(new)} event(s) for {len(acts)} act(s)"
        for act, event in zip(acts, new, strict=False):
            if act not in known:
                # An import counts as of its record's time, which is before all else here.
                act.place(known, 0 if command.is_import else machine.now).tie_break = event.hash
            if act.kind == "create":
                self.names[uid := event.header.subject] = act.subject
                act.value["uid"] = uid
                if "id" not in act.value:
                    act.value["id"] = machine.id_asked_for(uid)
            elif act.kind == "comment":
                act.slot = reading.comment_id(event)
            self.acts[event.hash] = act
            known.add(act)
        self.observe(machine, stream, logged)
        if outcome == "done" and not new and not command.is_import:
            # It said yes and wrote nothing, so what it was asked for must be so already.
            self.compare(machine, stream, [act.place(known, machine.now) for act in acts])
        elif self.chance.random() < 0.25:
            self.compare(machine, stream)

    def hold_to(self, machine, promise):
        """The command's own clone shows what was asked for, and not just what its events say."""
        shown = views.tracker(machine.workspace, self.names)
        for name, fields in promise.items():
            assert (name in shown) == (fields is not None), f"{name} was promised as {fields}"
            for field, value in (fields or {}).items():
                assert value == shown[name][field], (
                    f"{machine.name} shows {field} of {name} as {shown[name][field]!r}, "
                    f"but was promised {value!r}"
                )

    def sync(self, machine, disk=None):
        chance = self.chance
        if not machine.remotes:
            return self.work(machine, disk)
        remote, other = chance.choice(machine.remotes), chance.choice(self.machines)
        how = chance.choice(("whole",) * 4 + ("half", "one stream", "broken", "raced"))
        options = {"attempts": chance.choice((1, 3))}
        if how == "half":
            options[chance.choice(("pull", "push"))] = False
        elif how == "one stream":
            options["streams"] = [chance.choice(STREAMS)]
        elif how == "broken":
            options["before_step"] = break_after(chance.randint(1, 5))
        elif how == "raced" and other is not machine:
            rivals = [other]

            def overtake(step):
                while step == "append" and rivals:
                    self.work(other)
                    self.exchange(rivals.pop(), remote)

            options["before_step"] = overtake
        self.exchange(machine, remote, f"sync {how}", disk, **options)
        if chance.random() < 0.6:
            self.compare(machine, "bookbag" if chance.random() < self.bookbag_share else "tracker")
        return None

    def exchange(self, machine, remote, what="sync whole", disk=None, before_step=None, **options):
        self.tell(machine, what, remote.name, *(f"{k}={v}" for k, v in options.items()))
        promised, streams = set(remote.promised), options.get("streams", STREAMS)
        had = {stream: set(machine.knows[stream]) for stream in streams}
        has_news = any(s == "tracker" and act not in machine.knows[s] for s, act in promised)
        listed = self.conflicts(machine) if has_news and not disk else None
        if disk:
            machine.restart(disk)
        connection = Connection(remote, before_step or (lambda step: None))
        try:
            report = exchange(machine.workspace, connection, **options)
            assert not report.set_aside, report.set_aside
        except (Died, Failure) as error:
            is_broken = type(error) is Unfinished and type(error.__cause__) is RemoteFailure
            if not disk and not is_broken:
                raise
            streams, listed = (), None
        if disk:
            self.recover(machine, disk)
        for stream in STREAMS if disk else options.get("streams", STREAMS):
            self.observe(machine, stream, machine.events(stream))
        if listed is not None:
            self.check_news(machine, report, listed)
        for stream in streams:
            if options.get("pull", True):
                lacking = {act for s, act in promised if s == stream} - machine.knows[stream]
                assert not lacking, f"a pull missed what was pushed: {sorted(map(repr, lacking))}"
            if options.get("push", True):
                remote.promised |= {(stream, act) for act in had[stream]}

    def conflicts(self, machine):
        """They follow from the events, so one clone is asked for all that have the same."""
        acts = frozenset(machine.knows["tracker"])
        if is_one_line(acts):
            return {}
        if acts not in self.listings or machine.may_have_wisps:
            self.listings[acts] = views.conflicts(machine.workspace)
        return self.listings[acts]

    def check_news(self, machine, report, listed_before):
        """A conflict that a sync brings is told. Of rival claims, only the loser has to hear."""
        listed = self.conflicts(machine)
        cycles = {id for entry in listed_before.values() for id in entry.get("cycle", ())}
        brought = [
            entry
            for key, entry in listed.items()
            if key not in listed_before and entry["kind"] != "claim"
        ]
        news = news_of(machine.workspace, report) if brought else ()
        for entry in brought:
            kind = {"id": "id_changed", "cycle": "cycle"}.get(entry["kind"], "conflict")
            assert cycles.intersection(entry.get("cycle", ())) or any(
                each.kind == kind
                and each.id in entry.get("cycle", [entry["id"]])
                and (kind != "conflict" or entry["summary"] in each.message)
                for each in news
            ), f"{machine.name} was not told of {entry['id']}: {entry['summary']}"
            self.counts["conflict told at a sync"] += 1

    def crash(self, machine):
        """A command or a sync on a disk that dies or fills up at some step, or just after it."""
        fault = self.chance.choice(("die", "die", "die", "ENOSPC"))
        self.tell(machine, "crash", fault)
        disk = FaultyDisk(machine.folder)
        disk.arm(self.chance.choice((0, 1, 2, 3, 4, self.chance.randint(5, 25))), fault)
        self.chance.choice((self.work, self.sync))(machine, disk)

    def recover(self, machine, disk):
        machine.stop()
        if self.chance.random() < 0.6:
            self.story[-1] += ", then a power cut"
            self.counts["power cut"] += 1
            disk.cut_power(self.chance.choice((None, self.chance.getrandbits(32))))
        machine.restart()
        for stream in STREAMS:  # The next writer decides the fate of an unacknowledged tail.
            machine.workspace.store_of(stream).exclusively(lambda view: None)

    def upset(self, machine):
        chance = self.chance
        what = chance.choice(("restart", "cache lost", "clock set", "partition", "copy", "emptied"))
        self.tell(machine, what)
        if what == "cache lost":
            machine.lose_cache()
        elif what == "clock set":
            machine.skew_us = chance.choice(SKEWS_US)
        elif what == "partition":
            for each in self.machines:
                each.remotes = [remote for remote in self.remotes if chance.random() < 0.6]
        elif what == "copy":
            self.copy(machine)
        elif what == "emptied":
            chance.choice(self.remotes).empty()
        machine.restart()

    def observe(self, machine, stream, logged):
        holds = {self.acts[event.hash] for event in logged}
        lost = machine.knows[stream] - holds
        assert not lost, f"{machine.name} lost an acknowledged write: {sorted(map(repr, lost))}"
        machine.knows[stream] = holds

    def compare(self, machine, stream, implied=()):
        acts = [*machine.knows[stream], *implied]
        if stream == "tracker" and machine.may_have_wisps:
            expected = model.tracker(acts, views.above_open_wisps(machine.workspace, self.names))
        else:
            expected = (model.tracker if stream == "tracker" else bookbag_model.bookbag)(acts)
        shown = getattr(views, stream)(machine.workspace, self.names)
        assert sorted(shown) == sorted(expected), f"shows {sorted(shown)}, not {sorted(expected)}"
        for name, fields in expected.items():
            for field, value in fields.items():
                is_exempt = implied and field.startswith("lists_")
                assert is_exempt or value == shown[name][field], (
                    f"{machine.name} shows {field} of {name} as {shown[name][field]!r}, "
                    f"but the model says {value!r}"
                )
        for fields in expected.values():
            self.counts.update(f"listed: {kind}" for kind in _listed(fields))
        self.counts["comparison with the model"] += 1
        if stream == "tracker":
            self.compare_judgments(machine, expected)

    def compare_judgments(self, machine, beads):
        judged = [act for act in machine.knows["bookbag"] if act.subject == bookbag_model.JUDGED]
        for uid, name in self.names.items() if judged else ():
            if name in beads:
                shown, allowed = (
                    views.judgment(machine.workspace, uid),
                    bookbag_model.judgment(judged, name),
                )
                assert allowed == shown, (
                    f"{machine.name} shows {shown} as the work on {name}, "
                    f"but the model says {allowed}"
                )

    def converge(self):
        """Those with news sync, and then those that are behind."""
        remote, everything = self.remotes[0], set(self.acts.values())
        for machine in self.machines:
            if any((s, act) not in remote.promised for s in STREAMS for act in machine.knows[s]):
                self.exchange(machine, remote, streams=self.used_streams)
        for machine in self.machines:
            if everything.difference(*machine.knows.values()):
                self.exchange(machine, remote, streams=self.used_streams)
            lacking = everything.difference(*machine.knows.values())
            assert not lacking, f"{machine.name} never got {sorted(map(repr, lacking))}"
        for stream in self.used_streams:
            digests = set()
            for machine in self.machines:
                verification = verify(machine.workspace.store_of(stream), ["local"])
                assert not verification.problems, (machine.name, verification.problems)
                digests.add(verification.state_digest)
                self.counts["checkpoint against a replay"] += machine.has_checkpoint(stream)
            assert len(digests) == 1, f"the clones' {stream} states differ"
            kinds = {bool(event.header.key) for event in verification.events[stream]}
            self.counts["signed and unsigned events"] += len(kinds) == 2
            self.compare(self.chance.choice(self.machines), stream)
