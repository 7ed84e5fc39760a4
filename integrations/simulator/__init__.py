"""A house with physics, people and faults, to run a hub against and judge it by."""

from integrations.simulator.appliances import Fan, Humidifier, Lamp, Load, Relay, Siren, Thermostat, WaterHeater
from integrations.simulator.example import example_house
from integrations.simulator.house import Faults, House, Room
from integrations.simulator.media import MediaPlayer
from integrations.simulator.motors import Cover, GarageDoor, Lock, Valve
from integrations.simulator.phone import Phone
from integrations.simulator.plugin import load_plugin
from integrations.simulator.remote import Dimmer, Remote
from integrations.simulator.sensors import (
    Button,
    Contact,
    FlowMeter,
    Hygrometer,
    LeakSensor,
    LuxSensor,
    MotionSensor,
    PowerMeter,
    SmokeAlarm,
    Thermometer,
)

__all__ = [
    "Button",
    "Contact",
    "Cover",
    "Dimmer",
    "Fan",
    "Faults",
    "FlowMeter",
    "GarageDoor",
    "House",
    "Humidifier",
    "Hygrometer",
    "Lamp",
    "LeakSensor",
    "Load",
    "Lock",
    "LuxSensor",
    "MediaPlayer",
    "MotionSensor",
    "Phone",
    "PowerMeter",
    "Relay",
    "Remote",
    "Room",
    "Siren",
    "SmokeAlarm",
    "Thermometer",
    "Thermostat",
    "Valve",
    "WaterHeater",
    "example_house",
    "load_plugin",
]
