"""A throwaway hub with the simulated house on its own broker, told as it happens."""

import asyncio
import contextlib
import secrets
import socket
import tempfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from hub.control.authoring.setup import setup
from hub.control.hub import Hub
from hub.control.records.log import log
from hub.daemon.run import run
from hub.daemon.story import line_of
from hub.errors import Refusal
from hub.places import SETTINGS_NAME
from hub.plugins.process import environment
from hub.web.door import Door

_SETTINGS = """\
[web]
port = 0

[discovery]
enabled = false

[mqtt]
port = {mqtt}

[simulator]
story = "demo"
mqtt_port = {mqtt}
workshop_ports = [{homey}, {shelly}, {wled}]
zigbee_port = {zigbee}

[zigbee]
enabled = {has_zigbee}
port = "127.0.0.1:{zigbee}"

[homey]
address = "127.0.0.1:{homey}"
api_key_file = "homey.key"

[shelly.devices.extractor]
address = "127.0.0.1:{shelly}"

[wled.devices.bench_strip]
address = "127.0.0.1:{wled}"

[devices.extractor]
area = "workshop"

[devices.bench_strip]
area = "workshop"
"""
_PAIRING = """\
A new Zigbee lamp waits to be paired. Choose "Add a device" on the page, or:

    engine --dir {directory} flows run zigbee.add
"""
_NO_PAIRING = "To pair a Zigbee lamp in this demo, first run: engine plugins install zigbee\n"
_MEET_WITHIN = 20.0


async def demo(say: Callable[[str], None], seconds: float | None) -> None:
    key, ends_at = secrets.token_urlsafe(12), None

    async def narrate(hub: Hub, door: Door | None) -> None:
        nonlocal ends_at
        if ends_at is None:  # the page can reopen the hub
            await _activate(hub)
            say(f"This is a simulated house, on real MQTT, with these goals:\n\n{goals}")
            say("Ask it things from another terminal, and stop it with Ctrl-C:\n")
            say(f"    engine --dir {hub.directory} status\n    engine --dir {hub.directory} why hall_lamp\n")
            if door:
                door.guest_key = key
                say(f"Or open its page, already signed in:\n\n    {door.url}/login?key={key}\n")
            say(_PAIRING.format(directory=hub.directory) if has_zigbee else _NO_PAIRING)
            ends_at = hub.clock.now() + (seconds or float("inf"))
        last = hub.journal.last_sequence
        while hub.clock.now() < ends_at:
            news = await log(hub, after=last, wait=True)
            last = news["last"]
            for line in filter(None, map(line_of, news["entries"])):
                say(line)

    has_zigbee = any((folder / "zigbee").exists() for folder in environment.folders())
    goals = (resources.files("hub.daemon") / "demo_goals.toml").read_text()
    with tempfile.TemporaryDirectory(prefix="engine-demo-") as folder:
        directory = Path(folder)
        (directory / "goals").mkdir()
        (directory / "goals" / "house.toml").write_text(goals)
        ports = _free_ports("mqtt", "homey", "shelly", "wled", "zigbee")
        (directory / SETTINGS_NAME).write_text(_SETTINGS.format(has_zigbee=str(has_zigbee).lower(), **ports))
        (directory / "homey.key").write_text("simulated")
        await run(directory, narrate)


async def _activate(hub: Hub) -> None:
    """As soon as the devices have announced themselves."""
    give_up_at = hub.clock.now() + _MEET_WITHIN
    while True:
        try:
            await setup(hub, activate=True)
        except Refusal:
            if hub.clock.now() > give_up_at:
                raise
            await asyncio.sleep(0.2)
        else:
            return


def _free_ports(*names: str) -> dict[str, int]:
    with contextlib.ExitStack() as probes:
        return {name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
