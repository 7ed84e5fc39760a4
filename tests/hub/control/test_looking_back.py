"""The history of a room or a device in words, and the journal's filters."""

from asyncio import sleep

import pytest

from hub.control.operations import perform
from hub.control.records import log_filter
from hub.control.rights import Account
from hub.errors import Refusal
from integrations.simulator import Contact, Lamp, MediaPlayer, MotionSensor, Thermometer
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual
GOALS = """
[hall_light]
when      = "hall.occupancy"
maintain  = "lamp.on"
otherwise = "lamp.off"

[quiet]
when     = "house.night"
maintain = "not radio.playing"
"""
MEMBER = Account("kim", "member", "Kim")


@pytest.fixture
async def hall(home):
    hall, den = home.house.room("hall"), home.house.room("den")
    Lamp(hall, "lamp"), MotionSensor(hall, "motion"), Contact(hall, "door")
    Lamp(den, "desk"), Thermometer(den, "air"), MediaPlayer(den, "radio", source="Radio")
    await home.start()
    await home.ask("flags.add", flag="night")
    await home.activate(GOALS)
    await sleep(MINUTE)
    return hall


async def walk_through(room):
    room.enter()
    await sleep(10)
    room.leave()
    await sleep(5 * MINUTE)


async def summaries(home, name, **times):
    return {each["name"]: each["summary"] for each in (await home.ask("history.show", name=name, **times))["readings"]}


async def texts(home, **filters):
    return [entry["text"] for entry in (await home.ask("log", **filters))["entries"]]


async def test_a_room_counts_each_time_and_lists_each_change(home, hall):
    for _ in range(9):
        await walk_through(hall)
    assert (await summaries(home, "hall"))["lamp.on"].startswith("On 9 times")
    changes = (await home.ask("history.show", name="Hall"))["changes"]
    assert [change["words"] for change in changes if change["device"] == "motion"] == ["Nobody", "Someone"] * 9


async def test_time_in_which_the_hub_or_the_device_was_away_is_not_counted(home, hall):
    door = home.house.devices["door"]
    await home.wait_until("13:00:00")
    door.open = True
    await sleep(10 * MINUTE)
    await home.hub.flush()
    await home.restart(down_for=2 * HOUR)
    await sleep(10 * MINUTE)
    door.drop_out()
    await sleep(HOUR)
    door.come_back()
    await sleep(10 * MINUTE)
    door.open = False
    await sleep(MINUTE)
    past = await home.ask("history.show", name="door")
    assert [(gap["since"][11:16], gap["until"][11:16]) for gap in past["gaps"]] == [("13:10", "15:10")]
    assert past["readings"][0]["summary"] == "Open once, for 30 minutes"
    assert [change["words"] for change in past["changes"]] == ["Closed", "Open"]


async def test_a_value_from_before_the_span_holds_within_it(home, hall):
    home.house.devices["door"].open = True
    await sleep(30 * HOUR)
    home.house.devices["door"].open = False
    await sleep(HOUR)
    assert (await summaries(home, "door", since="3h"))["door.open"] == "Open once, for 2 hours"


async def test_filters_combine(home, hall):
    await walk_through(hall)
    await perform(home.hub, "devices.set", {"name": "desk", "words": ["on"]}, MEMBER)
    await home.wait_until("14:00:00")
    await home.ask("devices.set", name="desk", words=["off"])
    await sleep(MINUTE)

    async def actors(**filters):
        return [each["actor"] for each in (await home.ask("log", kind="intent", **filters))["entries"]]

    assert await actors(about="hall") == await actors(about="Hall light") == ["goal:hall_light"] * 2
    assert await actors(about="den") == await actors(by="people") == ["person:kim", "person:owner"]
    assert await actors(by="Kim") == await actors(about="desk", until="13:00") == ["person:kim"]
    assert await actors(since="13:00") == await actors(search="OFF desk") == ["person:owner"]
    assert await actors(about="lamp", by="people") == await actors(search="%") == []


@pytest.mark.parametrize("wrong", [{"about": "hal"}, {"kind": "orders"}, {"since": "soon"}, {"search": "x" * 201}])
async def test_a_filter_that_means_nothing_is_refused(home, hall, wrong):
    with pytest.raises(Refusal):
        await home.ask("log", **wrong)


async def test_a_search_goes_on_where_it_stopped_and_misses_nothing(home, hall, monkeypatch):
    monkeypatch.setattr(log_filter, "MAX_SEARCHED", 100)
    for number in range(450):
        home.hub.journal.did(MEMBER.actor, f"wrote {'needle' if number % 150 == 0 else 'hay'} {number}")
    found, before, calls = [], None, 0
    while before or not calls:
        part = await home.ask("log", search="needle", before=before)
        found, before, calls = part["entries"] + found, part["older"], calls + 1
    assert [entry["text"].split()[-1].rstrip(".") for entry in found] == ["0", "150", "300"] and calls > 3


async def test_a_guests_filters_find_nothing_of_other_rooms_or_of_goals(home, hall):
    guest = Account("sam", "guest", rooms=frozenset([home.hub.layout.names.find("hall")]))
    await walk_through(hall)
    await home.ask("devices.set", name="desk", words=["on"])

    async def devices(**filters):
        return {each["device"] for each in (await perform(home.hub, "log", filters, guest))["entries"]}

    assert await devices() == await devices(about="hall") == await devices(search="lamp", in_words=True) == {"lamp"}
    for filters in {"search": "desk"}, {"by": "hall_light"}, {"kind": "goals"}, {"search": "someone", "in_words": True}:
        assert await devices(**filters) == set(), filters
    for name in "den", "desk", "hall_light", "house":
        for operation, argument in ("log", "about"), ("history.show", "name"):
            with pytest.raises(Refusal, match="is no room or device"):
                await perform(home.hub, operation, {argument: name}, guest)


async def test_an_empty_text_is_put_in_words(home, hall):
    home.house.devices["radio"].by_hand(source="")
    await sleep(MINUTE)
    assert await texts(home, kind="by-hand") == ["A person set radio to no source."]
    [moved] = (await home.ask("log", kind="by-hand", in_words=True))["entries"]
    assert moved["sentence"] == "The radio was changed by hand: Source: None."
    assert (await home.ask("history.show", name="radio"))["changes"][0]["words"] == "None"
