"""Ordered tables behave as a sorted dict, whichever layer holds a row."""

import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from beadlog.eventstore.checkpoint import Checkpoint
from beadlog.eventstore.projection import State
from beadlog.eventstore.tables import Tables

keys = st.lists(st.sampled_from([b"\0", b"a", b"b", b"\xff", b"\xff" * 70]), max_size=3).map(
    b"".join
)
steps = st.tuples(
    st.sampled_from(["put", "delete", "put many", "delete many", "scan", "save", "reopen"]),
    keys,
    keys,
    st.integers(0, 200),
)
VALUES = {bytes: lambda n: b"x" * (n % 3), int: lambda n: n, State: lambda n: State(order=n)}


@settings(max_examples=150)
@given(st.lists(steps, min_size=5, max_size=30), st.sampled_from(list(VALUES)), st.booleans())
def test_a_table_agrees_with_a_dict(tmp_path_factory, script, value_type, has_checkpoint):
    folder = tmp_path_factory.getbasetemp() / "tables"
    shutil.rmtree(folder, ignore_errors=True)
    base = Checkpoint(str(folder / "checkpoint")) if has_checkpoint else None
    tables = Tables(base)
    table, model, saved = tables.table("rows", value_type), {}, {}
    if base:
        base.begin()
    for action, key, start, number in script:
        # Many rows at once make a scan cross its pages, and outgrow a plain sort.
        touched = [key + bytes([n]) for n in range(number)] if "many" in action else [key]
        for each in touched if action.startswith("put") else ():
            model[each] = VALUES[value_type](number)
            table.put(each, model[each])
        for each in touched if action.startswith("delete") else ():
            model.pop(each, None)
            table.delete(each)
        if action == "scan":
            wanted = [k for k in sorted(model) if k.startswith(key) and k >= key + start]
            assert list(table.scan(key, start)) == [(k, model[k]) for k in wanted]
        elif base and action == "save":
            assert base.start_writing()
            tables.spill()
            base.commit(b"stamp")
            base.begin()
            saved = dict(model)
        elif base and action == "reopen":
            base.close()
            base.begin()
            tables.forget()
            model = dict(saved)
        assert table.get(key) == model.get(key)
    assert list(table.scan()) == sorted(model.items())
    if base:
        base.close()
