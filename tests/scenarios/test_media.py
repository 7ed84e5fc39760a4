"""Media players, and alerts that are spoken."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Button, MediaPlayer
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
BELL = '[bell]\nwhen = "key.pressed"\nalert = "Ding dong"\nto = ["speaker"]\n'


@pytest.fixture
async def den(home):
    return home.house.room("den")


@pytest.fixture
async def key(den):
    return Button(den, "key")


@pytest.fixture
async def speaker(den):
    return MediaPlayer(den, "speaker")


async def test_messages_take_turns_on_a_speaker_that_a_goal_also_moves(home, key, speaker):
    await home.start(f'{BELL}achieve = "speaker.volume == 60"\n' + BELL.replace("bell", "b").replace("Ding", "Bing"))
    key.press()
    await sleep(MINUTE)
    assert sorted(speaker.spoken) == ["Bing dong", "Ding dong"] and speaker.volume == 60 and home.messages == []
    first, second = (each.at for each in speaker.commands if "say" in each.parameters)
    assert second - first >= 4


@pytest.mark.parametrize("obstacle", ["away", "pause", "paused", "observe"])
async def test_what_cannot_be_spoken_goes_to_the_phone(home, key, speaker, obstacle):
    await home.start(BELL)
    if obstacle == "away":
        speaker.drop_out()
    else:
        await (home.ask("pause") if obstacle == "pause" else home.ask("mode", name=obstacle))
    await sleep(1)
    key.press()
    await sleep(HOUR)
    [message] = home.messages
    assert message.text.startswith("Ding dong (Not spoken") and sent(speaker) == []


async def test_a_kill_neither_loses_a_spoken_message_nor_says_it_twice(home, key, speaker):
    await home.start(BELL + BELL.replace("bell", "b").replace("Ding", "Bing"))
    key.press()
    await sleep(1)
    await home.restart()
    await sleep(2 * MINUTE)
    assert len(speaker.spoken) == 1 and {"Bing", "Ding"} <= {each.text[:4] for each in home.messages} | {
        speaker.spoken[0][:4]
    }
    key.press()
    await sleep(MINUTE)
    assert len(speaker.spoken) == 3


@pytest.mark.parametrize(
    ("keys", "people"), [('to = ["Parent", "den"]', ("parent",)), ('to = "speaker"\nurgent = true', ())]
)
async def test_people_and_urgent_alerts_get_the_phone_as_well(home, key, speaker, keys, people):
    await home.start("[person.parent]\n" + BELL.replace('to = ["speaker"]', keys))
    key.press()
    await sleep(MINUTE)
    assert list(speaker.spoken) == ["Ding dong"]
    assert [(each.text, each.to) for each in home.messages] == [("Ding dong", people)]


async def test_a_person_sets_it_or_has_it_speak_and_a_slip_is_not_read_aloud(home, speaker):
    await home.start()
    for words in ["playing", "volume=20"], ["mute"], ["say=Dinner is ready"]:
        await home.ask("devices.set", name="speaker", words=words)
    with pytest.raises(Refusal):
        await home.ask("devices.set", name="speaker", words=["volum"])
    assert (speaker.playing, speaker.volume, speaker.muted) == (True, 20, True)
    assert list(speaker.spoken) == ["Dinner is ready"]


async def test_speaking_is_no_permission_to_move_and_a_misspelt_speaker_is_named(home, key, speaker):
    await home.start()
    with pytest.raises(Refusal, match="the nearest is 'speaker'"):
        await home.activate(BELL.replace('"speaker"', '"speaker", "speeker"'))
    [goal] = (await home.activate(BELL))["goals"]
    assert (goal["may_move"], goal["may_speak_on"]) == ([], ["speaker"])
