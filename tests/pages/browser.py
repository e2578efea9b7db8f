"""The Chromium on PATH, kept off the network."""

import io
import shutil
from contextlib import contextmanager

DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 390, "height": 800}
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


def values(page, selector, attribute):
    script = "(nodes, name) => nodes.map((node) => node.getAttribute(name))"
    return page.eval_on_selector_all(selector, script, attribute)


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def printed(page):
    """The text of the sheets, with no white space, since lines break anywhere."""
    from pypdf import PdfReader

    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return squeezed("".join(sheet.extract_text() for sheet in sheets))


def squeezed(text):
    from unicodedata import normalize

    return "".join(normalize("NFKC", text).split())
