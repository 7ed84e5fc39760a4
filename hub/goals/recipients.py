"""Whom a goal's `to` names: people, and devices that can speak."""

from collections.abc import Sequence
from typing import NamedTuple

from engine_sdk import EntityV1
from hub.errors import Cause, Refusal
from hub.goals.binding import Binder
from hub.plugins.registry import Capability, Registry
from hub.world.layout import Layout
from hub.world.lookup import find_entities
from hub.world.names import AREA

SAY = "say"
"""A family that takes this parameter speaks."""


class Recipients(NamedTuple):
    people: tuple[str, ...]
    speakers: tuple[str, ...]


def speech_of(entity: EntityV1, registry: Registry) -> Capability | None:
    speaking = (
        capability
        for capability in registry.capabilities(entity)
        if SAY in capability.spec.input_schema.get("properties", ())
    )
    return next(speaking, None)


def bind_recipients(names: Sequence[str], binder: Binder, registry: Registry) -> Recipients:
    """Resolve the names in `to` to people and speakers.

    A declared person goes before a device or area of that name. Any other name is taken for a person's too.
    """
    people: dict[str, None] = {}
    speakers: dict[str, None] = {}
    for name in names:
        path = binder.path(name)
        if path[0] == "person" and len(path) == 2 and not binder.layout.names.find("person"):
            people[path[1]] = None
        elif len(path) == 1 and (_is_declared(name, binder.layout) or not binder.layout.names.find(path[0])):
            people[name] = None
        elif found := [entity.id for entity in _entities(binder.layout, path) if speech_of(entity, registry)]:
            speakers |= dict.fromkeys(found)
        else:
            cause = f"nothing in {'.'.join(path)} can speak; if you mean a person, write person.{path[0]}"
            raise Refusal(Cause.UNKNOWN_NAME, cause)
    return Recipients(tuple(people), tuple(speakers))


def _is_declared(person: str, layout: Layout) -> bool:
    name = f"person.{person}.home"
    return name in layout.declared_names.readings or name in layout.declared_names.conditions


def _entities(layout: Layout, path: Sequence[str]) -> list[EntityV1]:
    place = layout.names.find(path[0]) or ""
    if len(path) == 1 and place.startswith(AREA):
        return [part for device in sorted(layout.residents.get(place, ())) for part in layout.parts(device)]
    return find_entities(layout, path)
