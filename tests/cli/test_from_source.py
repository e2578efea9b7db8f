"""`--from SOURCE`: any question with no workspace, and nothing changed by asking."""

import re
import shutil
import stat
import subprocess

import pytest

import beadlog
from beadlog.sync.git.objects import Chain, write_chains
from beadlog.sync.git.process import Git
from tests.cli.invocations import INVOCATIONS, STORING, Stage
from tests.harness import Clone, git

SECRET = "hunter2-is-the-password"


@pytest.fixture
def auditor(tmp_path):
    """In an empty folder, which is no workspace and no repository."""
    (tmp_path / "desk").mkdir()
    return Clone(tmp_path / "desk", "auditor")


@pytest.fixture
def ana(team):
    ana = team.clone("ana")
    ana.create("Café", "--id", "t-a")
    ana.run("bookbag", "submit", "t-a", "--output", "Done")
    ana.run("close", "t-a")
    ana.create("Second", "--id", "t-b")
    ana.run("sync")
    return ana


@pytest.fixture
def cache(home):
    return home / ".cache/beadlog/sources"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def timeless(text):
    return re.sub(r"\d\d:\d\d:\d\d(\.\d+)?", "", text)


def holds(folder, text):
    return any(text.encode() in data for data in contents(folder).values())


ABOUT_THIS_CLONE = {
    *("backup", "bootstrap", "context", "dolt", "federation", "init", "migrate", "ping", "repo"),
    *("codex-hook", "cursor-hook", "hook", "hooks", "server", "setup", "sync", "where", "worktree"),
    *("cook", "formula", "info", "roster"),
}
ALSO_WRITING = {"mol distill", "merge-slot create", "merge-slot release"}


def test_every_command_answers_as_a_clone_would_or_refuses_and_nothing_changes(tmp_path, auditor):
    stage = Stage(tmp_path)
    bundle = stage.bd.path.parent / "all.bundle"
    stage.bd.run("bundle", "create", bundle)
    (tmp_path / "reader").mkdir()
    reader = Clone(tmp_path / "reader", "auditor")
    reader.beads.mkdir()
    (reader.beads / "config.yaml").touch()
    reader.run("bundle", "apply", bundle)
    before, wrong = contents(stage.bd.path.parent), {}
    for name in INVOCATIONS.keys() - {"doctor"}:
        arguments = [
            str(stage.bd.path / each) if name in STORING and each.startswith("../") else each
            for each in stage.arguments(name)
        ]
        result = auditor.attempt(*arguments, "--from", bundle, env=stage.bd.env | auditor.env)
        if name.split()[0] in ABOUT_THIS_CLONE and name != "formula schema":
            is_right = "--from only reads" in result.err
        elif name in STORING or name in ALSO_WRITING:
            unasked = auditor.attempt(*arguments, "--from", "../absent", env=stage.bd.env)
            is_right = all(r.code and "--from only reads" in r.err for r in (result, unasked))
        else:
            shutil.rmtree(tmp_path / "exported-bags", ignore_errors=True)
            expected = reader.attempt(*arguments)
            is_right = (result.code, timeless(result.out)) == (
                expected.code,
                timeless(expected.out),
            )
        if not is_right:
            wrong[name] = result
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert contents(stage.bd.path.parent) == before
    assert not list(auditor.path.iterdir())


def test_each_kind_of_source_gives_the_same_history_and_is_left_as_it_was(team, ana, auditor):
    ana.run("bundle", "create", "../work.bundle")
    git(team.root, "clone", "-q", team.remote, "plain")
    log, digest = ana.json("log"), ana.json("verify")["state_digest"]
    before = contents(team.root)
    asked = [
        (auditor, "../work.bundle"),
        (auditor, team.remote),
        (auditor, team.remote.as_uri()),
        (auditor, "../ana"),
        (Clone(team.root / "plain"), "origin"),
        (ana, "origin"),
    ]
    for clone, source in asked:
        assert clone.json("log", "--from", source) == log
        assert clone.json("--from", source, "verify")["state_digest"] == digest
    assert contents(team.root) == before


def test_a_server_is_read_and_its_password_is_kept_nowhere(ana, auditor, postgres, cache):
    ana.run("server", "use", postgres.url("audited"))
    postgres.execute("audited", "GRANT SELECT ON beadlog_batches TO guarded")
    with_password = postgres.url("audited", "guarded:s3cret%2Fpw")

    assert auditor.ids("list", "--from", with_password) == ["t-b"]
    ana.run("close", "t-b")
    assert auditor.ids("list", "--from", with_password) == []
    assert "s3cret" not in auditor.run("report", "-o", "-", "--from", with_password)
    assert not holds(cache, "s3cret")

    refusal = auditor.fails("list", "--from", postgres.url("audited", f"guarded:{SECRET}"))
    assert "right to read" in refusal
    assert SECRET not in refusal

    postgres.execute("audited", "UPDATE beadlog_batches SET data = 'x' WHERE stream = 'bookbag'")
    assert "is damaged" in auditor.attempt("list", "--from", with_password).err


@pytest.mark.parametrize("given", ["dbname=d password={}", "host=/run password = '{} a:b'"])
def test_a_password_among_libpq_settings_is_not_shown(bd, given):
    refusal = bd.fails("list", "--from", given.format(SECRET))
    assert "postgresql://" in refusal and SECRET not in refusal
    assert SECRET not in bd.fails("sync", "--remote", given.format(SECRET))


def test_closes_says_when_there_is_no_bookbag_at_all(bd):
    bd.run("close", work := bd.create("Work"))
    assert "no bookbag at all" in bd.attempt("closes", "--json").err
    bd.run("bookbag", "submit", work, "--output", "Done")
    assert bd.attempt("closes").err == ""


def test_a_password_in_a_git_url_is_neither_shown_nor_kept(team, ana, auditor, cache):
    site = f"https://ana:{SECRET}@git.invalid/"
    git(auditor.path, "config", "--global", f"url.{team.root}/.insteadOf", site)

    assert auditor.ids("list", "--from", site + "remote.git") == ["t-b"]
    assert SECRET not in auditor.fails("list", "--from", site + "absent.git")
    assert not holds(cache, SECRET)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_the_auditors_own_server_and_routes_play_no_part(team, ana, auditor, home):
    other = team.project("other")
    other.create("Not theirs")
    (home / ".beads").mkdir()
    settings = f"server.url: not-a-url\nrouting.default: {other.path}\n"
    (home / ".beads/config.yaml").write_text(settings)

    for point in ((), ("--at", "tomorrow")):
        assert auditor.ids("list", "--from", team.remote, *point) == ["t-b"]


def test_an_unwritable_cache_is_done_without(team, ana, auditor):
    env = {"XDG_CACHE_HOME": str(ana.beads / "config.yaml")}
    assert "t-b" in auditor.run("list", "--from", team.remote, env=env)


def test_the_past_and_the_closes_of_a_source(team, ana, auditor):
    first = ana.json("log", "t-a")[0]["hash"]

    assert auditor.ids("ready", "--from", team.remote, "--at", first) == ["t-a"]
    assert auditor.json("verify", "--from", team.remote, "--at", first)["ok"]
    assert auditor.json("closes", "--from", team.remote, "--at", first) == []
    assert auditor.ids("closes", "--from", team.remote, "--said", "pending") == ["t-a"]
    assert re.match(r"Pending \(1\):\n  t-a .* ana Café", ana.run("closes"))
    assert "use rejected, pending" in ana.fails("closes", "--said", "fine")


def test_a_roster_judges_the_names_in_a_source(team, ana, auditor):
    (auditor.path / "roster.toml").touch()
    asked = ("verify", "--from", team.remote)

    assert "unsigned" in auditor.run(*asked, "--roster", "roster.toml")
    assert "unsigned" not in auditor.run(*asked)
    assert "absent.toml" in auditor.fails(*asked, "--roster", "absent.toml")


def test_signed_events_of_a_source_are_held_against_the_auditors_roster(team, ana, auditor):
    for name in ("ana", "eve"):
        make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", team.root / f"{name}.key"]
        subprocess.run(make, check=True)
        ana.run("comment", "t-b", name, env={"BD_SIGN_KEY": str(team.root / f"{name}.key")})
    ana.run("sync")
    roster = ("--roster", auditor.path / "roster.toml")
    ana.run("roster", "add", "ana", "--key", team.root / "ana.key.pub", *roster)

    def proofs(*flags):
        return [each["proof"] for each in auditor.json("log", "t-b", "--from", team.remote, *flags)]

    _, own, forged = (each["hash"] for each in ana.json("log", "t-b"))
    assert proofs(*roster) == ["unsigned", "proved", "wrong_key"]
    assert proofs(*roster, "--at", own) == ["unsigned", "proved"]
    assert proofs() == ["unsigned", "signed", "signed"]
    findings = auditor.json("verify", "--from", team.remote, *roster)["findings"]
    unproved = {each["event"] for each in findings if each["kind"] == "unproved_name"}
    assert forged in unproved
    assert own not in unproved


def test_no_output_takes_the_place_of_the_bundle_or_of_ones_own_records(ana, auditor, home):
    ana.run("bundle", "create", bundle := auditor.path / "work.bundle")
    before = contents(auditor.path)

    for command in ("report -o", "anchor -o", "export -o", "bundle create"):
        assert "is the source" in auditor.fails(*command.split(), "work.bundle", "--from", bundle)
    assert "needs a folder" in auditor.fails("bookbag", "export", "--from", bundle)
    assert contents(auditor.path) == before
    assert not list(home.rglob("t-a.json"))
    assert "--from SOURCE --anchor a.json" in auditor.run(
        "anchor", "-o", "a.json", "--from", bundle
    )


def test_two_projects_in_one_repository_are_not_taken_for_a_rewritten_one(team, ana, auditor):
    own_refs = {"BD_SYNC_REF_PREFIX": "refs/other"}
    other = team.clone("other")
    other.create("Theirs", "--id", "t-x")
    other.run("sync", env=own_refs)

    for env, id in (({}, "t-b"), (own_refs, "t-x"), ({}, "t-b")):
        result = auditor.attempt("list", "--from", team.remote, env=env)
        assert id in result.out
        assert not result.err


def test_a_reading_that_failed_does_not_hide_a_rollback(ana, auditor):
    ana.run("bundle", "create", bundle := auditor.path / "work.bundle")
    old = bundle.read_bytes()
    ana.create("Third")
    ana.run("bundle", "create", bundle)
    auditor.run("list", "--from", bundle)

    bundle.write_bytes(old[:-9])
    auditor.fails("list", "--from", bundle)
    bundle.write_bytes(old)
    assert "rolled back" in auditor.attempt("list", "--from", bundle).err


def test_the_copy_is_used_again_until_it_or_the_source_changes(team, ana, auditor, cache):
    def ask():
        return auditor.ids("list", "--from", team.remote), next(cache.rglob("source.json")).stat()

    assert ask() == ask()
    ana.run("close", "t-b")
    ana.run("reopen", "t-a")
    ana.run("sync")
    assert ask()[0] == ["t-a"]
    for segment in cache.rglob("*.seg"):
        segment.unlink()
    assert ask()[0] == ["t-a"]


def test_a_source_that_was_rolled_back_emptied_or_removed_is_not_answered_from_the_copy(
    team, ana, auditor, cache
):
    main = "refs/beads/tracker/main"
    old = git(team.remote, "rev-parse", main).strip()
    ana.create("Third", "--id", "t-c")
    ana.run("sync")
    assert "t-c" in auditor.ids("list", "--from", team.remote)

    git(team.remote, "update-ref", main, old)
    result = auditor.attempt("list", "--from", team.remote)
    assert "t-b" in result.out
    assert "t-c" not in result.out
    assert "rolled back" in result.err

    for ref in (main, "refs/beads/bookbag/main"):
        git(team.remote, "update-ref", "-d", ref)
    assert "holds no events" in auditor.fails("list", "--from", team.remote)
    assert not holds(cache, "Second")

    shutil.rmtree(team.remote)
    assert "no such file or folder" in auditor.fails("list", "--from", team.remote)


def test_redaction_reaches_the_copy(team, ana, auditor, cache, tmp_path):
    ana.run("comment", "t-b", SECRET)
    ana.run("sync")
    elsewhere = tmp_path / "other-machine"
    asked = ("comments", "t-b", "--from", team.remote)
    for env in ({}, {"XDG_CACHE_HOME": str(elsewhere)}):
        assert SECRET in auditor.run(*asked, env=env)
    assert holds(cache, SECRET)

    ana.run("redact", ana.json("log", "-n", 1)[0]["hash"], "--reason", "Leaked")
    assert not holds(cache, SECRET)
    ana.run("sync")
    assert holds(elsewhere, SECRET)
    assert "[redacted]" in auditor.run(*asked, env={"XDG_CACHE_HOME": str(elsewhere)})
    assert not holds(elsewhere, SECRET)


def test_damage_is_told_at_each_question_and_fails_verification(team, ana, auditor):
    main, bare = "refs/beads/tracker/main", Git(str(team.remote), {})
    bare.options.append("--git-dir=.")
    write_chains(bare, [Chain(main, [git(team.remote, "rev-parse", main).strip()], [b"Rubbish"])])

    for _ in range(2):
        result = auditor.attempt("list", "--from", team.remote)
        assert "t-b" in result.out
        assert "is damaged" in result.err
    assert "batch" in auditor.fails("verify", "--from", team.remote)
    assert "failed verification" in auditor.fails("report", "-o", "-", "--from", team.remote)

    ana.run("bundle", "create", bundle := team.root / "cut.bundle")
    bundle.write_bytes(bundle.read_bytes()[:-9])
    assert "cut short" in auditor.fails("list", "--from", bundle)


def test_what_would_wait_for_ever_or_names_nothing_is_refused(team, ana, auditor):
    assert "read once" in auditor.fails("log", "--follow", "--from", team.remote)
    assert "read once" in auditor.fails("list", "--watch", "--from", team.remote)
    assert "after 0s" in auditor.fails("bookbag", "wait", "t-a", "--from", team.remote)
    assert "no file, folder or remote" in auditor.fails("list", "--from", "origin")
    assert "invalid argument" in auditor.fails("list", "--from", "")
    assert "two sources" in auditor.fails("verify", team.remote, "--from", team.remote)


def test_the_doctor_keeps_its_own_flag_on_either_side(team, ana):
    ana.run("bundle", "create", bundle := team.root / "work.bundle")
    for order in (("doctor", "--from", bundle), ("--from", bundle, "doctor")):
        assert ana.json(*order)["path"] == str(ana.beads)


def test_python_reads_a_source_twice_at_once_and_cannot_write(team, ana):
    with beadlog.read(team.remote) as first, beadlog.read(team.remote) as second:
        assert first.log() == second.log() == ana.json("log")
        with pytest.raises(beadlog.Refusal, match="read-only"):
            first.tracker.create("Mine")


def test_verify_counts_what_was_removed_and_misses_the_bookbag(team, ana, auditor):
    assert "removed: nothing" in ana.run("verify")
    comment = ana.json("comments", "add", "t-b", "First")["id"]
    for text in ("Second", SECRET):
        ana.run("comments", "edit", "t-b", comment, text)
    ana.run("redact", ana.json("log", "-n", 1)[0]["hash"], "--reason", "Leaked")
    ana.run("comments", "delete", "t-b", comment)
    ana.run("delete", "t-a", "--force")
    ana.run("bundle", "create", "../half.bundle", "--stream", "tracker")

    counts = {"deletions": 1, "comment_edits": 2, "comment_deletions": 1, "redactions": 1}
    assert auditor.json("verify", "../half.bundle")["removed"] == counts
    told = auditor.run("verify", "--from", "../half.bundle")
    assert "removed: 1 deletion, 2 comment edits, 1 comment deletion, 1 redaction" in told
    assert "no bookbag" in told
    asked = (("../half.bundle",), (), ("--stream", "tracker"))
    assert [ana.json("verify", *each)["has_bookbag"] for each in asked] == [False, True, None]
    assert "no bookbag" not in ana.run("verify") + ana.run("verify", "--stream", "tracker")
