"""Our own messages say "1 record" and "2 records". Those that are bd's keep its "(s)"."""


def test_one_and_several_are_told_apart(bd, tmp_path):
    for id, records in (("t-a", "1 record:"), ("t-b", "2 records:")):
        bd.create("Work", "--id", id)
        bd.run("bookbag", "submit", id, "--output", "Done")
        assert records in bd.run("bookbag", "export", tmp_path / "bags")
        assert records in bd.run("bookbag", "import", tmp_path / "bags", "--dry-run")

    told = bd.run("verify") + bd.attempt("doctor").out + bd.fails("diff", "HEAD~99")
    assert "bookbag: 2 events from 1 writer\n" in told
    assert "(s)" not in told
