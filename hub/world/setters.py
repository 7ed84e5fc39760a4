"""How a command reaches a house value.

Conditions read a value as a property of the one entity `house`. Mandates, claims and holds go by entity, so each
value that may be set also gets an entity of its own, its setter, whose one property shows the same value.
"""

from dataclasses import replace

from engine_sdk import Device, EntityV1, PropertySpec, ReadingKey
from hub.world.names import HOUSE

OWN_TARGET = "engine.hub"
FAMILY = "hub.value"
VALUE = "value"
SETTER = "house:"


def setter(name: str, spec: PropertySpec) -> EntityV1:
    # `drifts`: the hub knows who sets a value, and must not guess that a schedule was a person.
    shown = replace(spec, tolerance=(spec.step or 2e-6) / 2, drifts=True)
    return EntityV1(
        SETTER + name, OWN_TARGET, "house_value", name, {VALUE: shown}, (FAMILY,), Device(HOUSE, HOUSE), silent_after=0
    )


def as_read(key: ReadingKey) -> ReadingKey:
    """The key by which conditions read what this one stands for."""
    return (HOUSE, key[0].removeprefix(SETTER)) if key[0].startswith(SETTER) and key[1] == VALUE else key
