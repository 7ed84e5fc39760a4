"""The words of a home: opposites, what an area derives from its devices, and its groups."""

from collections.abc import Sequence

from engine_sdk import Alias, Combination, DerivedReading, EntityV1, Group, PropertySpec
from engine_sdk.properties import BOOLEAN, quantity
from engine_sdk.roles import is_load, kind_of, words_of
from integrations.home.kinds import KINDS
from integrations.home.openings import DOOR, WINDOW, contact_of
from integrations.home.remotes import HomeRemotes
from integrations.home.safety import HomeSafety, stands_for

_OPPOSITES = {"on": "off", "open": "closed", "locked": "unlocked"}
_OPENINGS = ("door", "window", "opening", "garage_door")
_LEVELS = ("brightness", "speed")
_DERIVED: dict[str, tuple[PropertySpec, Combination, tuple[str, ...]]] = {
    "occupancy": (BOOLEAN, Combination.ANY, ("occupancy", "motion", "presence")),
    "illuminance": (quantity("illuminance"), Combination.MEAN, ("illuminance",)),
    "temperature": (quantity("temperature"), Combination.MEAN, ("temperature",)),
    "humidity": (quantity("humidity"), Combination.MEAN, ("humidity",)),
    "power": (quantity("power"), Combination.SUM, ("power",)),
}
_GROUPS = {kind.group: kind.entity_type for kind in KINDS.values() if kind.group}
_CLIMATE = ("temperature", "humidity")
_OTHER_JOBS = frozenset({*_OPENINGS, "open", "motion", "occupancy", "presence", "vibration"})
_POORLY_PLACED = frozenset({"carbon_monoxide", "gas", "moisture", "smoke"})
_ELSEWHERE = frozenset({"boiler", "floor", "flow", "outdoor", "outside", "pipe", "return", "soil", "tank", "water"})


class HomeVocabulary(HomeSafety, HomeRemotes):
    """Gives a home's entities their other names, and each area its readings and groups."""

    id = "home.vocabulary"
    plugin_id = "engine.home"

    def aliases(self, entity: EntityV1) -> Sequence[Alias]:
        aliases = [Alias(word, name, negated=True) for name, word in _OPPOSITES.items() if name in entity.properties]
        for name in (name for name in _OPENINGS if name in entity.properties):
            aliases += (Alias("open", name), Alias("closed", name, negated=True))
        if "on" in entity.properties and stands_for(entity):
            aliases += (Alias("open", "on"), Alias("closed", "on", negated=True))
        if entity.entity_type == "binary_sensor" and "battery" in entity.properties:
            aliases.append(Alias("battery_low", "battery"))
        if entity.entity_type == "area":
            aliases += (Alias(f"{kind}s.closed", f"{kind}s.open", negated=True) for kind in (WINDOW, DOOR))
        if "on" in entity.properties:
            aliases += (Alias(name, name, zero_unless="on") for name in _LEVELS if name in entity.properties)
        return aliases

    def derive(self, members: Sequence[EntityV1]) -> Sequence[DerivedReading]:
        measured = [
            DerivedReading(name, spec, combination, _sources(members, spec, properties))
            for name, (spec, combination, properties) in _DERIVED.items()
        ]
        return [*measured, _any_open(members, WINDOW), _any_open(members, DOOR)]

    def groups(self, members: Sequence[EntityV1]) -> Sequence[Group]:
        # The switch of a thermostat or of a garage door's opener belongs to that, and is no switch of the room.
        machines = {
            member.device for member in members if member.entity_type == "climate" or "garage_door" in member.properties
        }
        ids_by_kind: dict[str, list[str]] = {}
        for member in members:
            kind = _kind(member)
            if not (kind == "switch" and member.device and member.device in machines):
                ids_by_kind.setdefault(kind, []).append(member.id)
        return [Group(name, tuple(ids_by_kind.get(kind, ()))) for name, kind in _GROUPS.items()]


def _any_open(members: Sequence[EntityV1], kind: str) -> DerivedReading:
    contacts = tuple((member.id, found[1]) for member in members if (found := contact_of(member)) and found[0] == kind)
    advice = f'to count a contact sensor as one, give it does = "{kind}" under [devices]'
    return DerivedReading(f"{kind}s.open", BOOLEAN, Combination.ANY, contacts, advice)


def _sources(members: Sequence[EntityV1], spec: PropertySpec, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    sources = [
        (entity, name)
        for entity in members
        for name in names
        if (own := entity.properties.get(name)) and own.kind is spec.kind and own.unit == spec.unit
    ]
    if names[0] in _CLIMATE and sources:
        sources = _best_placed(sources, members)
    return tuple((entity.id, name) for entity, name in sources)


def _best_placed(sources: Sequence[tuple[EntityV1, str]], members: Sequence[EntityV1]) -> list[tuple[EntityV1, str]]:
    """Return the sensors that say most about the room's air. The others count only in a room that has none of these."""
    parts: dict[object, list[EntityV1]] = {}
    for member in members:
        parts.setdefault(member.device or member.id, []).append(member)
    ranks = {device: _rank(siblings) for device, siblings in parts.items()}
    ranked = [
        ((not _ELSEWHERE.isdisjoint(words_of(entity.name)), ranks[entity.device or entity.id]), entity, name)
        for entity, name in sources
        if not any(kind_of(sibling) == "water_heater" for sibling in parts[entity.device or entity.id])
    ]
    best = min((rank for rank, _, _ in ranked), default=None)
    return [(entity, name) for rank, entity, name in ranked if rank == best]


def _rank(parts: Sequence[EntityV1]) -> int:
    """How well a device with these main parts measures its room. A thermometer, at 0, is best."""
    properties = {name for part in parts for name in part.properties}
    loads = {kind_of(part) for part in parts if part.families and (is_load(part) or kind_of(part) == "siren")}
    if "climate" in loads:
        return 3  # it may sit on the radiator
    if loads:
        return 4 if "power" in properties else 2  # a metering plug measures its own warmth
    if properties & _POORLY_PLACED:
        return 2
    return 1 if properties & _OTHER_JOBS else 0


def _kind(entity: EntityV1) -> str:
    return "light" if entity.entity_type == "switch" and entity.attributes.get("does") == "light" else kind_of(entity)
