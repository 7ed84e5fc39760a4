"""Readings as the owner is shown them."""

from collections.abc import Sequence

from engine_sdk import ACTIVITY, AVAILABLE, IDLE, EntityV1, ReadingKey, Role
from hub.control.hub import Hub, Json
from hub.control.results.devices import EntityInfo, NamedReading, Observed
from hub.words import duration, presentable, spell
from hub.world.layout import device_id

_DETAILS = ("preset", "fan_mode", "action", "setpoint_low", "setpoint_high")
_USUAL = frozenset({"power", "temperature", "humidity", "moisture", "illuminance", "carbon_dioxide"})


def row_parts(hub: Hub, device: str) -> list[EntityV1]:
    """The main parts, the most telling first. A device that has none is shown by its diagnostics."""
    main = sorted(hub.layout.main_parts(device), key=_place_in_row)
    return main or [part for part in hub.layout.parts(device) if part.role is Role.DIAGNOSTIC]


def _place_in_row(part: EntityV1) -> int:
    """What it works, what it detects, what it measures, and last whatever has no known meaning."""
    if part.properties.keys() <= {"value", "pressed"} and (part.families or "value" in part.properties):
        return 6 if part.families else 5
    if part.families:
        return 1 if part.entity_type == "switch" else 0
    if part.entity_type != "sensor":
        return 2
    return 4 if _USUAL.isdisjoint(part.properties) else 3


def row_keys(hub: Hub, parts: Sequence[EntityV1]) -> list[ReadingKey]:
    """The readings that sum these parts up, the most telling first, and none twice."""
    now = hub.clock.now()
    keys: dict[tuple[str, str], ReadingKey] = {}
    for part in parts:
        for name, spec in part.properties.items():
            at_rest = name == ACTIVITY and hub.world.read((part.id, name), now).value in (IDLE, None)
            repeats = name == "value" and len(part.properties) > 1
            if not (spec.event or at_rest or repeats):
                keys.setdefault((part.name, name), (part.id, name))
    return sorted(keys.values(), key=lambda key: key[1] in _DETAILS)


def observation(hub: Hub, key: ReadingKey) -> Observed:
    now = hub.clock.now()
    spec = hub.world.spec(key)
    seen = hub.world.read(key, now)
    heard = seen.observed_at > 0
    return {
        "value": presentable(seen.value, spec),
        "unit": spec.unit if spec else None,
        "grade": seen.grade,
        "observed_at": hub.moment(hub.clock.wall_at(seen.observed_at)) if heard else None,
        "age": round(now - seen.observed_at, 1) if heard else None,
    }


def reading(hub: Hub, key: ReadingKey) -> NamedReading:
    name = hub.layout.reading_name(key)
    seen = observation(hub, key)
    return {"name": name, **seen, "text": in_words(name, seen["value"], seen["unit"], seen["grade"], seen["age"])}


def in_words(name: str, value: object, unit: str | None, grade: str, age: float | None) -> str:
    heard = "never heard" if age is None else f"{duration(age)} old"
    return f"{name} = {spell(value, unit)} ({grade.lower()}, {heard})"


def entity(hub: Hub, described: EntityV1) -> EntityInfo:
    layout = hub.layout
    device = device_id(described)
    area = layout.devices[device].area
    return {
        "id": described.id,
        "name": layout.name(described.id),
        "type": described.entity_type,
        "device": layout.names.of(device),
        "area": area and layout.names.of(area),
        "target": described.target_id,
        "origin": described.origin,
        "part": layout.full_name(described).partition(".")[2],
        "label": layout.part_label(described),
        "role": described.role,
        "diagnostic": described.diagnostic,
        "travels": bool(hub.registry.vocabulary.handling(described).travels),
        "accepts": _accepts(described),
        "families": [capability.spec.family for capability in hub.registry.capabilities(described)],
        "observations": _observations(hub, described),
    }


def _accepts(described: EntityV1) -> Json:
    """Return the step, range and options of each property that can be commanded, as far as it has them."""
    found = {
        name: {"step": spec.step, "range": described.limits.get(name), "options": spec.options}
        for name, spec in described.properties.items()
        if described.families and name != ACTIVITY
    }
    return {name: given for name, facts in found.items() if (given := {k: v for k, v in facts.items() if v})}


def _observations(hub: Hub, described: EntityV1) -> dict[str, Observed]:
    own = {name: observation(hub, (described.id, name)) for name in described.properties}
    for name, alias in hub.layout.aliases(described).items():
        if name not in own and (seen := own.get(alias.property)):
            own[name] = seen | {"value": not seen["value"]} if alias.negated and seen["value"] is not None else seen
    return own | {AVAILABLE: observation(hub, (described.id, AVAILABLE))}
