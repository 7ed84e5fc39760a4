"""The house that `engine demo`, `engine simulate` and the cookbook are about."""

from integrations.simulator.appliances import Fan, Lamp, Load, Relay, Siren, Thermostat
from integrations.simulator.house import House
from integrations.simulator.media import MediaPlayer
from integrations.simulator.motors import Cover, Lock, Valve
from integrations.simulator.phone import Phone
from integrations.simulator.remote import Remote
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


def example_house(seed: int = 0, *, brisk: bool = False) -> House:
    """Build the example house. With `brisk`, its sensors are quick enough to watch."""
    house = House(seed=seed, outside_temperature=10)
    clears_after = 1 if brisk else 30

    hall = house.room("hall", temperature=18)
    Lamp(hall, "hall_lamp", max_lux=200, max_watts=8, meter=True)
    MotionSensor(hall, "hall_motion", clears_after=clears_after, battery=87)
    LuxSensor(hall, "hall_lux", threshold=5)
    Contact(hall, "front_door", battery=64)
    Lock(hall, "front_lock", battery=78)
    SmokeAlarm(hall, "smoke_alarm", battery=96)
    Siren(hall, "siren")
    Button(hall, "wall_key")
    Button(hall, "doorbell")

    study = house.room("study", daylight=100, temperature=19)
    Lamp(study, "study_lamp", max_lux=600, max_watts=50, meter=True)
    MotionSensor(study, "study_motion", clears_after=clears_after, battery=92)
    LuxSensor(study, "study_lux", interval=1 if brisk else 10)

    living_room = house.room("living_room", temperature=19)
    Lamp(living_room, "living_room_lamp", max_lux=400, max_watts=20, curve="gamma", color_temperature=2700, meter=True)
    MotionSensor(living_room, "living_room_motion", clears_after=clears_after, battery=71)
    Thermometer(living_room, "living_room_thermometer", battery=55)
    Thermostat(living_room, "radiator", setpoint=19)
    Contact(living_room, "living_room_window", "window", battery=80)
    Cover(living_room, "living_room_blind")
    Remote(living_room, "sofa_remote")
    MediaPlayer(living_room, "tv")

    bathroom = house.room("bathroom", temperature=20)
    Lamp(bathroom, "bathroom_lamp", dimmable=False)
    MotionSensor(bathroom, "bathroom_motion", clears_after=clears_after, battery=90)
    Hygrometer(bathroom, "bathroom_hygrometer", battery=68)
    Fan(bathroom, "bathroom_fan")
    Relay(bathroom, "water_heater", load=2000, meter=True)

    kitchen = house.room("kitchen", temperature=19)
    Lamp(kitchen, "kitchen_lamp", max_lux=500, max_watts=18)
    MotionSensor(kitchen, "kitchen_motion", clears_after=clears_after, battery=83)
    LeakSensor(kitchen, "leak_sensor", battery=95)
    FlowMeter(kitchen, "flow_meter", Valve(kitchen, "main_valve", open=True))
    Load(kitchen, "washer", meter=True)
    Load(kitchen, "oven")
    Thermostat(kitchen, "kitchen_radiator", setpoint=17)
    Relay(kitchen, "boiler")
    MediaPlayer(kitchen, "kitchen_speaker")

    bedroom = house.room("bedroom", temperature=17)
    Lamp(bedroom, "bedroom_lamp", max_lux=150, max_watts=6)
    Button(bedroom, "bedside_button", battery=22)
    Thermometer(bedroom, "bedroom_thermometer", battery=74)
    Relay(bedroom, "bedroom_heater", load=1000, heat=3, meter=True)

    garden = house.room("garden", temperature=10)
    Lamp(garden, "porch_lamp", dimmable=False, max_lux=80)
    Relay(garden, "sprinkler", supply=12, has_timer=True, reports_reboot=True)
    Relay(garden, "car_charger", load=1400, meter=True)

    Phone(house, "parent_phone")
    Phone(house, "teenager_phone")
    Load(house, "base_load", load=250)
    PowerMeter(house, "house_meter", threshold=5)
    return house
