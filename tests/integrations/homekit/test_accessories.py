"""Apple Home keeps a room and automations only for an accessory that is always there, under the same ids."""

import shutil
from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations import simulator as sim
from integrations.homekit.driver import setup_uri
from integrations.homekit.names import apple_name, lasting_id
from tests.integrations.homekit.rig import NO_RESPONSE, SETTLED
from tests.support.flows import answer
from tests.support.home import DAY

virtual = pytest.mark.virtual


def remove(home, device, kind):
    home.broker.say(f"homeassistant/{kind}/{device}/{kind}/config", b"", retain=True)


@virtual
async def test_a_start_lists_all_as_before_while_the_devices_are_still_to_be_found(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start("[house.guests]")
    home.part("plug", "switch", state="ON", device_class="outlet")
    home.part("plug", "sensor", state="21", device_class="temperature", unit_of_measurement="°C")
    home.part("door", "lock", state="LOCKED")
    home.part("door", "sensor", state="80", device_class="battery", unit_of_measurement="%")
    await sleep(SETTLED)
    await home.activate('[house.guests]\n[scene.night]\nset = "plug.off and door.locked"')
    await home.ask("flags.set", flag="undeclared", value=True)
    await siri.share(*(each["id"] for each in (await home.ask("grants.show", plugin="homekit"))["parts"]))
    assert siri.types().keys() >= {"Guests", "Undeclared", "Night", "Door"}
    assert siri.types()["Plug"] == ["Outlet", "TemperatureSensor"]
    ids, number, code = siri.ids(), siri.driver.state.config_version, (await siri.call())["setup_uri"]

    retained, home.broker.retained = home.broker.retained, {}
    await home.restart()
    assert siri.ids() == ids
    await sleep(2 * 3600)
    assert siri.ids() == ids and await siri.read("Plug", "On") == await siri.write("Plug", On=0) == NO_RESPONSE

    for topic, payload in retained.items():
        home.broker.say(topic, payload, retain=True)
    await sleep(0.1)
    assert await siri.read("Plug", "On") is True
    await sleep(SETTLED)
    assert (siri.ids(), siri.driver.state.config_version, (await siri.call())["setup_uri"]) == (ids, number, code)


@virtual
async def test_a_rename_and_a_new_ability_move_no_id(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    home.part("lamp", "light", state="ON", color_temp_command_topic="tone")
    await sleep(SETTLED)
    ids, number = siri.ids(), siri.driver.state.config_version
    home.part("lamp", "light", state="ON", color_temp_command_topic="tone", brightness_command_topic="level")
    await home.ask("devices.assign", devices=["lamp"], name="Zoë's lamp (left)")
    await sleep(SETTLED)
    now = {key[3]: id for key, id in siri.ids().items()}
    assert list(siri.types()) == ["Zoë's lamp left"] and "Brightness" in now
    assert all(now[key[3]] == id for key, id in ids.items()) and siri.driver.state.config_version > number


@virtual
async def test_after_a_restore_no_id_or_number_means_something_else(over_mqtt, tmp_path):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    folder = tmp_path / "state/plugins/homekit"
    shutil.copytree(folder, tmp_path / "earlier")
    home.part("heater", "switch", state="OFF")
    await sleep(SETTLED)
    ids, number = siri.ids(), siri.driver.state.config_version
    await sleep(DAY)
    await home.kill()
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "earlier", folder)
    home.part("a_fan", "switch", state="OFF")
    await home.revive()
    await sleep(SETTLED)
    assert ids.items() < siri.ids().items() and siri.driver.state.config_version > number


@virtual
async def test_the_page_names_what_it_removed(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    for name in "old", "lent":
        home.part(name, "switch", state="ON")
    await sleep(SETTLED)
    for name in "old", "lent":
        remove(home, name, "switch")
    await sleep(SETTLED)
    shown = await home.ask("flows.start", flow="homekit.pair")
    home.part("lent", "switch", state="ON")
    await sleep(SETTLED)
    done = await answer(home, shown, "forget")
    assert set(siri.types()) == {"Lent"} and done["notice"] == "Out of Apple Home: Old."


@virtual
async def test_what_is_missing_goes_when_the_owner_says_so_or_after_a_month(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    for name in "old", "lent", "sold":
        home.part(name, "switch", state="ON")
    await sleep(SETTLED)
    remove(home, "old", "switch")
    await sleep(SETTLED)
    assert len(siri.types()) == 3 and await siri.call("forget") == {"forgotten": ["Old"]}

    remove(home, "lent", "switch")
    remove(home, "sold", "switch")
    await sleep(2 * 3600)
    await home.restart(down_for=29 * DAY)
    await sleep(2 * 3600)
    assert set(siri.types()) == {"Lent", "Sold"}
    await home.restart(down_for=2 * DAY)
    await sleep(600)
    home.part("lent", "switch", state="ON")
    await sleep(3600)
    assert set(siri.types()) == {"Lent"}


@virtual
async def test_a_part_that_turns_out_to_be_a_setting_goes_at_once(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    home.part("lamp", "switch", "Child lock", state="ON")
    await sleep(SETTLED)
    assert siri.types() == {"Lamp": ["Switch"]}
    home.part("lamp", "light", state="ON")
    await sleep(SETTLED)
    assert siri.types() == {"Lamp": ["Lightbulb"]}


@virtual
async def test_apples_limits_hold_and_no_accessory_loses_its_place(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    for number in range(101):
        home.part("board", "switch", f"Relay {number}", state="ON")
    for number in range(150):
        home.part(f"Lamp {number:03}", "light", state="ON")
    await sleep(SETTLED)
    assert len(siri.types()) == 149 and len(siri.types()["Board"]) == 99
    assert (await siri.left_out("limit"))[2:] == ["Lamp 148", "Lamp 149"]

    before = set(siri.types())
    home.part("A lamp", "light", state="ON")
    await home.restart()
    await sleep(SETTLED)
    assert set(siri.types()) == before and "A lamp" in await siri.left_out("limit")
    await siri.share(withhold=["lamp_000"])
    assert set(siri.types()) == before - {"Lamp 000"} | {"A lamp"}


@virtual
async def test_a_name_that_the_home_app_gives_one_of_several_services_lasts(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    home.part("wall", "switch", "Left", state="ON")
    home.part("wall", "switch", "Right", state="ON")
    await sleep(SETTLED)
    assert await siri.write("Wall Left", ConfiguredName="Ceiling") == 0
    await home.restart()
    assert [await siri.read(f"Wall {side}", "ConfiguredName") for side in ("Left", "Right")] == [
        "Ceiling",
        "Wall Right",
    ]


@virtual
async def test_one_tap_turns_it_on_and_a_reset_ends_the_pairing(home, siri, den):
    sim.Lamp(den, "lamp")
    await home.start()
    with pytest.raises(Refusal):
        await siri.call()
    await answer(home, await home.ask("flows.start", flow="homekit.pair"), "turn_on")
    assert "[homekit]" in (home.directory / "engine.toml").read_text()
    step, first = await home.ask("flows.start", flow="homekit.pair"), await siri.call()
    shown = {item["kind"]: item["text"] for item in step["items"]}
    assert (shown["qr"], shown["copy"]) == (first["setup_uri"], first["setup_code"])

    await siri.pair()
    mac = siri.driver.state.mac
    with pytest.raises(Refusal):
        await siri.call("reset")
    assert (await siri.call())["paired"]
    await answer(home, await home.ask("flows.start", flow="homekit.pair"), "reset")
    second = await siri.call()
    assert not second["paired"] and second["setup_code"] != first["setup_code"] and siri.driver.state.mac != mac
    assert list(siri.types()) == ["Lamp"] and first["setup_code"] not in str(await home.journal())


@virtual
@pytest.mark.parametrize("damage", [b"", b"[]", b'{"mac": 1}', b"\xff"])
async def test_a_damaged_pairing_is_left_as_it_is_until_a_reset(home, siri, den, damage):
    sim.Lamp(den, "lamp")
    (home.directory / "engine.toml").write_text("[homekit]\n")
    await siri.start()
    ids, folder = siri.ids(), home.directory / "state/plugins/homekit"
    assert {each.stat().st_mode & 0o777 for each in folder.iterdir()} == {0o600}
    await home.kill()
    for file in folder.iterdir():
        file.write_bytes(damage)
    await home.revive()
    with pytest.raises(Refusal, match="homekit reset"):
        await siri.call()
    assert (folder / "pairing.json").read_bytes() == damage
    await siri.call("reset", yes=True)
    await sleep(SETTLED)
    assert siri.ids() == ids


async def test_the_list_has_a_value_even_for_what_is_unknown(siri, den):
    sim.Relay(den, "mute", reports_state=False)
    await siri.start()
    assert await siri.read("Mute", "On") == NO_RESPONSE
    accessories = (await siri.driver.async_get_accessories())["accessories"]
    every = [it for each in accessories for service in each["services"] for it in service["characteristics"]]
    assert all("value" in it for it in every if "pr" in it["perms"])


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Children\N{RIGHT SINGLE QUOTATION MARK}s room", "Children's room"),
        ("<b>Lamp</b> #2\n\0", "b Lamp b 2"),
        ("'Ku\N{COMBINING DIAERESIS}che'", "Küche"),
        ("रसोई की बत्ती", "रसोई की बत्ती"),
        ("\N{BLACK SUN WITH RAYS}\N{VARIATION SELECTOR-16} \ud800", "Device"),
        ("Lamp 1\N{VARIATION SELECTOR-16}\N{COMBINING ENCLOSING KEYCAP}", "Lamp 1"),
        ("\N{COMBINING ACUTE ACCENT}Lamp", "Lamp"),
        ("灯" * 100, "灯" * 21),
        ("a" * 63 + " b", "a" * 63),
    ],
)
def test_names_keep_to_apples_rules(label, name):
    assert apple_name(label) == name


def test_ids_are_the_same_in_every_release():
    assert (lasting_id("lamp", ()), lasting_id("lamp", {1079594883})) == (1079594883, 1079594884)


def test_the_qr_code_has_the_category_the_transport_and_the_code():
    uri = setup_uri("031-45-154", "1QJ8")
    number = int(uri[7:16], 36)
    assert (uri[:7], uri[16:]) == ("X-HM://", "1QJ8")
    assert (number >> 31, number >> 27 & 15, number & 2**27 - 1) == (2, 2, 3145154)
