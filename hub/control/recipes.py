"""The cookbook as forms: which devices fit a recipe's slots, and the goal text that a choice gives."""

import asyncio
import contextlib
import functools
import json
import math
import re
import string
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from importlib import resources
from typing import Any, Literal

from engine_sdk import EntityV1, Role
from hub.control.hub import Hub, Json
from hub.errors import Cause, Refusal
from hub.words import fold, parse_duration, parse_time_of_day, slug, spell, suggestion
from hub.world.layout import OWN_TARGET, device_id
from hub.world.lookup import Named, find_entities, find_reading, path_of, readings_of


@dataclass(frozen=True)
class Slot:
    kind: Literal["area", "device", "number", "duration", "time"]
    label: str
    example: str | float
    """Also the default, unless it is a name."""
    needs: tuple[str, ...] = ()
    moves: bool | None = None
    """Whether the device must take commands, or must not."""
    types: tuple[str, ...] = ()
    """The entity types that fit, if not all do."""
    options: Mapping[str, list[str]] = field(default_factory=dict)
    """By reading, options of which a device that has the reading must offer one."""
    unit: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    above: str | None = None
    """An earlier slot, whose number this one must exceed."""

    @property
    def is_name(self) -> bool:
        return self.kind in ("area", "device")


@dataclass(frozen=True)
class Recipe:
    id: str
    title: str
    summary: str
    slots: Mapping[str, Slot]
    text: str


@functools.cache
def cookbook() -> Mapping[str, Recipe]:
    tables = tomllib.loads((resources.files("hub.control") / "recipes.toml").read_text(encoding="utf-8"))
    return {
        id: Recipe(id, **table | {"slots": {name: _slot(each) for name, each in table["slots"].items()}})
        for id, table in tables.items()
    }


def _slot(table: Mapping[str, Any]) -> Slot:
    return Slot(**{**table, "needs": tuple(table.get("needs", ())), "types": tuple(table.get("types", ()))})


async def recipes(hub: Hub) -> Json:
    """A recipe is `possible` if this house has something for each of its slots."""
    listed, named = [], {id: readings_of(hub.layout, each) for id, each in hub.layout.entities.items()}
    for recipe in cookbook().values():
        slots = {
            name: asdict(slot) | {"choices": sorted(_choices(hub, slot, named)) if slot.is_name else None}
            for name, slot in recipe.slots.items()
        }
        for slot in slots.values():
            slot["labels"] = {name: hub.layout.label_of_name(name) for name in slot["choices"] or ()}
        possible = all(each["choices"] != [] for each in slots.values())
        listed.append(asdict(recipe) | {"slots": slots, "possible": possible})
        await asyncio.sleep(0)  # the goals' turn
    return {"recipes": listed}


async def fill(hub: Hub, recipe: str, values: Mapping[str, str | float], name: str | None = None) -> Json:
    """The text of a goal file, which is not activated. A refusal has a line for each slot that is wrong."""
    if recipe not in cookbook():
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no recipe {recipe[:80]!r}{suggestion(recipe, cookbook())}")
    chosen = cookbook()[recipe]
    faults = [f"{key[:80]}: no such slot{suggestion(key, chosen.slots)}" for key in values if key not in chosen.slots]
    filled: dict[str, str] = {}
    for key, slot in chosen.slots.items():
        try:
            filled[key] = _checked(hub, slot, values.get(key, "" if slot.is_name else slot.example), filled)
        except ValueError as error:
            faults.append(f"{key}: {error}")
    if faults:
        raise Refusal(Cause.INVALID_VALUE, *faults)
    id = fold(name or "") or fold(f"{next(iter(filled.values()))} {recipe}")
    for key in (key for key, slot in chosen.slots.items() if slot.is_name):
        filled[f"{key}_label"] = json.dumps(hub.layout.label_of_name(filled[key]), ensure_ascii=False)[1:-1]
        if f"${key}_at_rest" in chosen.text:
            filled[f"{key}_at_rest"] = _at_rest(hub, filled[key])
    body = string.Template(f"[$name]\n{chosen.text}").substitute(filled, name=id)
    if not id.isascii():  # TOML takes other letters only in quotes
        body = re.sub(r"(?m)^\[(\w+)\]$", r'["\1"]', body)
    return {"name": id, "text": f"# {chosen.summary}\n{body}"}


def _at_rest(hub: Hub, name: str) -> str:
    """The condition that the device is stopped. For a thermostat that has no `off`, that is a setpoint."""
    entities = find_entities(hub.layout, name.split("."))
    entity = next(each for each in entities if "setpoint" in each.properties and hub.registry.capabilities(each))
    rest = hub.registry.capabilities(entity)[0].rest
    own = {each: _reading_of(hub, name, entity, each) for each in rest}
    return " and ".join(f"{own[each]} == {json.dumps(value)}" for each, value in rest.items())


def _reading_of(hub: Hub, name: str, entity: EntityV1, reading: str) -> str:
    """By the device's name, unless another of its parts could be meant."""
    with contextlib.suppress(Refusal):
        found = find_reading(hub.layout, [*name.split("."), reading])
        if isinstance(found, Named) and found.key == (entity.id, reading):
            return f"{name}.{reading}"
    return f"{hub.layout.full_name(entity)}.{reading}"


def _name_of(hub: Hub, typed: str, choices: Collection[str]) -> str:
    """Today's name for what was typed: a label, which may hold a full stop, or a name that it had before."""
    names = hub.layout.names
    for head, *rest in ([slug(typed)], path_of(typed)):
        if (id := names.find(head)) and (name := ".".join((names.of(id), *rest))) in choices:
            return name
    labelled = (name for name in choices if fold(hub.layout.label_of_name(name)) == fold(typed))
    return next(labelled, ".".join(path_of(typed)))


def _checked(hub: Hub, slot: Slot, value: str | float, earlier: Mapping[str, str]) -> str:
    """The value as it may stand in a condition."""
    typed = " ".join(str(value).lower().split())
    if slot.is_name:
        if (place := hub.layout.names.find(typed.partition(".")[0])) and typed in _choices(hub, slot, {}, place):
            return typed
        choices = list(_choices(hub, slot, {}))
        name = _name_of(hub, typed, choices)
        if name not in choices:
            needs = " and ".join(slot.needs)
            raise ValueError(f"{typed[:80]!r} is no {slot.kind} with {needs}{suggestion(name, choices)}")
        return name
    if slot.kind != "number":
        (parse_duration if slot.kind == "duration" else parse_time_of_day)(typed)
        return typed
    try:
        number = float(typed)
    except ValueError:
        number = math.nan
    if not (slot.minimum or 0) <= number <= (slot.maximum or math.inf):
        raise ValueError(f"must be a number from {spell(slot.minimum)} to {spell(slot.maximum)}")
    if slot.above and slot.above in earlier and number <= float(earlier[slot.above]):
        raise ValueError(f"must be more than {slot.above}")
    return spell(number)


def _choices(hub: Hub, slot: Slot, named: Mapping[str, Mapping[str, Named]], place: str = "") -> Iterator[str]:
    """The names that fit the slot, in the whole house or of one device or area."""
    layout, needs, moves = hub.layout, slot.needs, slot.moves

    def found(name: str) -> list[object]:
        try:
            return [find_reading(layout, f"{name}.{each}".split(".")) for each in needs]
        except Refusal:
            return []

    if slot.kind == "area":
        areas = layout.residents.keys() & {place} if place else layout.residents
        yield from (name for name in map(layout.names.of, areas) if found(name))
        return
    for entity in layout.parts(place) if place else layout.entities.values():
        if entity.target_id == OWN_TARGET or moves not in (None, bool(hub.registry.capabilities(entity))):
            continue
        if slot.types and entity.entity_type not in slot.types:
            continue
        offered = ((entity.properties.get(name), fitting) for name, fitting in slot.options.items())
        if any(spec and set(spec.options).isdisjoint(fitting) for spec, fitting in offered):
            continue
        own = named.get(entity.id) or readings_of(layout, entity)
        wanted: list[Named | None] = [own.get(each) for each in needs]
        if all(wanted) and (not entity.diagnostic or (moves is None and entity.role is not Role.SECRET)):
            device = layout.names.of(device_id(entity))
            yield device if found(device) == wanted else layout.full_name(entity)
