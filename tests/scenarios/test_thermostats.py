"""Thermostats as they are: whatever their modes, step and range, a heating goal works them and lets them rest."""

import json
from asyncio import sleep

import pytest

from tests.integrations.mqtt import samples
from tests.support.home import HOUR, MINUTE
from tests.support.mqtt_home import MqttHome

pytestmark = pytest.mark.virtual

STEMS = ("mode", "temperature", "temperature_low", "temperature_high")


def shape(modes, step=0.5, low=5, high=30, ranged=False):
    stems = ("temperature_low", "temperature_high") if ranged else ("temperature",)
    topics = {f"{stem}_command_topic": "" for stem in (*stems, *["mode"] * bool(modes))}
    return {"modes": modes, "temp_step": step, "min_temp": low, "max_temp": high, **topics}


def shapes():
    """Some that are made up, and those of the samples if they are there."""
    yield from (shape(modes) for modes in ([], ["heat"], ["auto"], ["heat", "auto"], ["off", "auto"], ["off", "heat"]))
    yield shape(["off", "heat"], step=1, low=15)
    yield shape(["cool", "heat", "dry"], step=1, low=16)
    yield shape(["off", "cool", "heat"], ranged=True)
    yield shape(["cool", "heat"], ranged=True)
    rows = samples.rows("zigbee2mqtt.jsonl") if samples.FOLDER.exists() else ()
    configs = (json.loads(row["payload"]) for row in rows if "/climate/" in row["topic"])
    yield from (each for each in configs if {"heat", "auto"} & set(each.get("modes", ["heat"])))


class Valve:
    """A thermostat with the modes, step and range of a config, in a room of its own that has a thermometer."""

    def __init__(self, home, number, config, mode=None):
        self.home, self.name, self.area = home, f"valve{number}", f"room{number}"
        self.step, self.low, self.high = (float(config[key]) for key in ("temp_step", "min_temp", "max_temp"))
        self.modes = config.get("modes", [])
        stems = [stem for stem in STEMS if f"{stem}_command_topic" in config]
        first = {"mode": mode or next(iter(self.modes), None), "temperature_high": self.high}
        self.state, self.heard = {stem: first.get(stem, max(self.low, 12)) for stem in stems}, []
        topics = {
            f"{stem}_{kind}_topic": f"{self.name}/{stem}/{kind}" for stem in stems for kind in ("state", "command")
        }
        limits = {key: config[key] for key in ("modes", "temp_step", "min_temp", "max_temp") if key in config}
        home.part(self.name, "climate", area=self.area, **topics, **limits)
        home.part(f"sensor{number}", "sensor", None, "19", self.area, device_class="temperature")
        self.sensor = f"sensor{number}/temperature"
        home.valves[self.name] = self
        for stem in stems:
            self.say(stem, retain=True)

    def __repr__(self):
        return f"{self.modes} by {self.step} from {self.low}: {self.state} after {self.heard}"

    def say(self, stem, retain=False):
        self.home.broker.say(f"{self.name}/{stem}/state", str(self.state[stem]), retain=retain)

    def hear(self, stem, payload):
        self.state[stem] = value = payload if stem == "mode" else float(payload)
        self.heard.append((stem, value))
        self.say(stem)

    @property
    def heats_to(self):
        heating = self.state.get("mode", "heat") in ("heat", "auto")
        return self.state.get("temperature", self.state.get("temperature_low")) if heating else 0

    @property
    def took_all(self):
        levels = [value for stem, value in self.heard if stem != "mode"]
        on_step = all(abs(each / self.step - round(each / self.step)) < 1e-6 for each in levels)
        modes = {value for stem, value in self.heard if stem == "mode"}
        return on_step and all(self.low <= each <= self.high for each in levels) and modes <= set(self.modes) - {"cool"}


@pytest.fixture
async def home(tmp_path):
    home = MqttHome(tmp_path)
    home.valves = {}
    await home.start(at="2026-03-02 21:00", check_clock_every=MINUTE)

    def hear(topic, payload):
        name, stem, _ = topic.split("/")
        home.valves[name].hear(stem, payload)

    home.on_command(hear)
    yield home
    await home.close()


async def rooms_at(home, degrees, seconds=MINUTE):
    for valve in home.valves.values():
        home.broker.say(valve.sensor, str(degrees))
    await sleep(seconds)


async def test_the_heating_recipe_works_every_kind_of_thermostat(home):
    valves = [Valve(home, number, config) for number, config in enumerate(shapes())]
    home.part("window", "binary_sensor", state="OFF", device_class="window")
    await sleep(1)
    files = {}
    for valve in valves:
        values = {"area": valve.area, "thermostat": valve.name, "window": "window"}
        files[f"{valve.name}.toml"] = (await home.ask("recipes.fill", recipe="heating", values=values))["text"]
    assert (await home.ask("setup", files=files, activate=True))["warnings"] == []

    def wrong(low, high):
        return [each for each in valves if not low <= each.heats_to <= max(high, each.low)]

    await rooms_at(home, 19)
    assert not wrong(21, 22)
    home.broker.say("window/window", "ON")
    await sleep(3 * MINUTE)
    assert not wrong(0, 5)
    await rooms_at(home, 6)
    assert not wrong(7, 8)
    await rooms_at(home, 12)
    assert not wrong(0, 5)
    home.broker.say("window/window", "OFF")
    await sleep(MINUTE)
    assert not wrong(21, 22)
    await rooms_at(home, 21.5, HOUR)
    assert not wrong(17, 18)
    assert not [each for each in valves if not each.took_all or len(each.heard) > 12]
    assert {each["status"] for each in (await home.ask("status"))["goals"]} == {"monitoring", "waiting"}
    assert home.messages == []


@pytest.mark.parametrize("band", ["20 <= room0.temperature <= 22", "room0.temperature >= 20"])
@pytest.mark.parametrize(
    ("modes", "then"), [(["off", "heat"], "off"), (["auto", "heat"], "auto"), (["off", "auto", "heat"], "off")]
)
async def test_a_valve_leaves_heat_when_its_room_is_too_warm_and_returns_when_it_is_cold(home, band, modes, then):
    valve = Valve(home, 0, shape(modes))
    await sleep(1)
    await home.activate(f'[warm]\nmaintain = "{band}"\nusing = ["valve0"]')
    for _ in range(2):
        await rooms_at(home, 19)
        assert valve.state["mode"] == "heat" and valve.heats_to >= 20
        await rooms_at(home, 21.5)
        assert valve.state["mode"] == "heat"
        await rooms_at(home, 23, 3)
        assert valve.state["mode"] == then
        await rooms_at(home, 21.5, 10 * MINUTE)
        assert valve.state["mode"] == then


@pytest.mark.parametrize("modes", [[], ["heat"]])
async def test_one_with_no_off_is_stopped_by_its_setpoint_but_not_into_frost(home, modes):
    valve = Valve(home, 0, shape(modes, low=0))
    await sleep(1)
    await home.activate('[warm]\nmaintain = "room0.temperature >= 21"\nusing = ["valve0"]\nuntil = "house.away"')
    await sleep(MINUTE)
    assert valve.heats_to >= 21
    await home.ask("goals.pause", name="warm")
    await home.activate(
        '[cold]\nwhen = "room0.temperature < 20"\nmaintain = "room0.temperature >= 22"\nusing = ["valve0"]'
    )
    await sleep(MINUTE)
    assert valve.heats_to >= 22
    await rooms_at(home, 21)
    assert valve.heats_to == 5


@pytest.mark.parametrize(("asked", "sent"), [(20.4, 20), (20.6, 21)])
async def test_a_setpoint_that_a_goal_names_is_brought_to_the_step(home, asked, sent):
    valve = Valve(home, 0, shape(["heat"], step=1))
    await sleep(1)
    await home.activate(f'[set]\nmaintain = "valve0.setpoint == {asked}"')
    await sleep(HOUR)
    assert len(valve.heard) == 1 and valve.heats_to == sent and await home.status("set") == "monitoring"


@pytest.mark.parametrize(("bound", "heard"), [(">= 21", []), ("<= 17", ["ON"])])
async def test_the_power_switch_of_a_cooler_is_never_taken_to_heat(home, bound, heard):
    Valve(home, 0, shape(["cool", "dry"], step=1, low=16))
    home.part("valve0", "switch", state="OFF", area="room0")
    power = []
    home.on_command(lambda topic, text: topic == "valve0/switch/set" and power.append(text))
    await sleep(1)
    [preview] = (await home.activate(f'[g]\nmaintain = "room0.temperature {bound}"\nusing = ["valve0"]'))["goals"]
    await sleep(5)
    assert power[:1] == heard and len(preview["warnings"]) == (not heard)


async def test_a_person_is_told_the_step_that_the_thermostat_took(home):
    valve = Valve(home, 0, shape(["off", "heat"], step=1))
    await sleep(1)
    [result] = (await home.ask("devices.set", name=valve.name, words=["setpoint=21.3"]))["results"]
    assert valve.heard == [("temperature", 21)] and result["text"].endswith("reports setpoint 21.")
