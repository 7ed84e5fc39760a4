"""From a name as the owner typed it to the entities and readings it stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from engine_sdk import AVAILABLE, EntityV1, PropertySpec, ReadingKey, Role
from hub.errors import Cause, Refusal
from hub.words import listing, slug, suggestion
from hub.world.layout import Layout, answers_to_device
from hub.world.names import AREA, HOUSE, PLUGINS, WHOLE_HOUSE, plugin_reading
from hub.world.people import PERSON, is_about_a_person
from hub.world.world import FLAG


@dataclass(frozen=True, slots=True)
class ResolvedReading:
    key: ReadingKey
    spec: PropertySpec
    negated: bool = False
    zero_unless: str = ""


@dataclass(frozen=True, slots=True)
class Members:
    """One reading of each member of a group."""

    readings: tuple[ResolvedReading, ...]


def path_of(name: str) -> list[str]:
    return [slug(part) for part in name.split(".")]


def find_place(layout: Layout, name: str) -> str:
    """The id of a device or area that exists now."""
    found = layout.names.find(name)
    if found is None or not (found in layout.devices or found in layout.residents):
        nearest = suggestion(name, layout.names_near(name))
        raise _unknown(f"{name!r} is {'not here now' if found else 'no device or area'}{nearest}")
    return found


def find_entities(layout: Layout, path: Sequence[str]) -> list[EntityV1]:
    """A device's entities, one part of a device, or the members of a group of an area or of the house."""
    place = find_place(layout, path[0])
    if place == HOUSE and len(path) > 1:
        place = WHOLE_HOUSE
    if len(path) > 2:
        raise _unknown(f"{'.'.join(path)!r} is a reading; name a device, a part of one, or a group")
    if place.startswith(AREA):
        groups = layout.area(place).groups
        if len(path) == 1 or path[1] not in groups:
            present = [name for name, group in groups.items() if group.members]
            offered = groups if len(path) > 1 else present[:1] or groups
            nearest = suggestion(".".join(path), (f"{path[0]}.{name}" for name in offered))
            owner = "the house" if place == WHOLE_HOUSE else f"the area {path[0]}"
            raise _unknown(f"{'.'.join(path)!r} is not a group of {owner}{nearest}")
        if not groups[path[1]].members:
            near = layout.names_near(path[0], areas_only=True)
            others = (f"{name}.{path[1]}" for name in near if _has(layout, find_place(layout, name), path[1]))
            raise _unknown(f"the group {'.'.join(path)} is empty{suggestion('.'.join(path), others)}")
        return [layout.entities[id] for id in groups[path[1]].members]
    if len(path) == 1:
        return layout.parts(place)
    parts = layout.part_names(place)
    if path[1] not in parts:
        raise _unknown(f"{path[0]} has no part {path[1]!r}{suggestion(path[1], parts)}")
    return [parts[path[1]]]


def find_movable(layout: Layout, path: Sequence[str]) -> list[EntityV1]:
    """As `find_entities`, but a bare device name stands for its main parts alone."""
    found = find_entities(layout, path)
    return found if len(path) > 1 else [entity for entity in found if answers_to_device(entity)]


def names_the_part(layout: Layout, path: Sequence[str], entity: EntityV1) -> bool:
    """Whether a reading's name spells out the part, as `valve.boost.on` and `plug.countdown` do."""
    return len(path) == 3 or path[-1] not in readings_of(layout, entity)


def no_main_part(layout: Layout, path: Sequence[str], capabilities: Callable[[EntityV1], object]) -> str:
    """Why nothing moves by this name, and which settings could be named instead."""
    name = ".".join(path)
    settings = [
        layout.full_name(part) for part in find_entities(layout, path) if part.diagnostic and capabilities(part)
    ]
    if len(path) == 1 and settings:
        return f"{name} has no main part that can be moved; to move a setting, name it: {listing(settings, 10)}"
    return f"{name} is read-only: nothing in it can be moved"


def find_reading(layout: Layout, path: Sequence[str]) -> ResolvedReading | Members:
    found = _find_reading(layout, path)
    if isinstance(found, ResolvedReading) and found.key[1] != AVAILABLE:
        entity = layout.entities.get(found.key[0])
        if entity and entity.role is Role.SECRET:
            raise Refusal(Cause.NOT_PERMITTED, f"{layout.full_name(entity)} is a secret, so the hub does not read it")
    return found


def _find_reading(layout: Layout, path: Sequence[str]) -> ResolvedReading | Members:
    if declared := layout.declared_names.readings.get(".".join(path)):
        return ResolvedReading(*declared)
    if path[0] == PERSON and layout.names.find(PERSON) is None:
        name = ".".join(path)
        people = filter(is_about_a_person, layout.declared_names.readings)
        raise _unknown(f"{name!r} is not a reading{suggestion(name, people) or '; no [person.NAME] is declared'}")
    if path[0] == PLUGINS and (plugin := _of_plugin(layout, path)):
        return plugin
    place = find_place(layout, path[0])
    if place == HOUSE and len(path) == 2:
        return ResolvedReading((HOUSE, path[1]), FLAG)
    if place == HOUSE and len(path) == 3:
        place = WHOLE_HOUSE
    if place.startswith(AREA) and (derived := _of_area(layout, place, path)):
        return derived
    if len(path) == 3:
        entities = find_entities(layout, path[:2])
        if not place.startswith(AREA):
            return _of_device(layout, entities, path)
        if found := [reading for entity in entities if (reading := readings_of(layout, entity).get(path[2]))]:
            return Members(tuple(found))
        raise _no_reading(path, [name for entity in entities for name in readings_of(layout, entity)])
    if len(path) == 2 and not place.startswith(AREA):
        return _of_device(layout, layout.parts(place), path)
    if len(path) == 2 and (on_devices := _on_devices_in(layout, place, path[1])):
        raise _unknown(f"an area has no {path[1]} of its own; name a device in it: {listing(on_devices, 5)}")
    raise _no_reading([path[0], ".".join(path[1:])], _offered(layout, place))


def readings_of(layout: Layout, entity: EntityV1) -> dict[str, ResolvedReading]:
    """Every word by which one of the entity's readings can be named."""
    own = {slug(name): ResolvedReading((entity.id, name), spec) for name, spec in entity.properties.items()}
    aliases = {
        name: ResolvedReading(
            (entity.id, alias.property), entity.properties[alias.property], alias.negated, alias.zero_unless
        )
        for name, alias in layout.aliases(entity).items()
        if alias.property in entity.properties
    }
    meant = {name: alias for name, alias in aliases.items() if name not in own or alias.key == own[name].key}
    return own | meant | _availability(entity)


def _availability(entity: EntityV1) -> dict[str, ResolvedReading]:
    return {AVAILABLE: ResolvedReading((entity.id, AVAILABLE), FLAG)}


def _of_plugin(layout: Layout, path: Sequence[str]) -> ResolvedReading | None:
    """`hub.mqtt.available`, unless a device or area that is called hub has a better claim to the name."""
    namesake = layout.names.find(PLUGINS)
    if len(path) == 3 and path[1] in layout.plugins and path[2] == AVAILABLE:
        return (
            None
            if path[1] in layout.part_names(namesake or "")
            else ResolvedReading((HOUSE, plugin_reading(path[1])), FLAG)
        )
    if namesake is None:
        raise _no_reading([PLUGINS, ".".join(path[1:])], [f"{plugin}.{AVAILABLE}" for plugin in layout.plugins])
    return None


def _of_area(layout: Layout, place: str, path: Sequence[str]) -> ResolvedReading | None:
    """A reading that the area derives from its devices, such as `temperature` or `windows.open`."""
    area = layout.area(place)
    name = ".".join(path[1:])
    alias = layout.aliases(area.entity).get(name)
    derived = area.derived.get(alias.property if alias else name)
    if derived is None:
        return None
    if not derived.members:
        raise _unknown(f"no device in {path[0]} gives {name}; {derived.advice or 'assign one to that area'}")
    return ResolvedReading((place, derived.property), derived.spec, bool(alias and alias.negated))


def _of_device(layout: Layout, entities: Sequence[EntityV1], path: Sequence[str]) -> ResolvedReading:
    name = path[-1]
    having = [entity for entity in entities if name in readings_of(layout, entity)]
    having = [
        entity for entity in having if not (entity.diagnostic and layout.declared[entity.id].diagnostic)
    ] or having
    having = [entity for entity in having if not entity.name] or having
    having = [entity for entity in having if not entity.diagnostic] or having
    if name == "temperature":  # a thermostat's own reading is often announced once more, as a sensor
        having = [entity for entity in having if entity.families and not entity.name] or having
    if len(having) == 1 or (having and name == AVAILABLE):
        return readings_of(layout, having[0])[name]
    place = find_place(layout, path[0])
    parts = layout.part_names(place)
    if having:
        choices = ", ".join(f"{path[0]}.{part}.{name}" for part, entity in parts.items() if entity in having)
        raise _unknown(f"{path[0]} has several readings {name!r}; name one: {choices}")
    if len(path) == 2 and name in parts and len(parts[name].properties) == 1:
        [(only, spec)] = parts[name].properties.items()
        return ResolvedReading((parts[name].id, only), spec)
    valid = _offered(layout, place) if len(path) == 2 else list(readings_of(layout, entities[0]))
    raise _no_reading(path, valid)


def _on_devices_in(layout: Layout, area: str, name: str) -> list[str]:
    """How a condition names this property of each device in the area that has it."""
    parts = (part for device in layout.residents.get(area, ()) for part in layout.main_parts(device))
    return [layout.reading_name((part.id, name)) for part in parts if name in part.properties]


def _offered(layout: Layout, place: str) -> list[str]:
    if place.startswith(AREA):
        area = layout.area(place)
        members = ((name, layout.entities[id]) for name, group in area.groups.items() for id in group.members)
        return [*area.derived, *(f"{name}.{word}" for name, entity in members for word in readings_of(layout, entity))]
    words = ((part, word) for part, entity in layout.part_names(place).items() for word in readings_of(layout, entity))
    return [name for part, word in words for name in (word, f"{part}.{word}")]


def _has(layout: Layout, area: str, group: str) -> bool:
    found = layout.area(area).groups.get(group)
    return bool(found and found.members)


def _no_reading(path: Sequence[str], valid: Sequence[str]) -> Refusal:
    owner = ".".join(path[:-1])
    name = f"{owner}.{path[-1]}".rstrip(".")
    return _unknown(f"{name!r} is not a reading{suggestion(name, (f'{owner}.{name}' for name in valid))}")


def _unknown(detail: str) -> Refusal:
    return Refusal(Cause.UNKNOWN_NAME, detail)
