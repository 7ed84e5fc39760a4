"""From plugging a stick in to replacing it, as the owner does it. The radio library is the real zigpy-deconz."""

import asyncio
import contextlib
import fcntl
import json
import os
import sqlite3
import zipfile

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator.as_conbee import FRAME_COUNTER, ConBee
from integrations.simulator.zigbee_node import ON_OFF
from tests.support.zigbee import KEY, address_of, device, id_of, lamp, until

pytestmark = pytest.mark.peers

POWER, TEMPERATURE, OCCUPANCY = 0x0001, 0x0402, 0x0406
OTHER_KEY = bytes(range(16))
GOAL = '[lit]\nmaintain = "reading_lamp.on"\nyield_for = "0s"\n'


def text_of(step):
    return " ".join(f"{item['label']} {item['text']}" for item in step["items"])


async def is_repaired(home, bulb):
    await home.shows("reading_lamp.on", True, within=90)
    await asyncio.sleep(0.3)
    bulb.change(1, ON_OFF, {0: False})
    return await until(lambda: bulb.attributes[1, ON_OFF, 0])


def counter_of(stick):
    return int.from_bytes(stick.parameters.get(FRAME_COUNTER, b""), "little")


def spellings(key):
    return key.hex(), key.hex(":"), str(list(key))[1:-1]


async def test_from_the_probe_of_a_serial_port_to_a_goal_that_outlasts_every_restart(home):
    home.stick = stick = await home.plug_in(key=None, link=home.directory / "ttyStick")
    await home.start()
    await home.flow("zigbee.setup", ("connect", {"port": "other", "address": stick.address}))
    assert any(stick.key) and not stick.is_open and home.problem("zigbee") is None

    bulb = lamp(1)
    stick.pair(bulb)
    await home.flow("zigbee.add", "open", ("name", {"name": "Reading lamp", "room": "Study"}))
    assert not stick.is_open and (1, ON_OFF) in bulb.bound
    assert (await home.ask("devices.show", name="reading_lamp"))["area"] == "study"
    await home.activate(GOAL)
    assert await is_repaired(home, bulb)

    await stick.stop()
    await home.shows("reading_lamp.on", None)
    await home.has_problem("is not there")
    bulb.change(1, ON_OFF, {0: False})
    await stick.start()
    assert await is_repaired(home, bulb) and home.problem("zigbee") is None

    home.process.kill()
    await home.shows("reading_lamp.on", None)
    assert await is_repaired(home, bulb)
    await home.restart(down_for=0.1)
    assert await is_repaired(home, bulb)
    assert {file.stat().st_mode & 0o777 for file in home.files.iterdir()} == {0o600}


class BehindAnOddAdapter(ConBee):
    """Once its port has been in use, it is not heard until that has been opened and closed again."""

    was_used = False

    def connected(self, transport):
        super().connected(transport)
        self.mute, self.was_used = self.was_used, False

    def feed(self, data):
        self.was_used = not self.mute
        super().feed(data)


async def test_a_stick_starts_whose_adapter_loses_the_first_answer_after_each_use(home):
    await home.start_with(await home.plug_in(kind=BehindAnOddAdapter))
    await home.pair(reading_lamp=(bulb := lamp(1)))
    await home.activate(GOAL)
    assert await is_repaired(home, bulb)


async def test_the_network_is_in_a_backup_moves_to_a_blank_stick_and_replaces_another_only_when_asked(home, capfd):
    await home.start_with(first := await home.plug_in(link=home.directory / "ttyStick"))
    await home.pair(reading_lamp=(bulb := lamp(1)))
    await home.activate(GOAL)
    with zipfile.ZipFile((await home.ask("backups.create"))["path"]) as archive:
        kept = {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist() if "zigbee" in name}
    assert KEY.hex(":") in kept["network.json"].decode() and address_of(bulb).encode() in kept["devices.db"]

    await first.stop()
    await home.shows("reading_lamp.on", None)
    blank = await home.plug_in(key=None, link=first.link, ieee=0x00212EFFFF000002)
    blank.take_the_place_of(first)
    assert await is_repaired(home, bulb)
    assert blank.key == KEY and counter_of(blank) > 1_000_000

    await blank.stop()
    await home.shows("reading_lamp.on", None)
    await first.start()
    await until(lambda: counter_of(first) > counter_of(blank))
    await home.runs()

    await first.stop()
    used = await home.plug_in(key=None, link=first.link, ieee=0x00212EFFFF000003)
    used.form(OTHER_KEY, pan_id=0x7777)
    used.take_the_place_of(blank)
    untouched = dict(used.parameters)
    await home.has_problem("holds the network 7777")
    asking = await home.flow("zigbee.setup")
    assert used.parameters == untouched
    await home.go_on(asking, "write")
    assert used.key == KEY and await is_repaired(home, bulb)
    assert OTHER_KEY.hex(":") in next(home.files.glob("replaced-7777-*.json")).read_text()

    said = json.dumps([await home.journal(), await home.ask("devices.show", name="reading_lamp"), asking], default=str)
    assert not any(each in said + "".join(capfd.readouterr()) for each in (*spellings(KEY), *spellings(OTHER_KEY)))


async def test_measurements_wait_to_be_written_and_a_sleepers_state_outlasts_a_power_cut(home):
    await home.start_with(await home.plug_in())
    attributes = {(1, TEMPERATURE, 0): 2000, (1, OCCUPANCY, 0): 1}
    sensor = device(1, 0x0107, [TEMPERATURE, OCCUPANCY], attributes, on_battery=True)
    await home.pair(sensor=sensor)
    await home.ask("backups.create")
    log = home.files / "devices.db-wal"
    before = log.stat().st_size
    for degrees in range(1, 31):
        sensor.change(1, TEMPERATURE, {0: degrees * 100})
        await home.shows("sensor.temperature", degrees)
    assert log.stat().st_size == before
    await home.restart(down_for=0.1)
    await home.runs()
    await home.shows("sensor.temperature", 30)

    sensor.change(1, OCCUPANCY, {0: 0})
    with contextlib.closing(sqlite3.connect(home.files / "devices.db")) as database:
        query = f"SELECT value FROM attributes_cache_v15 WHERE cluster_id = {OCCUPANCY} AND attr_id = 0"
        await until(lambda: database.execute(query).fetchall() == [(0,)], seconds=20)
    sensor.receive = lambda frame: None
    home.process.kill()
    await home.shows("sensor.occupancy", None)
    await home.shows("sensor.occupancy", False, within=90)


def zigbee2mqtt_backup(node):
    return {
        "metadata": {"format": "zigpy/open-coordinator-backup", "version": 1, "source": "zigbee-herdsman@10.9.2"},
        "stack_specific": {"zstack": {"tclk_seed": "00" * 16}},
        "coordinator_ieee": "00124b0000000009",
        "pan_id": "a62",
        "extended_pan_id": "dddddddddddddddd",
        "nwk_update_id": 0,
        "security_level": 5,
        "channel": 20,
        "channel_mask": [20],
        "network_key": {"key": OTHER_KEY.hex(), "sequence_number": 0, "frame_counter": 5000},
        "devices": [{"nwk_address": f"{node.address:x}", "ieee_address": f"{node.ieee:016x}", "is_child": False}],
    }


async def test_the_devices_of_zigbee2mqtt_come_along_with_its_backup(home):
    await home.start_with(stick := await home.plug_in())
    stick.form(OTHER_KEY)
    stick.admit(bulb := lamp(1))
    stick.form(KEY)
    whole = zigbee2mqtt_backup(bulb)
    form = await home.flow("zigbee.network")
    broken = ["{}", "[1]", "homeassistant: true", json.dumps(whole)[:200], json.dumps(whole | {"channel": 99})]
    for text in (*broken, json.dumps(whole | {"network_key": {"key": "00"}}), "[" * 100_000):
        with pytest.raises(Refusal) as refused:
            await home.go_on(form, ("read", {"file": text}))
        assert refused.value.cause is Cause.INVALID_VALUE and "backup" in str(refused.value)
    asking = await home.go_on(form, ("read", {"file": "\ufeff" + json.dumps(whole, indent=2)}))
    assert stick.key == KEY and "0A62 on channel 20" in text_of(asking)
    await home.go_on(asking, "write")
    assert stick.key == OTHER_KEY
    await until(lambda: home.parts(bulb) and home.hub.world.available(home.parts(bulb)[0]))
    assert await home.set(home.hub.layout.names.of(id_of(bulb)), "on") == "reported"


async def test_devices_that_fail_their_interview_are_unknown_or_are_no_longer_wanted(home):
    await home.start_with(stick := await home.plug_in())
    shy = lamp(1)
    shy.receive, wake = (
        lambda frame: shy.send(0, frame.cluster | 0x8000, bytes([frame.data[0], 0x80, 0, 0])),
        shy.receive,
    )
    stick.pair(shy)
    failed = await home.flow("zigbee.add", "open")
    assert "did not say what it is" in text_of(failed) and not stick.is_open and not home.parts(shy)
    shy.receive = wake
    stick.pair(shy)
    await home.go_on(failed, "open", ("name", {"name": "shy"}))
    assert await home.set("shy", "on") == "reported"

    stick.pair(device(2, 0xFFF0, [0xFC77], {}, maker="<b>\n", model=None))
    assert "knows nothing" in text_of(await home.flow("zigbee.add", "open"))

    shy.bound.clear()
    assert "It is set up anew" in text_of(await home.flow("zigbee.device", "reconfigure", device=id_of(shy)))
    assert (1, ON_OFF) in shy.bound and await home.set("shy", "off") == "reported"
    with pytest.raises(Refusal) as refused:
        await home.ask("zigbee.remove", address="shy")
    assert refused.value.cause is Cause.UNKNOWN_NAME
    await home.ask("zigbee.remove", address=address_of(shy))
    await until(lambda: not home.parts(shy) and shy.transmit is None)

    stick.pair(late := lamp(3))
    assert late in stick.waiting
    await home.ask("zigbee.permit", seconds=1)
    await until(lambda: late not in stick.waiting and not stick.is_open)


async def test_a_new_network_is_started_only_when_asked_and_the_old_one_can_be_taken_over_again(home):
    await home.start_with(stick := await home.plug_in())
    await home.pair(bulb=lamp(1))
    await home.flow("zigbee.network", "form")
    assert stick.key != KEY
    await home.shows("bulb.available", False)
    [kept] = home.files.glob("replaced-*.json")
    await home.flow("zigbee.network", ("read", {"file": kept.read_text()}), "write")
    await home.shows("bulb.available", True)
    assert stick.key == KEY and await home.set("bulb", "on") == "reported"


async def test_an_ezsp_coordinator_that_hangs_up_as_a_busy_one_does_is_named_plainly(home):
    async def hang_up(reader, writer):
        await reader.read(1)
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        home.tables += f'[zigbee]\nport = "127.0.0.1:{server.sockets[0].getsockname()[1]}"\nradio = "ezsp"\n'
        await home.start()
        assert "other program" in await until(lambda: home.problem("zigbee"))


async def test_a_port_that_is_no_port_is_busy_or_is_silent_is_named_and_used_once_it_is_a_stick(home):
    port = home.directory / "ttyStick"
    port.write_text("a diary")
    home.tables += f'[zigbee]\nport = "{port}"\nradio = "deconz"\n'
    await home.start()
    await home.has_problem("is no serial port")
    assert port.read_text() == "a diary"
    port.unlink()

    stick = await home.plug_in(link=port)
    stick.mute = True
    other_program = os.open(port, os.O_RDWR | os.O_NOCTTY)
    fcntl.flock(other_program, fcntl.LOCK_EX | fcntl.LOCK_NB)
    await home.has_problem("in use by another program")
    os.close(other_program)
    await home.has_problem("does not answer")
    stick.mute = False
    await home.flow("zigbee.setup", "retry")
    assert home.problem("zigbee") is None and stick.key == KEY

    await home.kill()
    (home.files / "devices.db").write_text("not a database" * 100)
    await home.revive()
    assert (await home.runs())["network"].startswith("1A62") and (home.files / "damaged-devices.db").exists()


async def test_adding_waits_for_a_stick_that_is_starting_and_asks_the_name_of_each_device_that_came(home):
    stick = await home.plug_in()
    stick.mute = True
    home.tables += f'[zigbee]\nport = "{stick.address}"\n'
    await home.start()
    step = await home.flow("zigbee.add")
    assert step["status"] == "progress"
    stick.mute = False
    stick.pair(lamp(1))
    stick.pair(device(2, 0x0302, [POWER, TEMPERATURE], {(1, POWER, 0x21): 20}, on_battery=True))
    done = await home.go_on(await home.settled(step), "open", ("name", {"name": "One"}), ("name", {"name": "Two"}))
    assert done["status"] == "done" and not stick.is_open
    rows = {item["device"]: item["status"] for item in (await home.flow("zigbee.setup"))["items"] if item["device"]}
    assert rows.keys() == {"one", "two"} and set(rows.values()) == {"", "battery low"}
