"""Expectations that more than one value can meet."""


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


class AnyOf:
    def __init__(self, *allowed):
        self.allowed = allowed

    def __eq__(self, value):
        return value in self.allowed

    def __repr__(self):
        return f"any of {self.allowed}"


class Between:
    def __init__(self, least, most):
        self.least, self.most = least, most

    def __eq__(self, items):
        return self.least <= items <= self.most

    def __iter__(self):
        return iter(self.least)

    def __repr__(self):
        return f"{self.least}, and at most {self.most}"
