"""The report in a browser, against the answers of the commands."""

import csv
import json
import shutil
from collections import Counter

import pytest

from tests.harness import Clone
from tests.pages.browser import PHONE, printed, scrolls_sideways, squeezed, values
from tests.pages.sample import FORMULA, LONG_COMMENT, MARKUP, OBJECTION
from tests.projections.audit.story import tell
from tests.projections.world import World
from tests.signing import Keys, roster_hidden


def page_file(project, *flags, code=0):
    path = project.path.parent / f"{project.path.name}{len(flags)}.html"
    assert project.attempt("report", "-o", path, *flags).code == code
    return path


@pytest.fixture(scope="module")
def report(shop):
    return page_file(shop)


def go_to(page, view):
    page.locator("#tabs a", has_text=view).click()


def listed(page, attribute):
    """Of the rows of every page, turning them."""
    found = values(page, f".rows > [{attribute}]", attribute)
    while (turn := page.locator(".pager a", has_text="Next")).count():
        turn.click()
        found += values(page, f".rows > [{attribute}]", attribute)
    return found


def logged(project, *flags):
    return [entry["hash"] for entry in reversed(project.json("log", *flags))]


def tiles(page):
    pairs = (text.split("\n") for text in page.locator(".tile").all_inner_texts())
    return {name: int(figure.replace(",", "")) for figure, name in pairs}


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as CSV").click()
    return download.value.path().read_bytes()


def rows_in(data):
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines(keepends=True)))


def test_each_figure_is_the_commands_and_the_length_of_its_list(shop, report, visit):
    page, status = visit(report), shop.json("status")["summary"]
    answers = {
        "Open": shop.ids("list", "--status", "open", "--include-gates", "-n", "0"),
        "Ready": shop.ids("ready", "-n", "0"),
        "Blocked": shop.ids("blocked"),
        "In progress": shop.ids("list", "--status", "in_progress", "-n", "0"),
    }
    figures = tiles(page)
    for name in (*answers, "Closed"):
        assert figures[name] == status[f"{name.lower().replace(' ', '_')}_issues"], name
    unclosed = status["total_issues"] - status["closed_issues"]
    now = f"{unclosed} not closed, {figures['Ready']} ready, {figures['Closed']} closed"
    assert page.locator(".reading").last.inner_text().endswith(now)
    assert "Left out: 1 wisp," in page.inner_text("#left-out")

    for name, ids in answers.items():
        page.locator(".tile", has_text=name).click()
        assert sorted(listed(page, "data-id")) == sorted(ids), name
        go_to(page, "Overview")
    assert page.inner_text("#tabs a:has-text('Issues') .count") == str(status["total_issues"])


def test_a_blocked_wisp_is_counted_as_the_commands_do_without_its_text(bd, visit):
    bd.create("Work", "--id", "t-a")
    bd.create("Private", "--id", "t-wisp-1", "--ephemeral", "--deps", "t-a")
    page = visit(path := page_file(bd))
    assert "Private" not in path.read_text(encoding="utf-8")
    assert (tiles(page)["Blocked"], tiles(page)["Open"]) == (1, 1)
    page.locator(".tile", has_text="Blocked").click()
    assert listed(page, "data-id") == bd.ids("blocked") == ["t-wisp-1"]
    page.get_by_role("link", name="t-wisp-1").click()
    assert "Blocked by\nt-a" in page.inner_text("#issue")
    visit(path, "#view=issues")
    assert listed(page, "data-id") == ["t-a"]


def test_events_are_narrowed_as_the_log_is(shop, report, visit):
    page = visit(report)
    go_to(page, "Events")
    assert listed(page, "data-hash") == logged(shop)

    clone = shop.json("log", "--actor", "coder-2")[0]["writer"][:8]
    span = ("--since", "2026-03-09T00:00:00Z", "--until", "2026-03-11T23:59:59.999999Z")
    for controls, flags in [
        ({"actor": "coder-1"}, ("--actor", "coder-1")),
        ({"clone": clone, "type": "bookbag.judged"}, ("--writer", clone, "--type", "judged")),
        ({"since": "2026-03-09", "until": "2026-03-11"}, span),
        ({"bead": "shop-mail"}, ("shop-receipts",)),
        ({"bead": "shop-pay", "actor": "cto"}, ("shop-pay", "--actor", "cto")),
    ]:
        for name, value in controls.items():
            control = page.locator(f"#filters [name={name}]")
            is_typed = name in ("since", "until", "bead")
            control.fill(value) if is_typed else control.select_option(value)
        expected = logged(shop, *flags)
        assert expected and listed(page, "data-hash") == expected, controls
        assert page.inner_text("#events h2") == f"{len(expected)} events"
        link = page.url
        page.get_by_role("link", name="Clear filters").click()

    visit(report, link[link.index("#") :])
    assert listed(page, "data-hash") == expected


def test_back_undoes_a_search_in_the_box_and_in_the_list(report, visit):
    page = visit(report, "#view=issues")
    everything = page.inner_text("#issues h2")
    page.locator("[name=q]").press_sequentially("cart shop-api")
    page.keyboard.press("Control+Backspace")
    assert sorted(listed(page, "data-id")) == ["shop-cart", "shop-keep"]
    page.get_by_role("link", name="Build the cart API").click()
    assert "Build the cart API" in page.inner_text("#issue h2")

    page.go_back()
    assert page.input_value("[name=q]") == "cart shop-"
    assert page.inner_text("#issues h2") == "2 issues"
    page.go_back()
    assert (page.input_value("[name=q]"), page.inner_text("#issues h2")) == ("", everything)


def test_a_name_is_not_matched_inside_titles(shop, report, visit):
    page = visit(report, "#view=issues")
    page.select_option("[name=actor]", label="coder-2")
    touched = {entry["id"] for entry in shop.json("log", "--actor", "coder-2")} - {""}
    assert set(listed(page, "data-id")) == touched and "shop-help" not in touched


def test_findings_are_verifys_and_each_leads_to_its_bead(shop, report, visit):
    findings, page = shop.json("verify")["findings"], visit(report)
    go_to(page, "Findings")
    assert listed(page, "data-hash") == [each["event"] for each in reversed(findings)]
    for kind, number in Counter(each["kind"] for each in findings).items():
        page.select_option("[name=kind]", kind)
        assert len(listed(page, "data-hash")) == number
        assert page.inner_text(".chip[aria-current=true] b") == str(number)

    page.select_option("[name=kind]", "forced")
    page.locator(".finding a").last.click()
    assert page.inner_text("#issue h2") == "shop-receipts Send receipts"
    assert "Forced" in page.inner_text("#history") and "shop-mail" in page.inner_text(".facts")


def test_judgments_are_whole_and_an_override_is_no_pass(shop, report, visit):
    page = visit(report, "#issue=shop-pay")
    said = [
        each for round in shop.json("bookbag", "history", "shop-pay") for each in round["events"]
    ]
    assert values(page, ".round ol > li", "data-hash") == [each["hash"] for each in said]
    first, second = page.locator(".round").all_inner_texts()
    assert all(text in first for text in (*OBJECTION.values(), "first-try", "Retries must be safe"))
    assert "Superseded" in second and "The key is not logged." in second

    go_to(page, "Judgments")
    for judgment, ids in {"accepted": ["shop-schema"], "overridden": ["shop-find"]}.items():
        page.select_option("[name=judgment]", judgment)
        assert values(page, ".issue", "data-id") == ids
    assert "Accepted by override" in page.inner_text(".round")


def test_closed_work_is_sorted_by_what_the_bookbag_said_then(shop, report, visit):
    found, page = shop.json("closes"), visit(report)
    said = Counter(close["said"] for close in found)
    assert tiles(page)["Closed, not accepted"] == len(found) - said["accepted"]
    assert f"{said['never_submitted']} Never submitted" in page.inner_text("#closes")

    page.locator("#closes .chip", has_text="Pending").click()
    assert listed(page, "data-id") == ["shop-soon"]
    assert "Rejected\nPending at its close" in page.inner_text(".issue")
    for word in said:
        page.select_option("[name=said]", word)
        assert set(listed(page, "data-id")) == {c["id"] for c in found if c["said"] == word}


def test_a_history_has_whole_comments_and_marks_a_lost_claim(report, visit):
    page = visit(report, "#issue=shop-cent")
    assert page.inner_text("#history blockquote") == LONG_COMMENT
    (lost,) = page.locator("#history .flagged", has_text="Lost to").all_inner_texts()
    assert "claimed for coder-2" in lost and "Lost to coder-1's claim" in lost


def test_an_imported_bead_keeps_its_creator_and_its_comments_dates(shop, report, visit):
    records = map(json.loads, shop.run("export").split("\n")[:-1])
    imported = (each for each in records if not each["id"].startswith("shop-"))
    record = next(each for each in imported if each.get("comments") and each.get("created_by"))
    page = visit(report, f"#issue={record['id']}")
    created = record["created_at"][:19].replace("T", " ")
    assert f"{created} by {record['created_by']}" in page.inner_text(".facts")
    assert squeezed(record["description"]) in squeezed(page.inner_text(".facts"))
    for comment in record["comments"]:
        written = comment["created_at"][:19].replace("T", " ")
        assert f"{written} · {comment['author']} · imported" in page.inner_text("#history")


def test_the_saved_csv_is_the_commands(shop, report, visit):
    page = visit(report, "#view=findings")
    assert saved(page) == shop.run("verify", "--csv").encode()

    visit(report, "#view=events&bead=shop-formula")
    data, theirs = saved(page), rows_in(shop.run("log", "shop-formula", "--csv").encode())
    ours = rows_in(data)
    assert [list(row.items()) for row in ours] == [list(r.items())[: len(ours[0])] for r in theirs]
    assert data.startswith(b"\xef\xbb\xbf") and ours[-1]["actor"] == "'+robot"
    assert json.loads(ours[0]["text"])["title"] == FORMULA


def test_what_was_removed_is_counted_as_verify_does(shop, report, visit):
    page, removed = visit(report), shop.json("verify")["removed"]
    links = page.locator("#removed a")
    assert [int(text.split()[0]) for text in links.all_inner_texts()] == list(removed.values())
    links.first.click()
    assert listed(page, "data-hash") == logged(shop, "--type", "bead.deleted") != []


def test_a_source_with_no_bookbag_is_said_to_have_none(shop, report, team, visit):
    assert not visit(report).locator("#no-bookbag").count()
    shop.run("bundle", "create", half := team.root / "half.bundle", "--stream", "tracker")
    page = visit(page_file(team.repository("desk"), "--from", half))
    assert "no bookbag at all" in page.inner_text("#closes")


def test_a_report_from_only_a_url_has_the_same_events(shop, team, visit):
    page = visit(page_file(team.repository(), "--from", shop.path.parent / "remote.git"))
    assert page.inner_text("h1") == "remote"
    go_to(page, "Events")
    assert values(page, ".rows > *", "data-hash") == logged(shop)[:100]


def test_names_are_proved_as_the_log_says(bd, tmp_path, visit):
    keys = Keys(tmp_path)
    bd.create("Before the roster", "--id", "t-0")
    keys.enrol(bd, ana="", ben="")
    keys.acting(bd, "ana").create("Hers", "--id", "t-1")
    with roster_hidden(bd):
        keys.acting(bd, "ana", key="ben").create("In her name", "--id", "t-2")
    entries = bd.json("log")

    page = visit(page_file(bd), "#view=names")
    assert page.inner_text("[data-actor=ana] .badges") == "1 proved\n1 not their key"
    page.get_by_role("link", name="1 not their key").click()
    assert listed(page, "data-hash") == [e["hash"] for e in entries if e["proof"] == "wrong_key"]
    assert "ben's key" in page.inner_text(".rows")
    go_to(page, "Findings")
    assert "Unproved name" in page.inner_text(".rows")

    with roster_hidden(bd):
        page = visit(page_file(bd), "#view=names")
        assert "There is no roster" in page.inner_text("#names")
        page = visit(page_file(bd, "--roster", bd.path / "roster.aside"), "#view=names")
        assert "1 proved" in page.inner_text("#names")


def test_users_text_stays_text_and_memories_stay_out(report, visit):
    page = visit(report, "#issue=shop-markup")
    assert page.inner_text("#issue h2") == f"shop-markup {MARKUP}"
    assert page.inner_text(".round pre") == MARKUP and not page.locator("img").count()
    visit(report, "#issue=shop-formula")
    assert "Zoë \\u202esays ␛[2J" in page.inner_text("#history")
    visit(report, "#view=events&actor=<b>nobody&page=x")
    assert page.input_value("[name=actor]") == "<b>nobody"
    assert page.inner_text("#events h2") == "0 events"
    assert "staging password" not in report.read_text("utf-8")


def test_every_type_of_event_is_shown(tmp_path, visit):
    tell(World(tmp_path)).close()
    ana = Clone(tmp_path / "ana", "ana")
    path, entries = page_file(ana), ana.json("log")
    page = visit(path, "#view=events")
    assert listed(page, "data-hash") == logged(ana) and "Redacted" in page.inner_text(".rows")
    for id in {entry["id"] for entry in entries} - {""}:
        page.goto(f"{path.as_uri()}#issue={id}")
        assert listed(page, "data-hash")[::-1] == logged(ana, id, "--stream", "tracker,bookbag")


def test_paper_has_every_row(shop, report, visit):
    page = visit(report)
    text, findings = printed(page), shop.json("verify")["findings"]
    assert len(findings) > 10 > page.locator(".finding").count()
    assert all(squeezed(each["id"] + each["message"]) in text for each in findings)

    visit(report, "#view=issues&status=closed")
    text = printed(page)
    assert all(id in text for id in shop.ids("list", "--status", "closed", "-n", "0"))
    assert squeezed("Narrowed to Status: Closed") in text
    assert page.locator(".rows > *").count() == 100


def test_print_all_puts_every_view_on_paper(shop, report, visit):
    page = visit(report, "#bead=shop-pay")
    page.evaluate("window.print = () => {}")  # The sheets are asked for below, with no dialog.
    page.get_by_role("button", name="Print all").click()
    text = printed(page)
    assert all(hash[:12] in text for hash in logged(shop, "shop-pay"))
    assert squeezed(OBJECTION["suggestion"]) in text and "Statedigest" in text


def test_every_view_fits_a_phone(report, visit):
    page = visit(report, size=PHONE)
    for view in ("Findings", "Events", "Issues", "Judgments", "Names", "Overview"):
        go_to(page, view)
        assert not scrolls_sideways(page), view
    assert page.locator("header").bounding_box()["height"] < PHONE["height"] / 5
    assert page.is_hidden("[name=actor]")
    page.get_by_role("button", name="Filters").click()
    page.select_option("[name=actor]", "principal")
    page.locator(".finding a").first.click()
    assert page.is_visible(".round") and not scrolls_sideways(page)


def test_damage_says_what_it_hides(shop, tmp_path, visit):
    copy = Clone(shutil.copytree(shop.path, tmp_path / "damaged"))
    segment = min(copy.beads.glob("log/tracker/received-*.seg"))
    segment.write_bytes(segment.read_bytes()[:-2000])
    written = shop.json("verify")["streams"]["tracker"]["events"]
    read = json.loads(copy.attempt("verify", "--json").out)["streams"]["tracker"]["events"]

    page = visit(page_file(copy, code=1))

    assert page.inner_text(".verdict") == "The history failed verification"
    assert f"{written} events, {read} could be read" in page.inner_text("#damage")
    opened = tiles(page)["Open"]
    page.locator(".tile", has_text="Open").click()
    assert len(listed(page, "data-id")) == opened > 0 and page.is_visible("#damage")
