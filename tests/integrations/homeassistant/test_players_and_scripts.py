"""Media players, speech, scripts and scenes."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Lamp
from tests.support.home import MINUTE

pytestmark = pytest.mark.virtual
PAUSE, TURN_ON, PLAY_MEDIA, STOP, PLAY = 1, 128, 512, 4096, 16384
ALL = {"supported_features": PAUSE | TURN_ON | PLAY_MEDIA | STOP | PLAY, "source_list": ["Radio", "TV"]}
SPEAKS = '[bell]\nwhen = "house.ring"\nalert = "Ding <break/>"\nto = "thing"'


@pytest.fixture
async def assistant(lan):
    return await lan.home_assistant(Lamp(lan.house.room("hall"), "lamp"), allow=["hall", "thing"])


@pytest.mark.parametrize(
    ("state", "said", "expected"),
    [
        ("off", {}, {"on": False, "playing": False, "volume": None, "source": "", "title": "", "value": "off"}),
        ("unknown", {}, {"on": None, "playing": None, "source": None}),
        ("paused", {"volume_level": 0.25, "is_volume_muted": True}, {"playing": False, "volume": 25, "muted": True}),
        (
            "buffering",
            {"media_channel": "Radio", "media_title": "News"},
            {"playing": True, "source": "Radio", "title": "News"},
        ),
    ],
)
async def test_a_player_has_its_readings_in_every_state(lan, assistant, state, said, expected):
    assistant.write("media_player.thing", state, **ALL, **said)
    await lan.start()
    assert {name: (await lan.seen(f"thing.{name}"))["value"] for name in expected} == expected


async def test_a_goal_starts_the_radio_on_a_player_that_is_off(lan, assistant):
    assistant.write("media_player.thing", "off", **ALL)
    await lan.start("[radio]\nachieve = \"thing.source == 'radio' and thing.playing and thing.volume == 20\"")
    assert [(service.partition(".")[2], data) for service, _, data in assistant.calls[:4]] == [
        ("turn_on", {}),
        ("volume_set", {"volume_level": 0.2}),
        ("select_source", {"source": "Radio"}),
        ("media_play", {}),
    ]
    assistant.write("media_player.thing", "playing", **ALL, source="Radio", volume_level=0.2)
    await sleep(MINUTE)
    assert await lan.status("radio") == "completed"


@pytest.mark.parametrize(("features", "service"), [(PAUSE | STOP, "media_pause"), (STOP, "media_stop")])
async def test_a_player_is_paused_if_it_can_be(lan, assistant, features, service):
    assistant.write("media_player.thing", "playing", supported_features=features)
    await lan.start('[quiet]\nmaintain = "not thing.playing"')
    assert assistant.calls[0] == (f"media_player.{service}", "media_player.thing", {})


async def test_an_alert_is_spoken_once_in_a_local_voice(lan, assistant):
    for voice in "google_translate_en_com", "piper":
        assistant.write(f"tts.{voice}", "unknown")
    assistant.write("media_player.thing", "idle", **ALL)
    await lan.start(SPEAKS)
    await lan.ask("flags.set", flag="ring", value=True)
    await sleep(5 * MINUTE)
    data = {"media_player_entity_id": "media_player.thing", "message": "Ding  break/ "}
    assert assistant.calls == [("tts.speak", "tts.piper", data)] and lan.messages == []


async def test_with_no_voice_the_alert_goes_to_the_phone(lan, assistant):
    assistant.write("media_player.thing", "idle", **ALL)
    await lan.start(SPEAKS)
    await lan.ask("flags.set", flag="ring", value=True)
    await sleep(5 * MINUTE)
    [message] = lan.messages
    assert message.text.startswith("Ding") and "no voice" in message.text and assistant.calls == []


@pytest.mark.parametrize(("domain", "said"), [("script", {}), ("scene", {"entity_id": ["light.lamp"]})])
async def test_a_script_or_scene_is_a_button_that_a_goal_presses_once(lan, assistant, domain, said):
    assistant.write(f"{domain}.thing", "off" if domain == "script" else "unknown", **said)
    await lan.start('[go]\nwhen = "house.go"\nachieve = "thing.pressed"')
    await lan.ask("flags.set", flag="go", value=True)
    await sleep(5 * MINUTE)
    assert assistant.calls == [(f"{domain}.turn_on", f"{domain}.thing", {})]


async def test_each_run_of_a_script_is_one_press(lan, assistant):
    assistant.write("script.thing", "off", last_triggered="2026-01-01T00:00:00")
    await lan.start('[ran]\nwhen = "thing.pressed"\nalert = "Ran"')
    for state in "on", "off":
        assistant.write("script.thing", state, last_triggered="2026-03-02T11:00:00")
        await sleep(2 * MINUTE)
    assert [each.text for each in lan.messages] == ["Ran"]


async def test_an_allowed_area_takes_in_no_script_and_no_scene_unlocks(lan, assistant):
    assistant.registry.append({"id": "x", "entity_id": "script.evening", "area_id": "hall"})
    assistant.write("script.evening", "off")
    assistant.write("scene.thing", "unknown", entity_id=["lock.front"])
    await lan.start()
    for name, why in ("evening", "allow list"), ("thing", "read-only"):
        with pytest.raises(Refusal, match=why):
            await lan.set(name, "press")
    assert assistant.calls == []
