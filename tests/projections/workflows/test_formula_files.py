import gzip
import tomllib

import pytest

from tests.projections.workflows.helpers import step, write_formula

TEXT = 'formula = "f"\ndescription = """Café\nmenu"""\n[[steps]]\nid = "a"\ntitle = "A"\n'


def put(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def test_the_nearest_folder_wins_and_toml_beats_json(bd, home, tmp_path):
    bd.env["GT_ROOT"] = str(tmp_path / "town")
    put(tmp_path / "town/.beads/formulas", "town.formula.toml", 'formula = "town"')
    put(home / ".beads/formulas", "f.formula.toml", 'formula = "f"\ndescription = "shadowed"')
    write_formula(bd, "f", description="shadowed too")
    put(bd.beads / "formulas", "f.formula.toml", TEXT)
    put(bd.beads / "formulas", "broken.formula.toml", "= =")
    listed = bd.json("formula", "list")
    assert [(each["name"], each["description"]) for each in listed] == [("f", "Café"), ("town", "")]
    assert bd.json("formula", "list", "--type", "aspect") == []
    assert "broken.formula.toml" in bd.attempt("formula", "list").err


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["bom", "utf-16 crlf", "cr", "gzip"],
)
def test_a_file_cooks_however_it_was_saved_and_without_a_workspace(team, data):
    project = team.repository()
    put(project.path, "f.formula.toml", data)
    assert project.json("cook", "f.formula.toml")["description"] == "Café\nmenu"


def test_a_search_path_adds_to_the_usual_ones(bd):
    write_formula(bd, "base", step("a"))
    put(bd.path / "more", "top.formula.toml", 'formula = "top"\nextends = ["base"]')
    assert "not found in search paths" in bd.fails("cook", "top")
    assert len(bd.json("cook", "top", "--search-path", "more")["steps"]) == 1


def test_converting_keeps_unknown_keys_and_a_file_that_was_in_the_way(bd):
    source = write_formula(bd, "f", step("a", notes="two\nlines", assignee=None), legs=[1])
    before = bd.json("cook", "f")
    assert tomllib.loads(bd.run("formula", "convert", "f", "--stdout"))["legs"] == [1]
    put(source.parent, "f.formula.toml", TEXT)
    bd.fails("--readonly", "formula", "convert", "f")
    bd.run("formula", "convert", "--all", "--delete")
    assert not source.exists()
    assert (source.parent / "f.formula.toml.bak").read_text("utf-8") == TEXT
    assert bd.json("cook", "f") == before | {"source": str(source.with_suffix(".toml"))}
    assert "not a JSON formula" in bd.fails("formula", "convert", "f")


def test_the_schema_and_seed_tell_an_author_what_is_allowed(bd):
    schema = bd.json("formula", "schema", "loop")
    assert "until" in schema["$defs"][schema["$ref"].rpartition("/")[2]]["properties"]
    write_formula(bd, "good", step("a"))
    write_formula(bd, "bad", step("a", "ghost"))
    assert bd.json("mol", "seed", "good")["status"] == "ok"
    assert "unknown step" in bd.fails("mol", "seed", "bad")
    assert "unknown step" in bd.fails("mol", "pour", "bad")
