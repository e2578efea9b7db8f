"""Every Python example in the README and the docs runs, each in a project of its own.

An example that calls `init` starts in an empty repository. Any other starts in the project that
`furnish` makes. A comment `# prints: TEXT` must be the start of a line that the example prints.
"""

import gzip
import re
import textwrap
from pathlib import Path

import pytest

from tests.harness import skip_on_windows
from tests.jsonl_lines import issue, jsonl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page, language):
    blocks = re.findall(rf"(?ms)^ *```(?:{language})\n(.*?)^ *```", page.read_text("utf-8"))
    return [textwrap.dedent(block) for block in blocks]


EXAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(examples(page, "python|py"), 1)
}


def furnish(team):
    """A clone with a remote, and with something for each example's loops to find."""
    project = team.clone("ana")
    project.create("Restyle the cart", "-l", "web")
    bug = project.create("Login times out", "-t", "bug", "-p", "1")
    project.run("update", bug, "--claim")
    project.run("bookbag", "submit", bug, "--output", "A patch")
    (project.beads / "formulas").mkdir()
    formula = examples(ROOT / "docs/workflows.md", "toml")[0]
    (project.beads / "formulas/release.formula.toml").write_text(formula)
    old = jsonl(issue("old-1", phase="two"))
    (project.path / "old-project.jsonl.gz").write_bytes(gzip.compress(old.encode()))
    return project


def test_the_examples_are_found():
    assert len(EXAMPLES) == sum(page.read_text("utf-8").count("```py") for page in PAGES) > 0


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs_and_prints_what_it_says(name, team, monkeypatch, capsys):
    code = EXAMPLES[name]
    if "ssh-keygen" in code:
        skip_on_windows("ssh-keygen")
    project = team.repository() if re.search(r"\.init\(|onboard\(", code) else furnish(team)
    monkeypatch.chdir(project.path)

    exec(compile(code, name, "exec"), {"__name__": "__main__"})

    printed = iter(capsys.readouterr().out.splitlines())
    for promised in re.findall(r"# prints: (.*)", code):
        assert any(line.startswith(promised) for line in printed), promised
