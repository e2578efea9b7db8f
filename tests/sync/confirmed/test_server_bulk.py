"""Large imports and large batches, through a real PostgreSQL."""

import pytest

from beadlog.eventstore.lock import locked
from beadlog.sync.postgres import large, mailbox
from beadlog.sync.postgres.session import Disconnected, Session
from tests.jsonl_lines import exported, issue, jsonl, load
from tests.paused_import import SMALL_LIMITS, finish, paused_import
from tests.postgres import join

MANY = [issue(f"t-{n}") for n in range(1, 41)]
WISP = issue("t-wisp", ephemeral=True)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for limit in (*SMALL_LIMITS, (large, "LARGE_BYTES", 2000), (large, "_PIECE_BYTES", 700)):
        monkeypatch.setattr(*limit)
    monkeypatch.setattr(mailbox, "_LIST", mailbox._LIST.replace("65536", "2000"))


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "many.jsonl").write_text(jsonl(*MANY, WISP))
    return path


def events_on_server(postgres, url):
    rows = postgres.execute(url.rpartition("/")[2], "SELECT data FROM beadlog_batches")
    return sum(int.from_bytes(data[32:36], "little") for (data,) in rows)


def assert_level(postgres, url, *clones):
    """Each has all that the server has, and the server has it once."""
    verdicts = [clone.run("ready") and clone.json("verify") for clone in clones]
    assert all(verdict["ok"] for verdict in verdicts)
    assert len({verdict["state_digest"] for verdict in verdicts}) == 1
    with clones[0].open() as workspace:
        assert events_on_server(postgres, url) == len([*workspace.tracker_store.events("tracker")])


def test_an_import_goes_in_while_everyone_writes(postgres, url, pair, path, monkeypatch):
    ana, ben = pair
    with paused_import(ana, path, "job") as importer:
        ana.create("Here")
        ben.create("Same id", "--id", "t-7")
        report = finish(importer)

    assert (report["created"], report["shared_ids"]) == (41, ["t-7"])
    assert len(exported(ben)) == 42
    monkeypatch.setattr(large, "download", None)  # The importer has no need to fetch its own.
    ana.run("update", "t-1", "--claim")
    assert "already claimed by ana" in ben.fails("update", "t-1", "--claim")
    assert_level(postgres, url, ana, ben)


def test_a_command_waits_for_an_import_to_land_and_does_not_fetch_it(pair, path, monkeypatch):
    monkeypatch.setattr(large, "download", None)
    with paused_import(pair[0], path, "landing") as importer:

        def finishing_first(*lock):
            importer.stdin.write("\n")
            importer.stdin.flush()
            return locked(*lock)

        monkeypatch.setattr("beadlog.sync.confirmed.writer.locked", finishing_first)
        assert len(exported(pair[0])) == 40


@pytest.mark.parametrize(("point", "stored"), [("job", 0), ("landing", 40)])
def test_a_killed_import_leaves_all_or_nothing(postgres, url, pair, path, point, stored):
    with paused_import(pair[0], path, point):
        pass

    assert [len(exported(clone)) for clone in pair] == [stored, stored]
    assert pair[0].json("import", path)["created"] == 41 - stored
    assert_level(postgres, url, *pair)


def test_two_clones_that_import_one_file_at_once_have_one_copy(postgres, url, pair, path):
    ana, ben = pair
    with paused_import(ana, path, "job") as importer:
        ben.run("import", path)
        assert "shared_ids" not in finish(importer)

    assert len(exported(ana)) == 40
    assert_level(postgres, url, ana, ben)


def test_an_accepted_import_that_cannot_land_is_fetched(postgres, url, pair, path, monkeypatch):
    overtaken = iter([True])
    monkeypatch.setattr(
        "beadlog.eventstore.bulk.Job.is_overtaken", lambda *_: next(overtaken, False)
    )

    assert pair[0].json("import", path)["created"] == 41
    assert len(exported(pair[0], "--all")) == 41
    assert_level(postgres, url, *pair)


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_lost_reply_to_an_import(postgres, url, pair, path, monkeypatch, is_committed):
    run = Session.run

    def unanswered(session, query, values=None):
        if query != "COMMIT":
            return run(session, query, values)
        run(session, query if is_committed else "ROLLBACK")
        raise Disconnected("the line went dead")

    with monkeypatch.context() as patch:
        patch.setattr(Session, "run", unanswered)
        result = pair[0].attempt("import", path)

    assert (result.code == 0) == is_committed == ("may or may not" not in result.err)
    assert [len(exported(clone)) for clone in pair] == [40 * is_committed] * 2
    assert_level(postgres, url, *pair)


def test_an_import_over_the_servers_limit_is_refused(pair, path, monkeypatch):
    monkeypatch.setattr(large, "_MAX_ROW_BYTES", 5000)

    assert "in several parts" in pair[0].fails("import", path)
    assert exported(pair[0], "--all") == {}


@pytest.mark.parametrize("races_lost", [1, 3])
def test_a_large_store_moves_to_a_busy_server(team, postgres, url, monkeypatch, races_lost):
    ben, ana = join(team, "ben", url), team.project("ana", actor="ana")
    load(ana, *MANY[:20])
    load(ana, *MANY[20:])
    monkeypatch.setattr("beadlog.sync.batch.BATCH_BYTES", 3000)
    add, races = large.Upload.add, iter(range(races_lost))

    def raced(upload, batch):
        add(upload, batch)
        if len(upload.tokens) == 1 and next(races, None) is not None:
            ben.create("First")

    monkeypatch.setattr(large.Upload, "add", raced)
    ana.run("server", "use", url)

    assert len(exported(ben)) == 40 + races_lost
    assert_level(postgres, url, ana, ben)
