import gzip
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.dropped import Dropped
from beadlog.sync.files import jsonl as reader
from beadlog.sync.files.bd_export import export_file
from beadlog.sync.files.bd_import import import_file, read_stream
from tests.harness import sized
from tests.jsonl_lines import JANUARY, edge, event_count, issue, jsonl
from tests.projections.world import World

RECORDS = [
    issue("t-1", title="Größe 寸法 🙂\u2028", status="in_progress", priority=1, labels=["a", "b"]),
    issue("t-2", issue_type="bug", dependencies=[edge("t-1", "parent-child")]),
]
CLEAN = jsonl(*RECORDS)


def read(data):
    contents = read_stream(io.BytesIO(data.encode() if isinstance(data, str) else data), "f")
    return replace(contents, issues=list(contents.issues))


FORMS = {
    "bom": "\ufeff" + CLEAN.replace("\n", "\n\ufeff"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n").rstrip(),
    "header": '{"_schema":"beads-jsonl/1"}\n' + CLEAN,
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "array with an item a line": "[" + ",\n".join(map(json.dumps, RECORDS)) + "]",
    "envelope": json.dumps({"data": RECORDS, "schema_version": 1}, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "letter case": CLEAN.replace("in_progress", "In Progress").replace('"bug"', '"BUG"'),
    "P1": CLEAN.replace('"priority": 1', '"priority": "P1"'),
    "parent_child": CLEAN.replace("parent-child", "PARENT_CHILD"),
    "labels in a string": CLEAN.replace('["a", "b"]', '"a, b"'),
    "nulls": CLEAN.replace('"id"', '"notes": null, "closed_at": null, "comments": null, "id"'),
}
TIMES = [
    *("2020-01-01T02:00:00.123456789-08:00", "2020-01-01 10:00:00", "2020-01-01t10:00:00z"),
    *("2020-01-01 11:00:00.5 +0100 CET m=+0.01", "2020/01/01 10:00 UTC", "20200101T100000Z"),
    *("Wed, 01 Jan 2020 10:00:00 GMT", 1577872800, 1577872800123, "/Date(1577872800000)/"),
]
FORMS |= {str(time): CLEAN.replace(f'"{JANUARY}"', json.dumps(time)) for time in TIMES}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_have_it_reads_like_the_clean_one(form):
    assert read(FORMS[form]) == read(CLEAN)


@pytest.mark.parametrize("form", ["header", "array", "indented array", "envelope"])
def test_a_key_that_comes_twice_in_a_record_is_named(form):
    contents = read(FORMS[form].replace('"priority": 1', '"priority": 3, "priority": 1'))

    assert contents.issues == read(CLEAN).issues
    assert [*contents.dropped] == ["f: values that another one hides were left out: priority"]


BROKEN = {
    "<<<<<<< HEAD": "git conflict marker",
    '{"id": "t-3", "title": "cut': "invalid JSON",
    "[1]": "expected a JSON object",
    '{"id": "t-3"}': "t-3: the issue has no title",
    '{"title": "A", "priority": "high"}': 'invalid priority "high": expected 0 to 4',
    '{"title": "A", "due_at": "01/02/2024"}': 'invalid due_at "01/02/2024"',
    '{"title": "A", "labels": ["\\u0000"]}': "invalid labels",
    '{"title": "A", "comments": [{"text": []}]}': "invalid comments.text",
    '{"title": "A", "timeout": 99999999999999999999}': "invalid timeout",
    '{"title": "caf\udce9"}': "not valid UTF-8",
    '{"title": "A", "x": %s}' % ("[" * 300 + "]" * 300): "nested at most 200 deep",
    '{"title": "A", "x": %s' % ("[" * 100_000): "nested over 200 deep",
    '{"title": "A", "notes": "%s"}' % ("x" * (16 << 20 | 1)): "at most 16 MiB",
}


@pytest.mark.parametrize("line", BROKEN, ids=BROKEN.values())
def test_a_broken_line_is_named(line):
    with pytest.raises(Refusal, match=r"^f:3: ") as refusal:
        read((CLEAN + line + "\n" + CLEAN).encode(errors="surrogateescape"))
    assert BROKEN[line] in refusal.value.message


@pytest.mark.parametrize("indent", [0, 2, "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_array_is_cut_only_between_its_own_items(monkeypatch, indent, newline):
    monkeypatch.setattr(reader, "_PART_CHARACTERS", 1)
    records = [issue(f"t-{n}", dependencies=[edge("t-a"), edge("t-b")]) for n in range(40)]
    text = json.dumps(records, indent=indent).replace("\n", newline)

    assert read(text) == read(jsonl(*records))
    with pytest.raises(Refusal, match="invalid JSON"):
        read(text.rstrip("]"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_long_array_is_not_read_before_its_first_item_is_given(monkeypatch, newline):
    monkeypatch.setattr(reader, "_PART_CHARACTERS", 1000)
    text = json.dumps([issue(f"t-{n}", notes="x" * 1000) for n in range(1000)], indent=2)
    source = io.BytesIO(text.replace("\n", newline).encode())

    objects = reader.read_objects(source, "f", Dropped())
    next(objects)

    assert source.tell() < len(text) / 4


@pytest.mark.parametrize("part_characters", [1, 1000])
def test_a_fault_in_an_array_is_named_by_its_own_line(monkeypatch, part_characters):
    monkeypatch.setattr(reader, "_PART_CHARACTERS", part_characters)
    text = json.dumps([{"title": "A"}, {"title": "B"}, {"title": ""}], indent=2)
    with pytest.raises(Refusal, match="f:8: the issue has no title"):
        read(text)
    with pytest.raises(Refusal, match="f:6: invalid JSON"):
        read(text.replace('"B"', "B"))


def test_an_endless_line_is_refused_without_being_read(monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINE_CHARACTERS", 1 << 20)
    source = io.BytesIO(b"x" * (8 << 20))
    with pytest.raises(Refusal, match="f:1: the line is over the limit of 1 MiB"):
        read_stream(source, "f")
    assert source.tell() < 2 << 20


def test_a_refused_file_changes_nothing(bd):
    before = event_count(bd)
    assert "stdin:3: git conflict marker" in bd.fails("import", "-", stdin=CLEAN + "=======\n")
    assert "broken gzip" in bd.fails("import", "-", stdin=gzip.compress(CLEAN.encode())[:-9])
    assert event_count(bd) == before


def test_of_a_repeated_id_the_newest_wins(bd):
    newest = issue("t-1", title="Newest", updated_at="2021-01-01T00:00:00Z")
    bd.run("import", "-", stdin=jsonl(issue("t-1"), newest, issue("t-1")))
    assert [each["title"] for each in bd.json("list")] == ["Newest"]


@settings(max_examples=sized(300, 30))
@given(
    st.sampled_from(sorted(FORMS)),
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 5), st.binary(max_size=4)), max_size=4),
)
def test_a_mangled_file_is_read_or_refused_in_one_line(form, splices):
    data = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    for at, cut, put in splices:
        data = data[:at] + put + data[at + cut :]
    try:
        assert all(record.texts["title"] for record in read(data).issues)
    except Refusal as refusal:
        assert refusal.hint
        assert "\n" not in refusal.message


IDS = st.sampled_from(["t-1", "t-2", "t-2.1", "u-3"])
ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=6)
    | IDS
    | st.sampled_from([*TIMES, "closed", "in_progress", "message"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)
KEYS = st.sampled_from(
    [
        "status",
        "issue_type",
        "assignee",
        "labels",
        "metadata",
        "bonded_from",
        "ephemeral",
        "no_history",
        "is_template",
        "body",
        "closed_at",
        "created_at",
        "updated_at",
        "updatedAt",
        "defer_until",
        "lease_expires_at",
        "parent",
        "blockedBy",
        "uid",
        "extra",
        "x",
        "text",
        "author",
        "id",
        "type",
        "estimated_minutes",
        "waiters",
    ]
)
ODDITIES = st.dictionaries(KEYS, ANY_JSON, max_size=2)
RECORD = st.builds(
    lambda id, edges, comments, odd: issue(id, dependencies=edges, comments=comments) | odd,
    IDS,
    st.lists(st.builds(lambda to, odd: edge(to) | odd, IDS, ODDITIES), max_size=2),
    st.lists(ODDITIES, max_size=2),
    ODDITIES,
)


def is_readable(record):
    with suppress(Refusal):
        return bool(read(jsonl(record)))
    return False


@settings(max_examples=sized(100, 10))
@given(st.lists(RECORD, min_size=1, max_size=6))
def test_whatever_is_read_is_stored_once_and_survives_a_round_trip(tmp_path_factory, records):
    world = World(tmp_path_factory.mktemp("fuzz"))
    data, dumps = jsonl(*filter(is_readable, records)).encode(), []
    for name in ("first", "second"):
        with world.open(name) as workspace:
            import_file(workspace, io.BytesIO(data))
            again = import_file(workspace, io.BytesIO(data))
            assert (again.created, again.updated) == (0, 0)
            export_file(workspace, dump := io.BytesIO(), everything=True)
            dumps.append(data := dump.getvalue())
    assert dumps[0] == dumps[1]
