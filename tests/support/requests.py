"""Labelled requests for `engine ask`, the houses that they are about, and the rule by which an answer is scored."""

import tomllib
from pathlib import Path

from hub.control.authoring.recipes import cookbook
from hub.errors import Cause
from hub.words import parse_duration
from integrations import simulator as sim

ROOT = Path(__file__).parents[2]
HOUSEHOLD = (ROOT / "config/goals/room_scenes.toml").read_text() + "".join(
    f'[person.{who}]\ntrackers = ["{who}_phone"]\n' for who in ("parent", "teenager")
)


def labelled(which):
    files = (ROOT / "tests/peers").glob("model_requests*.toml")
    return next(table[which] for file in files if which in (table := tomllib.loads(file.read_text())))


def other_house():
    """Its names are brands, people and numbers, and two of its rooms are called by words for the same thing."""
    house = sim.House()
    for number, name in enumerate(["Landing", "Corridor", "Hall", "Garage", "Zoë's room", "Bedroom 2", "Office"]):
        room = house.room(name)
        sim.Lamp(room, f"Ikea {number + 11}", meter=True), sim.MotionSensor(room, f"Aqara {number + 11}")
    sim.LuxSensor(room, "Lumi"), sim.Thermostat(room, "TRV office"), sim.Contact(room, "Velux", "window")
    room = house.room("Master bedroom")
    sim.Lamp(room, "Nightstand"), sim.MotionSensor(room, "Aqara 30")
    room = house.room("Lounge")
    sim.Lamp(room, "Hue Go"), sim.Lamp(room, "Floor lamp"), sim.Relay(room, "Christmas tree")
    sim.MediaPlayer(room, "Shield"), sim.Remote(room, "Styrbar"), sim.Thermostat(room, "TRV lounge")
    room = house.room("Ensuite")
    sim.Hygrometer(room, "Sonoff"), sim.Fan(room, "Xpelair")
    for name in "Dishwasher", "Dryer", "Miele":
        sim.Load(house, name, meter=True)
    for name in "Front door", "Back door", "Garage door":
        sim.Contact(house.rooms["Garage" if "Garage" in name else "Hall"], name)
    for name in "Pond pump", "Pool heater", "Sauna":
        sim.Relay(house, name)
    sim.PowerMeter(house, "P1")
    return house


def zigbee_house():
    """Named as in Zigbee2MQTT: by address until someone renames it, with slashes, or by the model on the box."""
    house = sim.House()
    room = house.room("Kitchen")
    sim.Lamp(room, "Kitchen/Ceiling"), sim.Lamp(room, "Kitchen/Worktop strip"), sim.Relay(room, "Kitchen/Coffee plug")
    sim.MotionSensor(room, "0x00158d0001a2b3c4"), sim.Load(room, "plug_dishwasher", meter=True)
    room = house.room("Man cave")
    sim.Lamp(room, "TRADFRI bulb E27 WS"), sim.MotionSensor(room, "SNZB-03"), sim.Remote(room, "E1743")
    room = house.room("Emma's room")
    sim.Lamp(room, "0x001788010b2c3d4e"), sim.MotionSensor(room, "emma_pir")
    sim.Thermostat(room, "TRV_emma"), sim.Contact(room, "emma_window_contact", "window")
    room = house.room("Woonkamer")
    sim.Lamp(room, "Woonkamer/Staande lamp"), sim.MotionSensor(room, "Woonkamer/Beweging")
    sim.Cover(room, "FYRTUR left"), sim.Cover(room, "FYRTUR right"), sim.Thermometer(room, "WSDCGQ11LM")
    room = house.room("Boot room")
    sim.Lamp(room, "boot_room_light"), sim.MotionSensor(room, "boot_room_occupancy"), sim.Contact(room, "Side door")
    room = house.room("Upstairs bathroom")
    (
        sim.Lamp(room, "Mirror"),
        sim.MotionSensor(room, "RTCGQ11LM"),
        sim.Hygrometer(room, "SNZB-02"),
        sim.Fan(room, "ZBMINI"),
    )
    return house


def verdict(case, answer):
    """`answer` is the result of `ask`, or a refusal's cause and text."""
    if isinstance(answer, tuple):
        cause, text = answer
        declined = cause in (Cause.INVALID_VALUE, Cause.UNKNOWN_NAME) and not case.keys() & {"recipe", "asks"}
        return "right" if declined and case.get("missing", "") in text.lower() else "wrong refusal"
    if answer["question"]:
        offered = {each["value"] for each in answer["question"]["choices"]}
        return "right" if "asks" in case and offered >= set(case["asks"]) else "unneeded question"
    return "right" if _is_as_labelled(case, answer) else "wrong draft"


def _is_as_labelled(case, draft):
    if draft["recipe"] != case.get("recipe") or draft["unused"] != case.get("unused", draft["unused"]):
        return False
    for name, slot in cookbook()[draft["recipe"]].slots.items():
        kinds = {"duration": parse_duration, "number": float, "areas": lambda text: sorted(text.split(", "))}
        plain, wanted = kinds.get(slot.kind, str), case["values"].get(name, slot.example)
        if plain(draft["values"][name]) not in map(plain, wanted if isinstance(wanted, list) else [wanted]):
            return False
    return True


def offered(request):
    """The recipes among which a model was asked to choose."""
    return request["response_format"]["json_schema"]["schema"]["properties"]["recipe"]["enum"]
