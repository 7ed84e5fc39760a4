"""What the embedded broker and its plugin carry through a crash, a restart and a change of settings."""

import asyncio
import json
import shutil
import time

import pytest

from integrations.mqtt import handover
from integrations.mqtt.embedded import server, storage
from integrations.wire.mqtt_packets import Message
from tests.integrations.mqtt.rig import Peer, Rig
from tests.support.mosquitto import free_port, until

CONFIG = "homeassistant/binary_sensor/door/config"
DOOR = {"name": "door", "state_topic": "door", "device_class": "door", "availability_topic": "door/status"}


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def stored(tmp_path):
    file = tmp_path / "mqtt" / "retained.jsonl"
    return lambda: file.read_text() if file.exists() else ""


@pytest.fixture
async def after_a_crash(tmp_path):
    """Starts another plugin on a copy of the files as they are now, which is also what a backup holds."""
    rig = Rig(tmp_path / "copy")

    async def start():
        shutil.copytree(tmp_path / "mqtt", tmp_path / "copy" / "mqtt")
        rig.port = free_port()
        return await rig.start(port=rig.port)

    yield start
    await rig.stop()


async def join(door, wired, retain=True):
    door.say("door/status", "online", retain=True)
    door.say(CONFIG, DOOR, retain=True)
    await until(lambda: wired.value("door", "available"))
    door.say("door", "ON", retain=retain)
    await until(lambda: wired.find("door") and True in wired.state("door").values())


async def retained(port):
    async with Peer(port, "#") as reader:
        return {each.topic: each.payload for each in reader.heard if each.retained}


async def test_a_retained_state_with_a_secret_is_never_written(wired, port, tmp_path):
    await wired.start(port=port)
    async with Peer(port) as door:
        code = {"name": "Action code", "state_topic": "keypad", "value_template": "{{ value_json.c }}"}
        door.say("homeassistant/sensor/keypad/config", code, retain=True)
        door.say("keypad", {"c": "735194"}, retain=True)
        door.say("other", "kept", retain=True)
        await join(door, wired)
    await wired.stop()
    written = b"".join(file.read_bytes() for file in (tmp_path / "mqtt").iterdir())
    assert b"kept" in written and b"735194" not in written


async def test_configs_and_availability_survive_a_crash_and_states_do_not(wired, port, stored, after_a_crash):
    await wired.start(port=port)
    async with Peer(port) as door:
        door.say("homeassistant/sensor/gone/config", {"state_topic": "gone"}, retain=True)
        await join(door, wired)
        await until(lambda: "gone" in stored() and "online" in stored())
        door.say("homeassistant/sensor/gone/config", "", retain=True)
        await until(lambda: '""]' in stored())
        reborn = await after_a_crash()
    await until(lambda: reborn.value("door", "available"))
    assert set(reborn.state("door").values()) == {None}
    assert set(await retained(reborn.port)) == {CONFIG, "door/status"}


async def test_states_and_repeats_write_nothing(wired, port, stored):
    await wired.start(port=port)
    async with Peer(port) as door:
        await join(door, wired)
        await until(lambda: '"online"' in stored())
        before = stored()
        for number in range(50):
            door.say(CONFIG, DOOR, retain=True)
            door.say("door/status", {"state": "online", "uptime": number}, retain=True)
            door.say("door", "OFF" if number == 49 else "ON", retain=True)
        await until(lambda: False in wired.state("door").values())
        await asyncio.sleep(2 * storage.WRITE_AFTER_SECONDS)
        assert stored() == before


@pytest.mark.parametrize("comes_back", [True, False])
async def test_a_device_that_died_with_the_hub_down_goes_offline(
    wired, port, stored, after_a_crash, monkeypatch, comes_back
):
    will = Message("door/status", b"offline", True)
    await wired.start(port=port)
    async with Peer(port, will=will) as door:
        await join(door, wired)
        await until(lambda: "offline" in stored())
        monkeypatch.setattr(server, "RETURN_SECONDS", 0.5)
        reborn = await after_a_crash()
    async with Peer(reborn.port, will=will if comes_back else None):
        await asyncio.sleep(0.6)
        assert (await retained(reborn.port))["door/status"] == (b"online" if comes_back else b"offline")


@pytest.mark.parametrize("retain", [True, False])
async def test_a_change_of_settings_leaves_sensors_known(wired, port, retain):
    await wired.start(port=port)
    async with Peer(port) as door:
        await join(door, wired, retain)
    before = wired.state("door")
    await wired.stop()
    await wired.start(port=free_port())
    await until(lambda: wired.find("door") and wired.state("door") == before)
    assert all(wired.reading("door", name).replayed for name in before)


async def test_states_from_before_a_long_stop_are_not_believed(wired, port, monkeypatch):
    await wired.start(port=port)
    async with Peer(port) as door:
        await join(door, wired)
    await wired.stop()
    wall = time.time
    monkeypatch.setattr(time, "time", lambda: wall() + storage.MAX_PAUSE_SECONDS + 1)
    monkeypatch.setattr(handover, "MAX_PAUSE_SECONDS", 0)
    await wired.start(port=port)
    await until(lambda: wired.value("door", "available"))
    assert set(await retained(port)) == {CONFIG, "door/status"}
    assert set(wired.state("door").values()) == {None}


async def test_the_first_releases_configs_open_whole(wired, port, tmp_path):
    (tmp_path / "mqtt").mkdir()
    configs = {CONFIG: json.dumps(DOOR), "homeassistant/sensor/latin/config": '{"name": "K\udcfcche"}'}
    (tmp_path / "mqtt" / "configs.json").write_text(json.dumps(configs))
    for _ in range(2):
        await wired.start(port=port)
        assert await retained(port) == {topic: text.encode(errors="surrogateescape") for topic, text in configs.items()}
        await wired.stop()
    assert not (tmp_path / "mqtt" / "configs.json").exists()


async def test_half_a_line_costs_only_itself_and_the_file_stays_small(tmp_path, stored):
    payloads = {"a": b"1"}

    def opened():
        log = storage.RetainedLog(tmp_path / "mqtt", lambda topic: storage.Record(topic, payloads[topic]), pytest.fail)
        return log, {record.topic: record.payload for record in log.load()}

    (tmp_path / "mqtt").mkdir()
    (tmp_path / "mqtt" / "retained.jsonl").write_text('["a", "1"]\n["b", "')
    log, loaded = opened()
    assert loaded == payloads
    for number in range(300):
        payloads["c"] = b"%10000d" % number
        log.store("c")
        log.write()
        assert number or opened()[1] == payloads
    assert opened()[1] == payloads
    assert len(stored()) < 2 * storage.MIN_OUTDATED_BYTES


async def test_a_folder_that_cannot_be_written_is_told_and_tried_again(wired, port, tmp_path, stored):
    await wired.start(port=port)
    (tmp_path / "mqtt").write_text("in the way")
    async with Peer(port) as door:
        await join(door, wired)
        await until(lambda: wired.notes)
    (tmp_path / "mqtt").unlink()
    await wired.stop()
    assert CONFIG in stored()
    assert "online" in stored()


async def test_a_bridge_that_connects_late_hears_the_birth_and_nobody_else_does(wired, port):
    await wired.start(port=port)
    async with Peer(port, "homeassistant/status") as early:
        await until(lambda: early.heard)
        async with Peer(port, "homeassistant/status") as late:
            late.connection.subscribe("homeassistant/status")
            late.say("homeassistant/status", "end")
            await until(lambda: all("end" in peer.on("homeassistant/status") for peer in (early, late)))
    assert [each.payload for each in late.heard] == [each.payload for each in early.heard] == [b"online", b"end"]
