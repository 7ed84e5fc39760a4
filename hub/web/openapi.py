"""The API's description, worked out from the operations' own signatures."""

import functools
import importlib.metadata
import inspect
import typing
from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict, create_model

from engine_sdk.flow_specs import OperationSpec
from hub.control.hub import Json
from hub.control.operations import IMPLICIT, OPERATIONS

_REFUSAL = {
    "type": "object",
    "required": ["cause", "details"],
    "properties": {"cause": {"type": "string"}, "details": {"type": "array", "items": {"type": "string"}}},
}
_REFERENCE = "#/components/schemas/{model}"
_REFUSED = {"$ref": "#/components/responses/Refused"}
_OTHERS = {
    "/api/v1/events": ("events", "Server-sent events: status, journal and readings.", "text/event-stream"),
    "/api/v1/openapi.json": ("openapi", "This description.", "application/json"),
    "/metrics": ("metrics", "Metrics for Prometheus.", "text/plain"),
    "/healthz": ("healthz", "200 while the hub can keep goals, else 503.", "text/plain"),
}


@functools.cache
def description(endpoints: tuple[tuple[str, str, str, bool], ...]) -> Json:
    paths: dict[str, Json] = {}
    results = _results({name for _, _, name, _ in endpoints})
    schemas: Json = {"Refusal": _REFUSAL, **results["$defs"]}
    for method, path, name, takes_arguments in endpoints:
        arguments = _arguments(name) if takes_arguments else {"properties": {}}
        schemas |= arguments.pop("$defs", {})
        role = OPERATIONS[name].role if takes_arguments else OPERATIONS[name].role_to_look
        about = inspect.getdoc(OPERATIONS[name].function) or ""
        operation = _operation(method, name, about, arguments, results["properties"][name]) | {"x-role": role}
        paths.setdefault(path, {})[method.lower()] = operation
    for path, (name, summary, media) in _OTHERS.items():
        responses = {"200": {"description": summary, "content": {media: {}}}, "default": _REFUSED}
        paths[path] = {"get": {"operationId": name, "summary": summary, "responses": responses}}
    paths["/healthz"]["get"] |= {
        "security": [],
        "responses": {"200": {"description": "ok"}, "503": {"description": "failing"}},
    }
    refused = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Engine Hub", "version": importlib.metadata.version("engine-hub")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refused": {"description": "Refused, with the cause.", "content": refused}},
            "schemas": schemas,
        },
    }


def with_plugins(own: Json, added: Iterable[tuple[str, str, OperationSpec]]) -> Json:
    paths = {}
    for method, path, spec in added:
        arguments = {"type": "object", "properties": {}, **spec.arguments}
        answer = {"type": "object", **spec.result}
        operation = _operation(method, spec.id, spec.description, arguments, answer) | {"x-role": spec.role}
        paths[path] = {method.lower(): operation}
    return own | {"paths": own["paths"] | paths}


def _operation(method: str, name: str, about: str, arguments: Json, answer: Json) -> Json:
    result = {"description": "The result.", "content": {"application/json": {"schema": answer}}}
    operation: Json = {
        "operationId": f"{method.lower()}_{name.replace('.', '_')}",
        "tags": [name.partition(".")[0]],
        "summary": name.replace(".", " "),
        "description": about,
        "responses": {"200": result, "default": _REFUSED},
    }
    required = arguments.get("required", [])
    if method == "POST":
        body = {"required": bool(required), "content": {"application/json": {"schema": arguments}}}
        return operation | {"requestBody": body}
    parameters = [
        {"name": key, "in": "query", "required": key in required, "schema": _never_null(schema)}
        for key, schema in arguments["properties"].items()
    ]
    return operation | {"parameters": parameters}


def _never_null(schema: Json) -> Json:
    """A query says nothing by leaving the key out."""
    choices = [variant for variant in schema.get("anyOf", ()) if variant != {"type": "null"}]
    return choices[0] if len(choices) == 1 else schema


def _arguments(name: str) -> Json:
    hints = typing.get_type_hints(OPERATIONS[name].function)
    _hub, *parameters = inspect.signature(OPERATIONS[name].function).parameters.values()
    fields: dict[str, Any] = {
        parameter.name: (hints[parameter.name], ... if parameter.default is parameter.empty else parameter.default)
        for parameter in parameters
        if parameter.name not in IMPLICIT
    }
    model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
    return dict(model.model_json_schema(ref_template=_REFERENCE))


def _results(names: Iterable[str]) -> Json:
    """One schema with a property for each operation, so that they share their definitions."""
    fields: dict[str, Any] = {name: (typing.get_type_hints(OPERATIONS[name].function)["return"], ...) for name in names}
    model = create_model("Results", __config__=ConfigDict(use_attribute_docstrings=True), **fields)
    return dict(model.model_json_schema(ref_template=_REFERENCE, mode="serialization"))
