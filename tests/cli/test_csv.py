"""`--csv` gives the JSON's rows under the JSON's names."""

import csv
import io

import pytest

TITLE = 'Café, "naïve"; 日本語'


def table(bd, *arguments):
    text = bd.run(*arguments, "--csv")
    assert text.startswith("\ufeff")
    reader = csv.DictReader(io.StringIO(text[1:], newline=""))
    return list(reader), reader.fieldnames


def test_each_table_has_the_rows_and_names_of_the_json(bd):
    bd.create(TITLE, "--id", "t-a", "-l", "api,web", "-d", "Two\nlines", "-p", "0")
    bd.create("Waits", "--id", "t-b", "--deps", "t-a")
    bd.create("Forced", "--id", "t-c", "--deps", "t-a")
    bd.run("bookbag", "submit", "t-c", "--output", TITLE)
    bd.run("close", "t-c", "--force")
    asked = ("log", "list", "ready", "blocked", "query priority<3", "bookbag list", "closes")

    for command in (*asked, "verify"):
        rows, names = table(bd, *command.split())
        expected = bd.json(*command.split())
        expected = expected["findings"] if command == "verify" else expected
        assert len(rows) == len(expected) > 0, command
        for row, values in zip(rows, expected, strict=True):
            assert set(values) <= set(names)
            plain = {k: str(v) for k, v in values.items() if type(v) in (str, int)}
            assert plain.items() <= row.items()
    (ready,), _ = table(bd, "ready")
    assert (ready["title"], ready["labels"], ready["priority"]) == (TITLE, "api, web", "0")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1+1", "\t1"])
def test_no_text_is_a_formula(bd, text):
    bd.run("bookbag", "submit", "t-a", f"--output={text}")
    assert table(bd, "bookbag", "list")[0][0]["output"] == "'" + text


def test_an_empty_table_has_its_headers(bd):
    rows, names = table(bd, "list")
    assert (rows, names[:3]) == ([], ["id", "title", "status"])


def test_a_text_too_long_for_a_cell_is_cut_with_a_warning(bd):
    bd.create("Long", "-d", "x" * 40_000)
    assert "--json has them whole" in bd.attempt("list", "--csv").err
    assert len(table(bd, "list")[0][0]["description"]) == 32_767


def test_other_forms_are_refused_and_an_error_is_not_a_row(bd):
    bd.create("Work")
    for words in ("list --json", "list --format dot", "ready --claim", "log --follow"):
        assert f"cannot be combined with {words.split()[1]}" in bd.fails(*words.split(), "--csv")
    result = bd.attempt("query", "colour=", "--csv")
    assert (result.code, result.out) == (1, "")
