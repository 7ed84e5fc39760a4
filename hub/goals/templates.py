"""From a plugin's template and its parameters to the keys of an ordinary goal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from engine_sdk import AutonomyContextV1, CompiledGoal, ContractError, GoalCandidate, GoalTemplateSpecV1
from hub.errors import Cause, Refusal
from hub.goals.files import BESIDE_A_TEMPLATE, ParsedGoal, parse_goal
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Registry
from hub.plugins.schemas import Schema
from hub.words import fold, parse_duration, parse_time_of_day, suggestion
from hub.world.lookup import path_of

OWNERS_KEYS = ("allow", "expires", "for_each", "learn", "template", "with")  # no plugin grants itself anything
_READERS: Mapping[str, Callable[[str], object]] = {
    **dict.fromkeys(("device", "reading", "area"), lambda name: ".".join(path_of(name))),
    "duration": parse_duration,
    "time-of-day": parse_time_of_day,
}


@dataclass(frozen=True)
class TemplateExpansion:
    parsed: ParsedGoal
    spec: GoalTemplateSpecV1
    parameters: Mapping[str, Any]
    compiled: CompiledGoal


def checked_parameters(parsed: ParsedGoal, specs: Mapping[str, GoalTemplateSpecV1]) -> dict[str, Any]:
    """Return a template goal's parameters with the schema's defaults added, or refuse them."""
    id = parsed.text.template or ""
    if id not in specs:
        cause = f"no plugin that is turned on has the template {id!r}{suggestion(id, specs)}"
        raise Refusal(Cause.UNKNOWN_NAME, parsed.fault("template", cause))
    schema = specs[id].parameter_schema
    given = parsed.text.parameters or {}
    known = schema.get("properties", {})
    if known and (unknown := [key for key in given if key not in known]):
        causes = (f"unknown key {key!r}{suggestion(key, known)}" for key in unknown)
        raise Refusal(Cause.INVALID_FILE, *(parsed.fault("with", cause) for cause in causes))
    parameters = {
        key: schema_of_key["default"] for key, schema_of_key in known.items() if "default" in schema_of_key
    } | given
    if fault := Schema(schema).fault(parameters):
        raise Refusal(Cause.INVALID_FILE, parsed.fault("with", fault.message.removeprefix("data").lstrip(". ")))
    try:
        return dict(_understood(parameters, schema))
    except ValueError as error:
        raise Refusal(Cause.INVALID_FILE, parsed.fault("with", str(error))) from None


def _understood(value: Any, schema: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _understood(member, schema.get("properties", {}).get(key, {})) for key, member in value.items()}
    if isinstance(value, list):
        return [_understood(member, schema.get("items", {})) for member in value]
    read = _READERS.get(schema.get("format", ""))
    return read(value) if read and isinstance(value, str) else value


def expand(parsed: ParsedGoal, registry: Registry, context: AutonomyContextV1 | None) -> TemplateExpansion:
    specs = {id: spec for id, (_, spec) in registry.declared("goal_templates").items()}
    parameters = checked_parameters(parsed, specs)
    found = registry.template(parsed.text.template or "")
    assert found  # a plugin with a template that nothing compiles is never loaded
    hosted, spec, compiler = found
    try:
        compiled = hosted.call(compiler.compile, spec, GoalCandidate(spec.id, parameters), context)
        keys = checked_keys(compiled, spec.goal_schema)
        if spec.mode not in keys:
            raise ContractError(f"the template must give {spec.mode}, as its manifest says")
        own = {key: value for key, value in parsed.text if key in BESIDE_A_TEMPLATE & parsed.text.model_fields_set}
        text = parse_goal(parsed.id, keys, spec.id).text.model_copy(update=own)
    except (ContractError, PluginFault, Refusal) as fault:
        raise Refusal(Cause.INVALID_FILE, parsed.fault("with", str(fault))) from None
    return TemplateExpansion(replace(parsed, text=text, blamed="with"), spec, parameters, compiled)


def checked_keys(compiled: object, schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the keys of a compiled goal. Raises `ContractError` unless a plugin may write such a goal."""
    if not isinstance(compiled, CompiledGoal) or not isinstance(compiled.keys, Mapping):
        raise ContractError("the plugin's compiler gave no goal")
    if taken := [key for key in compiled.keys if not isinstance(key, str) or fold(key) in OWNERS_KEYS]:
        raise ContractError(f"a plugin may not write the key {taken[0]}")
    if fault := Schema(schema).fault(compiled.keys):
        raise ContractError(f"the compiled goal does not fit its goal_schema: {fault.message}")
    return compiled.keys
