import re
import shlex
from pathlib import Path

GUIDE = (Path(__file__).parents[3] / "docs" / "workflows.md").read_text(encoding="utf-8")
ID = re.compile(r"app-mol-\w+")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def test_the_guides_example_prints_what_it_says(team):
    project = team.project(prefix="app")
    (project.beads / "formulas").mkdir()
    (project.beads / "formulas" / "release.formula.toml").write_text(block("toml"))
    real_ids = {}
    for exchange in block("console").split("$ bd ")[1:]:
        command, *shown = exchange.splitlines()
        printed = project.run(*shlex.split(ID.sub(lambda id: real_ids[id[0]], command)))
        lines = {ID.sub("ID", line): line for line in printed.splitlines()}
        for line in shown:
            pairs = zip(ID.findall(line), ID.findall(lines[ID.sub("ID", line)]), strict=True)
            assert all(real_ids.setdefault(ours, real) == real for ours, real in pairs)
    assert len(real_ids) == len(project.json("list", "--all", "--include-gates")) == 5
    assert project.json("list") == []
