"""The real `engine` beside the Matter Server and the devices that `make matter` installs. Run by test_server.py."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hub.errors import Cause
from tests.integrations.matter.peers import Devices, Server, other_machine
from tests.support.daemon import NO_BROKER, Daemon, eventually

REMOTE = '[sofa]\nremote = "remote"\ncontrols = "spot"\n'


def value(hub, name):
    device, property = name.split(".")
    parts = (each for each in hub.ask("world.observe")["entities"] if each["device"] == device)
    return next((each["observations"][property]["value"] for each in parts if property in each["observations"]), None)


def command(hub, name, words):
    answer = hub.ask("devices.set", name=name, words=words.split())
    return answer["results"][0]["result"] if answer else "refused"


def add(hub, *answers):
    return hub.engine("flows", "run", "matter.add", input="".join(f"{each}\n" for each in answers))


def every_kind(hub, lamp, bridge):
    readings = {
        "station.temperature": 18.3,
        "station.humidity": 55.2,
        "station.illuminance": 100,
        "station.battery": 75,
        "window.open": False,
        "leak.moisture": False,
        "alarm.smoke": False,
        "motion.occupancy": False,
        "blind.position": 100,
        "bolt.locked": False,
        "radiator.setpoint": 16,
    }
    eventually(lambda: all(value(hub, name) is not None for name in readings))
    assert (seen := {name: value(hub, name) for name in readings}) == readings, seen
    bridge.state("window", {"booleanState": {"stateValue": False}})
    bridge.state("motion", {"occupancySensing": {"occupancy": {"occupied": True}}})
    eventually(lambda: value(hub, "window.open") and value(hub, "motion.occupancy"))

    orders = {
        "lamp": ["on brightness=40 color=#ff8000", "color_temperature=3000", "off"],
        "lamp.power_on_behavior": ["value=previous", "value=off"],
        "plug": ["on", "on"],  # the second changes nothing, so the device says nothing unasked
        "stuck": ["on"],
        "blind": ["close", "position=60"],
        "bolt": ["lock"],
        "radiator": ["mode=heat setpoint=19.5"],
        "vent": ["speed=50", "off"],
        "tap": ["open", "close"],
    }
    with ThreadPoolExecutor(len(orders)) as pool:
        results = pool.map(lambda name: {command(hub, name, words) for words in orders[name]}, orders)
        doubted = {name: each for name, each in zip(orders, results, strict=True) if each != {"reported"}}
    assert doubted == {"stuck": {"refused"}}, doubted
    truth = lamp.state("lamp")
    assert (truth["levelControl"]["currentLevel"], truth["colorControl"]["colorTemperatureMireds"]) == (102, 333)
    assert bridge.state("blind")["windowCovering"]["currentPositionLiftPercent100ths"] == 4000
    assert bridge.state("radiator")["thermostat"]["occupiedHeatingSetpoint"] == 1950
    assert bridge.state("bolt")["doorLock"]["lockState"] == 1


def remote(hub, bridge):
    def key(position):
        bridge.state("remote", {"switch": {"currentPosition": position}})

    hub.activate(REMOTE)
    key(1)
    key(0)
    eventually(lambda: value(hub, "spot.on"))
    key(1)
    eventually(lambda: value(hub, "spot.brightness") != 50)
    key(0)
    assert bridge.state("spot")["onOff"]["onOff"]


def bridge_changes(hub, bridge):
    bridge.state("plug", {"bridgedDeviceBasicInformation": {"reachable": False}})
    eventually(lambda: value(hub, "plug.on") is None)
    bridge.state("plug", {"bridgedDeviceBasicInformation": {"reachable": True}})
    bridge.state("newcomer", "add")
    eventually(lambda: value(hub, "plug.on") and value(hub, "newcomer.on") is False)
    bridge.state("newcomer", "delete")
    eventually(lambda: value(hub, "newcomer.available") is None)

    assert "no Matter node" in hub.engine("matter", "remove", 99, status=Cause.UNKNOWN_NAME)
    [node] = (each["node"] for each in hub.json("matter", "list")["nodes"] if each["bridged_devices"])
    hub.engine("matter", "remove", node)
    eventually(lambda: value(hub, "plug.available") is None)


def restarts(hub, server, lamp):
    def kept():
        return lamp.state("lamp")["onOff"]["onOff"] and value(hub, "lamp.on") and hub.status("lit") == "monitoring"

    def switch_off():
        lamp.state("lamp", {"onOff": {"onOff": False}})

    hub.activate('[lit]\nmaintain = "lamp.on"\nyield_for = "0s"')
    eventually(kept)

    hub.kill()
    switch_off()
    hub.start()
    eventually(kept)

    server.kill()
    eventually(lambda: value(hub, "lamp.on") is None and hub.status("lit") == "uncertain")
    switch_off()
    server.start()
    eventually(kept)

    lamp.kill()
    lamp.spawn()
    assert lamp.started()["dark"]
    eventually(kept, 180)


def main(folder):
    with (
        other_machine() as there,
        Server(folder) as server,
        Devices(folder, there, "lamp") as lamp,
        Devices(folder, there, "bridge") as bridge,
        Daemon(folder / "hub", NO_BROKER) as hub,
    ):
        lamp.spawn()
        bridge.spawn()
        hub.start()
        digits, qr = lamp.started()["manualPairingCode"], bridge.started()["qrPairingCode"]
        server.start()
        add(hub, "ws://127.0.0.1:5580/ws", f"{digits[:4]}-{digits[4:7]}-{digits[7:]}", "Lamp", "Study")
        assert "radiator" in add(hub, qr)
        every_kind(hub, lamp, bridge)
        remote(hub, bridge)
        bridge_changes(hub, bridge)
        bridge.kill()
        restarts(hub, server, lamp)
        assert "Traceback" not in hub.log and digits not in hub.log, hub.log


if __name__ == "__main__":
    main(Path(sys.argv[1]))
