"""A mailbox in memory, and a connection to it that can break or lose a race."""

from beadlog.sync.batch import BadBatch
from beadlog.sync.mailbox import START, Listing, RemoteFailure


class Remote:
    def __init__(self, name):
        self.name = name
        self.generation = 0
        self.empty()

    def empty(self):
        """As after `git push --mirror`: the batches are gone, and old cursors no longer hold."""
        self.generation += 1
        self.batches = {"tracker": [], "bookbag": []}
        self.promised = set()
        """The acts of every push that was acknowledged."""


class Connection:
    """One sync's mailbox. `before_step` is called at each point where the network could fail."""

    def __init__(self, remote, before_step):
        self.label = self.key = remote.name
        self._remote = remote
        self._before_step = before_step

    def fetch(self, cursors):
        self._before_step("fetch")
        listings = {}
        for stream, cursor in cursors.items():
            start, count = self._position(cursor), len(self._remote.batches[stream])
            names = [f"{self._remote.generation}:{index}" for index in range(start or 0, count)]
            listings[stream] = Listing(names, self._cursor(count), start is None)
        return listings

    def read(self, stream, name):
        self._before_step("read")
        if (index := self._position(name.encode())) is None:
            raise BadBatch("the remote no longer has it")
        return self._remote.batches[stream][index]

    def append(self, parcels):
        return self._deliver(parcels, is_spill=False)

    def spill(self, parcels):
        return self._deliver(parcels, is_spill=True)

    def _deliver(self, parcels, is_spill):
        cursors = {}
        for stream, parcel in parcels.items():
            self._before_step("append")
            batches = self._remote.batches[stream]
            is_level = (self._position(parcel.cursor) or 0) == len(batches)
            if is_level or is_spill:
                batches += parcel.batches
                cursors[stream] = self._cursor(len(batches)) if is_level else parcel.cursor
        self._before_step("answer")
        return cursors

    def _cursor(self, count):
        return b"%d:%d" % (self._remote.generation, count)

    def _position(self, cursor):
        generation, _, count = cursor.partition(b":")
        return (
            int(count) if cursor != START and int(generation) == self._remote.generation else None
        )


def break_after(steps):
    left = iter(range(steps))

    def before_step(name):
        if next(left, None) is None:
            raise RemoteFailure(f"the connection broke before the {name}")

    return before_step
