"""How entities come, change and go, and when they count as there."""

import asyncio

import pytest

from integrations.mqtt import identity, registry

pytestmark = pytest.mark.virtual

SHED = {"identifiers": ["shed"], "name": "Shed"}
METER = "homeassistant/sensor/shed/meter/config"
WHOLE = "homeassistant/device/shed/config"


def meter(**more):
    return {
        "name": "Meter",
        "unique_id": "m1",
        "device": SHED,
        "state_topic": "shed/w",
        "device_class": "power",
        **more,
    }


def whole(**components):
    return {"dev": SHED, "o": {"name": "shed"}, "stat_t": "shed/state", "cmps": components}


def part(name, platform="sensor", **more):
    return {"p": platform, "uniq_id": name, "name": name, "val_tpl": f"{{{{ value_json.{name} }}}}", **more}


async def test_an_entity_is_described_by_its_config(rig):
    rig.say(METER, meter(device={**SHED, "suggested_area": "Garden", "model": "PM1"}, expire_after="90"))
    [entity] = rig.entities
    assert (entity.id, entity.name, entity.origin) == ("mqtt:shed/sensor/m1", "Meter", METER)
    assert (entity.device.name, entity.device.suggested_area, entity.device.model) == ("Shed", "Garden", "PM1")
    assert (entity.properties["power"].unit, entity.silent_after, entity.diagnostic) == ("W", 90, False)


async def test_short_keys_and_the_base_topic(rig):
    availability = [{"t": "~/lwt", "pl_avail": "up", "val_tpl": "{{ value_json.link }}"}]
    config = {"~": "a b/$c:0", "stat_t": "~/state", "cmd_t": "set/~", "pl_on": 1, "pl_off": 0, "avty": availability}
    rig.say("homeassistant/switch/pump/config", {**config, "dev": {"ids": 7, "name": "Pump", "sa": "Pond"}})
    rig.say("a b/$c:0/lwt", {"link": "up"})
    rig.say("a b/$c:0/state", "1")
    assert (rig.value("Pump", "on"), rig["Pump"].device.suggested_area) == (True, "Pond")
    assert await rig.command("Pump", on=False) == [("set/a b/$c:0", "0")]


async def test_state_topics_may_hold_wildcards_or_sit_under_the_prefix(rig):
    rig.announce("sensor", "tag", state_topic="+/+/ble/#", unit_of_measurement="dBm")
    rig.announce("sensor", "inside", state_topic="homeassistant/sensor/inside/state", unit_of_measurement="V")
    rig.say("home/attic/ble/aa/bb", "-70")
    rig.say("home/attic/rf/aa", "-1")
    rig.say("homeassistant/sensor/inside/state", "3.1")
    assert (rig.value("tag", "value"), rig.value("inside", "value")) == (-70, 3.1)


async def test_another_prefix(rig):
    await rig.boot(discovery_prefix="house/found")
    rig.say("house/found/sensor/shed/meter/config", meter())
    rig.say("homeassistant/sensor/shed/other/config", meter(unique_id="m2"))
    assert [each.origin for each in rig.entities] == ["house/found/sensor/shed/meter/config"]
    assert ("house/found/status", "online") in rig.take_sent()


async def test_an_update_keeps_the_entity_and_its_value_and_moves_its_topic(rig):
    rig.say(METER, meter())
    rig.say("shed/w", "12")
    rig.say(METER, meter(name="Mains", state_topic="shed/watts"))
    rig.say("shed/w", "99")
    assert (rig[METER].id, rig[METER].name, rig.value(METER, "power")) == ("mqtt:shed/sensor/m1", "Mains", 12)
    rig.say("shed/watts", "13")
    assert rig.value(METER, "power") == 13


async def test_a_value_does_not_outlive_a_change_of_unit(rig):
    rig.say(METER, meter(device_class="voltage", unit_of_measurement="mV"))
    rig.say("shed/w", "3000")
    rig.say(METER, meter(device_class="voltage", unit_of_measurement="V", state_topic="shed/v"))
    assert rig.value(METER, "voltage") is None


async def test_an_empty_config_removes_and_a_broken_one_does_not(rig):
    rig.say(METER, meter())
    rig.say(METER, '{"name": "Met')
    assert rig.describe(METER)["refused_configs"] == [
        {"topic": METER, "reason": "the message is not JSON", "config": '{"name": "Met'}
    ]
    rig.say(METER, "")
    rig.say("shed/w", "12")
    assert rig.entities == []


async def test_a_state_that_came_before_its_entity_is_taken_as_a_replay(rig):
    rig.say(WHOLE, whole(volts=part("volts")))
    rig.say("shed/state", {"volts": 12, "amps": 2})
    rig.say(WHOLE, whole(volts=part("volts"), amps=part("amps")))
    assert (rig.value("Shed.amps", "value"), rig.reading("Shed.amps", "value").replayed) == ("2", True)


async def test_components_inherit_what_they_do_not_set(rig):
    parts = {"lamp": part("lamp", "switch"), "fan": part("fan", "switch", cmd_t="fan/set", avty_t="fan/lwt", qos=0)}
    rig.say(WHOLE, {**whole(**parts), "cmd_t": "shed/set", "avty_t": "shed/lwt", "pl_avail": "here", "qos": 1})
    rig.say("shed/lwt", "here")
    rig.say("shed/state", {"lamp": "ON", "fan": "ON"})
    assert (rig.value(f"{WHOLE}#lamp", "on"), rig.value(f"{WHOLE}#fan", "available")) == (True, False)
    assert (await rig.command("Shed.lamp", on=False), rig.flags) == ([("shed/set", "OFF")], (1, False))
    assert (await rig.command("Shed.fan", on=False), rig.flags) == ([("fan/set", "OFF")], (0, False))


async def test_components_are_removed_one_by_one_or_together(rig):
    rig.say(WHOLE, whole(a=part("a"), b=part("b"), c=part("c"), odd={"name": "odd"}, worse=7))
    assert [each.name for each in rig.entities] == ["a", "b", "c"]
    assert "its component odd names no platform" in rig.notes[0]
    rig.say(WHOLE, whole(a={"p": "sensor"}, b=part("b"), c=part("c")))
    assert [each.name for each in rig.entities] == ["b", "c"]
    rig.say(WHOLE, "")
    assert rig.entities == []


async def test_child_devices_are_devices_in_their_parents_area(rig):
    parent = {**SHED, "sa": "Garden"}
    children = [{"ids": "shed_left", "name": "Left outlet", "cmps": {"left": part("left")}}]
    rig.say(WHOLE, {"dev": parent, "o": {"name": "shed"}, "stat_t": "shed/state", "cdevs": children})
    rig.say(METER, meter(device={**parent, "cdev": {"ids": ["shed_right"], "name": "Right outlet"}}))
    rig.say("shed/state", {"left": "idle"})
    assert [(each.device.name, each.device.suggested_area) for each in rig.entities] == [
        ("Left outlet", "Garden"),
        ("Right outlet", "Garden"),
    ]
    assert (rig.value(f"{WHOLE}#left", "value"), rig.notes) == ("idle", [])


@pytest.mark.parametrize("order", ["claim, then clear", "clear, then claim"])
async def test_migration_to_a_device_config_keeps_the_entity(rig, order):
    rig.say(METER, meter())
    rig.say("shed/w", "12")
    rig.say(METER, {"migrate_discovery": True})
    steps = [(WHOLE, whole(m={"p": "sensor", **meter(name="Mains")})), (METER, "")]
    for step in steps if order.startswith("claim") else reversed(steps):
        rig.say(*step)
        assert [each.id for each in rig.entities] == ["mqtt:shed/sensor/m1"]
    assert rig.value(f"{WHOLE}#m", "power") == 12


async def test_a_renamed_device_stays_the_same_device(rig):
    rig.say(METER, meter())
    rig.say("homeassistant/sensor/shed/volts/config", meter(unique_id="v1", name="Volts"))
    before = [(each.id, each.device.id) for each in rig.entities]
    renamed = meter(device={**SHED, "name": "Barn"}, state_topic="barn/w")
    # As Z-Wave JS UI does it: a new topic, then the old one cleared.
    rig.say("homeassistant/sensor/barn/meter/config", renamed)
    rig.say(METER, "")
    rig.say("barn/w", "5")
    assert [(each.id, each.device.id) for each in rig.entities] == before
    assert ({each.device.name for each in rig.entities}, rig.value("Barn.Meter", "power")) == ({"Barn"}, 5)


async def test_devices_join_by_any_key_and_keep_their_id_whichever_config_comes_first(rig):
    both = {"identifiers": "shed", "connections": [["mac", "AA:BB:CC:00:00:01"]], "name": "Shed"}
    rig.say(METER, meter(device=both), retain=True)
    other = meter(unique_id="v1", name=None, device={"cns": [["mac", "aabbcc000001"]]})
    rig.say("homeassistant/sensor/shed/volts/config", other, retain=True)
    before = {(each.id, each.device, each.name) for each in rig.entities}
    assert {(device.name, name) for _, device, name in before} == {("Shed", "Meter"), ("Shed", "")}
    rig.retained = dict(reversed(rig.retained.items()))
    await rig.boot()
    assert {(each.id, each.device, each.name) for each in rig.entities} == before


async def test_a_device_that_returns_is_known_by_any_key_and_described_afresh(rig):
    mac = {"connections": [["mac", "aabbcc000001"]]}
    rig.say(METER, meter(device={**SHED, **mac, "model": "Mark I"}))
    rig.say(METER, "")
    rig.say(METER, meter(device={**mac, "name": "Shed"}))
    assert (rig[METER].device.id, rig[METER].device.model) == ("mqtt:shed", None)


async def test_a_key_past_the_limit_joins_no_devices(rig, monkeypatch):
    monkeypatch.setattr(identity, "MAX_KNOWN_KEYS", 2)
    for name, keys in {"all": ["shed", "last", "extra"], "b": ["last"], "c": ["extra"]}.items():
        rig.say(f"homeassistant/sensor/{name}/config", meter(unique_id=name, device={"identifiers": keys}))
    assert [each.device.id for each in rig.entities] == ["mqtt:shed", "mqtt:shed", "mqtt:extra"]


async def test_a_name_loses_its_devices_name(rig):
    for number, name in enumerate(["Shed Meter", "shed_meter", "Shed", "Shedding"]):
        rig.say(f"homeassistant/sensor/n{number}/config", meter(name=name, unique_id=number))
    assert [each.name for each in rig.entities] == ["Meter", "meter", "", "Shedding"]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("all", [False, True, False, False, False]),
        ("any", [True, True, True, True, False]),
        ("latest", [True, True, False, False, False]),
    ],
)
async def test_availability_modes(rig, mode, expected):
    rig.announce("switch", "plug", availability=[{"topic": "a"}, {"topic": "b"}], availability_mode=mode)
    assert rig.value("plug", "available") is False
    seen = []
    for message in ("a", "online"), ("b", "online"), ("a", "offline"), ("a", "rebooting"), ("b", "offline"):
        rig.say(*message)
        seen.append(rig.value("plug", "available"))
    assert seen == expected


async def test_availability_is_learned_anew_after_the_broker_was_lost(rig):
    rig.announce("switch", "plug", availability_topic="plug/lwt")
    rig.announce("switch", "bare")
    rig.say("plug/lwt", "online")
    rig.say("bare", "ON")
    rig.disconnect()
    assert [rig.value(name, "available") for name in ("plug", "bare")] == [False, False]
    rig.connect()
    assert [rig.value(name, "available") for name in ("plug", "bare")] == [False, True]
    assert rig.value("bare", "on") is None
    assert rig.take_sent() == [("homeassistant/status", "online")]


@pytest.mark.parametrize("bridge_is_first", [True, False])
async def test_a_bridges_devices_stand_by_their_last_word_if_the_broker_forgot_it(rig, bridge_is_first):
    names = "alive", "dead", "died_meanwhile"
    for name in names:
        rig.announce("switch", name, availability=[{"topic": "bridge"}, {"topic": f"{name}/up"}], avty_mode="all")
        rig.say(f"{name}/up", "offline" if name == "dead" else "online")
    rig.say("bridge", "online")
    rig.disconnect()
    rig.say("died_meanwhile/up", "offline", retain=True)
    if bridge_is_first:
        rig.say("bridge", "online", retain=True)
    rig.connect()
    if not bridge_is_first:
        assert not any(rig.value(name, "available") for name in names)
        rig.say("bridge", "online", retain=True)
    assert [rig.value(name, "available") for name in names] == [True, False, False]


async def test_the_birth_is_repeated_once_for_those_who_reconnect_after_the_hub(rig):
    rig.take_sent()
    await asyncio.sleep(60)
    assert rig.take_sent() == []
    for _ in range(2):
        rig.disconnect()
        rig.connect()
    rig.take_sent()
    await asyncio.sleep(60)
    assert rig.take_sent() == [("homeassistant/status", "online")]


async def test_only_a_live_message_with_the_key_makes_a_reading_younger(rig):
    rig.say("tank", {"level": 40}, retain=True)
    rig.announce("sensor", "tank", value_template="{{ value_json.level }}", state_class="measurement", expire_after=60)
    first = rig.reading("tank", "value")
    await asyncio.sleep(50)
    rig.say("tank", {"battery": 90})
    assert (first.replayed, rig.reading("tank", "value")) == (True, first)
    rig.say("tank", {"level": 40})
    again = rig.reading("tank", "value")
    assert (again.replayed, again.observed_at - first.observed_at) == (False, 50)


@pytest.mark.parametrize("config", [{"state_topic": None}, {"optimistic": True}])
async def test_what_is_only_assumed_is_no_evidence(rig, config):
    rig.announce("switch", "plug", **config)
    await rig.command("plug", on=True)
    reading = rig.reading("plug", "on")
    assert (reading.value, reading.grade, rig.value("plug", "on")) == (True, "INFERRED", None)


async def test_a_command_heard_back_on_its_own_topic_is_no_answer(rig):
    rig.announce("switch", "plug", command_topic="plug", retain=True)
    await rig.command("plug", on=True)
    assert (rig.reading("plug", "on").replayed, rig.flags) == (True, (0, True))
    rig.say("plug", "ON")
    assert not rig.reading("plug", "on").replayed


async def test_an_uptime_that_falls_tells_of_a_reboot(rig):
    rig.announce("switch", "relay", device=SHED)
    rig.announce("sensor", "Uptime", device=SHED, unit_of_measurement="s")
    for seconds in "500", "560":
        rig.say("Uptime", seconds)
    assert await rig.restarted() == set()
    rig.say("Uptime", "3")
    assert rig["Shed.relay"].id in await rig.restarted()


@pytest.mark.parametrize(
    ("config", "request_"),
    [
        ({"state_topic": "shellies/one/relay/0"}, ("shellies/one/command", "update")),
        ({"state_topic": "plus/status/switch:0"}, ("plus/command", "status_update")),
        (
            {
                "device": {"identifiers": ["zwavejs2mqtt_0xabc_node7"]},
                "availability": [{"topic": "zw/_CLIENTS/ZWAVE_GATEWAY-g/status"}],
            },
            ("zw/_CLIENTS/ZWAVE_GATEWAY-g/api/refreshValues/set", '{"args":[7]}'),
        ),
    ],
)
async def test_a_device_that_can_be_asked_is_asked_when_it_has_not_spoken(rig, config, request_):
    rig.announce("switch", "plug", **config)
    rig.say("zw/_CLIENTS/ZWAVE_GATEWAY-g/status", "online")
    await asyncio.sleep(5)
    assert rig.take_sent() == [request_]
    for answers, asked in (True, []), (False, [request_]):
        await rig.command("plug", on=True)
        if answers:
            rig.say(config.get("state_topic", "plug"), "ON")
        await asyncio.sleep(5)
        assert rig.take_sent() == asked


async def test_entities_past_the_limit_are_left_out_with_a_word(rig, monkeypatch):
    monkeypatch.setattr(registry, "MAX_ENTITIES", 2)
    for name in "abcd":
        rig.announce("switch", name)
    rig.announce("switch", "a", payload_on="1")
    assert [each.name for each in rig.entities] == ["a", "b"]
    assert await rig.command("a", on=True) == [("a/set", "1")]
    assert rig.notes == ["The broker announces more than 2 entities; the rest are left out."]


async def test_show_gives_the_config_the_last_messages_and_why_one_was_refused(rig):
    config = meter(value_template="{{ value_json.w }}", expire_after="soon", api_key="k3y", cu="http://me:pw@shed/")
    rig.say(METER, config)
    rig.say("shed/w", {"w": "lots", "wifi": {"password": "hunter2"}, "note": "\x1b[2J"})
    await asyncio.sleep(4)
    assert rig.describe(METER) == {
        "config": {**config, "api_key": "(hidden)", "cu": "http://shed/"},
        "config_faults": ["expire_after is not a number"],
        "messages": [
            {
                "topic": "shed/w",
                "payload": '{"w":"lots","wifi":{"password":"(hidden)"},"note":"[2J"}',
                "seconds_ago": 4,
                "retained": False,
            }
        ],
        "refused_message": {"topic": "shed/w", "seconds_ago": 4, "reason": "power: the value is not a number"},
    }
