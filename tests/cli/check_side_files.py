"""Every command, with each side file unreadable or garbage. Too slow for `make test`."""

from tests.cli.invocations import INVOCATIONS, Stage
from tests.cli.side_files import DISPOSABLE, NEEDED, SPOILERS


def test_a_spoilt_file_is_never_a_surprise_nor_fails_a_stored_write(tmp_path):
    stage, faults = Stage(tmp_path), []
    before = stage.heads()

    def attempt(name, files, spoil):
        for file in files:
            spoil(stage.bd.beads / file)
        result = stage.bd.attempt(*stage.arguments(name), env={"BD_DEBUG": ""})
        if "Error: unexpected" in result.err or (result.code and stage.heads() != before):
            faults.append(f"{name}, {spoil.__name__} {files}: {result.err}")
        elif result.code and files is DISPOSABLE:
            faults.append(f"{name} was stopped by {spoil.__name__}: {result.err}")
        stage.reset()
        return result

    def narrow_down(name, files, spoil):
        """Many at once, to save time; a command that stops at one has not met the others."""
        result = attempt(name, files, spoil)
        if result.code and len(files) > 1:
            named = [file for file in files if file.rpartition("/")[2] in result.err]
            middle = len(files) // 2
            rest = [file for file in files if file not in named]
            for part in [rest] if named else [files[:middle], files[middle:]]:
                narrow_down(name, part, spoil)

    for name in INVOCATIONS:
        for spoil in SPOILERS:
            attempt(name, DISPOSABLE, spoil)
            narrow_down(name, NEEDED, spoil)
    assert not faults, "\n".join(faults)
