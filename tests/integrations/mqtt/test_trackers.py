"""A `device_tracker`, and OwnTracks."""

import pytest

from tests.integrations.lender import AMSTERDAM

pytestmark = pytest.mark.virtual
TOPIC, PHONE = "owntracks/parent/phone", "parent phone"


def north(metres):
    return AMSTERDAM.latitude + metres / 111_195


def location(metres, **more):
    return {"_type": "location", "lat": north(metres), "lon": AMSTERDAM.longitude, "acc": 15, **more}


@pytest.mark.parametrize(
    ("config", "said", "state"),
    [
        ({}, "home", "home"),
        ({}, "Not_Home", "not_home"),
        ({}, "Office", "Office"),
        ({}, "None", None),
        ({}, "52.3731,4.8922", None),
        ({"payload_home": "1", "payload_not_home": "0"}, "0", "not_home"),
        ({"pl_home": "in", "value_template": "{{ value_json.at }}"}, {"at": "in"}, "home"),
        ({}, {"latitude": north(20), "longitude": AMSTERDAM.longitude}, "home"),
    ],
)
async def test_a_trackers_words(rig, config, said, state):
    rig.announce("device_tracker", "tag", **config)
    rig.say("tag", said)
    assert rig.value("tag", "value") == state and rig["tag"].silent_after == 0


async def test_a_tracker_with_only_coordinates_is_judged_by_them_and_shows_none(rig):
    rig.say("homeassistant/device_tracker/car/config", {"name": "car", "json_attributes_topic": "car/gps"})
    for metres, state in (30, "home"), (900, "not_home"):
        rig.say("car/gps", {"latitude": north(metres), "longitude": AMSTERDAM.longitude, "gps_accuracy": 5})
        assert rig.value("car", "value") == state
    assert "latitude" not in str(rig.describe("car"))


async def test_owntracks_needs_no_discovery_and_only_a_sure_fix_moves_it(rig):
    for message, state in [
        (location(2000), None),  # the hub may have only its town's position
        (location(40), "home"),
        (location(900, acc=1500), "home"),
        ({"_type": "lwt", "tst": 1}, "home"),
        (location(0, lat=0, lon=0), "home"),
        (location(0, lat="north", lon=[]), "home"),
        (location(2000, tst=5000), "not_home"),
        (location(0, tst=4000), "not_home"),  # it was held up
        (location(300, acc=1500, tst=6000), "not_home"),
        (location(0, tst=7000), "home"),
    ]:
        rig.say(TOPIC, message)
        assert rig.value(PHONE, "value") == state, message
    assert "lat" not in str(rig.describe(PHONE)["messages"]) and not rig.notes


async def test_a_region_called_home_goes_before_the_position(rig):
    for topic, message, state in [
        (f"{TOPIC}/event", {"_type": "transition", "event": "enter", "desc": "Home"}, "home"),
        (TOPIC, location(5000, inregions=["Town", "home"]), "home"),
        (f"{TOPIC}/event", {"_type": "transition", "event": "leave", "desc": "Garden"}, "home"),
        (f"{TOPIC}/event", {"_type": "transition", "event": "leave", "desc": "Home"}, "not_home"),
    ]:
        rig.say(topic, message)
        assert rig.value(PHONE, "value") == state


async def test_a_phone_is_remembered_until_its_topic_is_cleared(rig):
    rig.say(TOPIC, location(0))
    await rig.boot()
    rig.say(TOPIC, location(500))
    assert rig.value(PHONE, "value") == "not_home"
    rig.say(TOPIC, "")
    await rig.boot()
    assert not rig.entities


async def test_an_encrypting_phone_is_named(rig):
    rig.say(TOPIC, {"_type": "encrypted", "data": "abc"})
    assert not rig.entities and TOPIC in rig.notes[0]
