"""What the house has: 200 devices in 20 rooms, and 30 goals, each with an automation that does the same.

A larger house has several wings, each a copy of the first. One goal watches the batteries of them all.
"""

import itertools
from typing import NamedTuple

PASSAGES = (
    "bathroom", "shower", "hall", "landing", "porch", "pantry",
    "laundry", "garage", "cellar", "attic", "toilet", "closet",
)  # fmt: skip
"""The rooms whose two lamps follow a motion sensor."""
LIVING = ("lounge", "kitchen", "dining", "study", "bedroom", "nursery", "guest", "playroom")
ALL = LIVING + PASSAGES
LAMPS = (
    "IKEA LED1545G12", "Philips 9290012573A", "IKEA LED2003G10", "IKEA LED1836G9", "Philips 8718699673147",
    "IKEA LED1924G9", "Tuya TS0505B_1",
)  # fmt: skip


class Kind(NamedTuple):
    name: str
    count: int
    rooms: tuple[str, ...]
    """It is dealt out over these in turn, and so are the models."""
    models: tuple[str, ...]
    reports_every: float
    """The mean seconds between two reports that nobody asked for."""


KINDS = (
    Kind("light", 24, PASSAGES, LAMPS, 600),
    Kind("lamp", 46, LIVING, LAMPS, 600),
    Kind("plug", 24, ALL, ("IKEA E22xx", "Tuya TS011F_plug_1", "Aqara SP-EUC01", "SONOFF S60ZBTPF"), 10),
    Kind("motion", 12, PASSAGES, ("Philips 9290012607", "IKEA E2134", "Aqara RTCGQ11LM"), 120),
    Kind("radar", 4, LIVING, ("Tuya ZY-M100-24G", "Aqara RTCZCGQ11LM"), 5),
    Kind("window", 24, ALL, ("Aqara MCCGQ11LM", "IKEA E2013", "SONOFF SNZB-04"), 3000),
    Kind("climate", 20, ALL, ("Aqara WSDCGQ11LM", "SONOFF SNZB-02D", "Tuya TS0201"), 120),
    Kind("radiator", 14, ALL, ("SONOFF TRVZB", "Aqara SRTS-A01"), 60),
    Kind("remote", 14, LIVING, ("IKEA E2001/E2002/E2313", "IKEA E2201", "Philips 929002398602"), 3000),
    Kind("blind", 6, LIVING, ("IKEA E1757",), 3000),
    Kind("leak", 4, ("kitchen", "bathroom", "laundry", "cellar"), ("Aqara SJCGQ11LM", "IKEA E2202"), 3000),
    Kind("smoke", 4, ("kitchen", "hall", "landing", "attic"), ("Aqara JY-GZ-01AQ",), 3000),
    Kind("fan", 2, PASSAGES, ("SONOFF ZBMINIL2",), 600),
    Kind("meter", 1, ("cellar",), ("Tuya PJ-1203A",), 2),
    Kind("lock", 1, ("hall",), ("Yale YRD226HA2619",), 3000),
)


class Placed(NamedTuple):
    name: str
    room: str
    model: str
    kind: Kind


def wings(size):
    """What the names in each wing begin with."""
    return [f"w{number}_" for number in range(size)]


def devices(size):
    for wing, kind in itertools.product(wings(size), KINDS):
        for index, room, model in zip(range(kind.count), itertools.cycle(kind.rooms), itertools.cycle(kind.models)):
            yield Placed(f"{wing}{room}_{kind.name}_{index // len(kind.rooms) + 1}", wing + room, model, kind)


def rules(size, batteries):
    """Each goal's name, its table, and the automation. `batteries` are Home Assistant's entities for those."""
    for wing in wings(size):
        for rule, rooms in _RULES:
            for room in rooms:
                yield f"{wing}{room}_{rule.__name__}", *rule(wing + room)
    goal = {
        "for_each": {"reading": "battery"},
        "when": "device.battery < 50",
        "start_if": "device.battery < 20",
        "alert": "The battery of {device} is at {device.battery}.",
    }
    yield "flat_battery", goal, _tell({"trigger": "numeric_state", "entity_id": batteries, "below": 20})


def motion_light(room):
    goal = {"when": f"{room}.occupancy", "maintain": f"{room}.lights.on", "otherwise": f"{room}.lights.off"}
    sensor, lights = f"binary_sensor.{room}_motion_1_occupancy", {"area_id": room}
    return goal, _either(
        _state(sensor, "on"), _do("light.turn_on", lights), _state(sensor, "off"), _do("light.turn_off", lights)
    )


def remote(room):
    on, off = ({"trigger": "mqtt", "topic": f"zigbee2mqtt/{room}_remote_1/action", "payload": key} for key in _KEYS)
    lights = {"area_id": room}
    automation = _either(on, _do("light.turn_on", lights), off, _do("light.turn_off", lights))
    return {"remote": f"{room}_remote_1", "controls": f"{room}.lights"}, automation


def heating(room):
    radiator = f"{room}_radiator_1"
    goal = {
        "when": 'between(time.now, "06:30", "22:00")',
        "maintain": f"{radiator}.setpoint == 21",
        "otherwise": f"{radiator}.setpoint == 17",
    }
    warm, cool = (_do("climate.set_temperature", f"climate.{radiator}", temperature=degrees) for degrees in (21, 17))
    return goal, _either(_at("06:30"), warm, _at("22:00"), cool)


def open_window(room):
    window, radiator = f"{room}_window_1", f"{room}_radiator_1"
    goal = {
        "when": f'held({window}.open, "30s")',
        "maintain": f'{radiator}.mode == "off"',
        "otherwise": "restore",
        "priority": 10,
    }
    off, heat = (_do("climate.set_hvac_mode", f"climate.{radiator}", hvac_mode=mode) for mode in ("off", "heat"))
    contact = f"binary_sensor.{window}_contact"
    return goal, _either(_state(contact, "on") | {"for": 30}, off, _state(contact, "off") | {"from": "on"}, heat)


def airing(room):
    goal = {
        "when": f"{room}.humidity > 60",
        "start_if": f"{room}.humidity > 70",
        "maintain": f"{room}_fan_1.on",
        "otherwise": f"{room}_fan_1.off",
    }
    humidity, fan = f"sensor.{room}_climate_1_humidity", f"switch.{room}_fan_1"
    damp, dry = _number(humidity, above=70), _number(humidity, below=60)
    return goal, _either(damp, _do("switch.turn_on", fan), dry, _do("switch.turn_off", fan))


def evening_light(room):
    lamp = f"{room}_lamp_1"
    goal = {"when": 'between(time.now, "sunset", "23:00")', "maintain": f"{lamp}.on", "otherwise": f"{lamp}.off"}
    on, off = (_do(action, f"light.{lamp}") for action in ("light.turn_on", "light.turn_off"))
    return goal, _either({"trigger": "sun", "event": "sunset"}, on, _at("23:00"), off)


def shade(room):
    goal = {
        "when": f"{room}_climate_1.temperature > 23",
        "start_if": f"{room}_climate_1.temperature > 25",
        "maintain": f"{room}_blind_1.position <= 30",
        "otherwise": "restore",
    }
    warmth, blind = f"sensor.{room}_climate_1_temperature", f"cover.{room}_blind_1"
    lower = _do("cover.set_cover_position", blind, position=30)
    return goal, _either(_number(warmth, above=25), lower, _number(warmth, below=23), _do("cover.open_cover", blind))


def water(room):
    goal = {"when": f"{room}_leak_1.moisture", "alert": "Water on the floor.", "urgent": True}
    return goal, _tell(_state(f"binary_sensor.{room}_leak_1_water_leak", "on"))


def fire(room):
    goal = {"when": f"{room}_smoke_1.smoke", "maintain": f"{room}.lights.on", "priority": 100, "alert": "Smoke."}
    automation = _tell(_state(f"binary_sensor.{room}_smoke_1_smoke", "on"))
    automation["actions"].append(_do("light.turn_on", {"area_id": room}))
    return goal, automation


def left_open(room):
    goal = {"when": f'held({room}_window_1.open, "10m")', "alert": "The window is still open."}
    return goal, _tell(_state(f"binary_sensor.{room}_window_1_contact", "on") | {"for": 600})


def washing(room):
    goal = {
        "when": f'held({room}_plug_1.power < 5, "3m")',
        "start_if": f'after({room}_plug_1.power > 100, "4h")',
        "alert": "The washing is done.",
    }
    return goal, _tell(_number(f"sensor.{room}_plug_1_power", below=5) | {"for": 180})


_KEYS = ("on", "off")
_RULES = (
    (motion_light, PASSAGES),
    (remote, ("lounge", "kitchen")),
    (heating, LIVING[:4]),
    (open_window, LIVING[:3]),
    (airing, ("bathroom", "shower")),
    (evening_light, ("dining",)),
    (shade, ("lounge",)),
    (water, ("laundry",)),
    (fire, ("kitchen",)),
    (left_open, ("hall",)),
    (washing, ("laundry",)),
)


def _state(entity, to):
    return {"trigger": "state", "entity_id": entity, "to": to}


def _number(entity, **limit):
    return {"trigger": "numeric_state", "entity_id": entity, **limit}


def _at(time):
    return {"trigger": "time", "at": time}


def _do(action, target, **data):
    return {"action": action, "target": {"entity_id": target} if isinstance(target, str) else target, "data": data}


def _either(trigger, action, other_trigger, other_action):
    choice = {"if": [{"condition": "trigger", "id": "first"}], "then": [action], "else": [other_action]}
    return {"mode": "restart", "triggers": [trigger | {"id": "first"}, other_trigger], "actions": [choice]}


def _tell(trigger):
    message = {"message": "{{ trigger.to_state.name }}: {{ trigger.to_state.state }}"}
    return {"triggers": [trigger], "actions": [{"action": "persistent_notification.create", "data": message}]}
