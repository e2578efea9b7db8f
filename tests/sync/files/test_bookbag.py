"""The `<bead>.json` layout, in and out."""

import gzip
import json

import pytest

from beadlog.eventstore.event import Change, Redacted
from beadlog.projections.bookbag import rules
from beadlog.projections.bookbag.names import Key
from beadlog.sync.files import record_spool
from beadlog.sync.files.bookbag import export_folder, import_folder
from tests.harness import skip_on_windows
from tests.projections.world import World

FINDING = {"severity": "HIGH", "description": "Off by one."}
UNJUDGED = {
    "bead": "w-1",
    "repo": "__global__",
    "student": "coder",
    "output": "café\n",
    "cto_verdict": "",
    "coo_verdict": "",
    "findings": [],
    "accepted": False,
    "timestamp": "2026-01-02T03:04:05Z",
}
JUDGED = UNJUDGED | {
    "cto_verdict": "PASS",
    "coo_verdict": "PASS",
    "findings": [FINDING],
    "cto_findings": [FINDING],
    "cto_score": "75",
    "cto_reviewed_at": "2026-01-02T04:00:00+00:00",
    "x_own": {"deep": [1, None, 0.5]},
}
ACCEPTED = JUDGED | {"accepted": True}


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture(params=["under the lock", "in bulk"])
def ana(world, request, monkeypatch):
    if request.param == "in bulk":
        monkeypatch.setattr(record_spool, "MEMORY_BYTES", 0)
    return world.open("ana")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bags" / "__global__").mkdir(parents=True)
    return tmp_path / "bags"


def put(folder, record, name="__global__/w-1.json"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(record))
    return folder


def read(folder, name="__global__/w-1.json"):
    return json.loads((folder / name).read_bytes())


def events(clone):
    return list(clone.bookbag_store.events("bookbag"))


def results(clone, folder):
    return [each.result for each in import_folder(clone.bookbag, folder).records]


@pytest.mark.parametrize(
    "record",
    [
        UNJUDGED,
        ACCEPTED,
        JUDGED | {"cto_score": "NaN", "coo_score": "inf"},
        {"bead": "w-1", "accepted": True, "cto_verdict": "pass", "status": "open"},
        JUDGED | {"cto_verdict": None, "cto_score": 0, "accepted": None, "findings": "none"},
        JUDGED | {"output": {"not": "text"}, "timestamp": 7, "student": None, "cto_score": [1]},
    ],
)
def test_a_record_comes_out_as_it_went_in_and_a_second_import_adds_nothing(
    ana, folder, tmp_path, record
):
    assert results(ana, put(folder, record)) == ["created"]
    export_folder(ana.bookbag, tmp_path / "out")
    assert read(tmp_path / "out") == record
    count = len(events(ana))
    assert results(ana, folder) == results(ana, tmp_path / "out") == ["unchanged"]
    assert len(events(ana)) == count


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_file_is_read_however_it_was_saved(ana, folder, encode):
    (folder / "w-1.json").write_bytes(encode(json.dumps(JUDGED, indent=2, ensure_ascii=False)))
    import_folder(ana.bookbag, folder)
    assert ana.bookbag.show("w-1")["output"] == "café\n"


def test_the_layout_is_followed_and_what_is_no_record_is_named(bd, folder):
    put(folder, {"output": "flat"}, "legacy.json")
    put(folder, {"output": "by folder"}, "acme__widgets/w-2.json")
    put(folder, JUDGED | {"repo": "real/home", "assignee": "ben"}, "moved/w-1.json")
    for skipped in ("index.json", "moved/board.json", ".hidden.json", ".git/a.json", "notes.txt"):
        put(folder, UNJUDGED | {"bead": "skipped"}, skipped)
    put(folder, UNJUDGED | {"bead": "../../escape"}, "moved/hostile.json")
    (folder / "torn.json").write_text('{\n  "bead": "torn",\n  oops\n}')

    result = bd.attempt("bookbag", "import", env={"BOOKBAG_DIR": str(folder)})
    assert result.code == 0
    assert "torn.json:3: JSON is malformed" in result.err
    assert "hostile.json: invalid bead id" in result.err
    assert "kept, and have no effect: assignee" in result.err
    assert {(r["repo"], r["bead"]) for r in bd.json("bookbag", "list")} == {
        ("__global__", "legacy"),
        ("acme/widgets", "w-2"),
        ("real/home", "w-1"),
    }
    assert "torn.json:3" in bd.fails("bookbag", "import", folder / "torn.json")
    assert "cannot read" in bd.fails("bookbag", "import", folder / "absent")


def test_a_dry_run_stores_nothing(ana, folder):
    report = import_folder(ana.bookbag, put(folder, ACCEPTED), dry_run=True)
    assert ([each.result for each in report.records], events(ana)) == (["created"], [])


def test_a_file_that_others_keep_writing_is_followed_step_by_step(ana, folder):
    edits = [
        (UNJUDGED, "pending"),
        (JUDGED, "pending"),
        (ACCEPTED, "accepted"),
        (JUDGED | {"human_verdict": "rejected", "updated_at": "1"}, "rejected"),
        (ACCEPTED | {"human_verdict": "approved", "updated_at": "2"}, "accepted"),
        (UNJUDGED | {"output": "again", "timestamp": "2026-02-01T00:00:00Z"}, "pending"),
    ]
    for record, outcome in edits:
        import_folder(ana.bookbag, put(folder, record))
        shown = ana.bookbag.show("w-1")
        assert (shown["outcome"], {name: shown[name] for name in record}) == (outcome, record)
    assert len(ana.bookbag.history("w-1")) == 2


def test_a_stale_file_undoes_nothing(ana, folder):
    bag = ana.bookbag
    bag.submit("w-1", "one", extra={"route": 1})
    bag.verdict("w-1", "cto", "PASS", findings=["LOW: a"]), bag.verdict("w-1", "coo", "PASS")
    bag.accept("w-1")
    export_folder(bag, folder)
    for later_work in (
        lambda: None,
        lambda: bag.verdict("w-1", "cto", "FAIL", extra={"route": 2}),
        lambda: bag.submit("w-1", "two"),
    ):
        later_work()
        assert results(ana, folder) == ["unchanged"]
    assert results(ana, put(folder, ACCEPTED)) == ["older"]


def test_a_files_acceptance_does_not_overrule_a_fail_that_it_never_saw(ana, folder):
    import_folder(ana.bookbag, put(folder, UNJUDGED))
    ana.bookbag.verdict("w-1", "cto", "FAIL")
    report = import_folder(ana.bookbag, put(folder, ACCEPTED))
    shown = ana.bookbag.show("w-1")
    assert (shown["cto_verdict"], shown["coo_verdict"], shown["accepted"]) == (
        "FAIL",
        "PASS",
        False,
    )
    [warning] = report.warnings
    assert "verdict is older" in warning and "its decision" in warning


def test_an_output_changed_in_the_file_does_not_keep_its_verdicts(ana, folder):
    import_folder(ana.bookbag, put(folder, ACCEPTED))
    import_folder(ana.bookbag, put(folder, ACCEPTED | {"output": "swapped"}))
    shown = ana.bookbag.show("w-1")
    assert (shown["output"], shown["cto_verdict"], shown["accepted"]) == ("swapped", "", False)


@pytest.mark.parametrize("worker", [0, 1])
def test_one_folder_imported_on_two_clones_is_one_copy_and_later_work_stands(world, folder, worker):
    put(folder, JUDGED), put(folder, ACCEPTED | {"bead": "w-2", "coo_verdict": "FAIL"}, "w-2.json")
    ana, ben = clones = world.open("ana"), world.open("ben")
    for clone in clones:
        import_folder(clone.bookbag, folder)
    clones[worker].bookbag.verdict("w-1", "cto", "PASS", score=90)
    clones[worker].bookbag.accept("w-1")
    ana.bookbag_store.adopt("bookbag", events(ben)), ben.bookbag_store.adopt("bookbag", events(ana))

    assert ana.bookbag.list() == ben.bookbag.list()
    assert [record["outcome"] for record in ana.bookbag.list()] == ["accepted", "accepted"]
    (only,) = ana.bookbag.history("w-1")
    assert (only["cto_score"], only["findings"], ana.bookbag.conflicts()) == (90, [FINDING], [])
    assert [event["type"] for event in only["events"]].count("judged") == 3


@pytest.mark.parametrize("is_imported", [False, True])
def test_redacted_text_keeps_its_effect_and_no_import_brings_it_back(ana, folder, is_imported):
    leak = {"severity": "CRITICAL", "description": "hunter2"}
    if is_imported:
        secret = {"output": "hunter2", "cto_findings": [leak], "findings": [leak]}
        import_folder(ana.bookbag, put(folder, JUDGED | secret))
    else:
        ana.bookbag.submit("w-1", "hunter2", extra={"hunter2": 1})
        ana.bookbag.verdict("w-1", "cto", "PASS", findings=[leak])
        ana.bookbag.reject("w-1", reason="hunter2")
        export_folder(ana.bookbag, folder)
    changes = [Change("bookbag", e.header.subject, Redacted(e.hash)) for e in events(ana)]
    ana.bookbag_store.transact("ana", lambda transaction: transaction.emit(changes))

    assert results(ana, folder) == ["unchanged"]
    assert not any(b"hunter2" in event.parts.body + event.parts.text for event in events(ana))
    assert "hunter2" not in repr(ana.bookbag.history("w-1"))
    assert ana.bookbag.show("w-1")["output"] == "[redacted]"
    assert "cto has a CRITICAL finding" in ana.bookbag.shortfalls("w-1")
    export_folder(ana.bookbag, folder)
    assert "hunter2" not in repr(read(folder))


def test_export_leaves_a_verdict_that_was_written_into_the_file(ana, folder):
    import_folder(ana.bookbag, put(folder, UNJUDGED))
    put(folder, JUDGED)
    (refusal,) = export_folder(ana.bookbag, folder).refused
    assert ("changes that the bookbag lacks" in refusal.message, read(folder)) == (True, JUDGED)
    export_folder(ana.bookbag, folder, force=True)
    assert read(folder) == UNJUDGED


def test_export_writes_nothing_outside_its_folder(ana, folder, tmp_path):
    skip_on_windows("symbolic links")
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("mine")
    (folder / "linked__away").symlink_to(outside)
    (folder / "__global__" / "w-1.json").symlink_to(outside / "kept")
    ana.bookbag.submit("w-1", "x"), ana.bookbag.submit("w-2", "x", repo="linked/away")
    # No rule of ours lets these in, but events come from other clones too.
    for key in (Key("..", "a"), Key("ok", "../../outside/a"), Key("ok", str(outside / "b"))):
        ana.bookbag_store.transact("eve", lambda tx: tx.emit(rules.submit(key, "eve", {})))  # noqa: B023

    report = export_folder(ana.bookbag, folder)
    assert (len(report.written), len(report.refused)) == (1, 4)
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept": "mine"}
    assert not (tmp_path / "a.json").exists()
    assert read(folder)["output"] == "x"


def test_a_queue_and_a_verdict_read_a_few_rows_however_many_records_there_are(world, ana, folder):
    for number in range(300):
        put(folder, ACCEPTED | {"bead": f"done-{number}"}, f"done-{number}.json")
    import_folder(ana.bookbag, put(folder, UNJUDGED))
    ana.close()

    later = world.open("ana")
    assert [record["bead"] for record in later.bookbag.list(needs="cto")] == ["w-1"]
    later.bookbag.verdict("w-1", "cto", "PASS")
    follower = later.bookbag_store.follower
    assert follower.events_folded == 0
    assert 0 < follower.checkpoint.rows_read < 100
