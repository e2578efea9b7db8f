"""A submitted commit: the judges read its whole diff, and only its tree passes."""

import os
import tracemalloc

import pytest

from beadlog import Refusal
from beadlog.projections.bookbag import rules
from beadlog.projections.bookbag.names import key_of
from beadlog.projections.project.commits import BINARY_BYTES_SHOWN, Commits
from tests.harness import skip_on_windows


def commit(bd, **files):
    for name, content in files.items():
        (bd.path / name).write_bytes(content)
    bd.git("add", *files)
    bd.git("commit", "-qm", "Work")
    return bd.git("rev-parse", "HEAD").strip()


def accept(bd):
    bd.run("bookbag", "accept", "t-1", "--override", "--reason", "Read it")


@pytest.fixture
def branch(bd):
    commit(bd, readme=b"Hello\n")
    bd.git("switch", "-qc", "work")
    return bd


def test_check_passes_for_that_commit_or_the_same_tree_and_for_no_later_one(branch):
    bd, judged = branch, commit(branch, code=b"one\n")
    record = bd.json("bookbag", "submit", "t-1", "--commit", "HEAD")
    assert "has not decided" in bd.fails("bookbag", "check", "t-1", "--commit", judged)
    accept(bd)
    bd.git("commit", "-q", "--amend", "-m", "Reworded")

    assert [record["commit"], record["tree"]] == bd.git("rev-parse", judged, "@^{tree}").split()
    for revision in (judged, "HEAD"):
        bd.run("bookbag", "check", "t-1", "--commit", revision, "--base", "main")
    commit(bd, code=b"two\n")
    assert "differs from" in bd.fails("bookbag", "check", "t-1", "--commit", "HEAD")
    bd.run("bookbag", "check", "t-1")


def test_the_artifact_hides_nothing_whatever_the_encoding_or_the_attributes(branch):
    bd = branch
    commit(bd, early=b"first commit\n", **{".gitattributes": b"* -diff\n"})
    picture = bytes(BINARY_BYTES_SHOWN + 1)
    commit(bd, latin=b"caf\xe9\r\n", wide="Hi".encode("utf-16"), picture=picture, é="é\n".encode())
    (bd.path / "sub").mkdir()
    bd.run("bookbag", "submit", "t-1", "--commit", "work", cwd="sub")
    accept(bd)

    artifact = bd.run("bookbag", "artifact", "t-1")

    for part in ("+first commit\n", "+caf\\xe9\r\n", "H\0i\0", "b/é", "+é\n", "is left out"):
        assert part in artifact
    assert "Hello" not in artifact and len(artifact) < 2000
    bd.git("config", "diff.noprefix", "true"), bd.git("config", "diff.context", "0")
    bd.run("bookbag", "check", "t-1", "--commit", "work")


def test_a_diff_that_leaves_work_out_or_is_not_the_commits_is_caught(branch):
    bd = branch
    commit(branch, backdoor=b"evil\n"), commit(branch, code=b"fine\n")
    record = bd.json("bookbag", "submit", "t-1", "--commit", "HEAD", "--base", "HEAD~")
    accept(bd)
    check = ("bookbag", "check", "t-1", "--commit", "HEAD", "--base", "main")
    assert "which is not in main" in bd.fails(*check)

    names = {"commit": record["commit"], "tree": record["tree"]}
    names["base"] = bd.git("rev-parse", "main").strip()
    forged = rules.submit(key_of("t-1"), "sam", {"output": record["output"]}, commit=names)
    with bd.open() as workspace:
        workspace.bookbag.access.transact(lambda transaction: transaction.emit(forged))
    accept(bd)

    assert "is not the commit's diff" in bd.fails(*check)


def test_what_is_no_commit_is_refused(bd):
    skip_on_windows("git")
    submit = ("bookbag", "submit", "t-1")
    assert "is not a commit" in bd.fails(*submit, "--commit", "HEAD")
    commit(bd, readme=b"Hello\n")
    for revision in ("--all", "^HEAD", "HEAD:readme", "absent"):
        assert "is not a commit" in bd.fails(*submit, f"--commit={revision}")
    assert "either" in bd.fails(*submit, "--commit", "HEAD", "--output", "Text")
    assert "changes nothing" in bd.fails(*submit, "--commit", "HEAD", "--base", "HEAD")
    assert "+Hello" in bd.json(*submit, "--commit", "HEAD")["output"]

    bd.run(*submit, "--output", "Text", "--set", f"tree={bd.git('rev-parse', '@^{tree}').strip()}")
    accept(bd)
    assert "names no commit" in bd.fails("bookbag", "check", "t-1", "--commit", "HEAD")


def test_the_same_tree_cannot_undo_what_the_branch_gained_after_the_diff_starts(branch):
    bd, judged = branch, commit(branch, code=b"fine\n")
    bd.run("bookbag", "submit", "t-1", "--commit", judged)
    accept(bd)
    bd.git("switch", "-q", "main")
    commit(bd, readme=b"A fix\n")
    undoing = bd.git("commit-tree", f"{judged}^{{tree}}", "-p", "main", "-m", "Work").strip()
    check = ("bookbag", "check", "t-1", "--base", "main", "--commit")

    assert "a merge would start at" in bd.fails(*check, undoing)
    bd.run(*check, judged)
    bd.git("merge", "-q", "--no-edit", "work")
    bd.run(*check, judged)


def test_a_diff_is_never_held_beyond_the_limit(branch):
    commits, large = Commits(str(branch.path), os.environ), 8 << 20
    binary = commits.change(commit(branch, film=bytes(large), words=b"after\n"))
    text = commits.change(commit(branch, text=b"x" * large))
    tracemalloc.start()
    try:
        diff = commits.diff(binary, 1 << 20)
        with pytest.raises(Refusal, match="over the limit of 1 MiB"):
            commits.diff(text, 1 << 20)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert "is left out" in diff and diff.endswith("+after\n") and peak < large / 3
