"""A mailbox in memory, to drive the exchange with no git."""

from beadlog.sync.mailbox import START, Listing


class MemoryMailbox:
    def __init__(self, name="memory"):
        self.label = self.key = name
        self.batches = {"tracker": [], "bookbag": []}
        self.reads = 0
        self.before_append = lambda: None
        self.after_append = lambda: None
        self._edition = 0

    def rewrite(self, stream, batches):
        self.batches[stream] = list(batches)
        self._edition += 1

    def fetch(self, cursors):
        return {stream: self._list(stream, cursor) for stream, cursor in cursors.items()}

    def read(self, stream, name):
        self.reads += 1
        return self.batches[stream][int(name)]

    def append(self, parcels):
        self.before_append()
        moved = {}
        for stream, parcel in parcels.items():
            if parcel.cursor == self._cursor(stream):
                self.batches[stream] += parcel.batches
                moved[stream] = self._cursor(stream)
        self.after_append()
        return moved

    def spill(self, parcels):
        for stream, parcel in parcels.items():
            self.batches[stream] += parcel.batches
        return {stream: parcel.cursor for stream, parcel in parcels.items()}

    def close(self):
        pass

    def _cursor(self, stream):
        count = len(self.batches[stream])
        return b"%d %d" % (self._edition, count) if count else START

    def _list(self, stream, cursor):
        edition, count = map(int, (cursor or b"0 0").split())
        start = count if edition == self._edition else 0
        names = [str(index) for index in range(start, len(self.batches[stream]))]
        return Listing(names, self._cursor(stream), start == 0)
