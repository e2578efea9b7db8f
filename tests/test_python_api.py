"""The Python API does what its pages show."""

import gzip

from tests.cli.test_docs import examples
from tests.jsonl_lines import issue, jsonl


def test_the_examples_run_as_written(team, monkeypatch, capsys):
    project = team.repository()
    monkeypatch.chdir(project.path)
    old = jsonl(issue("old-1", phase="two"))
    (project.path / "old-project.jsonl.gz").write_bytes(gzip.compress(old.encode()))

    for example in (*examples("python-api.md", "python"), *examples("import-export.md", "python")):
        exec(example, {})

    refusal, report = capsys.readouterr().out.splitlines()
    assert refusal.startswith("cannot close blocked issue") and report == "1 {'phase': 1}"
    backup = (project.path / "backup.jsonl").read_text("utf-8")
    assert backup == project.run("export", "--all") and backup.count("\n") == 103
