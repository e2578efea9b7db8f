"""A judgment follows the bead that was judged, whatever becomes of its id."""

import json
import shutil

import pytest

from beadlog.projections.bookbag.service import Bookbag


def accept(bookbag, id, output):
    bookbag.submit(id, output)
    for judge in ("cto", "coo"):
        bookbag.verdict(id, judge, "PASS")
    bookbag.accept(id)


def accepted_on(clone, id, output, *, names_the_bead=True):
    with clone.open() as workspace:
        bookbag = workspace.bookbag
        accept(
            bookbag if names_the_bead else Bookbag(bookbag.access, project=workspace), id, output
        )


def outcomes(clone, *flags):
    return {each["bead"]: each["outcome"] for each in clone.json("bookbag", "list", *flags)}


@pytest.mark.parametrize("names_the_bead", [True, False])
def test_after_a_collision_each_bead_has_its_own_judgments(team, names_the_bead):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("Ana's", "--id", "t-fix")
    ben.create("Ben's", "--id", "t-fix")
    accepted_on(ben, "t-fix", "Ben's patch", names_the_bead=names_the_bead)
    team.sync()
    (bens,) = set(ana.ids("list")) - {"t-fix"}

    assert "another issue was submitted" in ana.attempt("bookbag", "show", "t-fix").err
    assert ana.json("bookbag", "show", bens)["submitted_as"] == "t-fix"
    assert {each["stream"] for each in ana.json("log", "t-fix")} == {"tracker"}
    assert {each["id"] for each in ana.json("log", "--stream", "bookbag")} == {bens}

    ana.run("bookbag", "submit", "t-fix", "--output", "Ana's patch")
    assert outcomes(ana) == {bens: "accepted", "t-fix": "pending"}
    assert len(ana.json("bookbag", "history", "t-fix")) == 1 and ana.json("verify")["ok"]


def test_submissions_for_two_beads_of_one_id_do_not_cross(team, tmp_path):
    ana, ben = team.clone("ana"), team.clone("ben")
    for clone in (ana, ben):
        clone.create("Mine", "--id", "t-fix")
    accepted_on(ana, "t-fix", "Ana's patch")
    ben.run("bookbag", "submit", "t-fix", "--output", "Ben's patch")
    ben.run("bookbag", "export", folder := tmp_path / "records")
    team.sync()
    (bens,) = set(ana.ids("list")) - {"t-fix"}

    assert outcomes(ben) == {"t-fix": "accepted", bens: "pending"}
    assert [each["kind"] for each in ben.json("conflicts")] == ["id"]
    assert ben.json("bookbag", "import", folder)["unchanged"] == 1
    ben.run("bookbag", "export", folder)
    files = {p.stem: json.loads(p.read_text())["output"] for p in folder.glob("*/*.json")}
    assert files == {"t-fix": "Ana's patch", bens: "Ben's patch"}
    assert ben.json("bookbag", "import", folder)["unchanged"] == 2


def test_rounds_go_on_through_a_rename(bd):
    bd.create("Task", "--id", "t-1")
    first = bd.json("bookbag", "submit", "t-1", "--output", "one")["submission"]
    bd.run("rename-prefix", "zz")
    assert bd.json("bookbag", "reject", "zz-1")["bead"] == "zz-1"
    assert outcomes(bd) == {"zz-1": "rejected"}

    accepted_on(bd, "t-1", "two")
    late = ("--judge", "cto", "--verdict", "FAIL", "--submission", first)

    assert not bd.json("bookbag", "verdict", "zz-1", *late)["is_current"]
    assert "superseded" in bd.attempt("bookbag", "accept", "zz-1", "--submission", first).err
    assert outcomes(bd) == outcomes(bd, "--limit", "1") == {"zz-1": "accepted"}
    rounds = bd.json("bookbag", "history", "zz-1")
    assert [(r["output"], r["is_current"]) for r in rounds] == [("one", False), ("two", True)]


@pytest.mark.parametrize("names_the_bead", [True, False])
def test_a_new_bead_under_a_vacated_id_starts_unjudged(bd, names_the_bead):
    bd.create("Old", "--id", "t-1")
    accepted_on(bd, "t-1", "patch", names_the_bead=names_the_bead)
    bd.run("delete", "t-1", "--force")
    assert bd.json("bookbag", "show", "t-1")["accepted"]

    bd.create("New", "--id", "t-1")

    bd.fails("bookbag", "show", "t-1")


def test_a_short_id_means_its_bead_and_an_unknown_one_itself(bd):
    bd.create("Task", "--id", "t-abcdef")
    bd.create("Other", "--id", "t-abcxyz")
    given = ("abcdef", "abcd", "t-abcd", "t-a", "elsewhere-1")

    meant = [bd.json("bookbag", "submit", id, "--output", "x")["bead"] for id in given]

    assert meant == ["t-abcdef", "t-abcdef", "t-abcdef", "t-a", "elsewhere-1"]
    assert "ambiguous" in bd.attempt("bookbag", "submit", "abc", "--output", "x").err


def test_the_bookbag_answers_beside_a_damaged_tracker(bd):
    bd.create("Task", "--id", "t-1")
    accepted_on(bd, "t-1", "patch")
    shutil.rmtree(bd.beads / "cache", ignore_errors=True)
    segment = bd.beads / "log/tracker/own-000001.seg"
    segment.write_bytes(segment.read_bytes().replace(b"Task", b"Tusk"))

    result = bd.attempt("bookbag", "show", "t-1")

    assert '"accepted": true' in result.out and "without the tracker" in result.err
