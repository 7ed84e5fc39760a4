"""From the entities that zha finds in a device to the hub's, with their names and roles."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from engine_sdk import Device, EntityV1, EvidenceGrade, PropertySpec, Role, Value, ValueKind
from engine_sdk.properties import BOOLEAN, PRESSED, SIREN_SECONDS, TEXT, quantity
from engine_sdk.roles import DEVICE_CLASS, holds_a_secret
from engine_sdk.units import unit_for
from integrations.wire.errors import SHAPE_ERRORS, text_of
from integrations.zigbee import actuators
from integrations.zigbee.part import AttributeSource, Parameters, ZigbeePart, ZigbeeProperty, sources

TARGET = "zigbee"
MAX_PARTS = 250
LINK_QUALITY = "link_quality"
SIGNAL = "signal_strength"
_NAMES = {
    "summation_delivered": "energy",
    "instantaneous_demand": "demand",
    "keen_vent": "cover",
    "lqi": LINK_QUALITY,
    "rssi": SIGNAL,
    "update": "firmware",
    "alarm_control_panel": "keypad",
}
_APPLIANCES = ("light", "switch", "cover", "lock", "climate", "fan", "siren")
_TEXT_CLASSES = ("enum", "timestamp", "date")

_log = logging.getLogger(__name__)


class DescribedPart(NamedTuple):
    entity: EntityV1
    part: ZigbeePart
    theirs: Any
    """zha's entity."""


def describe(zha_device: Any, device: Device) -> Iterator[DescribedPart]:
    found = [entity for (platform, _), entity in sorted(zha_device.platform_entities.items()) if platform in _PLATFORMS]
    named = [(entity, _name(entity)) for entity in found[:MAX_PARTS]]
    namesakes = Counter(name for _, name in named)
    appliances = [entity for entity, name in named if name in _APPLIANCES and entity.entity_category is None]
    for theirs, name in named:
        try:
            part = _PLATFORMS[theirs.PLATFORM](theirs)
        except SHAPE_ERRORS as error:  # one odd part must not cost the device, or the whole network, its start
            _log.warning("%s is left out: %r", theirs.unique_id, error)
            continue
        if namesakes[name] > 1:
            name = f"{name}_{theirs.endpoint.id}"
        properties = {key: reading.spec for key, reading in part.readings.items()}
        own_id = theirs.unique_id.removeprefix(str(zha_device.ieee)).lstrip("-")
        entity = EntityV1(
            id=f"{device.id}#{theirs.PLATFORM}-{own_id}",
            target_id=TARGET,
            entity_type=part.entity_type,
            name="" if appliances == [theirs] else name,
            properties=properties,
            families=(part.family,) if part.family else (),
            device=device,
            limits=part.limits,
            origin=f"{zha_device.ieee}/{theirs.endpoint.id}",
            attributes=_attributes(theirs, name),
            role=Role.SECRET if holds_a_secret(properties, name) else _role(theirs, part, found),
        )
        yield DescribedPart(entity, part, theirs)


def _name(entity: Any) -> str:
    platform = str(entity.PLATFORM)
    by_class = entity.device_class if platform not in (*_APPLIANCES, "update") else None
    key = (
        None
        if entity.translation_key in (None, "ias_zone", "door_lock", "thermostat", "shade")
        else entity.translation_key
    )
    described = entity.fallback_name if key in (None, "analog_input", "binary_input") else None
    name = "_".join(re.findall(r"[^\W_]+", text_of(described or key or by_class, 60).lower())) or platform
    return _NAMES.get(name, name)


def _role(entity: Any, part: ZigbeePart, siblings: list[Any]) -> Role:
    if entity.entity_category or not entity.entity_registry_enabled_default or _is_by_product(entity, siblings):
        return Role.SETTING if part.family else Role.DIAGNOSTIC
    return Role.AUTO


def _is_by_product(entity: Any, siblings: list[Any]) -> bool:
    others = [sibling for sibling in siblings if sibling is not entity and not sibling.entity_category]
    if entity.PLATFORM == "binary_sensor" and entity.cluster.is_client:
        # zha takes whatever can send on and off for a contact, even a motion sensor or a blind.
        return any(other.PLATFORM in ("binary_sensor", *_APPLIANCES) and other.cluster.is_server for other in others)
    if entity.translation_key == "instantaneous_demand" and entity.device_class == "power":
        # With both as main parts, a room would count the plug's watts twice.
        return any(other.device_class == "power" and other.endpoint is entity.endpoint for other in others)
    return bool(entity.PLATFORM == "alarm_control_panel")


def _attributes(entity: Any, name: str) -> dict[str, str]:
    if entity.PLATFORM == "switch" and name.rstrip("_0123456789") == "switch":
        return {DEVICE_CLASS: "switch"}
    return {DEVICE_CLASS: str(entity.device_class)} if entity.PLATFORM == "button" and entity.device_class else {}


def _own_attribute(entity: Any) -> tuple[AttributeSource, ...]:
    """zha has no public name for the attribute that a plain entity shows. Its version is pinned."""
    name = getattr(entity, "_attribute_name", "present_value")
    return sources(entity.cluster, name) if name in entity.cluster.attributes_by_name else ()


def _switch(entity: Any) -> ZigbeePart:
    async def command(asked: Parameters) -> None:
        await (entity.async_turn_on() if asked["on"] else entity.async_turn_off())

    on = ZigbeeProperty(BOOLEAN, lambda *_: bool(entity.is_on), _own_attribute(entity))
    return ZigbeePart("switch", {"on": on}, "home.switch", command)


def _siren(entity: Any) -> ZigbeePart:
    """Describe a siren. No attribute says whether it sounds, so that reading is only inferred."""

    async def command(asked: Parameters) -> None:
        await (entity.async_turn_on(duration=SIREN_SECONDS) if asked["on"] else entity.async_turn_off())

    on = ZigbeeProperty(BOOLEAN, lambda: bool(entity.is_on), grade=EvidenceGrade.INFERRED)
    return ZigbeePart("siren", {"on": on}, "home.siren", command)


def _binary_sensor(entity: Any) -> ZigbeePart:
    reading = ZigbeeProperty(BOOLEAN, lambda *_: bool(entity.is_on), _own_attribute(entity))
    return ZigbeePart("binary_sensor", {str(entity.device_class or "value"): reading})


def _sensor(entity: Any) -> ZigbeePart:
    kind = str(entity.device_class or "")
    attribute = _own_attribute(entity)
    unit = unit_for(str(entity.native_unit_of_measurement or ""), kind)
    is_measured = entity.native_unit_of_measurement or entity.state_class or kind
    if kind in _TEXT_CLASSES or (not is_measured and _is_text(entity, attribute)):
        return ZigbeePart(
            "sensor", {"value": ZigbeeProperty(TEXT, lambda *_: _as_text(entity.native_value), attribute)}
        )

    def number(*_: object) -> float | None:
        value = entity.native_value
        return round(unit.ours(value), 6) if isinstance(value, int | float) else None

    return ZigbeePart("sensor", {kind or "value": ZigbeeProperty(quantity(kind, unit.name), number, attribute)})


def _is_text(entity: Any, attribute: tuple[AttributeSource, ...]) -> bool:
    """Return whether the attribute's type is text. A reading must not change its kind when the first value comes."""
    if not attribute or getattr(entity, "_attribute_converter", None):
        return True
    kind = entity.cluster.attributes_by_name[attribute[0].attribute].type
    return not issubclass(kind, int | float) or hasattr(kind, "__members__")


def _as_text(value: object) -> Value:
    return None if value is None else value.isoformat() if isinstance(value, date) else text_of(str(value))


def _number(entity: Any) -> ZigbeePart:
    step = entity.native_step or None
    spec = PropertySpec(ValueKind.NUMBER, entity.native_unit_of_measurement, tolerance=(step or 0) / 2, step=step)

    async def command(asked: Parameters) -> None:
        # zha divides by its step and cuts off the rest, which makes 0.3 into two steps of 0.1.
        await entity.async_set_native_value(asked["value"] * (1 + 1e-9))

    value = ZigbeeProperty(
        spec, lambda *_: entity.native_value and round(entity.native_value, 6), _own_attribute(entity)
    )
    limits = {"value": (float(entity.native_min_value), float(entity.native_max_value))}
    return ZigbeePart("number", {"value": value}, "home.number", command, limits)


def _select(entity: Any) -> ZigbeePart:
    value = ZigbeeProperty(
        PropertySpec(ValueKind.TEXT, options=tuple(entity.options)),
        lambda *_: entity.current_option,
        _own_attribute(entity),
    )
    return ZigbeePart(
        "select", {"value": value}, "home.select", lambda asked: entity.async_select_option(asked["value"])
    )


def _button(entity: Any) -> ZigbeePart:
    return ZigbeePart(
        "button", {"pressed": ZigbeeProperty(PRESSED, lambda: None)}, "home.button", lambda _: entity.async_press()
    )


def _firmware(entity: Any) -> ZigbeePart:
    return ZigbeePart("sensor", {"value": ZigbeeProperty(TEXT, lambda: _as_text(entity.installed_version))})


def _keypad(entity: Any) -> ZigbeePart:
    """Describe a keypad.

    Its state is zha's own, and anyone who knows zha's usual code can change it, so no goal may rest on it.
    """
    state = ZigbeeProperty(TEXT, lambda: _as_text(entity.alarm_state))
    return ZigbeePart("sensor", {"value": replace(state, grade=EvidenceGrade.INFERRED)})


def _tracker(entity: Any) -> ZigbeePart:
    heard_lately = ZigbeeProperty(BOOLEAN, lambda: bool(entity.is_connected), grade=EvidenceGrade.DERIVED)
    return ZigbeePart("binary_sensor", {"value": heard_lately})


_PLATFORMS: Mapping[str, Callable[[Any], ZigbeePart]] = {
    "alarm_control_panel": _keypad,
    "binary_sensor": _binary_sensor,
    "button": _button,
    "climate": actuators.climate,
    "cover": actuators.cover,
    "device_tracker": _tracker,
    "fan": actuators.fan,
    "light": actuators.light,
    "lock": actuators.lock,
    "number": _number,
    "select": _select,
    "sensor": _sensor,
    "siren": _siren,
    "switch": _switch,
    "update": _firmware,
}
