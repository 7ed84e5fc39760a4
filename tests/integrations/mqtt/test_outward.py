"""The hub announced as a device, as a dashboard on the same broker sees it."""

import contextlib
import json

import pytest

from tests.integrations.mqtt.rig import Peer
from tests.support.mosquitto import Mosquitto, until


class Hub:
    def __init__(self):
        self.statuses, self.is_paused = {"hall": ("met", "The lights are on.")}, False

    def goals(self):
        return self.statuses

    def paused(self):
        return self.is_paused

    def subscribe(self, changed):
        self.changed = changed
        return lambda: None

    async def set_paused(self, paused):
        self.is_paused = paused


class Dashboard(Peer):
    def configs(self):
        latest = {each.topic: each.payload for each in self.heard if each.topic.endswith("/config")}
        return {config["name"]: config for raw in latest.values() if raw and (config := json.loads(raw))}

    def shows(self, name, topic="state_topic"):
        return "".join(self.on(self.configs().get(name, {}).get(topic))[-1:])


@pytest.fixture
async def dashboard(wired, tmp_path):
    wired.hub = Hub()
    with Mosquitto(tmp_path) as broker:
        async with Dashboard(broker.port, "#") as dashboard:
            yield dashboard


@contextlib.asynccontextmanager
async def running(wired, dashboard, **settings):
    await wired.start(host="127.0.0.1", port=dashboard.connection.broker.port, **settings)
    yield wired.hub
    await wired.stop()


async def test_a_goal_is_shown_until_it_is_retired_and_is_never_discovered(wired, dashboard):
    async with running(wired, dashboard, announce_goals=True) as hub:
        await until(lambda: dashboard.shows("hall", "availability_topic") == "online")
        assert json.loads(dashboard.shows("hall")) == {"status": "met", "reason": "The lights are on."}
        hub.statuses["hall"] = "uncertain", "The sensor is silent."
        hub.changed("hall")
        await until(lambda: "uncertain" in dashboard.shows("hall"))
        assert list(dashboard.configs()) == ["hall"]

        dashboard.say("homeassistant/sensor/rain/config", {"name": "rain", "state_topic": "rain"}, retain=True)
        await until(lambda: wired.find("rain"))
        assert [each.name for each in wired.entities] == ["rain"]

        del hub.statuses["hall"]
        hub.changed("hall")
        await until(lambda: list(dashboard.configs()) == ["rain"])


async def test_it_shows_as_offline_when_stopped_and_withdraws_what_went_meanwhile(wired, dashboard):
    async with running(wired, dashboard, announce_goals=True, pause_switch=True) as hub:
        await until(lambda: dashboard.shows("hall", "availability_topic") == "online")
    await until(lambda: dashboard.shows("hall", "availability_topic") == "offline")
    hub.statuses = {"café": ("met", "")}
    async with running(wired, dashboard, announce_goals=True):
        await until(lambda: list(dashboard.configs()) == ["café"])


async def test_the_switch_pauses_the_hub_but_a_retained_command_does_not(wired, dashboard):
    async with running(wired, dashboard, pause_switch=True) as hub:
        await until(lambda: dashboard.shows("Pause", "availability_topic") == "online")
        assert list(dashboard.configs()) == ["Pause"]
        topic = dashboard.configs()["Pause"]["command_topic"]
        dashboard.say(topic, "ON", retain=True)
        await until(lambda: hub.is_paused and dashboard.shows("Pause") == "ON")
    hub.is_paused = False
    await until(lambda: dashboard.shows("Pause", "availability_topic") == "offline")
    # A config that it withdraws shows that it has read what is retained.
    dashboard.say(f"homeassistant/sensor/{topic.split('/')[0]}/old/config", {"name": "old"}, retain=True)
    await until(lambda: "old" in dashboard.configs())
    async with running(wired, dashboard, pause_switch=True):
        await until(lambda: "old" not in dashboard.configs())
        assert (hub.is_paused, dashboard.shows("Pause")) == (False, "OFF")
