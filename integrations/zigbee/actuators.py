"""Lamps, blinds, locks, thermostats and fans.

zha's own state of these changes as soon as a command is acknowledged, so their readings come from the attributes.
"""

from typing import Any

from zha.application.helpers import write_attributes_safe
from zha.application.platforms.cover import CoverEntityFeature, Shade
from zha.application.platforms.light.const import ColorMode
from zha.exceptions import ZHAException
from zigpy.zcl.clusters.closures import DoorLock
from zigpy.zcl.clusters.hvac import Thermostat
from zigpy.zcl.clusters.lighting import Color
from zigpy.zcl.foundation import Status

from engine_sdk import ContractError, PropertySpec, ValueKind, colour
from engine_sdk.properties import BOOLEAN, COLOR, COLOR_TEMPERATURE, LEVEL, TEXT, TRANSITION, quantity, setpoint
from integrations.zigbee.part import Parameters, ZigbeePart, ZigbeeProperty, sources

_FULL_LEVEL = 254
_FULL_XY = 65535
_NO_TEMPERATURE = -0x8000
_BOLT_CHECKS = (2, 3, 4)
_TRAVEL_CHECKS = (4, 6, 10, 10, 15, 15, 30)


def light(entity: Any) -> ZigbeePart:
    endpoint = entity.endpoint.zigpy_endpoint
    state = entity.state
    readings = {"on": ZigbeeProperty(BOOLEAN, bool, sources(endpoint.on_off, "on_off"))}
    limits: dict[str, tuple[float, float]] = {}
    has_tone, has_colour = (mode in state.supported_color_modes for mode in (ColorMode.COLOR_TEMP, ColorMode.XY))
    asked_colour = None

    def kelvin(mireds: int | None, mode: int | None) -> int | None:
        shows_colour = has_colour and mode not in (None, Color.ColorMode.Color_temperature)
        return round(1e6 / mireds) if mireds and not shows_colour else None

    def hex_colour(x: int | None, y: int | None, mode: int | None) -> str | None:
        if x is None or y is None or (has_tone and mode == Color.ColorMode.Color_temperature):
            return None
        seen = colour.decode((x / _FULL_XY, y / _FULL_XY), "xy")
        return asked_colour if seen and asked_colour and colour.resembles(seen, asked_colour, "xy") else seen

    async def command(asked: Parameters) -> None:
        nonlocal asked_colour
        if not asked.get("on", True):
            await entity.async_turn_off(transition=asked.get("transition") or None)
            return
        asked_colour = asked.get("color", asked_colour)
        await entity.async_turn_on(
            transition=asked.get("transition") or None,
            brightness=max(round(asked["brightness"] * _FULL_LEVEL / 100), 1) if "brightness" in asked else None,
            color_temp=round(1e6 / asked["color_temperature"]) if "color_temperature" in asked else None,
            xy_color=colour.encode(asked["color"], "xy") if "color" in asked else None,
        )

    if ColorMode.BRIGHTNESS in state.supported_color_modes:
        readings["brightness"] = ZigbeeProperty(LEVEL, _percent, sources(endpoint.level, "current_level"))
        limits["transition"] = TRANSITION
    if has_tone:
        tone = sources(endpoint.light_color, "color_temperature", "color_mode")
        readings["color_temperature"] = ZigbeeProperty(COLOR_TEMPERATURE, kelvin, tone)
        if 50 <= state.min_mireds < state.max_mireds <= 1000:  # some lamps claim all that the attribute can hold
            limits["color_temperature"] = round(1e6 / state.max_mireds), round(1e6 / state.min_mireds)
    if has_colour:
        point = sources(endpoint.light_color, "current_x", "current_y", "color_mode")
        readings["color"] = ZigbeeProperty(COLOR, hex_colour, point)
    return ZigbeePart("light", readings, "home.light", command, limits)


def _percent(level: int) -> float:
    return round(min(level, _FULL_LEVEL) * 100 / _FULL_LEVEL, 1)


def cover(entity: Any) -> ZigbeePart:
    if isinstance(entity, Shade):
        return _shade(entity)
    cluster = entity.cluster
    lifts = CoverEntityFeature.OPEN in entity.supported_features
    lift, tilt = (sources(cluster, f"current_position_{way}_percentage") for way in ("lift", "tilt"))
    readings = {
        "open": ZigbeeProperty(BOOLEAN, lambda shut: shut < 100 if shut <= 100 else None, lift if lifts else tilt)
    }
    if lifts:
        readings["position"] = ZigbeeProperty(LEVEL, _how_open, lift)
    if CoverEntityFeature.OPEN_TILT in entity.supported_features:
        readings["tilt"] = ZigbeeProperty(LEVEL, _how_open, tilt)

    async def command(asked: Parameters) -> None:
        if "stop" in asked:
            _check(await cluster.stop())
        elif "position" in asked:
            _check(await cluster.go_to_lift_percentage(100 - round(asked["position"])))
        elif "open" in asked and lifts:
            _check(await (cluster.up_open() if asked["open"] else cluster.down_close()))
        elif "open" in asked and "tilt" not in asked:
            _check(await cluster.go_to_tilt_percentage(0 if asked["open"] else 100))
        if "tilt" in asked:
            _check(await cluster.go_to_tilt_percentage(100 - round(asked["tilt"])))

    return ZigbeePart("cover", readings, "home.cover", command, checks=_TRAVEL_CHECKS)


def _how_open(shut: int) -> int | None:
    return 100 - shut if shut <= 100 else None


def _check(answer: Any) -> None:
    if answer is not None and answer[1] != Status.SUCCESS:
        raise ZHAException(answer[1])


def _shade(entity: Any) -> ZigbeePart:
    """A blind or a vent that is worked as a dimmer is."""
    endpoint = entity.endpoint.zigpy_endpoint
    readings = {"open": ZigbeeProperty(BOOLEAN, bool, sources(endpoint.on_off, "on_off"))}
    if CoverEntityFeature.SET_POSITION in entity.supported_features:
        level = sources(endpoint.level, "current_level") + sources(endpoint.on_off, "on_off")
        readings["position"] = ZigbeeProperty(
            LEVEL, lambda level, on: 0 if on == 0 else level and _percent(level), level
        )

    async def command(asked: Parameters) -> None:
        if "stop" in asked:
            await entity.async_stop_cover()
        elif "position" in asked:
            await entity.async_set_cover_position(round(asked["position"]))
        else:
            await (entity.async_open_cover() if asked["open"] else entity.async_close_cover())

    return ZigbeePart("cover", readings, "home.cover", command, checks=_TRAVEL_CHECKS)


def lock(entity: Any) -> ZigbeePart:
    """A bolt that is only partly thrown is neither locked nor unlocked."""
    states = {DoorLock.LockState.Locked: True, DoorLock.LockState.Unlocked: False}

    async def command(asked: Parameters) -> None:
        await (entity.async_lock() if asked["locked"] else entity.async_unlock())

    locked = ZigbeeProperty(BOOLEAN, states.get, sources(entity.cluster, "lock_state"))
    return ZigbeePart("lock", {"locked": locked}, "home.lock", command, checks=_BOLT_CHECKS)


def climate(entity: Any) -> ZigbeePart:
    cluster = entity.cluster
    modes = tuple(map(str, entity.hvac_modes))
    only_cools = "cool" in modes and "heat" not in modes
    heating = "occupied_heating_setpoint"
    cooling = "occupied_cooling_setpoint"

    def cools(system_mode: int | None) -> bool:
        return only_cools or system_mode == Thermostat.SystemMode.Cool

    def mode(_: int) -> str | None:
        # zha has one name for both choosing between heat and cold, and a radiator's own schedule.
        return "auto" if entity.hvac_mode == "heat_cool" and "cool" not in modes else entity.hvac_mode

    def target(heat_to: int | None, cool_to: int | None, system_mode: int | None) -> float | None:
        return _celsius(cool_to if cools(system_mode) else heat_to)

    async def command(asked: Parameters) -> None:
        if "mode" in asked:
            if asked["mode"] not in modes:
                raise ContractError(f"it has no mode {asked['mode']}")
            await entity.async_set_hvac_mode(asked["mode"])
        if "setpoint" in asked:  # zha's own call does nothing while the thermostat is off
            attribute = cooling if cools(cluster.get("system_mode")) else heating
            await write_attributes_safe(cluster, {attribute: round(asked["setpoint"] * 100)})

    demand = sources(cluster, "running_state", "pi_heating_demand", "pi_cooling_demand")
    readings = {
        "setpoint": ZigbeeProperty(setpoint(0.5), target, sources(cluster, heating, cooling, "system_mode")),
        "temperature": ZigbeeProperty(quantity("temperature"), _celsius, sources(cluster, "local_temperature")),
        "action": ZigbeeProperty(TEXT, lambda *_: entity.hvac_action, demand),
    }
    if modes != ("off",):  # which is what zha makes of one that does not say what it can do
        readings["mode"] = ZigbeeProperty(
            PropertySpec(ValueKind.TEXT, options=modes), mode, sources(cluster, "system_mode")
        )
    limits = {"setpoint": (float(entity.min_temp), float(entity.max_temp))}
    return ZigbeePart("climate", readings, "home.climate", command, limits)


def _celsius(hundredths: int | None) -> float | None:
    return None if hundredths is None or hundredths == _NO_TEMPERATURE else hundredths / 100


def fan(entity: Any) -> ZigbeePart:
    mode = sources(entity.cluster, "fan_mode")
    has_speed = "fan_speed" in entity.cluster.attributes_by_name
    speed = PropertySpec(ValueKind.NUMBER, "%", 0, 100, tolerance=100 / entity.speed_count - 0.5)
    presets = tuple(entity.preset_modes)

    async def command(asked: Parameters) -> None:
        if not asked.get("on", True) or asked.get("speed") == 0:
            await entity.async_turn_off()
        elif "preset" in asked and asked["preset"] not in presets:
            raise ContractError(f"it has no preset {asked['preset']}")
        else:
            percentage = max(round(asked["speed"]), 1) if "speed" in asked else None
            await entity.async_turn_on(percentage=percentage, preset_mode=asked.get("preset"))

    readings = {
        "on": ZigbeeProperty(BOOLEAN, bool, mode),
        "speed": ZigbeeProperty(
            speed, lambda _: entity.percentage, sources(entity.cluster, "fan_speed") if has_speed else mode
        ),
        "preset": ZigbeeProperty(PropertySpec(ValueKind.TEXT, options=presets), lambda _: entity.preset_mode, mode),
    }
    return ZigbeePart("fan", readings, "home.fan", command)
