"""What a command expects of a collection that its clone then shows."""


class Having:
    def __init__(self, *items):
        self.items = set(items)

    def __eq__(self, collection):
        return self.items.issubset(collection)

    def __repr__(self):
        return f"{type(self).__name__.lower()} {sorted(self.items)}"


class Lacking(Having):
    def __eq__(self, collection):
        return self.items.isdisjoint(collection)
