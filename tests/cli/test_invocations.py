"""The table that other tests run is whole, and true."""

from tests.cli.invocations import INVOCATIONS, LEFT_OUT, STORING, Stage, command_names


def test_every_command_has_an_invocation():
    assert set(command_names()) == INVOCATIONS.keys() | LEFT_OUT


def test_each_invocation_works_and_stores_what_the_table_says(tmp_path):
    stage, wrong = Stage(tmp_path), {}
    before = stage.heads()
    for name in INVOCATIONS:
        result = stage.bd.attempt(*stage.arguments(name))
        if result.code or (stage.heads() != before) != (name in STORING):
            wrong[name] = result
        stage.reset()
    assert not wrong, "\n".join(map(str, wrong.items()))
