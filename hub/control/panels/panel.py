"""Devices as a panel shows them: their main readings, and a control for each thing that can be set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from engine_sdk import AVAILABLE, EntityV1
from hub.control.devices import readings
from hub.control.devices.parameters import accepted
from hub.control.hub import Hub, Json
from hub.errors import Cause, Refusal
from hub.plugins.registry import Capability
from hub.sentences.language import say, template
from hub.words import fold
from hub.world.names import RESERVED

MAX_READINGS = 3
NO_AREA = "-"  # no area can be called this
_OTHER_WORDS = {
    "cover": template("blind curtain shade shutter awning"),
    "light": template("lamp bulb dimmer"),
    "climate": template("thermostat radiator heating heater"),
    "switch": template("plug socket outlet relay"),
    "gate": template("garage door"),
    "media": template("speaker television tv player"),
    "temperature": template("thermometer"),
    "occupancy": template("motion presence"),
    "motion": template("occupancy presence"),
    "moisture": template("leak water"),
    "open": template("contact door window"),
    "power": template("meter energy"),
    "event": template("remote button"),
}


def find(hub: Hub, area: str = "", search: str = "") -> list[str]:
    """Device ids by area and name. Those without an area come first, as they want the owner's attention."""
    names = hub.layout.names
    wanted = [word.removesuffix("s") if len(word) > 3 else word for word in fold(search[:200]).split("_") if word]
    placed = (
        (names.of(placed.area) if placed.area else NO_AREA, names.of(id), id)
        for id, placed in hub.layout.devices.items()
    )
    return [
        id
        for where, name, id in sorted(placed)
        if name not in RESERVED and area in ("", where) and (not wanted or _fits(hub, id, wanted))
    ]


def _fits(hub: Hub, id: str, wanted: Sequence[str]) -> bool:
    """Return whether each word is in the device's name, room or model, or begins a word for its kind or readings."""
    layout = hub.layout
    placed = hub.layout.devices[id]
    places = (id, placed.area) if placed.area else (id,)
    texts = (*map(layout.names.of, places), *map(layout.names.label, places), placed.device.model or "")
    own = fold(" ".join((*texts, placed.device.name)))
    kinds = {kind for part in layout.main_parts(id) for kind in _kinds_of(part)}
    words = "_" + fold(" ".join(f"{kind} {say(_OTHER_WORDS[kind]) if kind in _OTHER_WORDS else ''}" for kind in kinds))
    return all(word in own or f"_{word}" in words for word in wanted)


def _kinds_of(part: EntityV1) -> Iterable[str]:
    return (part.entity_type,) if part.families else (part.entity_type, *part.properties)


def name_now(hub: Hub, id: str) -> str:
    """A form names a device or an area by its id, so that it means the same one after somebody has renamed it.

    What is no id is taken for a name.
    """
    if hub.layout.names.of(id) != id and id not in hub.layout.devices and id not in hub.layout.residents:
        raise Refusal(Cause.UNKNOWN_NAME, say("that is no longer here, so nothing was changed"))
    return hub.layout.names.of(id)


def areas(hub: Hub) -> list[str]:
    return sorted(map(hub.layout.names.of, hub.layout.residents))


def row(hub: Hub, device_id: str) -> Json:
    layout = hub.layout
    parts = hub.layout.parts(device_id)
    area = layout.devices[device_id].area
    main = readings.row_parts(hub, device_id)
    keys = readings.row_keys(hub, main)
    switches = [
        control for part in main if not part.diagnostic for control in controls(hub, part) if control["name"] == "on"
    ]
    if any("on" not in part.properties and part.families for part in main):
        switches = []  # beside a thermostat or a blind, it would not be clear what the toggle works
    if len(switches) == 1 and switches[0]["value"] is False:  # what is off has no brightness to speak of
        keys = [key for key in keys if key[1] in ("on", "power")]
    return {
        "id": device_id,
        "name": layout.names.of(device_id),
        "area": area and layout.names.of(area),
        "type": (main or parts)[0].entity_type,
        "available": any(hub.world.read((part.id, AVAILABLE), hub.clock.now()).value for part in parts),
        "readings": [{"name": key[1], **readings.observation(hub, key)} for key in keys[:MAX_READINGS]],
        "switch": switches[0] if len(switches) == 1 else None,
    }


def controls(hub: Hub, entity: EntityV1) -> Iterator[Json]:
    """Yield the entity's controls. Each is worked by `devices.set` with its `target` and the word `NAME=VALUE`."""
    for capability in hub.registry.capabilities(entity):
        required = set(capability.effect_schema.definition.get("required", ()))
        for name, schema in accepted(entity, capability).items():
            if required - {name} or name == hub.commands.handling(entity).fade_parameter:  # it cannot be sent alone
                continue
            value = readings.observation(hub, (entity.id, name))["value"] if name in entity.properties else None
            own = {"id": entity.id, "target": hub.layout.name(entity.id), "name": name, "value": value}
            yield own | _kind(entity, capability, name, schema)


def _kind(entity: EntityV1, capability: Capability, name: str, schema: Mapping[str, Any]) -> Json:
    spec = entity.properties.get(name)
    if schema.get("const") is True:
        return {"kind": "press"}
    if schema.get("type") == "boolean":
        return {"kind": "toggle"}
    if schema.get("type") in ("number", "integer"):
        family = capability.spec.limits.get(name, {})
        least, most = entity.limits.get(name) or (family.get("min"), family.get("max"))
        return {
            "kind": "number",
            "minimum": least,
            "maximum": most,
            "step": spec and spec.step,
            "unit": spec and spec.unit,
        }
    if options := schema.get("enum") or (spec and spec.options):
        return {"kind": "choice", "options": list(options)}
    return {"kind": "color" if schema.get("pattern", "").startswith("^#") else "text"}
