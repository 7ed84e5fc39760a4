"""What needs none of zha's libraries: recognising sticks, the first form, and the names of presses."""

import shutil
from ipaddress import ip_address

import pytest

from engine_sdk import ContractError
from engine_sdk.remote import Intent, Motion
from hub.errors import Refusal
from integrations.home.gestures import gesture_of
from integrations.zigbee import sticks
from integrations.zigbee.actions import COLOR, LEVEL, ON_OFF, Actions
from integrations.zigbee.sticks import Radio


@pytest.mark.parametrize(
    ("usb_id", "name", "radio"),
    [
        ("10c4:ea60", "ITead Sonoff Zigbee 3.0 USB Dongle Plus", Radio("znp")),
        ("10c4:ea60", "Itead Sonoff Zigbee 3.0 USB Dongle Plus V2", Radio("ezsp")),
        ("1a86:55d4", "ITEAD SONOFF Zigbee 3.0 USB Dongle Plus V2", Radio("ezsp")),
        ("10c4:ea60", "Nabu Casa SkyConnect v1.0", Radio("ezsp", 115200, "hardware")),
        ("303a:831a", "Nabu Casa ZBT-2", Radio("ezsp", 460800, "hardware")),
        ("10c4:ea60", "SMLIGHT SMLIGHT SLZB-07p7", Radio("znp")),
        ("1cf1:0030", "dresden elektronik ingenieurtechnik GmbH ConBee II", Radio("deconz")),
        ("10c4:ea60", "Silicon Labs CP2102 USB to UART Bridge Controller", None),
        ("1a86:7523", "USB Serial", None),
        ("303a:4001", "Nabu Casa ZWA-2", None),
        ("10c4:ea60", "SONOFF SONOFF ZWave Dongle-PZG23", None),
    ],
)
def test_a_stick_is_known_by_its_id_and_its_name_together(usb_id, name, radio):
    assert sticks.recognise(usb_id, name) == radio


@pytest.mark.parametrize("typed", ["slzb.local", " slzb.local:6638 ", "tcp://SLZB.local:6638", "socket://slzb.local/"])
def test_an_address_may_be_typed_as_other_programs_have_it(typed):
    assert sticks.parse_port(typed) == "socket://slzb.local:6638"


@pytest.mark.parametrize("typed", ["", "ttyUSB0", "dev/ttyUSB0", "COM3", "http://box", "box:99999", "a b", "/dev/\0"])
def test_what_is_neither_path_nor_address_is_refused(typed):
    with pytest.raises(ContractError):
        sticks.parse_port(typed)


def plug_in(tmp_path, terminal, usb_id, product):
    usb = tmp_path / "usb" / terminal
    (usb / "interface").mkdir(parents=True)
    for name, text in zip(("idVendor", "idProduct", "product"), (*usb_id.split(":"), product), strict=True):
        (usb / name).write_text(f"{text}\n")
    (sticks.TERMINALS / terminal).mkdir(parents=True)
    (sticks.TERMINALS / terminal / "device").symlink_to(usb / "interface")
    sticks.STABLE_NAMES.mkdir(exist_ok=True)
    (sticks.STABLE_NAMES / product).symlink_to(tmp_path / terminal)
    return str(sticks.STABLE_NAMES / product)


async def test_only_a_recognised_stick_is_offered_and_without_its_libraries_the_owner_is_told_the_command(
    home, tmp_path, monkeypatch
):
    monkeypatch.setattr(sticks, "TERMINALS", tmp_path / "tty")
    monkeypatch.setattr(sticks, "STABLE_NAMES", tmp_path / "by-id")
    monkeypatch.setattr("hub.plugins.process.environment.folders", lambda: [tmp_path / "none"])
    board = plug_in(tmp_path, "ttyUSB0", "1a86:7523", "USB Serial")
    stick = plug_in(tmp_path, "ttyACM0", "1cf1:0030", "ConBee II")
    await home.start()
    [offer] = (await home.ask("flows.list"))["offers"]
    assert offer["values"] == {"port": stick}
    form = await home.flow("zigbee.setup", port="/dev/typed-by-anyone")
    assert form["fields"][0]["default"] == stick
    assert [each["value"] for each in form["fields"][0]["options"]] == [stick, board, "other"]
    after = await home.go_on(form, ("connect", {"port": stick}))
    assert "engine plugins install zigbee" in after["items"][0]["text"]

    (tmp_path / "ttyACM0").touch()
    successor = plug_in(tmp_path, "ttyUSB1", "10c4:ea60", "SkyConnect")
    assert (await home.ask("flows.list"))["offers"] == []
    (tmp_path / "ttyACM0").unlink()
    shutil.rmtree(sticks.TERMINALS / "ttyACM0")
    [offer] = (await home.ask("flows.list"))["offers"]
    assert offer["values"] == {"port": successor}


async def test_a_typed_address_is_not_passed_over_for_the_stick_that_the_form_began_with(home, tmp_path, monkeypatch):
    monkeypatch.setattr(sticks, "TERMINALS", tmp_path / "tty")
    monkeypatch.setattr(sticks, "STABLE_NAMES", tmp_path / "by-id")
    monkeypatch.setattr("hub.plugins.process.environment.folders", lambda: [tmp_path / "none"])
    stick = plug_in(tmp_path, "ttyACM0", "1cf1:0030", "ConBee II")
    await home.start()
    settings = home.directory / "engine.toml"
    with pytest.raises(Refusal):
        await home.flow("zigbee.setup", ("connect", {"port": stick, "address": "127.0.0.1:6638"}))
    assert stick not in settings.read_text()

    await home.flow("zigbee.setup", ("connect", {"port": "other", "address": "127.0.0.1:6638"}))
    await home.flow("zigbee.setup", ("connect", {"port": stick, "address": "socket://127.0.0.1:6638"}))
    assert stick in settings.read_text()


async def test_a_coordinator_on_the_network_is_offered_once_under_whichever_types_it_announces(home):
    await home.start()
    for service_type in "_zigbee-coordinator._tcp", "_slzb-06._tcp":
        home.hub.sightings.add(service_type, "Attic", [ip_address("127.0.0.1")], 6638, {}, loopback=True)
        [offer] = (await home.ask("flows.list"))["offers"]
        assert offer["values"] == {"port": "socket://127.0.0.1:6638"}


async def test_a_command_before_the_set_up_says_how_to_begin(home):
    await home.start()
    with pytest.raises(Refusal, match=r"engine flows run zigbee\.setup"):
        await home.ask("zigbee.list")


def sent(cluster, command, endpoint=1, **params):
    return {"cluster_id": cluster, "endpoint_id": endpoint, "command": command, "params": params, "args": []}


def meaning(actions, message):
    name = actions.name_of(message)
    return name and (gesture_of(name).motion, gesture_of(name).intent)


def test_a_remote_that_zha_does_not_know_goes_by_the_standard_commands():
    actions = Actions({}, {1: [ON_OFF, LEVEL, COLOR]})
    assert meaning(actions, sent(ON_OFF, "off_with_effect")) == (Motion.CLICK, Intent.OFF)
    assert meaning(actions, sent(LEVEL, "move", move_mode=0)) == (Motion.HOLD, Intent.UP)
    assert meaning(actions, sent(LEVEL, "step_with_on_off", step_mode=1)) == (Motion.TURN, Intent.DOWN)
    assert meaning(actions, sent(LEVEL, "stop_with_on_off")) == (Motion.RELEASE, Intent.NOTHING)
    assert meaning(actions, sent(COLOR, "step_color_temp", step_mode=3)) == (Motion.TURN, Intent.COOLER)
    assert meaning(actions, sent(ON_OFF, "attribute_updated")) is None
    levels = [meaning(actions, sent(LEVEL, "move_to_level_with_on_off", level=it))[1] for it in (0, 255, 200, 220)]
    assert levels == [Intent.OFF, Intent.ON, Intent.DOWN, Intent.UP]
    assert Actions({}, {1: [ON_OFF], 2: [ON_OFF]}).name_of(sent(ON_OFF, "toggle", endpoint=2)) == "toggle_2"


def test_a_lone_key_toggles_and_dims_though_zha_calls_it_on_and_up():
    click, hold = ("remote_button_short_press", "turn_on"), ("remote_button_long_press", "dim_up")
    lone = {click: {"command": "on"}, hold: {"command": "move", "params": {"move_mode": 0}}}
    actions = Actions(lone, {1: [ON_OFF, LEVEL]})
    assert meaning(actions, sent(ON_OFF, "on")) == (Motion.CLICK, Intent.TOGGLE)
    assert meaning(actions, sent(LEVEL, "move", move_mode=0, rate=83)) == (Motion.HOLD, Intent.DIM)
    assert meaning(actions, sent(LEVEL, "stop"))[0] is Motion.RELEASE
    assert meaning(actions, sent(LEVEL, "step", step_mode=0)) is None, "it would count twice"
    pair = Actions(lone | {("remote_button_short_press", "turn_off"): {"command": "off"}}, {})
    assert meaning(pair, sent(ON_OFF, "on")) == (Motion.CLICK, Intent.ON)
