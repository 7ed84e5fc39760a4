"""Lamps that fade, blinds that tilt, switches that stand for a valve or a garage door, and meters in any unit."""

import asyncio
import json
from asyncio import sleep

import pytest

from hub.errors import Refusal
from tests.support.home import HOUR, MINUTE
from tests.support.mqtt_home import MqttHome

pytestmark = pytest.mark.virtual


@pytest.fixture
async def home(tmp_path):
    home = MqttHome(tmp_path)
    home.heard, home.devices, home.doing = [], {}, None
    yield home
    stop(home)
    await home.close()


def stop(home):
    if home.doing:
        home.doing.cancel()


async def started(home, settings=""):
    """A topic in `devices` is answered by its coroutine, which the next command ends. Any other echoes."""

    def hear(topic, payload):
        home.heard.append((topic.partition("/")[0], payload))
        if topic in home.devices:
            stop(home)
            home.doing = asyncio.create_task(home.devices[topic](payload))
        else:
            home.broker.say(topic.removesuffix("/set"), payload)

    await home.start(settings=settings, check_clock_every=MINUTE)
    home.on_command(hear)
    await sleep(5 * MINUTE)  # what moves just after a boot is not taken for a person


class FadingLamp:
    def __init__(self, home, level=0, echoes=False, **config):
        self.home, self.level, self.echoes = home, level, echoes
        home.part("lamp", "light", schema="json", brightness=True, brightness_scale=100, **config)
        home.devices["lamp/light/set"] = self.obey
        self.say(level)

    def say(self, level):
        state = {"state": "ON", "brightness": round(level)} if level >= 0.5 else {"state": "OFF"}
        self.home.broker.say("lamp/light", state)

    def by_hand(self, level):
        stop(self.home)
        self.level = level
        self.say(level)

    async def obey(self, payload):
        order, start = json.loads(payload), self.level
        target = order.get("brightness", 100) if order["state"] == "ON" else 0
        if self.echoes:
            self.say(target)
        for tenth in range(1, 11) if order.get("transition") else (10,):
            await sleep(order.get("transition", 0) / 10)
            self.level = start + (target - start) * tenth / 10
            self.say(self.level)

    @property
    def heard(self):
        return [json.loads(payload) for _, payload in self.home.heard]


@pytest.mark.parametrize("echoes", [False, True])
@pytest.mark.parametrize(
    ("start", "wanted", "end"), [(0, "brightness == 100", 100), (80, "brightness == 20", 20), (80, "off", 0)]
)
async def test_over_uses_the_lamps_own_transition(home, echoes, start, wanted, end):
    await started(home)
    lamp = FadingLamp(home, start, echoes)
    await sleep(1)
    await home.activate(f'[dawn]\nmaintain = "lamp.{wanted}"\nover = "30m"')
    await sleep(16 * MINUTE)
    assert lamp.level == pytest.approx((start + end) / 2, abs=2) and await home.status("dawn") == "active"
    await sleep(HOUR)
    assert [each.get("transition") for each in lamp.heard] == ([1800] if start else [None, 1798])
    assert lamp.level == end and await home.status("dawn") == "monitoring"
    assert home.messages == [] and await home.journal("moved") == []


@pytest.mark.parametrize(("over", "config"), [("2h", {}), ("30m", {"transition": False})])
async def test_over_takes_steps_where_the_transition_is_too_short_or_absent(home, over, config):
    await started(home)
    lamp = FadingLamp(home, 20, **config)
    await sleep(1)
    await home.activate(f'[dawn]\nachieve = "lamp.brightness == 100"\nover = "{over}"')
    await sleep(3 * HOUR)
    assert lamp.level == 100 and len(lamp.heard) > 10 and not any("transition" in each for each in lamp.heard)


@pytest.mark.parametrize(("wanted", "by_hand"), [("brightness == 100", 0), ("brightness == 100", 30), ("off", 90)])
async def test_a_person_ends_a_transition(home, wanted, by_hand):
    await started(home)
    lamp = FadingLamp(home, 50)
    await sleep(1)
    await home.activate(f'[dawn]\nmaintain = "lamp.{wanted}"\nover = "30m"')
    await sleep(10 * MINUTE)
    lamp.by_hand(by_hand)
    await sleep(3 * HOUR)
    assert lamp.level == by_hand and len(lamp.heard) == 1


async def test_the_owner_can_give_a_transition(home):
    await started(home)
    lamp = FadingLamp(home, 80)
    await sleep(1)
    await home.ask("devices.set", name="lamp", words=["brightness=20", "transition=120"])
    await sleep(HOUR)
    assert lamp.heard == [{"state": "ON", "brightness": 20, "transition": 120}] and home.messages == []
    for words in ["transition=5"], ["on", "transition=-1"], ["on", "transition=99999"]:
        with pytest.raises(Refusal):
            await home.ask("devices.set", name="lamp", words=words)


class Venetian:
    """Any command ends what it was doing. Travel closes its slats, and tilting moves it by `slip`."""

    def __init__(self, home, slip=0, reports_the_way=True, echoes=False):
        self.echoes = echoes
        self.home, self.position, self.tilt, self.slip, self.reports_the_way = home, 100, 50, slip, reports_the_way
        topics = {"position_topic": "blind/position", "set_position_topic": "blind/position/set"}
        home.part("blind", "cover", tilt_command_topic="blind/tilt/set", tilt_status_topic="blind/tilt", **topics)
        home.devices |= {"blind/position/set": self.travel, "blind/tilt/set": self.turn}
        self.say()

    def say(self):
        self.home.broker.say("blind/position", str(self.position))
        self.home.broker.say("blind/tilt", str(self.tilt))

    async def travel(self, payload):
        if self.echoes:
            self.home.broker.say("blind/position", payload)
        while gap := int(payload) - self.position:
            await sleep(1)
            self.position, self.tilt = self.position + max(min(gap, 5), -5), 0
            if self.reports_the_way:
                self.say()
        self.say()

    async def turn(self, payload):
        await sleep(1)
        self.position, self.tilt = self.position + self.slip, int(payload)
        self.say()


@pytest.mark.parametrize("who", ["goal", "owner"])
@pytest.mark.parametrize(
    "quirks",
    [{}, {"slip": 3}, {"reports_the_way": False}, {"reports_the_way": False, "echoes": True}, {"echoes": True}],
)
async def test_a_venetian_blind_travels_and_then_tilts(home, who, quirks):
    await started(home)
    blind = Venetian(home, **quirks)
    await sleep(1)
    if who == "goal":
        await home.activate('[shade]\nmaintain = "blind.position == 30 and blind.tilt == 50"')
    else:
        await home.ask("devices.set", name="blind", words=["position=30", "tilt=50"])
    await sleep(2 * HOUR)
    assert home.heard == [("blind", "30"), ("blind", "50")] and (blind.position - blind.slip, blind.tilt) == (30, 50)
    assert home.messages == [] and (who == "owner" or await home.status("shade") == "monitoring")


async def test_a_switch_that_does_valve_has_a_valves_words_and_is_closed_when_its_goal_ends(home):
    await started(home, '[devices.tap]\ndoes = "valve"')
    home.part("tap", "switch", state="OFF")
    await sleep(1)
    await home.activate('[water]\nwhen = "not house.away"\nmaintain = "den.valves.open"\notherwise = "tap.closed"')
    await sleep(MINUTE)
    assert not (await home.ask("world.observe"))["areas"][0]["groups"].get("switches")
    await home.ask("goals.retire", name="water")
    await sleep(MINUTE)
    await home.ask("devices.set", name="tap", words=["open"])
    assert [payload for _, payload in home.heard] == ["ON", "OFF", "ON"]


@pytest.mark.parametrize(("kind", "shut", "opens"), [("switch", "OFF", "ON"), ("cover", "closed", "OPEN")])
async def test_what_does_garage_opens_only_with_approval_and_is_told_once(home, kind, shut, opens):
    await started(home, '[devices.door]\ndoes = "garage"')
    home.part("door", kind, state=shut)
    home.devices[f"door/{kind}/set"] = lambda _: sleep(0)
    await sleep(1)
    await home.activate('[arrive]\nmaintain = "door.open"')
    await sleep(MINUTE)
    [approval] = (await home.ask("approvals.list"))["approvals"]
    assert home.heard == []
    await home.ask("approvals.approve", id=approval["id"])
    await sleep(HOUR)
    assert home.heard == [("door", opens)]


@pytest.mark.parametrize(
    ("reading", "unit", "limit", "under", "over"),
    [
        ("power", "W", 6000, 1500, 6500),
        ("apparent_power", "VA", 6000, 1500, 6500),
        ("current", "A", 25, 5, 28),
        ("value", "kVA", 6, 1, 7),
    ],
)
async def test_a_limit_in_any_unit_of_load_sheds(home, reading, unit, limit, under, over):
    await started(home)
    kind = {} if reading == "value" else {"device_class": reading}
    home.part("meter", "sensor", "load", str(under), unit_of_measurement=unit, **kind)
    home.part("heater", "switch", state="OFF"), home.part("boiler", "switch", state="ON")
    await sleep(1)
    await home.activate(f'[fuse]\nmaintain = "meter.{reading} <= {limit}"\nusing = ["heater", "boiler"]')
    await sleep(MINUTE)
    home.broker.say("meter/load", str(over))
    await sleep(5)
    home.broker.say("meter/load", str(under * 3))
    await sleep(MINUTE)
    assert home.heard == [("boiler", "OFF")]


@pytest.mark.parametrize(("does", "heard"), [(None, []), ("raise", ["ON"]), ("lower", [])])
async def test_a_reading_of_unknown_meaning_needs_does(home, does, heard):
    await started(home, f'[devices.pump]\ndoes = "{does}"' if does else "")
    home.part("tank", "sensor", state="20", unit_of_measurement="cm"), home.part("pump", "switch", state="OFF")
    await sleep(1)
    [preview] = (await home.activate('[full]\nmaintain = "tank.value >= 50"\nusing = ["pump"]'))["goals"]
    await sleep(HOUR)
    assert [payload for _, payload in home.heard] == heard
    assert any('does = "raise" or "lower"' in each for each in preview["warnings"]) == (does is None)


async def test_a_goal_with_nothing_to_command_is_refused_but_an_offline_part_counts(home):
    await started(home)
    (
        home.part("tank", "sensor", state="20", unit_of_measurement="cm"),
        home.part("pump", "switch", availability_topic="pump/up"),
    )
    await sleep(1)
    with pytest.raises(Refusal, match="nothing that it names can be moved"):
        await home.activate('[full]\nmaintain = "tank.value >= 50"')
    for keys in '"tank.value >= 50"\nusing = []', '"tank.value >= 50"\nalert = "Low"', '"pump.on"':
        assert (await home.activate(f"[full]\nmaintain = {keys}"))["activated"]


async def test_a_room_that_is_renamed_in_the_hub_and_then_by_its_integration_keeps_its_goal(home):
    await started(home)
    home.part("lamp", "light", state="OFF")
    await sleep(1)
    await home.activate('[lit]\nwhen = "house.away"\nmaintain = "den.lights.on"')
    await home.ask("areas.rename", area="den", name="Study")
    home.part("lamp", "light", area="Study")
    await home.ask("flags.set", flag="away", value=True)
    await sleep(5)
    assert home.heard == [("lamp", "ON")]
