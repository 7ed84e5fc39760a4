"""The words of a home: opposites, what an area derives from its devices, and its groups."""

from collections.abc import Sequence

from engine_sdk import Alias, Combination, DerivedReading, EntityV1, Group, PropertySpec
from engine_sdk.properties import BOOLEAN, quantity
from integrations.home.safety import HomeSafety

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
_GROUPS = {
    "lights": "light",
    "switches": "switch",
    "fans": "fan",
    "covers": "cover",
    "valves": "valve",
    "locks": "lock",
    "thermostats": "climate",
}


class HomeVocabulary(HomeSafety):
    id = "home.vocabulary"
    plugin_id = "engine.home"

    def aliases(self, entity: EntityV1) -> Sequence[Alias]:
        aliases = [Alias(word, name, negated=True) for name, word in _OPPOSITES.items() if name in entity.properties]
        for name in (name for name in _OPENINGS if name in entity.properties):
            aliases += (Alias("open", name), Alias("closed", name, negated=True))
        if "on" in entity.properties:
            aliases += (Alias(name, name, zero_unless="on") for name in _LEVELS if name in entity.properties)
        return aliases

    def derive(self, members: Sequence[EntityV1]) -> Sequence[DerivedReading]:
        return [
            DerivedReading(name, spec, combination, _sources(members, spec, properties))
            for name, (spec, combination, properties) in _DERIVED.items()
        ]

    def groups(self, members: Sequence[EntityV1]) -> Sequence[Group]:
        return [
            Group(name, tuple(each.id for each in members if _kind(each) == kind)) for name, kind in _GROUPS.items()
        ]


def _sources(members: Sequence[EntityV1], spec: PropertySpec, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    sources = [
        (entity, name)
        for entity in members
        for name in names
        if (own := entity.properties.get(name)) and own.kind is spec.kind and own.unit == spec.unit
    ]
    # A thermostat sits on its radiator, so its temperature counts only where there is no other.
    apart = [(entity, name) for entity, name in sources if entity.entity_type != "climate"]
    return tuple((entity.id, name) for entity, name in apart or sources)


def _kind(entity: EntityV1) -> str:
    return (
        "light" if entity.entity_type == "switch" and entity.attributes.get("does") == "light" else entity.entity_type
    )
