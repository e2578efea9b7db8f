"""Compare-and-set on the revision that `show` prints."""


def test_only_the_first_of_two_who_read_one_revision_writes(bd):
    issue = bd.create("Guarded")
    read = bd.show(issue)["revision"]

    bd.run("update", issue, "--notes", "First", "--if-revision", read)
    refusal = bd.fails("update", issue, "--notes", "Second", "--if-revision", read, code=13)

    assert "revision mismatch" in refusal and bd.show(issue)["notes"] == "First"


def test_a_stale_revision_is_refused_even_if_forced_or_if_nothing_would_change(bd):
    issue = bd.create("Guarded")
    read = bd.show(issue)["revision"]
    bd.run("comment", issue, "Seen")

    bd.fails("update", issue, "-p2", "--force", "--if-revision", read, code=13)
    bd.fails("update", issue, "-p0", "--if-revision", "", code=13)
    assert "need a field" in bd.fails("update", issue, "--if-revision", read)


def test_a_revision_holds_on_another_clone(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    issue = ana.create("Shared")
    team.sync()

    ben.run("update", issue, "-p0", "--if-revision", ana.show(issue)["revision"])

    assert ben.show(issue)["priority"] == 0
