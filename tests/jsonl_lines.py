"""Small bd exports for tests."""

import json

JANUARY, FEBRUARY, MARCH = (f"2020-0{month}-01T10:00:00Z" for month in (1, 2, 3))


def issue(issue_id, **fields):
    """A record; a field given as None is left out."""
    usual = {"id": issue_id, "title": f"About {issue_id}", "status": "open", "priority": 2}
    usual |= {"issue_type": "task", "created_at": JANUARY, "updated_at": JANUARY}
    return {key: value for key, value in (usual | fields).items() if value is not None}


def edge(target, kind="blocks", **fields):
    return {"depends_on_id": target, "type": kind, **fields}


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def load(bd, *records, flags=()):
    return bd.json("import", "-", *flags, stdin=jsonl(*records))


def exported(bd, *flags):
    records = map(json.loads, bd.run("export", *flags).split("\n")[:-1])
    return {record.get("id") or record["key"]: record for record in records}


def event_count(bd):
    with bd.open() as workspace:
        store = workspace.tracker_store
        return sum(1 for stream in store.streams for _ in store.events(stream))
