"""The real `engine` beside the program that `make esphome` builds from shed.yaml. Run by test_firmware.py."""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hub.errors import Cause
from tests.support.daemon import NO_BROKER, Daemon, eventually
from tests.support.esphome import KEY, OTHER_KEY, encrypt_for
from tests.support.two_networks import require_isolation

PROGRAM = Path(sys.prefix, "esphome/.esphome/build/shed/.pioenvs/shed/program")
TABLE = '[esphome.devices.shed]\naddress = "127.0.0.1"\n'
GOALS = '[warm]\nmaintain = "shed.heater.on"\n[lit]\nmaintain = "shed.light.on"\n'


class Node:
    def __init__(self, folder):
        self.folder, self.boots = folder, 0

    def start(self):
        """With nothing remembered."""
        self.boots += 1
        env = os.environ | {"ESPHOME_PREFDIR": str(self.folder / f"boot{self.boots}")}
        self.process = subprocess.Popen([PROGRAM], env=env, stdout=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()


def configure(hub):
    with (hub.directory / "engine.toml").open("a") as file:
        file.write(TABLE)


def parts(hub):
    return {each["name"].rpartition(".")[2]: each for each in hub.ask("world.observe")["entities"]}


def value(hub, part, name):
    return parts(hub).get(part, {}).get("observations", {}).get(name, {}).get("value")


def command(hub, part, words):
    answer = hub.ask("devices.set", name=f"shed.{part}", words=words.split())
    return answer["results"][0]["result"] if answer else "refused"


def every_kind(hub, node):
    configure(hub)
    hub.start()
    eventually(lambda: value(hub, "outside", "temperature") == 10)
    for part, name in ("temperature", "temperature"), ("door", "open"), ("note", "value"):  # each comes by itself
        eventually(lambda part=part, name=name: value(hub, part, name) is not None)
    assert (value(hub, "temperature", "temperature"), value(hub, "humidity", "humidity")) == (18.3, None)
    assert value(hub, "door", "open") is True and value(hub, "note", "value") == "dry"
    assert "hunter2" not in str(parts(hub))
    shown = hub.engine("devices", "show", "shed")
    for line in "door: binary_sensor\n", "child_lock: switch, setting", "uptime: sensor, diagnostic", "text, secret":
        assert line in shown, shown

    orders = {
        "light": ["on brightness=40 color=#ff8000", "color_temperature=3000", "off"],
        "heater": ["on", "on"],  # the second changes nothing, so the node says nothing unasked
        "vent": ["speed=50", "preset=Breeze", "off"],
        "blind": ["close", "open"],  # it runs on a timer, and on a busy machine would overshoot a position between
        "awning": ["position=60"],
        "gate": ["close"],
        "tap": ["close"],
        "bolt": ["lock"],
        "delay": ["value=2.5"],
        "season": ["value=Winter"],
        "thermostat": ["mode=heat setpoint=19.5", "preset=Seedlings", "preset=eco"],
        "frost_guard": ["setpoint=12"],
        "boiler": ["mode=eco"],
        "stuck_relay": ["on"],
        "radio_socket": ["on"],
    }
    with ThreadPoolExecutor(len(orders)) as pool:
        results = pool.map(lambda part: {command(hub, part, words) for words in orders[part]}, orders)
        doubted = {part: each for part, each in zip(orders, results, strict=True) if each != {"reported"}}
    assert doubted == {"stuck_relay": {"refused"}, "radio_socket": {"unknown"}}, doubted

    hub.activate("[ring]\nwhen = 'shed.wall_button.action == \"double\"'\nachieve = 'pond.on'")
    command(hub, "press_twice", "press")
    eventually(lambda: value(hub, "pond", "on"))


def restarts(hub, node):
    def kept():
        return value(hub, "heater", "on") and value(hub, "light", "on") and hub.status("lit") == "monitoring"

    configure(hub)
    hub.start()
    hub.activate(GOALS)
    eventually(kept)

    hub.kill()
    hub.start()
    eventually(kept)

    node.kill()
    eventually(lambda: value(hub, "heater", "on") is None and hub.status("warm") == "uncertain")
    node.start()
    eventually(kept)
    assert "Traceback" not in hub.log, hub.log


def encrypted(hub, node):
    loop = asyncio.new_event_loop()
    front = loop.run_until_complete(encrypt_for(6053, KEY, "shed", "063569abf679"))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    address = f"127.0.0.1:{front.sockets[0].getsockname()[1]}"
    (wrong := node.folder / "wrong").write_text(OTHER_KEY)
    (right := node.folder / "right").write_text(KEY)
    hub.start()

    adopt = "discover", "adopt", "--as", "esphome", "--key-file"
    assert "does not accept" in hub.engine(*adopt, wrong, address, status=Cause.NOT_PERMITTED)
    assert "not encrypted" in hub.engine(*adopt, right, "127.0.0.1", status=Cause.INVALID_VALUE)
    hub.engine(*adopt, right, address)
    hub.activate('[warm]\nmaintain = "garden_shed.heater.on"')
    eventually(lambda: value(hub, "heater", "on"))
    assert KEY not in hub.log + (hub.directory / "engine.toml").read_text()


if __name__ == "__main__":
    require_isolation()
    folder = Path(sys.argv[2])
    (node := Node(folder)).start()
    try:
        with Daemon(folder / "hub", NO_BROKER) as hub:
            globals()[sys.argv[1]](hub, node)
    finally:
        node.kill()
