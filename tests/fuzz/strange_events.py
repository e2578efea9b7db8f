"""Well-hashed histories that no rule would write: any value of the right type, in any order."""

from msgspec import inspect

from beadlog.eventstore.event import encode
from beadlog.projections.bookbag import events as bookbag
from beadlog.projections.tracker import events as tracker
from beadlog.projections.tracker.vocabulary import EDGE_TYPES, STATUS_CATEGORIES
from tests.eventstore.ledger import handmade
from tests.projections.world import START_US

IDS = ("t-a", "t-a.1", "t-b", "t-c")
UIDS = [bytes([n]) * 16 for n in (0, 1, 2, 255)]
ODD_WORDS = (
    "",
    "\0",
    "a\0b",
    "é" * 300,
    "\x1b[2J",
    "t-a.²",
    "t-a." + "9" * 5000,
    "{",
    "external:a",
)
JSON = ("{}", "[]", "null", '"s"', "1", '{"a":1}', '{"id":3,"title":null}', "{", "", "[" * 3000)
RECORDS = ('{"findings":3,"score":"x","output":[],"cto_findings":[1,{"severity":2}],"repo":1}',)
NUMBERS = (0, 1, -1, 5, START_US, 2**61, -(2**61), 2**63 - 1, -(2**63), 2**64 - 1)
TIMES = (START_US, START_US + 1, START_US * 2, 0, -1, 2**61, -(2**61))
WORDS = {
    "id": IDS,
    "target_id": IDS,
    "bead": IDS[:2],
    "namespace": ("project",),
    "type": EDGE_TYPES[:4],
    "status": tuple(STATUS_CATEGORIES),
    "issue_type": ("epic", "gate", "molecule", "task"),
    "names": tuple(sorted(tracker.FIELD_NAMES | tracker.TEXTS | {"id", "edges", "heads"})),
    "metadata": JSON,
    "extra": JSON,
    "bonded_from": JSON,
    "fields": JSON + RECORDS * 5,
    "key": (
        "issue_prefix",
        "status.custom",
        "types.custom",
        "kv.memory.a",
        "kv.a",
        "min_hash_length",
    ),
    "a": JSON,
}
TEXT_KEYS = (*sorted(tracker.TEXTS), "text", "reason", "key", "value", "fields", "a")


class StrangeHistory:
    def __init__(self, chance, stream):
        self.chance, self.stream, self.events = chance, stream, []
        self.submission = b""
        vocabulary = (bookbag if stream == "bookbag" else tracker).VOCABULARY
        self.bodies = list(vocabulary._bodies.values())
        self.bodies += [bookbag.Submitted] if stream == "bookbag" else [tracker.Created] * 5

    def add(self, subjects):
        chance = self.chance
        kind, subject = chance.choice(self.bodies), chance.choice(subjects)
        earlier = [event for event in self.events if event.header.subject == subject]
        basis = chance.choice([earlier[-1:], earlier[-1:], earlier[-3:-1], []])
        time = chance.choice(TIMES)
        text = {key: self.word(key) for key in TEXT_KEYS if chance.random() < 0.5}
        event = handmade(
            encode(self.value(inspect.type_info(kind), "")),
            chance.choice([b"s" * 16 + encode(text)] * 8 + [b"", b"s" * 16 + b"\x01"]),
            type=kind.TYPE,
            must_understand=chance.random() < 0.1,
            subject=subject,
            basis=tuple(event.hash for event in basis),
            seen=tuple(event.hash for event in basis),
            order=max([time, *(event.header.order + 1 for event in basis)]),
            time=time,
            writer=chance.choice([b"", b"w" * 16]),
            actor=self.word("actor"),
        )
        self.events.append(event)
        if kind is bookbag.Submitted:
            self.submission = event.hash

    def word(self, name):
        is_odd = self.chance.random() < 0.15
        return self.chance.choice(ODD_WORDS if is_odd else WORDS.get(name, ("a", "b")))

    def value(self, kind, name):
        chance = self.chance
        match kind:
            case inspect.StructType():
                given = (f for f in kind.fields if f.required or chance.random() < 0.4)
                return {field.name: self.value(field.type, field.name) for field in given}
            case inspect.UnionType():
                return self.value(chance.choice(kind.types), name)
            case inspect.VarTupleType():
                return [self.value(kind.item_type, name) for _ in range(chance.randint(0, 3))]
            case inspect.TupleType():
                return [self.value(item, name) for item in kind.item_types]
            case inspect.LiteralType():
                return chance.choice(kind.values)
            case inspect.StrType():
                return self.word(name)
            case inspect.BytesType() if name == "submission" and chance.random() < 0.8:
                return self.submission
            case inspect.BytesType():
                hashes = [event.hash for event in self.events] if name != "target" else []
                return chance.choice([*(hashes or UIDS * 2), b"", b"\xff" * 70])
            case inspect.IntType():
                return chance.choice(NUMBERS)
            case inspect.FloatType():
                return chance.choice((0.5, float("nan"), float("inf"), -1e308))
            case inspect.BoolType():
                return chance.random() < 0.3
            case inspect.NoneType():
                return None
        raise NotImplementedError(kind)
