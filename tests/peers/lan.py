"""Checks the LAN integrations and their simulated devices against software that we did not write.

    python -m tests.peers.lan --install        once; needs npm and Python 3.12 or later, see --python
    unshare --net --map-root-user python -m tests.peers.lan [clients] [socket.io] [home-assistant] [household]

`home-assistant` and `household` need `../shared/bench/home-assistant --install`.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from yarl import URL

from integrations.homey.realtime import Realtime
from integrations.simulator import Button, Cover, House, Lamp, Relay
from integrations.simulator.as_shelly import ShellyServer
from integrations.simulator.as_wled import WledServer
from integrations.wire.http import open_session
from tests.peers.lan_home_assistant import against_home_assistant
from tests.peers.lan_home_assistant_household import against_its_household
from tests.support.mosquitto import until
from tests.support.two_networks import require_isolation

HERE = Path(__file__).parent
HOLD_SECONDS = 100


def install(cache, python):
    subprocess.run([python, "-m", "venv", cache / "clients"], check=True)
    subprocess.run([cache / "clients/bin/pip", "install", "--quiet", "aioshelly==14.8.0", "wled==1.1.1"], check=True)
    subprocess.run(["npm", "install", "--silent", "--prefix", cache / "node", "socket.io@2.5.1"], check=True)


async def clients(cache):
    """aioshelly and wled drive the simulated devices, and the house shows it."""
    house = House()
    relay = Relay(house, "relay", load=60, meter=True, has_timer=True)
    dimmer, blind, strip = Lamp(house, "dimmer"), Cover(house, "blind", travel=0.5), Lamp(house, "strip")
    shelly = ShellyServer([relay, dimmer, blind, Button(house, "bell")], "pass word")
    async with shelly, WledServer(strip, port=80) as wled:  # that library knows no other port
        script = [cache / "clients/bin/python", "-P", HERE / "lan_clients.py", str(shelly.port)]
        assert await (await asyncio.create_subprocess_exec(*script)).wait() == 0
    [(on, off)] = relay.spans("on")
    assert 0.99 < off - on < 1.5 and (dimmer.on, dimmer.brightness, blind.position) == (True, 35, 40)
    assert strip.on and round(strip.brightness) == 50 and wled.colour == [0, 255, 0]


async def socket_io(cache):
    """One connection to a stock server with its default timeouts gets every event for longer than they allow."""
    env = os.environ | {"NODE_PATH": str(cache / "node/node_modules")}
    node = await asyncio.create_subprocess_exec("node", HERE / "lan_socket_io.js", env=env, stdout=subprocess.PIPE)
    try:
        address, values, opened = URL(f"http://127.0.0.1:{int(await node.stdout.readline())}"), [], []
        realtime = Realtime(lambda: opened.append(True), lambda uri, kind, said: values.append(said["value"]))
        realtime.follow(["lamp"])
        async with open_session() as session:
            [refusal] = await asyncio.gather(realtime.run(session, address, "wrong", "id"), return_exceptions=True)
            assert "refuses" in str(refusal), refusal
            running = asyncio.create_task(realtime.run(session, address, "the-key", "id"))
            await until(lambda: running.done() or len(values) > HOLD_SECONDS, 3 * HOLD_SECONDS)
            assert not running.done(), running.exception()
            running.cancel()
        assert len(opened) == 1 and values == list(range(len(values))), json.dumps(values)
    finally:
        node.terminate()
        await node.wait()


async def home_assistant(cache):
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(against_home_assistant, Path(folder))


async def household(cache):
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(against_its_household, Path(folder))


CHECKS = {"clients": clients, "socket.io": socket_io, "home-assistant": home_assistant, "household": household}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="*", default=list(CHECKS))
    parser.add_argument("--install", action="store_true")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/engine-lan-peers")
    given = parser.parse_args()
    if given.install:
        install(given.cache, given.python)
        return
    require_isolation()
    for name in given.checks:
        asyncio.run(CHECKS[name](given.cache))
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
