"""Media players, speech, scripts, scenes and people of a real Home Assistant Core, whose demo gives the devices."""

import asyncio
import json
import textwrap

import aiohttp
from yarl import URL

from tests.peers.lan_home_assistant import ADDRESS, ask, comes_true, long_lived_token, running
from tests.support.daemon import Daemon
from tests.support.mosquitto import Mosquitto

CONFIGURATION = """
demo:
input_boolean: {night: {name: Night}, cosy: {name: Cosy}}
counter: {runs: {name: Runs}}
script:
  goodnight:
    alias: Goodnight
    sequence:
      - {action: counter.increment, target: {entity_id: counter.runs}}
      - {action: input_boolean.turn_on, target: {entity_id: input_boolean.night}}
      - delay: 2
scene:
  - {name: Fireside, entities: {input_boolean.cosy: "on"}}
  - {name: Open house, entities: {lock.front_door: unlocked}}
person:
  - {name: Parent, id: parent, device_trackers: [device_tracker.parent_phone]}
"""
TRACKER = {"name": "Parent phone", "unique_id": "phone", "state_topic": "phone/state", "source_type": "router"}
GOALS = """
    [person.parent]
    trackers   = ["parent"]
    away_after = "2s"

    [last_one_out]
    when    = "not house.anyone_home"
    achieve = "goodnight.pressed"

    [welcome]
    when    = "person.parent.home and night.on"
    achieve = "fireside.pressed"

    [film]
    when      = "house.film"
    maintain  = "lounge_room.source == 'youtube' and lounge_room.playing"
    yield_for = "0s"

    [bell]
    when  = "house.ring"
    alert = "Someone is at the door"
    to    = ["bedroom"]
"""
ALLOW = ["walkman", "bedroom", "lounge_room", "goodnight", "fireside", "open_house"]
PLAYER_COMMANDS = [
    ("volume=35", lambda it: it["attributes"]["volume_level"] == 0.35),
    ("muted=true", lambda it: it["attributes"]["is_volume_muted"]),
    ("playing=false", lambda it: it["state"] == "paused"),
    ("playing=true", lambda it: it["state"] == "playing"),
    ("off", lambda it: it["state"] == "off"),
    ("on", lambda it: it["state"] != "off"),
    ("off", lambda it: it["state"] == "off"),
    ("playing=true", lambda it: it["state"] == "playing"),
]


def spoken(player):
    """Speech reaches a player as an address that holds the text."""
    return URL(player["attributes"]["media_content_id"]).query.getall("message", [])


class Core:
    """What Home Assistant itself says, by which the hub is judged."""

    def __init__(self, session, token):
        self.session, self.token = session, token

    async def state(self, entity_id):
        return next(
            (it for it in await ask(self.session, self.token, "get_states") if it["entity_id"] == entity_id), {}
        )

    async def becomes(self, entity_id, condition, seconds=60):
        wanted = condition if callable(condition) else lambda it: it["state"] == condition
        async with asyncio.timeout(seconds):
            while True:
                if (state := await self.state(entity_id)) and wanted(state):
                    break
                await asyncio.sleep(0.3)
        print(f"  {entity_id} is {state['state']}", flush=True)

    async def call(self, service, **data):
        domain, service = service.split(".")
        await ask(self.session, self.token, "call_service", domain=domain, service=service, service_data=data)

    async def publish(self, topic, payload):
        await self.call("mqtt.publish", topic=topic, payload=payload, retain=True)


async def play(hub, core):
    async def engine(*words, **options):
        print(said := await asyncio.to_thread(hub.engine, *words, **options), end="", flush=True)
        return said

    def is_home():
        return hub.ask("flags.list")["flags"]["anyone_home"]

    await core.becomes("media_player.walkman", "playing", 400)
    await core.becomes("person.parent", "unknown")
    await asyncio.to_thread(hub.start)
    (hub.directory / "token").write_text(core.token)
    await engine("discover", "adopt", ADDRESS, "--as", "homeassistant", "--key-file", "token")
    await comes_true("all are there", lambda: {*ALLOW} <= {it["name"] for it in hub.ask("devices.list")["devices"]}, 30)
    await asyncio.to_thread(hub.ask, "discovery.permit", plugin="homeassistant", mode="act", allow=ALLOW)
    await asyncio.sleep(3)
    (hub.directory / "goals/goals.toml").write_text(textwrap.dedent(GOALS))
    await engine("setup", "--activate")

    for words, condition in PLAYER_COMMANDS:
        assert "reports" in await engine("devices", "set", "walkman", words)
        await core.becomes("media_player.walkman", condition, 5)
    await core.call("media_player.turn_off", entity_id="media_player.lounge_room")
    await engine("house", "film", "true")
    await core.becomes("media_player.lounge_room", lambda it: it["attributes"].get("source") == "youtube")
    await comes_true("the film's goal is met", lambda: hub.status("film") == "monitoring", 30)

    await engine("devices", "set", "bedroom", "say=Dinner & tea")
    await core.becomes("media_player.bedroom", lambda it: spoken(it) == ["Dinner & tea"], 10)
    await engine("house", "ring", "true")
    await core.becomes("media_player.bedroom", lambda it: spoken(it) == ["Someone is at the door"], 10)

    assert is_home() is None and (await core.state("counter.runs"))["state"] == "0"
    await core.publish("homeassistant/device_tracker/phone/config", json.dumps(TRACKER))
    for state, home in ("home", True), ("not_home", False):
        await core.publish("phone/state", state)
        await comes_true(f"the person is {state}", lambda home=home: is_home() is home, 30)
    await core.becomes("input_boolean.night", "on")
    await asyncio.sleep(8)
    await core.publish("phone/state", "home")
    await core.becomes("input_boolean.cosy", "on")
    await asyncio.sleep(8)
    await engine("status")
    assert (await core.state("counter.runs"))["state"] == "1"
    assert "read-only" in await engine("devices", "set", "open_house", "pressed=true", status=8)
    assert (await core.state("lock.front_door"))["state"] == "locked"
    await engine("log")
    assert "Traceback" not in hub.log


def against_its_household(folder):
    async def with_session(hub, broker):
        with running(folder, broker):  # the launcher writes the configuration at its first start
            await comes_true("it is configured", (folder / "home-assistant/configured").exists)
        with (folder / "home-assistant/configuration.yaml").open("a") as file:
            file.write(CONFIGURATION)
        async with aiohttp.ClientSession(ADDRESS) as session:
            with running(folder, broker):
                token, _ = await long_lived_token(session)
                await play(hub, Core(session, token))

    with Mosquitto(folder / "broker") as broker, Daemon(folder / "hub") as hub:
        try:
            asyncio.run(with_session(hub, broker))
        finally:
            print(hub.log if hub.process else (folder / "home-assistant.log").read_text())
