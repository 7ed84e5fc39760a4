"""A form for a JSON Schema's properties. What has no input of its own is typed as TOML."""

import tomllib

from multidict import MultiDict

from hub.control.hub import Json
from hub.errors import Cause, Refusal

_PREFIX = "with-"


def fields(schema: Json) -> list[Json]:
    return [
        {
            "name": f"{_PREFIX}{key}",
            "label": spec.get("title") or key.replace("_", " ").capitalize(),
            "about": spec.get("description"),
            "kind": _kind(spec),
            "format": spec.get("format") or spec.get("items", {}).get("format"),
            "options": spec.get("enum") or spec.get("items", {}).get("enum"),
            "default": spec.get("default"),
            "required": key in schema.get("required", ()),
        }
        for key, spec in schema.get("properties", {}).items()
    ]


def values(schema: Json, form: MultiDict[str]) -> Json:
    """Read a schema's values from a form. Only their types are read; whether they fit is judged with the goal."""
    found: Json = {}
    for key, spec in schema.get("properties", {}).items():
        kind = _kind(spec)
        typed = form.get(f"{_PREFIX}{key}", "").strip()
        if kind == "boolean":
            found[key] = bool(typed)
        elif typed and kind == "choice":
            found[key] = next((option for option in spec["enum"] if str(option) == typed), typed)
        elif typed and kind == "several":
            found[key] = [option for option in spec["items"]["enum"] if str(option) in form.getall(f"{_PREFIX}{key}")]
        elif typed and kind == "list":
            found[key] = [item.strip() for item in typed.split(",") if item.strip()]
        elif typed:
            found[key] = typed if kind == "text" else _parsed(key, typed, kind)
    return found


def _kind(schema: Json) -> str:
    if "enum" in schema:
        return "choice"
    if "enum" in schema.get("items", {}):
        return "several"
    if schema.get("type") == "array" and schema.get("items", {}).get("type") == "string":
        return "list"
    kinds = {"string": "text", "boolean": "boolean", "number": "number", "integer": "number"}
    return kinds.get(str(schema.get("type")), "toml")


def _parsed(key: str, typed: str, kind: str) -> object:
    try:
        if kind == "number":
            return int(number) if (number := float(typed)).is_integer() else number
        return tomllib.loads(f"value = {typed}")["value"]
    except (ValueError, RecursionError):
        wanted = "a number" if kind == "number" else "a TOML value"
        raise Refusal(Cause.INVALID_VALUE, f"{key}: {typed[:80]!r} is not {wanted}") from None
