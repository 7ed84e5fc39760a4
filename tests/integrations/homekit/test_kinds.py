"""Each kind of device as a controller reads and works it, judged by what the device then does."""

from asyncio import sleep

import pytest

from integrations import simulator as sim
from integrations.homekit.services.remotes import DOUBLE, LONG, SINGLE
from tests.integrations.homekit.rig import INVALID, NO_RESPONSE, SETTLED, UNAUTHORIZED
from tests.support.home import sent

pytestmark = pytest.mark.virtual


async def test_a_lamp_is_dimmed_and_coloured_as_a_person_would(home, siri, den):
    lamp = sim.Lamp(den, "lamp", color_temperature=2700, color="#ffffff")
    await siri.start('[dark]\nmaintain = "lamp.off"')
    assert await siri.write("Lamp", On=1, Brightness=40) == 0
    await sleep(60)
    assert (lamp.on, lamp.brightness) == (True, 40), "the goal yields"
    assert any("HomeKit" in each["text"] for each in await home.journal())

    assert await siri.write("Lamp", ColorTemperature=250) == 0
    assert lamp.color_temperature == 4000
    assert await siri.write("Lamp", Hue=120, Saturation=0) == await siri.write("Lamp", Saturation=100) == 0
    assert lamp.color == "#00ff00"
    assert await siri.read("Lamp", "On", "Brightness", "Hue", "Saturation") == (True, 40, 120, 100)

    assert await siri.write("Lamp", On=1, Brightness=0) == 0
    await sleep(1)
    assert not lamp.on and await siri.read("Lamp", "On", "Brightness") == (False, 40)
    siri.events.clear()
    lamp.by_hand(on=True, brightness=70)
    await sleep(1)
    assert (siri.heard("Lamp", "On"), siri.heard("Lamp", "Brightness")) == ([True], [70])


async def test_a_write_fails_unless_the_device_follows(home, siri, den):
    deaf, away = sim.Lamp(den, "deaf", lose_next=99), sim.Lamp(den, "away")
    sim.Relay(den, "mute", reports_state=False)
    await siri.start()
    away.drop_out()
    await sleep(1)
    for name in "Deaf", "Away", "Mute":
        began = home.house.now
        assert await siri.write(name, On=True) == NO_RESPONSE, name
        assert home.house.now - began < 9
    await sleep(1)
    assert not deaf.on and await siri.read("Deaf", "On") is False and siri.heard("Deaf", "On")[-1] is False
    assert await siri.read("Away", "On", "Brightness") == (NO_RESPONSE, NO_RESPONSE) and sent(away) == []
    assert siri.find("Away", "On")["value"] is False, "the list of accessories has a value for everything"

    siri.events.clear()
    away.come_back()
    await sleep(1)
    assert siri.heard("Away", "On") == [False], "an event ends No Response"


async def test_a_reading_that_is_stale_is_no_response(siri, den):
    thermometer = sim.Thermometer(den, "thermometer", silent_after=600, check_in=300)
    await siri.start()
    assert await siri.read("Thermometer", "CurrentTemperature") == pytest.approx(den.temperature, abs=0.2)
    thermometer.silent = True
    await sleep(1000)
    assert await siri.read("Thermometer", "CurrentTemperature") == NO_RESPONSE


async def test_bad_writes_a_stranger_and_a_flood_change_nothing(siri, den):
    lamp, radiator = sim.Lamp(den, "lamp"), sim.Thermostat(den, "radiator")
    await siri.start()
    for values in {"On": "yes"}, {"On": 2}, {"On": None}, {"On": 1, "Brightness": 101}, {"Brightness": -1}:
        assert await siri.write("Lamp", **values) == INVALID, values
    assert await siri.write("Radiator", TargetTemperature=90) == INVALID
    assert await siri.write("Radiator", TargetHeatingCoolingState=2, TargetTemperature=22) == INVALID
    assert await siri.write("Radiator", CurrentTemperature=5) != 0 != await siri.write("Lamp", Brightness=[1])
    paired, siri.id = siri.id, None
    assert await siri.write("Lamp", On=True) == UNAUTHORIZED
    assert sent(lamp) == sent(radiator) == [] and await siri.read("Lamp", "On") is False

    siri.id = paired
    statuses = [await siri.write("Lamp", Brightness=level) for level in range(1, 101)]
    assert NO_RESPONSE in statuses and len(sent(lamp)) == statuses.count(0) <= 30
    assert lamp.brightness == statuses.index(NO_RESPONSE)


async def test_switches_plugs_fans_and_valves(siri, den):
    relay, lit, tap = (sim.Relay(den, name) for name in ("relay", "lit", "tap"))
    fan, valve = sim.Fan(den, "fan"), sim.Valve(den, "valve")
    await siri.start(settings='[devices.lit]\ndoes = "light"\n[devices.tap]\ndoes = "valve"')
    kinds = {"Relay": "Switch", "Lit": "Lightbulb", "Tap": "Valve", "Fan": "Fanv2", "Valve": "Valve"}
    assert siri.types() == {name: [kind] for name, kind in kinds.items()}
    writes = {"Relay": "On", "Lit": "On", "Tap": "Active", "Valve": "Active"}
    assert [await siri.write(name, **{characteristic: 1}) for name, characteristic in writes.items()] == [0] * 4
    assert await siri.write("Fan", Active=1, RotationSpeed=50) == 0
    await sleep(10)
    assert relay.on and lit.on and tap.on and valve.position == 100 and (fan.on, fan.speed) == (True, 50)
    assert await siri.read("Valve", "Active", "InUse") == await siri.read("Tap", "Active", "InUse") == (1, 1)
    assert await siri.write("Fan", RotationSpeed=0) == 0 and not fan.on


@pytest.mark.parametrize("traits", [{}, {"reports_activity": True}, {"overshoot": 2}])
async def test_a_blind_shows_its_way_and_then_comes_to_rest(siri, den, traits):
    blind = sim.Cover(den, "blind", **traits)
    await siri.start()
    names = "CurrentPosition", "TargetPosition", "PositionState"
    assert await siri.write("Blind", TargetPosition=30) == 0
    assert (await siri.read("Blind", *names))[1:] == (30, 0)
    await sleep(30)
    assert abs(blind.position - 30) <= 2 and await siri.read("Blind", *names) == (blind.position, blind.position, 2)

    blind.lose_next = 99
    await siri.write("Blind", TargetPosition=100)
    await sleep(90)
    assert siri.heard("Blind", "TargetPosition")[-1] == blind.position < 40, "it is not Opening for ever"


async def test_a_blind_is_tilted(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    topics = {
        "position_topic": "at",
        "set_position_topic": "to",
        "tilt_status_topic": "tilt",
        "tilt_command_topic": "t",
    }
    home.part("slats", "cover", state="open", **topics)
    home.broker.say("at", "100")
    home.broker.say("tilt", "50")
    home.on_command(lambda topic, text: topic == "t" and home.broker.say("tilt", text))
    await sleep(SETTLED)
    assert await siri.read("Slats", "CurrentHorizontalTiltAngle") == 0
    assert await siri.write("Slats", TargetHorizontalTiltAngle=45) == 0
    await sleep(SETTLED)
    assert await siri.read("Slats", "CurrentHorizontalTiltAngle", "TargetHorizontalTiltAngle") == (45, 45)


async def test_locks_gates_and_motion_wait_for_a_tick(siri, den):
    lock, garage = sim.Lock(den, "lock", battery=80, travel=4), sim.GarageDoor(den, "garage", position=0)
    sim.MotionSensor(den, "motion")
    await siri.start('[scene.come_in]\nset = "lock.unlocked"\nallow = ["high_risk"]')
    assert siri.types() == {} and await siri.left_out("withheld") == ["Come in", "Garage", "Lock", "Motion"]

    await siri.share("lock", "garage")
    assert siri.types() == {"Lock": ["BatteryService", "LockMechanism"], "Garage": ["GarageDoorOpener"]}
    assert await siri.write("Lock", LockTargetState=0) == 0 and not lock.state()["locked"]
    assert await siri.read("Lock", "LockCurrentState", "LockTargetState") == (0, 0)
    await sleep(10)
    lock.lose_next = 99
    assert await siri.write("Lock", LockTargetState=1) == NO_RESPONSE
    assert await siri.read("Lock", "LockCurrentState", "LockTargetState") == (0, 0)

    assert await siri.write("Garage", TargetDoorState=0) == 0
    assert await siri.read("Garage", "CurrentDoorState", "TargetDoorState") == (2, 0)
    await sleep(20)
    assert garage.position == 100 and await siri.read("Garage", "CurrentDoorState", "TargetDoorState") == (0, 0)

    await siri.share(withhold=["lock"])
    assert list(siri.types()) == ["Garage"]


async def test_thermostats_water_heaters_and_humidifiers(siri, den):
    radiator, tank = sim.Thermostat(den, "radiator", mode="off"), sim.WaterHeater(den, "tank")
    dryer = sim.Humidifier(den, "dryer", dries=True)
    sim.Hygrometer(den, "hygrometer")
    await siri.start()
    assert await siri.read("Dryer", "CurrentRelativeHumidity") == pytest.approx(den.humidity, abs=1)
    assert await siri.read("Tank", "CurrentTemperature") == NO_RESPONSE
    assert siri.find("Radiator", "TargetHeatingCoolingState")["valid-values"] == [0, 1]
    assert await siri.write("Radiator", TargetHeatingCoolingState=1, TargetTemperature=28) == 0
    assert await siri.write("Tank", TargetHeatingCoolingState=1, TargetTemperature=60) == 0
    assert await siri.write("Dryer", Active=1, RelativeHumidityDehumidifierThreshold=45) == 0
    await sleep(5)
    assert (radiator.mode, radiator.setpoint, tank.setpoint, dryer.on, dryer.target_humidity) == ("heat", 28, 60, 1, 45)
    assert tank.mode != "off" and await siri.read("Tank", "TargetHeatingCoolingState") == 1
    assert await siri.read("Radiator", "CurrentHeatingCoolingState", "TargetTemperature") == (1, 28)
    assert await siri.read("Dryer", "TargetHumidifierDehumidifierState", "CurrentHumidifierDehumidifierState") == (2, 3)

    before = sent(radiator)
    assert await siri.write("Radiator", TemperatureDisplayUnits=1) == 0
    assert await siri.read("Radiator", "TemperatureDisplayUnits") == 1 and sent(radiator) == before


async def test_sensors_and_their_batteries(siri, den):
    window, leak = sim.Contact(den, "window", "window", battery=80), sim.LeakSensor(den, "leak")
    sim.PowerMeter(den, "meter")
    await siri.start()
    assert await siri.left_out("unsupported") == ["Meter"]
    assert await siri.read("Window Battery", "BatteryLevel", "StatusLowBattery") == (80, 0)
    siri.events.clear()
    window.open, window.battery, leak.forced = True, 5, True
    await sleep(1)
    assert siri.heard("Window", "ContactSensorState") == siri.heard("Leak", "LeakDetected") == [1]
    assert await siri.read("Window Battery", "BatteryLevel", "StatusLowBattery") == (5, 1)


async def test_each_press_of_a_remote_is_one_event(siri, den):
    button, dimmer = sim.Button(den, "button"), sim.Dimmer(den, "dimmer")
    await siri.start()
    for action in "single", "single", "double", "hold":
        button.press(action)
        await sleep(0.3)
    assert siri.heard("Button", "ProgrammableSwitchEvent") == [SINGLE, SINGLE, DOUBLE, LONG]
    await dimmer.click("up")
    await dimmer.hold("up", 4)
    await dimmer.hold("up", 1)
    await sleep(1)
    assert siri.heard("Dimmer up", "ProgrammableSwitchEvent") == [SINGLE, LONG, LONG]
    assert siri.types()["Dimmer"] == ["ServiceLabel", *["StatelessProgrammableSwitch"] * 4]


async def test_scenes_and_flags(home, siri, den):
    lamp = sim.Lamp(den, "lamp")
    await siri.start('[house.guests]\n[scene.movie_night]\nset = "lamp.brightness == 20"')
    assert await siri.write("Movie night", On=0) == 0 and sent(lamp) == []
    await sleep(1)
    siri.events.clear()
    assert await siri.write("Movie night", On=1) == 0 and (lamp.on, lamp.brightness) == (True, 20)
    await sleep(1)
    assert siri.heard("Movie night", "On")[-1] is False

    assert await siri.write("Guests", On=1) == 0
    assert (await home.ask("flags.list"))["flags"]["guests"] is True
    await home.ask("flags.set", flag="guests", value=False)
    await sleep(1)
    assert siri.heard("Guests", "On")[-1] is False

    lamp.drop_out()
    await sleep(1)
    assert await siri.write("Movie night", On=1) == NO_RESPONSE
    await home.activate("[house.guests]", prune=True)
    await sleep(SETTLED)
    assert set(siri.types()) == {"Lamp", "Guests"}


async def test_a_grant_to_read_shows_all_and_moves_nothing(home, siri, den):
    lamp = sim.Lamp(den, "lamp")
    await siri.start("[house.guests]")
    ids = siri.ids()
    await home.ask("grants.set", plugin="homekit", access="read")
    await sleep(SETTLED)
    assert await siri.write("Lamp", On=1) == await siri.write("Guests", On=1) == NO_RESPONSE
    assert sent(lamp) == [] and siri.ids() == ids and await siri.read("Guests", "On") is False


async def test_a_jam_shows_and_a_protective_goal_refuses(home, siri, den):
    lock = sim.Lock(den, "lock", locked=False, reports_activity=True, travel=3)
    valve, leak = sim.Valve(den, "valve"), sim.LeakSensor(den, "leak")
    await siri.start('[flood]\nwhen = "leak.moisture"\nmaintain = "valve.closed"\npriority = 100', share=["lock"])
    lock.jam_next = 9
    assert await siri.write("Lock", LockTargetState=1) == NO_RESPONSE
    await sleep(60)
    assert await siri.read("Lock", "LockCurrentState") == 2

    leak.forced = True
    await sleep(5)
    assert await siri.write("Valve", Active=1) == NO_RESPONSE
    await sleep(10)
    assert valve.position == 0 and await siri.read("Valve", "Active") == 0
