import json
import re
from pathlib import Path

import pytest

from beadlog.projections.audit.log import LogFilter, read_log
from beadlog.projections.audit.report import render_report
from beadlog.projections.audit.verification import audit_of, check_workspace
from beadlog.projections.tracker.rules.settings import change_setting
from beadlog.sync.files.bd_import import import_file
from tests.projections.audit.story import SECRET, swap, tell

MARKUP = '</script><!-- <img src=x onerror="document.body.remove()"> $style &amp;'


def page_of(workspace):
    checks = check_workspace(workspace)
    return render_report(workspace, checks, audit_of(checks))


def data_in(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def test_the_page_has_each_issues_history_beside_its_judgments_and_nothing_private(world):
    ana = tell(world)
    ana.tracker.create(MARKUP, id="t-x")
    ana.bookbag.submit("coder-1", MARKUP)
    ana.tracker.write(lambda s: s.emit(change_setting(s.board, "custom.door", "open sesame")))

    page = page_of(ana)
    data = data_in(page)
    beads = {bead["id"]: bead for bead in data["beads"]}

    assert "The history is intact" in page and "<img" not in page and "<!--" not in page
    assert not any(private in page for private in (SECRET, "is slow", "teal", "sesame", "Patrol"))
    assert beads["t-x"]["title"] == MARKUP
    assert (beads["t-oops"]["status"], beads["coder-1"]["status"]) == ("deleted", "untracked")
    assert beads["t-db"]["records"][0]["rounds"][0]["outcome"] == "accepted"
    assert [event["hash"] for event in data["events"]] == [e["hash"] for e in read_log(ana)]
    own = [e for e in data["events"] if "bead" in e and data["beads"][e["bead"]]["id"] == "t-db"]
    assert [e["summary"] for e in own] == [
        e["summary"] for e in read_log(ana, LogFilter(id="t-db"))
    ]
    assert data["wisps"] == {"count": 1, "blocked": 0}
    assert data["work"][-1][1:] == [5, len(ana.tracker.ready()), 2]


def test_a_claim_is_marked_only_if_a_merge_set_it_aside(world):
    ana, ben = world.open("ana"), world.open("ben")
    for id in ("t-won", "t-closed", "t-freed"):
        ana.tracker.create("Work", id=id)
    swap(ana, ben)
    for id in ("t-won", "t-closed", "t-freed"):
        ana.tracker.claim(id)
    ana.tracker.close("t-closed"), ana.tracker.unclaim("t-freed")
    for id in ("t-won", "t-closed", "t-freed"):
        ben.tracker.claim(id)
    swap(ana, ben)

    events = data_in(page_of(ana))["events"]

    assert {(e["id"], e["actor"], e["lost"]) for e in events if "lost" in e} == {
        ("t-won", "ben", "ana's claim"),
        ("t-closed", "ben", "a close on another clone"),
    }


def test_the_time_before_an_import_is_drawn_from_its_dates(world, tmp_path):
    edge = {"issue_id": "t-b", "depends_on_id": "t-a", "type": "blocks"}
    records = [
        {"id": "t-a", "created_at": "2026-01-01T00:00:00Z"}
        | {"status": "closed", "closed_at": "2026-01-09T00:00:00Z"},
        {"id": "t-b", "created_at": "2026-01-05T00:00:00Z", "dependencies": [edge]},
    ]
    lines = (json.dumps(record | {"title": "T"}) + "\n" for record in records)
    (export := tmp_path / "old.jsonl").write_text("".join(lines))
    import_file(ana := world.open("ana"), export)

    samples = data_in(page_of(ana))["importedWork"]

    assert [sample[1:] for sample in samples] == [[1, 1, 0], [2, 1, 0], [1, 1, 1]]


@pytest.mark.parametrize("stream", ["tracker", "bookbag"])
def test_a_damaged_store_still_gets_a_page_that_says_so(world, stream):
    tell(world).close()
    segment = Path(world.root, "ana/.beads/log", stream, "own-000001.seg")
    segment.write_bytes(segment.read_bytes()[:-900])

    page = page_of(world.open("ana"))

    assert "The history failed verification" in page
    assert data_in(page)["audit"]["problems"][0]["file"] == str(segment)
    assert data_in(page)["hidden"][0].startswith(f"Of the {stream}'s ")
