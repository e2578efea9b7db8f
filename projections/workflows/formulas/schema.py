"""The keys of a formula file, as JSON Schema."""

from typing import Any

from msgspec import json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.formulas.model import Formula


def schema(part: str = "Formula") -> dict[str, Any]:
    """The definitions of all parts, with a reference to the one that is asked for."""
    parts: dict[str, Any] = json.schema(Formula)["$defs"]
    del parts["Origin"], parts["Step"]["properties"][" origin"]
    del parts["Formula"]["properties"]["source"]
    for name in parts:
        if name.lower() == part.lower().replace("_", ""):
            return {"$ref": f"#/$defs/{name}", "$defs": parts}
    raise Refusal(f'a formula has no part "{part}"', hint=f"use one of {', '.join(sorted(parts))}")
