"""A speaker or television of Homey's."""

import pytest

from integrations.homey.commands import writes_for
from integrations.homey.parts import parts_of
from integrations.simulator import Lamp
from tests.integrations.homey.test_capabilities import device

SPEAKER = {"speaker_playing": False, "volume_set": 0.3, "volume_mute": False, "speaker_track": "News"}


def test_the_volume_is_set_before_it_plays():
    [player] = (each for each in parts_of(device("speaker", SPEAKER), None) if "home.media" in each.entity.families)
    writes = writes_for(player, {"playing": True, "volume": 20}, is_on=False)
    assert list(writes.items()) == [("volume_set", 0.2), ("speaker_playing", True)]


@pytest.mark.virtual
@pytest.mark.parametrize("power", [{}, {"onoff": True}])
async def test_its_readings_go_by_the_device_s_name(lan, power):
    homey = await lan.homey(Lamp(lan.house.room("hall"), "lamp"), allow=["thing"])
    homey.held["d1"] = device("speaker", SPEAKER | power)
    await lan.start()
    expected = {"playing": False, "volume": 30, "muted": False, "title": "News"} | ({"on": True} if power else {})
    assert {name: (await lan.seen(f"thing.{name}"))["value"] for name in expected} == expected
    [goal] = (await lan.ask("setup", files={"a": '[a]\nmaintain = "thing.playing"'}))["goals"]
    assert len(goal["would"]) == 1
