"""From the words of `devices set` to a capability's parameters: `on`, `close`, `brightness=40`, `mode heat`."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine_sdk import Alias, EntityV1
from hub.errors import Cause, Refusal
from hub.goals.literals import parse_colour
from hub.goals.recipients import SAY
from hub.plugins.registry import Capability
from hub.words import fold, listing

_TRUTHS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_DEGREES = re.compile(r"(?P<number>[^°]{1,40}?)°?(?P<scale>[CcFf])")


def parameters_for(
    words: Sequence[str], entity: EntityV1, capability: Capability, aliases: Mapping[str, Alias]
) -> dict[str, Any]:
    schemas = accepted(entity, capability)
    switches = {name: (name, True) for name, schema in schemas.items() if _is_boolean(schema)}
    switches |= {
        word: (alias.property, not alias.negated) for word, alias in aliases.items() if alias.property in switches
    }
    parameters: dict[str, Any] = {}
    for word, typed in _pairs(words, schemas.keys() | switches.keys(), switches):
        # A state is also asked for by its verb: `close` for `closed`.
        verb = next((form for form in (word, f"{word}d", f"{word}ed") if form in switches), None)
        if verb:
            name, value = switches[verb]
            parameters[name] = value == _truth(verb, "true" if typed is None else typed)
        elif word in schemas and typed is not None:
            parameters[word] = _value(word, typed, schemas[word], entity)
        elif len(schemas) == len(words) == 1 and not switches and word not in schemas and SAY not in schemas:
            [(name, schema)] = schemas.items()
            parameters[name] = _value(name, words[0], schema, entity)
        else:
            valid = [*switches, *(f"{name}=VALUE" for name in schemas if name not in switches)]
            raise Refusal(Cause.INVALID_VALUE, f"it takes {listing(valid, 20)}, not {' '.join(words)[:80]!r}")
    return parameters


def accepted(entity: EntityV1, capability: Capability) -> dict[str, Mapping[str, Any]]:
    """The schema of each of the family's parameters that this entity has."""
    spec = capability.spec
    lacking = {name for name in spec.effect_measurements if name not in entity.properties} | {spec.timer_parameter}
    schemas: dict[str, Any] = capability.effect_schema.definition.get("properties", {})
    # What only takes orders, as a button does, has no property to show for them.
    return {name: schema for name, schema in schemas.items() if name not in lacking or len(schemas) == 1}


def _pairs(words: Sequence[str], names: set[str], switches: Mapping[str, object]) -> Iterator[tuple[str, str | None]]:
    rest = list(words)
    while rest:
        typed, equals, value = rest.pop(0).partition("=")
        word = fold(typed)
        follows = rest and word in names and (word not in switches or fold(rest[0]) in ("true", "false"))
        yield word, value if equals else rest.pop(0) if follows else None


def _is_boolean(schema: Mapping[str, Any]) -> bool:
    return schema.get("type") == "boolean" or schema.get("const") is True


def _truth(name: str, typed: str) -> bool:
    if fold(typed) not in _TRUTHS:
        raise Refusal(Cause.INVALID_VALUE, f"{name} is true or false, not {typed[:80]!r}")
    return _TRUTHS[fold(typed)]


def _number(typed: str, unit: str) -> float:
    """Parse a number that may end in its unit. A temperature may be in either scale."""
    if unit == "°C" and (degrees := _DEGREES.fullmatch(typed)):
        number = float(degrees["number"])
        return round((number - 32) / 1.8, 2) if degrees["scale"] in "Ff" else number
    return float(typed.removesuffix(unit))


def _value(name: str, typed: str, schema: Mapping[str, Any], entity: EntityV1) -> object:
    spec = entity.properties.get(name)
    if schema.get("type") in ("number", "integer"):
        try:
            number = _number(typed.strip(), spec.unit or "" if spec else "")
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise Refusal(Cause.INVALID_VALUE, f"{name} is a number, written with a point, not {typed[:80]!r}")
        return int(number) if number.is_integer() else number
    if name == "color" and entity.entity_type == "light":
        try:
            return parse_colour(typed)
        except ValueError as error:
            raise Refusal(Cause.INVALID_VALUE, str(error)) from None
    options = [str(option) for option in schema.get("enum") or (spec.options if spec else ())]
    if not options or typed in options:
        return typed.lower() if "pattern" in schema else typed
    for option in (option for option in options if fold(option) == fold(typed)):
        return option
    raise Refusal(Cause.INVALID_VALUE, f"{name} is one of {listing(options, 20)}, not {typed[:80]!r}")
