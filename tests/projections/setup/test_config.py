import pytest

from beadlog.projections import Refusal
from beadlog.projections.project.config_file import set_key
from tests.harness import skip_on_windows


def value(bd, key, **options):
    return bd.json("config", "get", key, **options)["value"]


def test_each_key_goes_where_bd_keeps_it(bd):
    skip_on_windows("git")
    records = bd.json(
        "config", "set-many", "custom.a=x=y", "export.interval=5m", "beads.role=maintainer"
    )
    assert [r["location"] for r in records] == ["database", "config.yaml", "git config"]
    assert bd.json("config", "list") == {
        "custom.a": "x=y",
        "issue_prefix": "t",
        "schema_version": 1,
    }
    assert "export.interval: 5m\n" in (bd.beads / "config.yaml").read_text()
    assert bd.git("config", "beads.role") == "maintainer\n"
    for record in records:
        assert value(bd, record["key"]) == record["value"]
        bd.run("config", "unset", record["key"])
        assert bd.run("config", "get", record["key"]) == f"{record['key']} (not set)\n"


def test_a_token_reaches_neither_the_log_nor_git(bd):
    bd.run("config", "set", "github.token", "s3cret")
    bd.git("add", "-A")
    assert value(bd, "github.token") == "s3cret"
    assert "s3cret" not in bd.git("diff", "--cached")
    assert not any(b"s3cret" in path.read_bytes() for path in bd.beads.rglob("*.seg"))


def test_the_nearest_source_wins(bd, home):
    (home / ".config/bd").mkdir(parents=True)
    for path in (
        home / ".config/bd/config.yaml",
        bd.beads / "config.yaml",
        bd.beads / "config.local.yaml",
    ):
        path.write_text(f"sync:\n  remote: {path}\n")
        assert value(bd, "sync.remote") == str(path)
    assert value(bd, "sync.remote", env={"BD_SYNC_REMOTE": "given"}) == "given"
    bd.run("config", "set", "sync.remote", "new")
    assert {"key": "sync.remote", "value": "new", "source": str(path)} in bd.json("config", "show")


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        ("status.custom=Review", "must match"),
        ("status.custom=open", "built-in"),
        ("status.custom=a,a:wip", "duplicate"),
        ("status.custom=a:later", "category"),
        ("status.custom=" + ",".join(f"s{n}" for n in range(51)), "at most 50"),
        ('types.custom=["a"', "JSON array"),
        ("issue_id_mode=uuid", "hash or counter"),
        ("min_hash_length=0", "whole number"),
        ("max_collision_prob=nan", "number"),
        ("export.auto=sure", "true or false"),
        ("issue_prefix=x", "rename-prefix"),
        ("kv.memory.x=y", "not a config key"),
        ("=x", "invalid config key"),
    ],
)
def test_one_bad_value_stops_them_all(bd, pair, reason):
    assert reason in bd.fails("config", "set-many", "custom.ok=1", "actor=bob", pair)
    assert value(bd, "custom.ok") == value(bd, "actor") == ""


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("# top\na.b: 1  # why\nc: 2\n", "x", "# top\na.b: x  # why\nc: 2\n"),
        ("a:\n  # inner\n  b: 1\n  c: 2\n", "x", "a:\n  # inner\n  b: x\n  c: 2\n"),
        ("a:\n  b: 1\n  c: 2 # kept\n", None, "a:\n  c: 2 # kept\n"),
        ("a.b:\n# next\nc: 2", "x", "a.b: x\n# next\nc: 2"),
        ("a.b:\n  - 1\n  - 2\n# next\nc: 2\n", "x", "a.b: x\n# next\nc: 2\n"),
        ("a.b: |\n  one\n  two\n\nc: 2\n", "x", "a.b: x\n\nc: 2\n"),
        ("a: {b: 1, c: 2}\n", None, 'a: {b: "", c: 2}\n'),
        ("a.b: 1\na:\n  b: 2\n", "x", "a.b: x\na:\n  b: x\n"),
        ("# a.b: 1\né: 2", "x: #y\nz", '# a.b: 1\né: 2\na.b: "x: #y\\nz"\n'),
    ],
)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_an_edit_keeps_the_rest_of_the_file(tmp_path, before, new, after, encoding, ending):
    path = tmp_path / "config.yaml"
    path.write_text(before, encoding=encoding, newline=ending)
    set_key(str(path), "a.b", new)
    assert path.read_bytes() == after.replace("\n", ending).encode(encoding)


def test_an_edit_that_would_change_another_key_is_refused(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("a: &same 1\nb: *same\n")
    with pytest.raises(Refusal, match="safely"):
        set_key(str(path), "a", "2")
    assert path.read_text() == "a: &same 1\nb: *same\n"


def test_broken_yaml_is_named_by_line(bd):
    (bd.beads / "config.yaml").write_text("actor: a\n\tjson: true\n")
    assert "config.yaml:2: invalid YAML" in bd.fails("create", "x")
    (bd.beads / "config.yaml").write_text("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n")
    assert "config.yaml:2: git conflict marker" in bd.fails("create", "x")
    for escaped in (r'db: "C:\0ld"', r'actor: "\ud800"'):
        (bd.beads / "config.yaml").write_text(escaped)
        assert "an escape that is not text" in bd.fails("create", "x")
    (bd.beads / "config.yaml").write_text("")
    assert bd.json("list") == []


def test_simultaneous_edits_all_land(bd):
    keys = [f"external_projects.p{n}" for n in range(4)]
    for process in [bd.start("config", "set", key, "here") for key in keys]:
        assert process.communicate()[1] == ""
    assert [value(bd, key) for key in keys] == ["here"] * 4


def test_the_workspace_describes_itself(bd, team):
    issue = bd.create("One")
    assert bd.run("where") == f"{bd.beads}\n"
    assert bd.json("where")["prefix"] == "t"
    assert bd.json("info", "--schema")["schema"]["sample_issue_ids"] == [issue]
    assert bd.json("context")["repo_root"] == str(bd.path)
    assert bd.json("ping")["status"] == "ok"
    assert bd.json("migrate", "--inspect")["current_state"]["issue_count"] == 1
    missing = team.repository("bare").attempt("where", "--json")
    assert missing.code == 1
    assert '"error": "no_beads_directory"' in missing.out
