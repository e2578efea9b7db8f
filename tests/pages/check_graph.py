"""The graph page in a browser, against `bd ready` and `bd blocked`."""

import pytest

from tests.jsonl_lines import edge, issue, load
from tests.pages.browser import PHONE, printed, scrolls_sideways, squeezed, values
from tests.pages.sample import MARKUP

CROSSINGS = """() => [...document.querySelectorAll(".canvas")].flatMap((canvas) => {
  const boxes = [...canvas.querySelectorAll(".node")];
  const covers = (box, { x, y }) =>
    x > box.offsetLeft + 1 && x < box.offsetLeft + box.offsetWidth - 1 &&
    y > box.offsetTop - 1 && y < box.offsetTop + box.offsetHeight + 1;
  const crossed = [...canvas.querySelectorAll(".edge")].filter((edge) => {
    for (let at = 0; at < edge.getTotalLength(); at += 40) {
      const point = edge.getPointAtLength(at);
      if (boxes.some((box) => covers(box, point))) return true;
    }
  });
  const piled = boxes.filter((a) => boxes.some((b) =>
    a !== b && covers(b, { x: a.offsetLeft + 5, y: a.offsetTop })));
  return [...crossed, ...piled].map((each) => ({ ...each.dataset }));
})"""


def page_file(project, *arguments):
    path = project.path.parent / f"graph{''.join(arguments)}.html"
    path.write_text(project.run("graph", *arguments, "--html"), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def graph(shop):
    return page_file(shop, "--all")


def box(page, id):
    return page.locator(f'.node[data-id="{id}"]')


def part(page, name):
    return values(page, f"#panel [data-part={name}] .entry", "data-id")


def is_in_sight(page, id):
    inner, outer = box(page, id).bounding_box(), page.locator("#viewport").bounding_box()
    return all(
        outer[start] <= inner[start] and inner[start] + inner[size] <= outer[start] + outer[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_ready_and_blocked_are_the_commands_answers(shop, graph, visit):
    ready, blocked = shop.ids("ready", "-n", "0"), shop.json("blocked")
    page = visit(graph)
    assert sorted(values(page, ".node.ready", "data-id")) == sorted(ready)
    assert not values(page, ".loose .blocked", "data-id")

    page.get_by_role("link", name=f"{len(ready)} Ready", exact=True).click()
    assert values(page, "#list .entry", "data-id") == ready

    page.get_by_role("link", name=f"{len(blocked)} Blocked", exact=True).click()
    assert values(page, "#list .entry", "data-id") == [each["id"] for each in blocked]
    for reason, each in zip(page.locator("#list .reason").all_inner_texts(), blocked, strict=True):
        assert reason.endswith(" " + ", ".join(each["blocked_by"]))

    page.go_back()
    assert values(page, "#list .entry", "data-id") == ready


def test_the_panel_says_what_holds_a_bead_back(shop, graph, visit):
    page = visit(graph)
    (gate,) = next(e["blocked_by"] for e in shop.json("blocked") if e["id"] == "shop-live")
    for id, blocker, words in [
        ("shop-drain", "shop-wisp-1", "It is a wisp"),
        ("shop-login", "external:accounts:single-sign-on", "is not known to have shipped"),
        ("shop-live", gate, "It is a gate"),
    ]:
        box(page, id).click()
        assert part(page, "blockers") == [blocker] and words in page.inner_text("#panel")

    box(page, "shop-sum").click()
    assert sorted(part(page, "awaited")) == ["shop-cart", "shop-pay"]
    box(page, "shop-part").click()
    assert "Its parent shop-later is deferred" in page.inner_text("#panel")

    box(page, "shop-news").click()
    assert (part(page, "parents"), part(page, "first")) == (["shop-launch"], ["shop-cart"])
    shown = set(values(page, ".node:not(.faded)", "data-id"))
    assert shown == {"shop-news", "shop-launch", "shop-pay", "shop-cart"}

    page.click("#panel [data-part=first] .entry")
    assert page.inner_text("#panel h2") == "Build the cart API"
    page.go_back()
    assert page.inner_text("#panel h2") == "Announce the launch"
    page.keyboard.press("Escape")
    assert page.is_hidden("#panel") and not values(page, ".faded", "class")


def test_search_takes_words_counts_and_steps(graph, visit):
    page = visit(graph)
    page.locator("#query").press_sequentially("CART shop-")
    assert page.inner_text("#matches") == "2 found"
    chosen = []
    for _ in range(3):
        page.keyboard.press("Enter")
        chosen += values(page, ".node.chosen", "data-id")
        assert is_in_sight(page, chosen[-1])
    assert chosen == ["shop-cart", "shop-keep", "shop-cart"]
    assert page.inner_text("#matches") == "1 of 2"

    page.fill("#query", '"creme brulee"')
    assert values(page, ".node:not(.faded)", "data-id") == ["shop-formula"]
    page.go_back()
    assert page.input_value("#query") == "CART shop-"


def test_one_beads_page_starts_at_it_and_tells_met_edges_from_live_ones(shop, visit):
    page = visit(page_file(shop, "shop-news"), size=PHONE)
    assert is_in_sight(page, "shop-news") and not scrolls_sideways(page)
    into_launch = '.edge[data-to="shop-launch"]'
    assert values(page, f"{into_launch}.met", "data-from") == ["shop-schema"]
    assert values(page, f"{into_launch}.holds", "data-from") == ["shop-pay"]
    assert page.evaluate(CROSSINGS) == []
    for key in page.locator("#legend li").all():
        edges = key.bounding_box()
        assert edges["x"] + edges["width"] <= PHONE["width"] and edges["height"] < 24

    page.get_by_label("Close", exact=True).click()
    width = box(page, "shop-news").bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert box(page, "shop-news").bounding_box()["width"] == pytest.approx(width * 1.25, abs=1)
    page.click("#zoom-fit")
    assert all(is_in_sight(page, id) for id in values(page, ".node", "data-id"))

    page.get_by_role("link", name="List", exact=True).click()
    page.fill("#query", "shop")
    assert page.is_visible("#list") and page.is_hidden("#viewport") and not scrolls_sideways(page)


def test_on_a_phone_the_chosen_box_is_not_left_under_the_zoom_buttons(graph, visit):
    page = visit(graph, size=PHONE)
    box(page, "shop-login").click()
    page.get_by_label("Close", exact=True).click()
    box(page, "shop-login").evaluate("(node) => node.scrollIntoView({ block: 'end' })")
    page.fill("#query", "shop-login")
    page.keyboard.press("Enter")
    chosen, buttons = box(page, "shop-login").bounding_box(), page.locator(".zoom").bounding_box()
    assert chosen["y"] + chosen["height"] <= buttons["y"]


def test_no_edge_passes_behind_a_box_in_the_largest_group(shop, visit):
    busiest = max(shop.json("list", "--all", "-n", "0"), key=lambda e: e["dependency_count"])
    page = visit(page_file(shop, busiest["id"]))
    assert page.locator(".canvas .edge").count() > 2 and page.evaluate(CROSSINGS) == []


def test_a_cycle_is_named_and_a_huge_group_is_drawn_in_part(bd, visit):
    chain = (issue(f"t-{n}", dependencies=[edge(f"t-{(n + 1) % 450}")]) for n in range(450))
    load(bd, *chain)
    page = visit(page_file(bd, "--all"), "#issue=t-7")
    assert "these wait for each other" in page.inner_text("#panel")
    assert "450 issues; the 400 nearest to t-7 are drawn" in page.inner_text(".group h2")
    page.fill("#query", '"about t-449"')
    page.keyboard.press("Enter")
    assert is_in_sight(page, "t-449")


def test_markup_stays_text(graph, visit):
    page = visit(graph, "#issue=shop-markup")
    assert page.inner_text("#panel h2") == page.inner_text("#panel .text") == MARKUP
    assert not page.locator("img").count()


def test_paper_has_every_bead_and_its_reason(shop, graph, visit):
    page = visit(graph)
    text = printed(page)
    assert all(text.count(id) >= 2 for id in shop.ids("ready", "-n", "0") + shop.ids("blocked"))
    assert squeezed("Blocked through its parent shop-launch") in text
    assert page.get_by_text("Show more").count()
