"""The `engine` command against real Zigbee2MQTT, judged by what the Zigbee devices do and are sent."""

import contextlib
import signal
import time

import pytest

from integrations.mqtt.zigbee2mqtt import START_REPLAY_SECONDS
from tests.integrations.zigbee2mqtt.bridge import Bridge, Lamp, MotionSensor, Plug, RadiatorValve, Remote, Thermometer
from tests.support.daemon import Daemon, eventually
from tests.support.mosquitto import Mosquitto, free_port

pytestmark = pytest.mark.peers

GOALS = """
    [light]
    when = "motion.occupancy"
    maintain = "lamp.on"
    otherwise = "lamp.off"

    [heating]
    maintain = "thermometer.temperature >= 20"
    using = ["heater"]

    [comfort]
    when = "motion.occupancy"
    maintain = "thermometer.temperature >= 21"
    otherwise = "thermometer.temperature >= 17"
    using = ["radiator"]
"""


@contextlib.contextmanager
def house(folder, devices, own_broker=False):
    """The hub, the bridge, and Mosquitto unless the broker is the built-in one."""
    with contextlib.ExitStack() as running:
        broker = running.enter_context(Mosquitto(folder / "broker")) if own_broker else None
        port = broker.port if broker else free_port()
        host = 'host = "127.0.0.1"' if broker else ""
        hub = running.enter_context(Daemon(folder / "hub", f"[mqtt]\nport = {port}\n{host}\n"))
        bridge = running.enter_context(Bridge(folder / "bridge", port, *devices))
        hub.start()
        bridge.start()
        for device in devices:
            shows(hub, f"{device.name}.available", True)
        yield hub, bridge, broker


def reading(hub, name):
    device, property = name.split(".")
    entities = (entity for entity in hub.ask("world.observe")["entities"] if entity["device"] == device)
    values = (entity["observations"].get(property, {}).get("value") for entity in entities)
    return next((value for value in values if value is not None), None)


def shows(hub, name, value, seconds=60):
    eventually(lambda: time.sleep(0.2) or reading(hub, name) == value, seconds)


def outcomes(hub):
    return [entry["body"]["result"] for entry in hub.ask("log", limit=1000)["entries"] if entry["kind"] == "outcome"]


@pytest.mark.parametrize("own_broker", [False, True], ids=["built-in", "mosquitto"])
def test_a_motion_light_and_heating_are_kept_through_each_restart(tmp_path, own_broker):
    lamp = Lamp("lamp")
    motion = MotionSensor("motion")
    thermometer = Thermometer("thermometer")
    radiator = RadiatorValve("radiator")
    heater = Plug("heater")

    def state():
        return lamp.on, bool(heater.attributes["onOff"]), radiator.heats_to(21)

    def keeps_both():
        shows(hub, "lamp.available", True)
        shows(hub, "lamp.on", False)
        for occupied, celsius in (True, 16), (False, 24):
            bridge.report(motion, "msOccupancySensing", occupancy=int(occupied))
            bridge.report(thermometer, "msTemperatureMeasurement", measuredValue=celsius * 100)
            eventually(lambda wanted=occupied: state() == (wanted, wanted, wanted))

    with house(tmp_path, [lamp, motion, thermometer, radiator, heater], own_broker) as (hub, bridge, broker):
        bridge.report(radiator, "hvacThermostat", **radiator.attributes)
        hub.activate(GOALS)
        keeps_both()

        hub.kill()  # the built-in broker goes with it
        hub.start()
        if broker:
            keeps_both()
            broker.stop()  # it forgets what was retained
            shows(hub, "lamp.available", False)
            broker.start()
        shows(hub, "thermometer.temperature", 24, seconds=120)  # it is asleep, so the bridge must have been asked
        keeps_both()

        bridge.stop(signal.SIGKILL)
        shows(hub, "lamp.available", False)
        bridge.start()
        keeps_both()
    # An `off` that a restart left unconfirmed is rightly sent again.
    assert [command for command, _ in lamp.commands if command != "off"] == ["on"] * (4 if broker else 3)


def test_lamps_that_fade_or_are_not_echoed_are_commanded_once_and_read_right(tmp_path):
    talkative = Lamp("slow_and_talkative", transition=5)
    lamps = [
        talkative,
        Lamp("plain"),
        Lamp("slow", transition=5),
        Lamp("quiet", optimistic=False),
        Lamp("slow_and_quiet", transition=5, optimistic=False),
    ]
    goal = '[{0}_lit]\nwhen = "house.wanted"\nmaintain = "{0}.brightness == 80"\notherwise = "{0}.off"\n'

    def report_level():
        bridge.report(talkative, "genLevelCtrl", currentLevel=max(talkative.level, 1))

    with house(tmp_path, lamps) as (hub, bridge, _):
        for lamp in lamps:
            shows(hub, f"{lamp.name}.brightness", 50)  # though the bridge's cache began empty
        # The bridge replays its cache 30 s after it connects. Around then, the hub takes no answer as a confirmation.
        eventually(lambda: time.sleep(0.2) or bridge.log.count("topic 'zigbee2mqtt/bridge/state'") > 1)
        time.sleep(START_REPLAY_SECONDS + 1)
        hub.ask("flags.set", flag="wanted", value=False)
        hub.activate("".join(goal.format(lamp.name) for lamp in lamps))
        for turn, wanted in enumerate((True, False), 1):
            hub.ask("flags.set", flag="wanted", value=wanted)
            eventually(lambda turn=turn: time.sleep(0.5) or report_level() or len(outcomes(hub)) >= turn * len(lamps))
            assert outcomes(hub) == ["reported"] * turn * len(lamps)
            for lamp in lamps:
                assert (len(lamp.commands), lamp.on, reading(hub, f"{lamp.name}.on")) == (turn, wanted, wanted)
                assert not wanted or (lamp.level, round(reading(hub, f"{lamp.name}.brightness"))) == (203, 80)


def test_a_remote_that_was_never_pressed_switches_and_dims_with_two_lines(tmp_path):
    lamp, remote = Lamp("lamp"), Remote("remote")
    with house(tmp_path, [lamp, remote]) as (hub, bridge, _):
        hub.activate('[sofa]\nremote = "remote"\ncontrols = "lamp"\n')
        bridge.command_from(remote, "genOnOff", "on")
        eventually(lambda: lamp.on, 10)
        shows(hub, "lamp.brightness", 50)
        bridge.command_from(remote, "genLevelCtrl", "move", movemode=1, rate=83, optionsMask=0, optionsOverride=0)
        eventually(lambda: lamp.level < 110, 10)
        bridge.command_from(remote, "genLevelCtrl", "stop", optionsMask=0, optionsOverride=0)
        time.sleep(4)  # long enough for a hold that went on to reach the bottom
        assert lamp.on and 20 < lamp.level < 110
        bridge.command_from(remote, "genOnOff", "off")
        eventually(lambda: not lamp.on, 10)
        assert [name for name, _ in lamp.commands if name in ("on", "off")] == ["on", "off"]
