"""`python -m tests.pages.picture` makes docs/report.png again, from the sample's history."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.harness import Team
from tests.pages import sample
from tests.pages.browser import chromium

PICTURE = Path(__file__).parents[2] / "docs" / "report.png"

if __name__ == "__main__":
    with TemporaryDirectory() as folder, chromium() as browser:
        report = Path(folder, "report.html")
        shop = sample.play(Team(folder), oddities=False)
        shop.run("report", "-o", report, "--at", "2026-03-16T09:00:00Z")
        page = browser.new_page(viewport={"width": 1180, "height": 700})
        page.goto(report.as_uri())
        last = page.locator("#verification").bounding_box()
        top = {"x": 0, "y": 0, "width": 1180, "height": last["y"] - 1}
        page.screenshot(path=PICTURE, full_page=True, clip=top)
