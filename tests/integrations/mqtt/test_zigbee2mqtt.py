"""Which of Zigbee2MQTT's messages count as word from the device."""

import asyncio

import pytest

pytestmark = pytest.mark.virtual

PLUG, BRIDGE = "zigbee2mqtt/plug", "zigbee2mqtt/bridge/state"
READ = ("zigbee2mqtt/plug/get", '{"state":""}')


def announce(rig, kind, key, device="plug", address="0x01", model="Plug", **more):
    config = {
        "name": key,
        "unique_id": f"{address}_{key}_zigbee2mqtt",
        "device": {"identifiers": [f"zigbee2mqtt_{address}"], "name": device, "model": model},
        "availability": [{"topic": BRIDGE, "value_template": "{{ value_json.state }}"}],
        "state_topic": f"zigbee2mqtt/{device}",
        "value_template": f'{{{{ value_json["{key}"] }}}}',
        **({"command_topic": f"zigbee2mqtt/{device}/set"} if kind == "switch" else {}),
    }
    rig.say(f"homeassistant/{kind}/{address}/{key}/config", config | more, retain=True)


@pytest.fixture
async def plug(rig):
    """A metering plug that is off, long after the hub's and the bridge's start."""
    announce(rig, "switch", "state")
    announce(rig, "sensor", "power", device_class="power")
    rig.say(BRIDGE, {"state": "online"}, retain=True)
    await asyncio.sleep(100)
    rig.say(PLUG, {"state": "OFF", "power": 0})
    await asyncio.sleep(100)
    rig.take_sent()


async def says(rig, **cache):
    """The keys of this message that count as the device's word."""
    await asyncio.sleep(0.1)
    rig.say(PLUG, cache)
    await asyncio.sleep(0)
    readings = {"state": rig.reading("plug.state", "on"), "power": rig.reading("plug.power", "power")}
    return [name for name, reading in readings.items() if not reading.replayed]


async def test_an_echo_proves_nothing_and_the_answer_to_a_read_does(rig, plug):
    await rig.command("plug.state", on=True)
    assert await says(rig, state="ON", power=0) == []
    assert (rig.value("plug.state", "on"), rig.take_sent()) == (True, [READ])
    assert await says(rig, state="ON", power=0, linkquality=90) == ["state"]


async def test_a_read_can_contradict_the_echo(rig, plug):
    await rig.command("plug.state", on=True)
    await says(rig, state="ON", power=0)
    assert await says(rig, state="OFF", power=0) == ["state"]
    assert rig.value("plug.state", "on") is False


async def test_a_report_of_one_key_does_not_confirm_the_others(rig, plug):
    await rig.command("plug.state", on=True)
    await says(rig, state="ON", power=0)
    assert await says(rig, state="ON", power=40) == ["power"]


async def test_a_change_that_nobody_commanded_is_news(rig, plug):
    assert await says(rig, state="ON", power=0) == ["state"]


async def test_a_sensor_that_repeats_itself_unprompted_is_alive(rig, plug):
    assert await says(rig, state="OFF", power=0, linkquality=70) == ["power"]


async def test_the_cache_replayed_at_the_bridges_start_is_no_news(rig, plug):
    rig.say(BRIDGE, {"state": "offline"})
    rig.say(BRIDGE, {"state": "online"})
    assert await says(rig, state="OFF", power=0) == []
    assert await says(rig, state="OFF", power=3) == ["power"]


async def test_the_cache_replayed_after_any_hubs_birth_is_no_news(rig, plug):
    rig.say("homeassistant/status", "online")
    await asyncio.sleep(30)
    assert await says(rig, state="OFF", power=0) == []


async def test_a_groups_command_proves_nothing_of_it_or_its_members(rig, plug):
    announce(rig, "switch", "state", device="all", address="group_1", model="Group")
    await rig.command("all.state", on=True)
    rig.say("zigbee2mqtt/all", {"state": "ON"})
    assert await says(rig, state="ON", power=0) == []
    assert rig.reading("all.state", "on").replayed


async def test_the_bridges_own_timer_ends_occupancy_but_is_no_sign_of_life(rig, plug):
    announce(rig, "binary_sensor", "occupancy", device_class="occupancy", payload_on=True, payload_off=False)
    for occupied in True, False:
        await says(rig, occupancy=occupied)
        reading = rig.reading("plug.occupancy", "occupancy")
        assert (reading.value, reading.replayed) == (occupied, not occupied)


async def test_a_filler_is_unknown(rig, plug):
    await says(rig, state=None, power=None)
    assert (rig.value("plug.state", "on"), rig.value("plug.power", "power"), rig.notes) == (None, None, [])


async def test_plugs_are_read_at_the_start_a_few_a_second_and_sensors_are_left_asleep(rig):
    for number in range(20):
        announce(rig, "switch", "state", device=f"plug{number}", address=f"0x{number}")
    announce(rig, "sensor", "battery", device="button", address="0xb")
    rig.say(BRIDGE, {"state": "online"})
    await asyncio.sleep(1.4)
    first = rig.take_sent()
    await asyncio.sleep(60)
    assert len(first) == 5
    assert first + rig.take_sent() == [(f"zigbee2mqtt/plug{number}/get", '{"state":""}') for number in range(20)]


async def test_a_rename_keeps_the_entity_and_moves_its_commands(rig, plug):
    before = rig["plug.state"]
    for key in "switch/0x01/state", "sensor/0x01/power":  # Zigbee2MQTT clears its configs first
        rig.say(f"homeassistant/{key}/config", "")
    announce(rig, "switch", "state", device="kettle")
    assert (rig["kettle.state"].id, rig["kettle.state"].device.id) == (before.id, before.device.id)
    assert await rig.command("kettle.state", on=True) == [("zigbee2mqtt/kettle/set", "ON")]


async def test_permit_join_can_be_commanded_but_joins_no_group(rig, plug):
    topics = {"state_topic": "zigbee2mqtt/bridge/info", "command_topic": "zigbee2mqtt/bridge/request/permit_join"}
    announce(rig, "switch", "permit_join", "bridge", "bridge_0x0", payload_on='{"time": 254}', state_on=True, **topics)
    assert rig["bridge.permit_join"].diagnostic
    assert await rig.command("bridge.permit_join", on=True) == [(topics["command_topic"], '{"time": 254}')]
    rig.say(topics["state_topic"], {"permit_join": True})
    reading = rig.reading("bridge.permit_join", "on")
    assert (reading.value, reading.replayed) == (True, False)


LAMP, INFO = "zigbee2mqtt/lamp", "zigbee2mqtt/bridge/info"


async def lamp_with(rig, cache=None, **options):
    announce(rig, "light", "light", "lamp", "0x02", schema="json", brightness=True, command_topic=f"{LAMP}/set")
    rig.say(INFO, {"config": {"devices": {"0x02": {"friendly_name": "lamp", **options}}}})
    rig.say(BRIDGE, {"state": "online"}, retain=True)
    await asyncio.sleep(100)
    rig.take_sent()
    rig.say(LAMP, cache or {"state": "OFF", "brightness": 20})
    await asyncio.sleep(100)


async def test_a_lamp_that_fades_is_read_when_the_fade_is_over_even_after_a_restart(rig):
    await lamp_with(rig, transition=5)
    await rig.boot()  # the bridge does not repeat its settings
    await asyncio.sleep(100)
    await rig.command("lamp.light", on=True, brightness=80)
    rig.say(LAMP, {"state": "ON", "brightness": 204})
    await asyncio.sleep(4.9)
    assert rig.take_sent() == []
    await asyncio.sleep(1)
    assert rig.take_sent() == [(f"{LAMP}/get", '{"state":"","brightness":""}')]


async def test_a_lamp_that_is_not_echoed_is_read_at_once_and_believed(rig):
    await lamp_with(rig, optimistic=False)
    await rig.command("lamp.light", on=True)
    await asyncio.sleep(0.5)
    assert rig.take_sent() == [(f"{LAMP}/get", '{"state":""}')]
    rig.say(LAMP, {"state": "ON", "brightness": 20})
    reading = rig.reading("lamp.light", "on")
    assert (reading.value, reading.replayed) == (True, False)


async def test_an_echo_that_never_comes_is_not_waited_for_where_the_settings_are_unknown(rig, plug):
    await rig.command("plug.state", on=True)
    await asyncio.sleep(2.1)
    assert rig.take_sent() == [READ]
    assert await says(rig, state="ON", power=0) == []  # it could be a late echo
    assert rig.take_sent() == [READ]
    assert await says(rig, state="ON", power=0) == ["state"]


async def test_a_device_whose_echo_is_lost_is_read_in_the_end(rig, plug):
    await rig.command("plug.state", on=True)
    await says(rig, state="ON", power=0)
    await says(rig, state="ON", power=0)
    await asyncio.sleep(60)
    await rig.command("plug.state", on=False)
    await asyncio.sleep(14)
    assert rig.take_sent() == []
    await asyncio.sleep(100)
    assert rig.take_sent() == [READ]


@pytest.mark.parametrize(("topic", "seconds_later"), [(BRIDGE, 1), ("homeassistant/status", 31)])
async def test_a_read_whose_answer_passed_for_a_replay_is_repeated_afterwards(rig, plug, topic, seconds_later):
    rig.say(topic, {"state": "online"})
    await asyncio.sleep(seconds_later)
    await rig.command("plug.state", on=True)
    assert [await says(rig, state="ON", power=0) for _ in ("echo", "answer")] == [[], []]
    await asyncio.sleep(5)
    rig.take_sent()
    await asyncio.sleep(10)
    assert rig.take_sent() == [READ]
    assert await says(rig, state="ON", power=0) == ["state"]
    await asyncio.sleep(100)
    assert rig.take_sent() == []


async def test_what_a_lamps_cache_lacks_is_asked_for_once(rig):
    await lamp_with(rig, {"state": "ON"})
    assert rig.take_sent() == [(f"{LAMP}/get", '{"brightness":""}')]
    rig.say(LAMP, {"state": "ON"})
    await asyncio.sleep(100)
    assert rig.take_sent() == []
