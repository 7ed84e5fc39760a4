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
from pathlib import Path
from typing import Any, Literal, cast, get_args

from engine_sdk import EntityV1, Role
from hub.control.hub import Hub
from hub.control.results.authoring import FilledRecipe, RecipeInfo, RecipeList
from hub.errors import Cause, Refusal
from hub.goals.expansion import SCENE
from hub.goals.files import MAX_NAMES
from hub.words import fold, listing, parse_duration, parse_time_of_day, slug, spell, suggestion, titled
from hub.world.layout import OWN_TARGET, device_id
from hub.world.lookup import ResolvedReading, find_entities, find_reading, path_of, readings_of
from hub.world.names import HOUSE

MAX_TEXT = 100
NameKind = Literal["area", "areas", "device", "scene", "plugin"]
"""Slots that take only what the house has. `areas` takes several, with commas between them."""


@dataclass(frozen=True)
class RecipeSlot:
    """One field of a recipe's form."""

    kind: NameKind | Literal["number", "duration", "time", "action", "text", "word", "tracker"]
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
    among: str | None = None
    """As `SLOT.READING`, the reading whose options are suggested. A device may have more than it has announced."""
    unit: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    above: str | None = None
    """An earlier slot, whose number this one must exceed."""

    @property
    def is_name(self) -> bool:
        return self.kind in get_args(NameKind)

    @property
    def wanted(self) -> str:
        """What a house lacks if nothing fits."""
        what = "an area" if self.kind.startswith("area") else f"a {self.kind}"
        return f"{what} with {listing([re.sub('[._]', ' ', need) for need in self.needs])}" if self.needs else what


@dataclass(frozen=True)
class Recipe:
    """A goal file with holes, and the slots that fill them."""

    id: str
    group: str
    title: str
    summary: str
    slots: Mapping[str, RecipeSlot]
    text: str
    needs: Mapping[str, str] = field(default_factory=dict)
    """What the text reads apart from its slots, and in words what gives that."""
    declares: Mapping[str, str] = field(default_factory=dict)
    """By name, the keys of each house value that it shares with other goals. One that the house has is left out."""


@functools.cache
def cookbook() -> Mapping[str, Recipe]:
    tables = tomllib.loads((resources.files("hub.control.authoring") / "recipes.toml").read_text(encoding="utf-8"))
    return {
        id: Recipe(id, **table | {"slots": {name: _slot(slot) for name, slot in table.get("slots", {}).items()}})
        for id, table in tables.items()
    }


def _slot(table: Mapping[str, Any]) -> RecipeSlot:
    return RecipeSlot(**{**table, "needs": tuple(table.get("needs", ())), "types": tuple(table.get("types", ()))})


def _recipe(id: str) -> Recipe:
    if id not in cookbook():
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no recipe {id[:80]!r}{suggestion(id, cookbook())}")
    return cookbook()[id]


async def recipes(hub: Hub, recipe: str | None = None) -> RecipeList:
    """List all recipes, or one. A recipe is `possible` unless this house `lacks` something for it."""
    listed = []
    named = {id: readings_of(hub.layout, entity) for id, entity in hub.layout.entities.items()}
    known: dict[str, list[str]] = {}
    label = functools.cache(functools.partial(_label, hub))

    def choices_of(slot: RecipeSlot) -> list[str]:
        if (demand := repr((slot.kind, slot.needs, slot.moves, slot.types, slot.options))) not in known:
            known[demand] = sorted(_choices(hub, slot, named))
        return known[demand]

    for listed_recipe in [_recipe(recipe)] if recipe else cookbook().values():
        choices = {key: choices_of(slot) for key, slot in listed_recipe.slots.items() if slot.is_name}
        slots = {
            key: asdict(slot)
            | {
                "choices": choices.get(key),
                "labels": {name: label(slot.kind, name) for name in choices.get(key, ())},
                "suggestions": choices_of(slot) if slot.kind == "tracker" else _suggestions(hub, slot, choices),
            }
            for key, slot in listed_recipe.slots.items()
        }
        lacks = [words for name, words in listed_recipe.needs.items() if not _has(hub, name, named)]
        lacks += dict.fromkeys(listed_recipe.slots[key].wanted for key, names in choices.items() if not names)
        listed.append(cast(RecipeInfo, asdict(listed_recipe) | {"slots": slots, "lacks": lacks, "possible": not lacks}))
        await asyncio.sleep(0)  # the goals' turn
    return {"recipes": listed}


async def fill(hub: Hub, recipe: str, values: Mapping[str, str | float], name: str | None = None) -> FilledRecipe:
    """The text of a goal file, which is not activated. A refusal has a line for each slot that is wrong."""
    chosen = _recipe(recipe)
    faults = [f"{key[:80]}: no such slot{suggestion(key, chosen.slots)}" for key in values if key not in chosen.slots]
    filled: dict[str, str] = {}
    for key, slot in chosen.slots.items():
        try:
            filled[key] = _checked(hub, slot, values.get(key, "" if slot.is_name else slot.example), filled)
        except ValueError as error:
            faults.append(f"{key}: {error}")
    if faults:
        raise Refusal(Cause.INVALID_VALUE, *faults)
    places = [key for key, slot in chosen.slots.items() if slot.kind in ("area", "device", "plugin", "word")]
    id = fold(name or "") or fold(f"{filled[places[0]] if places else ''} {recipe}")
    for key in places:
        filled[f"{key}_label"] = _in_quotes(_label(hub, chosen.slots[key].kind, filled[key]))[1:-1]
        if f"${key}_at_rest" in chosen.text:
            filled[f"{key}_at_rest"] = _at_rest(hub, filled[key])
    scenes = list(dict.fromkeys(f"{SCENE}.{filled[key]}" for key, slot in chosen.slots.items() if slot.kind == "scene"))
    filled |= {"name": id, "scenes": _in_quotes(scenes), "scenes_reversed": _in_quotes(scenes[::-1])}
    body = string.Template(chosen.text if chosen.text.startswith("[") else f"[$name]\n{chosen.text}").substitute(filled)
    for shared, keys in chosen.declares.items():
        if not (active := hub.declarations.active.get(shared)) or Path(active.file).stem == id:
            body += f"\n[{shared}]\n{keys}\n"
    return {"name": id, "text": f"# {chosen.summary}\n" + re.sub(r"(?m)^\[[\w.]+\]$", _header, body)}


def _in_quotes(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _header(header: re.Match[str]) -> str:
    """TOML takes letters beyond ASCII only in quotes."""
    return re.sub(r"\w+", lambda word: word[0] if word[0].isascii() else _in_quotes(word[0]), header[0])


def _label(hub: Hub, kind: str, name: str) -> str:
    return titled(name) if kind in ("scene", "plugin", "word") else hub.layout.label_of_name(name)


def _has(hub: Hub, name: str, named: Mapping[str, Mapping[str, ResolvedReading]]) -> bool:
    if "." not in name:
        return any(name in readings for readings in named.values())
    if name in hub.layout.declared_names.conditions:
        return True
    try:
        found = find_reading(hub.layout, name.split("."))
    except Refusal:
        return False
    # Any word after `house.` is a flag, until it is declared.
    return (
        not (isinstance(found, ResolvedReading) and found.key[0] == HOUSE) or name in hub.layout.declared_names.readings
    )


def _suggestions(hub: Hub, slot: RecipeSlot, choices: Mapping[str, list[str]]) -> list[str]:
    key, _, reading = (slot.among or "").partition(".")
    options: set[str] = set()
    for name in choices.get(key, ()):
        with contextlib.suppress(Refusal):
            found = find_reading(hub.layout, [*name.split("."), reading])
            options.update(found.spec.options if isinstance(found, ResolvedReading) else ())
    return sorted(options)


def _at_rest(hub: Hub, name: str) -> str:
    """The condition that the device is stopped. For a thermostat that has no `off`, that is a setpoint."""
    entities = find_entities(hub.layout, name.split("."))
    entity = next(
        entity for entity in entities if "setpoint" in entity.properties and hub.registry.capabilities(entity)
    )
    rest = hub.registry.capabilities(entity)[0].rest
    own = {reading: _reading_of(hub, name, entity, reading) for reading in rest}
    return " and ".join(f"{own[reading]} == {json.dumps(value)}" for reading, value in rest.items())


def _reading_of(hub: Hub, name: str, entity: EntityV1, reading: str) -> str:
    """Return the reading's name by way of its device, or of its part if another part could be meant."""
    with contextlib.suppress(Refusal):
        found = find_reading(hub.layout, [*name.split("."), reading])
        if isinstance(found, ResolvedReading) and found.key == (entity.id, reading):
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


def _chosen(hub: Hub, slot: RecipeSlot, typed: str) -> str:
    if not typed:
        raise ValueError(f"choose {slot.wanted}")
    if slot.kind in ("scene", "plugin"):
        name = slug(typed.removeprefix(f"{SCENE}."))
        choices = list(_choices(hub, slot, {}))
    elif (place := hub.layout.names.find(typed.partition(".")[0])) and typed in _choices(hub, slot, {}, place):
        return typed
    else:
        choices = list(_choices(hub, slot, {}))
        name = _name_of(hub, typed, choices)
    if name not in choices:
        raise ValueError(f"{typed[:80]!r} is no {slot.wanted.partition(' ')[2]}{suggestion(name, choices)}")
    return name


def _checked(hub: Hub, slot: RecipeSlot, value: str | float, earlier: Mapping[str, str]) -> str:
    """The value as it may stand in the recipe's text."""
    as_typed = " ".join(str(value).split())
    typed = as_typed.lower()
    if slot.kind == "areas":
        return _in_quotes([_chosen(hub, slot, name.strip()) for name in dict.fromkeys(typed.split(",", MAX_NAMES))])
    if slot.is_name:
        return _chosen(hub, slot, typed)
    if slot.kind in ("action", "text", "word", "tracker"):
        if not (0 < len(typed) <= MAX_TEXT and typed.isprintable()) or re.search(r'["\\]', typed):
            raise ValueError(f"must be 1 to {MAX_TEXT} characters, with no double quote or backslash")
        if slot.kind == "text":
            return _in_quotes(repr(as_typed))[1:-1]
        if slot.kind == "word":
            return slug(typed)
        return typed if slot.kind == "action" and re.fullmatch(r"[a-z0-9_-]+", typed) else _in_quotes(typed)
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


def _choices(
    hub: Hub, slot: RecipeSlot, named: Mapping[str, Mapping[str, ResolvedReading]], place: str = ""
) -> Iterator[str]:
    """The names that fit the slot, in the whole house or of one device or area."""
    layout = hub.layout
    needs = slot.needs
    moves = slot.moves

    def found(name: str) -> list[object]:
        try:
            return [find_reading(layout, f"{name}.{need}".split(".")) for need in needs]
        except Refusal:
            return []

    if slot.kind == "scene":
        yield from hub.scenes.scenes
        return
    if slot.kind == "plugin":
        yield from layout.plugins
        return
    if slot.kind in ("area", "areas"):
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
        wanted: list[ResolvedReading | None] = [own.get(need) for need in needs]
        if all(wanted) and (not entity.diagnostic or (moves is None and entity.role is not Role.SECRET)):
            device = layout.names.of(device_id(entity))
            yield device if found(device) == wanted else layout.full_name(entity)
