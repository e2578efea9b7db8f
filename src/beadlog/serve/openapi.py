"""The OpenAPI document, made from the same types that requests are checked against."""

import inspect
import re
from functools import cache
from typing import Any

from msgspec import json
from starlette.responses import Response

from beadlog.eventstore.release import VERSION
from beadlog.serve.operations import OPERATIONS, Operation
from beadlog.serve.problems import ProblemDocument

_REFERENCE = "#/components/schemas/{name}"


@cache
def document() -> dict[str, Any]:
    used = [shape for each in OPERATIONS for shape in (each.body, each.reply)]
    shapes = [ProblemDocument, *(shape for shape in used if shape not in (None, Response))]
    described, components = json.schema_components(shapes, ref_template=_REFERENCE)
    schemas = dict(zip(shapes, described, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for each in OPERATIONS:
        paths.setdefault(each.path, {})[each.method.lower()] = _describe(each, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "beadlog", "version": VERSION},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"token": []}],
    }


def _describe(operation: Operation, schemas: dict[Any, dict[str, Any]]) -> dict[str, Any]:
    def content(media_type: str, shape: Any) -> dict[str, Any]:
        return {"content": {media_type: {"schema": schemas.get(shape, {"type": "string"})}}}

    media_type = "text/event-stream" if operation.reply is Response else "application/json"
    problem = content("application/problem+json", ProblemDocument)
    described: dict[str, Any] = {
        "operationId": operation.function.__name__,
        "description": inspect.getdoc(operation.function),
        "parameters": _parameters(operation),
        "responses": {
            "200": {"description": "Done."} | content(media_type, operation.reply),
            "default": {"description": "Refused or failed; `code` says why."} | problem,
        },
    }
    if operation.body:
        described["requestBody"] = {"required": True} | content(media_type, operation.body)
    return described


def _parameters(operation: Operation) -> list[dict[str, Any]]:
    found = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", operation.path)
    ]
    if operation.query:
        query = json.schema(operation.query)["$defs"][operation.query.__name__]
        for name, schema in query["properties"].items():
            # A query has no null: a parameter that may be None is one that may be left out.
            kind = schema["anyOf"][0] if "anyOf" in schema else schema
            is_required = name in query["required"]
            found.append({"name": name, "in": "query", "required": is_required, "schema": kind})
    return found
