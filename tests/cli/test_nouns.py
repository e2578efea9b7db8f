import re

COMMANDS = (
    "list; ready; search One; query type=task; ready --explain; graph t-1; graph --all; "
    "lint; history t-1; diff HEAD~1; export -o out.jsonl; import out.jsonl; migrate; "
    "label list-all; rename-prefix u --dry-run"
)


def test_one_of_a_thing_is_not_a_plural(bd):
    bd.create("One", "--id", "t-1", "--labels", "web")

    results = [bd.attempt(*command.split()) for command in COMMANDS.split("; ")]

    said = "".join(result.out + result.err for result in results)
    assert not re.findall(r"(?<![\w-])1 [a-z]+s\b", said)
    assert said.count("1 issue") >= 10
