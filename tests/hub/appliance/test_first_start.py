import random
from pathlib import Path

import pytest

from hub.appliance.card import NOTE, PRESEED, SETUP, take_choices
from hub.appliance.choices import Choices, read_preseed, read_setup, wifi_network
from hub.control.accounts.access import Access
from hub.plugins.catalog import configured, installed_plugins
from hub.settings import load_settings

TEMPLATE = (Path(__file__).parents[3] / "image/boot" / SETUP).read_text()
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f owner@laptop"


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


def filled(**values):
    text = TEMPLATE
    for name, value in values.items():
        text = text.replace(f"\n{name} =", f"\n{name} = {value}")
    return text


def start(machine, card):
    """The problems, and whether the partition was made writable."""
    writes = []
    machine.furnish()
    return take_choices(card, machine.apply, lambda: writes.append(True)), bool(writes)


def test_a_file_as_notepad_saves_it_is_applied_and_left_blank(machine, card):
    text = filled(
        password="één geheim",
        wifi_name="IEEE",
        wifi_password="password",
        country="nl",
        timezone="europe/amsterdam",
        hostname="Attic.local",
        ssh_key=KEY,
    )
    (card / SETUP).write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert start(machine, card) == ([], True)

    system = machine.system_dir
    assert Access(machine.hub_dir).is_password("één geheim")
    assert not (machine.hub_dir / "state/claim-open").exists()
    assert machine.hostname() == "attic"
    assert (system / "localtime").readlink() == Path("/usr/share/zoneinfo/Europe/Amsterdam")
    assert (system / "authorized_keys").read_text() == f"{KEY}\n"
    assert (system / "wifi.conf").read_text().split() == [
        "country=NL",
        "network={",
        "ssid=49454545",
        "scan_ssid=1",
        "psk=f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e",  # IEEE 802.11's test vector
        "}",
    ]
    assert (system / "wifi.conf").stat().st_mode & 0o077 == 0
    assert (card / SETUP).read_text() == TEMPLATE
    assert start(machine, card) == ([], False)
    assert machine.hostname() == "attic"


def test_a_new_hub_has_settings_that_load_and_secrets_of_its_own(machine):
    mqtt = configured(load_settings(machine.hub_dir / "engine.toml"), installed_plugins())["mqtt"]
    password, key = machine.broker_password(), (machine.system_dir / "ssh_host_ed25519_key").read_text()

    machine.furnish()

    assert (machine.hub_dir / mqtt["password_file"]).read_text() == f"{password}\n"
    assert machine.broker_password() == password and len(password) == 24
    assert (machine.system_dir / "ssh_host_ed25519_key").read_text() == key


def test_only_the_first_start_opens_the_claim(machine):
    (machine.hub_dir / "state/claim-open").unlink()
    machine.furnish()
    assert not (machine.hub_dir / "state/claim-open").exists()


@pytest.mark.parametrize("damaged", [False, True])
def test_the_card_resets_a_lost_password(machine, card, damaged):
    access = Access(machine.hub_dir)
    access.set_password("the lost one")
    if damaged:
        access.path.write_text("{")
    (card / f"{SETUP}.txt").write_text("PASSWORD=the new one")

    assert start(machine, card)[0] == []
    assert access.is_password("the new one") and not access.is_password("the lost one")


def test_a_mistake_costs_only_its_line_and_the_note_goes_with_it(machine, card):
    (card / SETUP).write_text("hostname = attic\npasword = my secret one\ntimezone = Europe/Amsterdm\n")

    start(machine, card)

    assert machine.hostname() == "attic"
    note = (card / NOTE).read_text()
    assert "line 2: unknown name; the nearest is 'password'" in note and "'Europe/Amsterdam'" in note
    assert "my secret" not in note
    assert (card / SETUP).read_text() == "hostname =\npasword = my secret one\ntimezone = Europe/Amsterdm\n"
    assert start(machine, card)[1] is False
    (card / SETUP).write_text("timezone = Europe/Amsterdam\n")
    start(machine, card)
    assert not (card / NOTE).exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("hostname = attic".encode("utf-16"), "save the file as UTF-8"),
        ("wifi_name = Café".encode("cp1252"), "save the file as UTF-8"),
        (b"#" * 70_000, "larger than 64 KiB"),
    ],
    ids=["utf-16", "ansi", "huge"],
)
def test_an_unreadable_file_is_left_as_it_is(machine, card, content, said):
    (card / SETUP).write_bytes(content)
    start(machine, card)
    assert said in (card / NOTE).read_text()
    assert (card / SETUP).read_bytes() == content


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ('password = back\\slash # = "x', Choices(password='back\\slash # = "x')),
        ('password = "  spaces kept "', Choices(password="  spaces kept ")),
        ("\tTime Zone\u00a0=  america/new york ", Choices(timezone="America/New_York")),
        ("Wi-Fi name: = Café\nWIFI_PASSWORD = None", Choices(wifi_name="Café".encode(), wifi_password="")),
        ("country = uk", Choices(country="GB")),
        ("country = Germany", Choices(country="DE")),
        ('hostname = ""', Choices()),
        (f"ssh_key = {KEY}\nssh key = {KEY}2", Choices(ssh_key=(KEY, f"{KEY}2"))),
    ],
)
def test_lines_as_people_type_them(line, choices):
    reading = read_setup(line)
    assert (reading.choices, reading.problems) == (choices, [])


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("password = short", "from 8 to 256"),
        ("password = \u201cin curly quotes\u201d", "curly quotes"),
        ("password = long enough\0", "does not show"),
        ("wifi_name = Home\nwifi_password = long\u00a0enough", "no-break space"),
        ("password = first one\npassword = second one", "line 2: password: given more than once"),
        ("wifi_name = Home", "also needs a usable wifi_password"),
        ("wifi_password = long enough", "also needs a usable wifi_name"),
        (f"wifi_name = {'é' * 17}\nwifi_password = long enough", "at most 32"),
        ("hostname = my hub", "letters, digits and hyphens"),
        ("timezone = ../../etc/shadow", "unknown time zone"),
        ("country = XX", "two letters"),
        (f"ssh_key = {KEY[:60]}", "whole line"),
        (f'ssh_key = command="reboot" {KEY}', "whole line"),
        ("ssh_key = -----BEGIN OPENSSH PRIVATE KEY-----", "private key"),
        ("hostname attic", "an = sign"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(line, said):
    reading = read_setup(line)
    assert (reading.choices, reading.rest) == (Choices(), line)
    assert said in reading.problems[0]


def test_no_text_makes_the_readers_fail():
    chance, text = random.Random(1), filled(password="long enough", ssh_key=KEY, hostname="attic")
    for _ in range(300):
        at = chance.randrange(len(text))
        mangled = text[:at] + "".join(chance.choices("=\"'#\n\0é[ ", k=3)) + text[at + chance.randrange(40) :]
        assert read_setup(mangled).rest.count("\n") == mangled.count("\n")
        assert read_preseed(mangled).problems


def test_imagers_settings_are_applied_and_removed(machine, card):
    (card / PRESEED).write_text(
        f"""config_version = "1.0"
        [system]
        hostname = "shed"
        [user]
        name = "someone"
        password = "$y$hash"
        [ssh]
        enabled = true
        authorized_keys = ["{KEY}"]
        [wlan]
        ssid_hex = "636166e9"
        password = "{"ab" * 32}"
        password_encrypted = true
        country = "GB"
        [locale]
        timezone = "Europe/London"
        """
    )

    assert start(machine, card)[0] == []

    assert machine.hostname() == "shed"
    assert (machine.system_dir / "wifi.conf").read_text() == "country=GB\n" + wifi_network(b"caf\xe9", "ab" * 32)
    assert (machine.system_dir / "authorized_keys").read_text() == f"{KEY}\n"
    assert list(card.iterdir()) == []


def test_an_older_imagers_script_is_removed_with_a_note(machine, card):
    (card / "firstrun.sh").write_text("psk=secret")
    start(machine, card)
    assert [each.name for each in card.iterdir()] == [NOTE]
