"""How a home's devices must be handled, and which aims protect the house."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engine_sdk import Aim, EntityV1, GoalSpecV2, Handling, PropertySpec, ReadingKey, Safeguard
from engine_sdk.roles import kind_of
from integrations.home.direction import caveats_of, is_power_limit
from integrations.home.kinds import KINDS
from integrations.home.openings import DOOR, contact_of
from integrations.home.thermostats import rest_without_off

FROST_CELSIUS = 10
_HANDLING = {family: kind.handling for family, kind in KINDS.items() if kind.handling}
_OPENS = {
    "anyOf": [
        {"required": ["on"], "properties": {"on": {"const": True}}},
        {"required": ["open"], "properties": {"open": {"const": True}}},
        {"required": ["position"], "properties": {"position": {"exclusiveMinimum": 0}}},
    ]
}
# What the owner can say that a plain switch or cover is: its entity type, and the family that it then behaves like.
_STANDS_FOR = {"valve": ("valve", "home.valve"), "garage": ("cover", "home.gate")}


def stands_for(entity: EntityV1) -> tuple[str, str] | None:
    plain = "home.switch" in entity.families or "home.cover" in entity.families
    return _STANDS_FOR.get(entity.attributes.get("does", "")) if plain and not entity.diagnostic else None


def _door_reading(part: EntityV1, lock: EntityV1) -> str | None:
    """A contact of no stated class is a door if it is built into the lock."""
    if (contact := contact_of(part)) is None:
        return None
    kind, name = contact
    built_in = part.device is not None and part.device == lock.device
    return name if kind == DOOR or (built_in and kind is None) else None


class HomeSafety:
    """The `SafetyRules` of a home."""

    def refine(self, entity: EntityV1) -> EntityV1 | None:
        if "home.climate" in entity.families and entity.rest is None and (rest := rest_without_off(entity)):
            return replace(entity, rest=rest)
        if (kind := stands_for(entity)) is None:
            return None
        entity_type, family = kind
        if family == "home.gate":
            return replace(entity, entity_type=entity_type, high_risk=_OPENS)
        return replace(entity, entity_type=entity_type, rest=None if "on" in entity.properties else {"open": False})

    def caveats(
        self, goal: GoalSpecV2, aim: Aim, spec: PropertySpec, entities: Sequence[EntityV1]
    ) -> Mapping[str, str]:
        return caveats_of(goal, aim, spec, entities)

    def handling(self, entity: EntityV1) -> Handling | None:
        if kind := stands_for(entity):
            return replace(_HANDLING[kind[1]], travels="on" if "on" in entity.properties else "open")
        if kind_of(entity) == "siren":
            return _HANDLING["home.siren"]
        if "home.switch" in entity.families and entity.attributes.get("does") == "light":
            return Handling()  # a lamp on a relay: harmless if left on, but its relay has no wall switch
        return next((_HANDLING[family] for family in entity.families if family in _HANDLING), None)

    def interlocks(self, entity: EntityV1, neighbours: Sequence[EntityV1]) -> Sequence[ReadingKey]:
        """A bolt that is thrown while its door is open keeps the door from closing."""
        if "home.lock" not in entity.families:
            return []
        return [(neighbour.id, name) for neighbour in neighbours if (name := _door_reading(neighbour, entity))]

    def safeguard(self, aim: Aim, spec: PropertySpec) -> Safeguard | None:
        if is_power_limit(aim, spec):
            return Safeguard.LIMIT
        # A strict bound is a hair above its number.
        frost = spec.unit == "°C" and aim.low is not None and round(aim.low, 6) <= FROST_CELSIUS
        return Safeguard.FLOOR if frost else None
