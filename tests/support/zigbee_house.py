"""A house of 60 real Zigbee2MQTT devices, from the outside samples. They obey commands, unless they are `deaf`."""

import asyncio
import json
from collections import defaultdict

from tests.integrations.mqtt import samples
from tests.support.mqtt_home import MqttHome

ROOMS = {
    "Living room": {
        "Sofa lamp": "Philips 9290012573A", "Reading lamp": "IKEA LED1545G12", "Ceiling": "Aqara CL-L02D",
        "Radiator": "Aqara SRTS-A01", "Curtain": "Aqara ZNCLDJ11LM", "Television": "IKEA E22xx",
        "Air purifier": "IKEA E2007", "Presence": "Aqara RTCZCGQ11LM", "Air": "IKEA E2112",
        "Remote": "IKEA E2001/E2002/E2313", "Garden door": "Aqara MCCGQ11LM",
    },
    "Kitchen": {
        "Worktop": "Gledopto GL-C-008P", "Spots": "Tuya TS0601_dimmer_2", "Coffee": "Tuya TS011F_plug_1",
        "Dishwasher": "SONOFF S60ZBTPF", "Sink": "IKEA E2202", "Smoke alarm": "Aqara JY-GZ-01AQ",
        "Kitchen climate": "SONOFF SNZB-02D", "Kitchen window": "SONOFF SNZB-04",
    },
    "Hall": {
        "Hall lamp": "IKEA LED1836G9", "Hall motion": "Philips 9290012607", "Front door": "Yale YRD226HA2619",
        "Doorbell": "SONOFF SNZB-01", "Siren": "Heiman HS2WD-E", "Wall switch": "Aqara QBKG03LM",
    },
    "Bedroom": {
        "Bedside": "IKEA LED1924G9", "Ceiling fan": "Hampton Bay 99432", "Blind": "IKEA E1757",
        "Bedroom valve": "SONOFF TRVZB", "Bedroom climate": "Aqara WSDCGQ11LM", "Dimmer": "Philips 929002398602",
        "Bedroom window": "IKEA E2013",
    },
    "Children's room": {
        "Night light": "Tuya TS0505B_1", "Star strip": "Aqara LGYCDD01LM", "Shade": "Aqara ZNJLBL01LM",
        "Nursery valve": "Danfoss 014G2461", "Nursery climate": "SONOFF SNZB-02P", "Cube": "Aqara MFKZQ01LM",
    },
    "Bathroom": {
        "Mirror": "IKEA LED2003G10", "Extractor": "SONOFF ZBMINIL2", "Floor heating": "Moes BHT-002",
        "Bath": "Aqara SJCGQ11LM", "Bathroom motion": "IKEA E2134", "Bathroom climate": "Tuya TS0201",
    },
    "Study": {
        "Desk lamp": "Philips 8718699673147", "Study dimmer": "Inovelli VZM31-SN", "Shutter": "Ubisys J1",
        "Study valve": "Bosch BTH-RA", "Computer": "Aqara SP-EUC01", "Desk presence": "SONOFF SNZB-06P",
    },
    "Garden": {
        "Terrace": "Philips 8718699703424", "Sprinkler": "SONOFF SWV", "Soil": "Tuya TS0601_soil",
        "Weather station": "Shelly WS90", "Shed lock": "Schlage BE468", "Car charger": "Futurehome Charge",
    },
    None: {
        "New bulb": "IKEA LED1623G12", "Spare plug": "IKEA E22x4", "Meter": "Tuya PJ-1203A", "Keys": "Tuya TS0044",
    },
}  # fmt: skip
GOALS = """
[house.mode]
choices = ["home", "away", "night"]
[house.comfort]
min = 16
max = 24
step = 0.5
default = 20.5
unit = "°C"
[house.wake]
default = "06:30"
[scene.evening]
set = "sofa_lamp.brightness == 30 and reading_lamp.on"
[scene.all_off]
set = "house.lights.off"
[hall_light]
when = "hall.occupancy"
maintain = "hall.lights.on"
otherwise = "hall.lights.off"
[reading_light]
maintain = "reading_lamp.brightness == 70"
"""
USUAL = {
    "temperature": 20.6, "local_temperature": 19.5, "humidity": 48, "battery": 87, "power": 62, "illuminance": 140,
    "linkquality": 120, "voltage": 230, "pressure": 1013, "energy": 14.2, "pm25": 4, "contact": True,
}  # fmt: skip


class ZigbeeHouse(MqttHome):
    def __init__(self, directory):
        super().__init__(directory)
        self.states, self.topics, self.deaf, self.commands = {}, {}, set(), []
        self._obeying = {}

    async def furnish(self):
        await self.start(at="2026-03-02 19:40")
        models = defaultdict(list)
        for row in samples.rows("zigbee2mqtt.jsonl"):
            models[row["model"]].append(row)
        for room, devices in ROOMS.items():
            for name, model in devices.items():
                self._add(name, room, models[model])
                await asyncio.sleep(0)
        self.on_command(self._obey)
        for name, state in self.states.items():
            self.says(name, **state)
        self.says("Sofa lamp", state="ON", brightness=114)
        self.says("Worktop", state="ON", brightness=254)
        self.says("Presence", presence=True)
        await asyncio.sleep(0.1)
        await self.activate(GOALS)

    def says(self, name, **state):
        self.states[name] |= state
        self.broker.say(self.topics[name], self.states[name])

    def _add(self, name, room, rows):
        state = self.states[name] = {}
        self.topics[name] = f"zigbee2mqtt/{json.loads(rows[0]['payload'])['device']['name']}"
        for row in rows:
            config, kind = json.loads(row["payload"]), row["topic"].split("/")[1]
            config["device"] |= {"name": name, "suggested_area": room}
            self.broker.say(row["topic"], config, retain=True)
            for source in config.get("availability", ()):
                self.broker.say(source["topic"], {"state": "online"}, retain=True)
            self._obeying |= {topic: (name, config) for key, topic in config.items() if key.endswith(_COMMAND_KEYS)}
            if "state_topic" in config or kind == "climate":
                self._begin(name, kind, config, state)

    def _begin(self, name, kind, config, state):
        """At rest: off, closed, locked, dry and empty."""
        said = list(samples.states(kind, config))
        if kind == "light":
            said = [*said[1:3], said[0]]
        for topic, message, _ in said[:1] if kind in ("lock", "cover") else said:
            if topic == self.topics[name]:
                state |= {key: USUAL.get(key, value) for key, value in message.items() if key and "action" not in key}
            elif topic.startswith(f"{self.topics[name]}/") and kind == "light":
                self.broker.say(topic, message)

    def _obey(self, topic, payload):
        asked = next((name for name, own in self.topics.items() if topic == f"{own}/get"), None)
        if asked and asked not in self.deaf:
            self.says(asked)
        if topic not in self._obeying:
            return
        name, config = self._obeying[topic]
        self.commands.append((name, payload))
        if name not in self.deaf and (state_topic := samples.obey(config, self.states[name], topic, payload)):
            self.broker.say(state_topic, self.states[name])


_COMMAND_KEYS = ("command_topic", "set_position_topic")
