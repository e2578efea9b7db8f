"""One history and one browser for all the checks of the pages."""

import gzip
import os
from pathlib import Path

import pytest

from benchmarks.generator import write_export
from tests.harness import Team
from tests.pages import sample
from tests.pages.browser import DESKTOP, chromium

REAL_EXPORT = Path(os.environ.get("SHARED", "absent"), "data/exports/abacus-2026-04.jsonl.gz")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The sample's work on top of a real export, or of a generated one."""
    root = tmp_path_factory.mktemp("shop")
    export = root / "export.jsonl"
    if REAL_EXPORT.exists():
        export.write_bytes(gzip.decompress(REAL_EXPORT.read_bytes()))
    else:
        write_export(export, 300)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("BD_", "BEADS_", "GIT_"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(root))
        return sample.play(Team(root), export)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(15_000)
    return page


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails if the page has an error or asks for anything else."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }

    def visit(path, address="", size=DESKTOP):
        tab.goto("about:blank")
        tab.set_viewport_size(size)
        tab.goto(path.as_uri() + address)
        assert not faults
        return tab

    for name, listener in listeners.items():
        tab.on(name, listener)
    yield visit
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert not faults
