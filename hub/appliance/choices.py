"""What the owner chose on the card, in engine-setup.txt or in Raspberry Pi Imager. Text goes in; no file is touched."""

import base64
import hashlib
import re
import tomllib
import zoneinfo
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from hub.control.accounts.access import MAX_PASSWORD, MIN_PASSWORD
from hub.words import fold, suggestion

MAX_SSH_KEYS = 20
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"
_UNSEEN = re.compile("[\x00-\x1f\u00a0\u200b\ufeff]")
_SSH_KEY = re.compile(r"((?:ssh|ecdsa|sk)-[\w@.-]+)\s+([A-Za-z0-9+/]+={0,2})(\s.*)?")


@dataclass(frozen=True)
class Choices:
    """The settings that the owner chose on the card. A choice that is None or empty leaves that setting as it is."""

    password: str | None = None
    wifi_name: bytes | None = None
    wifi_password: str | None = None
    """Empty for an open network."""
    country: str | None = None
    timezone: str | None = None
    hostname: str | None = None
    ssh_key: tuple[str, ...] = ()


@dataclass
class ParsedChoices:
    choices: Choices = field(default_factory=Choices)
    problems: list[str] = field(default_factory=list)
    """They go on the card and in the log, so they never quote a line."""
    rest: str = ""
    """What stays on the card."""


@dataclass(frozen=True)
class _ChoiceLine:
    where: str
    key: str
    typed: str
    line: int = 0


def read_setup(text: str) -> ParsedChoices:
    """Lines of `name = value`. Nothing in a value is special, as passwords hold any sign."""
    lines = text.split("\n")
    answers = []
    problems = []
    for index, line in enumerate(lines):
        name, equals, typed = (part.strip() for part in line.partition("="))
        key = next((key for key in _CHECKS if key.replace("_", "") == fold(name).replace("_", "")), None)
        if name.startswith("#") or not line.strip():
            continue
        if not equals:
            problems.append(f"line {index + 1}: write a name, an = sign and a value, all on one line")
        elif key is None:
            problems.append(f"line {index + 1}: unknown name{suggestion(fold(name), _CHECKS)}")
        elif typed:
            quoted = len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "\"'"
            answers.append(_ChoiceLine(f"line {index + 1}", key, typed[1:-1] if quoted else typed, index))
    choices, used = _choose([answer for answer in answers if answer.typed], problems)
    for answer in used:
        lines[answer.line] = f"{answer.key} ="
    return ParsedChoices(choices, problems, "\n".join(lines))


def read_preseed(text: str) -> ParsedChoices:
    """Imager's rpi-preseed.toml. Its user and keyboard have no counterpart here."""
    try:
        answers = list(_preseed_answers(tomllib.loads(text)))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return ParsedChoices(problems=["this is not a file as Raspberry Pi Imager 2 writes it"])
    problems: list[str] = []
    return ParsedChoices(_choose(answers, problems)[0], problems)


def _preseed_answers(file: Mapping[str, Any]) -> Iterator[_ChoiceLine]:
    if not str(file.get("config_version")).startswith("1."):
        raise ValueError
    wlan = file.get("wlan", {})
    ssh = file.get("ssh", {})
    network = wlan.get("ssid") or bytes.fromhex(wlan.get("ssid_hex", "")).decode(errors="surrogateescape")
    given = [
        ("hostname", file.get("system", {}).get("hostname")),
        ("timezone", file.get("locale", {}).get("timezone")),
        ("country", wlan.get("country")),
        ("wifi_name", network),
        ("wifi_password", network and (wlan.get("password") or "none")),
        *(("ssh_key", key) for key in ssh.get("authorized_keys", ()) if ssh.get("enabled")),
    ]
    return (_ChoiceLine("Imager's settings", key, str(typed)) for key, typed in given if typed)


def _choose(answers: list[_ChoiceLine], problems: list[str]) -> tuple[Choices, list[_ChoiceLine]]:
    """A mistake costs only its own choice. Also returns the answers that were used."""
    chosen: dict[str, Any] = {}
    for key, check in _CHECKS.items():
        given = [answer for answer in answers if answer.key == key]
        values = []
        most = MAX_SSH_KEYS if key == "ssh_key" else 1
        for count, answer in enumerate(given, 1):
            try:
                if count > most:
                    raise ValueError(f"given more than {'once' if most == 1 else f'{most} times'}")
                if answer.typed[0] in _CURLY_QUOTES and answer.typed[-1] in _CURLY_QUOTES:
                    raise ValueError('leave out the curly quotes; if they belong to it, put straight ones (") around')
                if key.startswith(("password", "wifi")) and _UNSEEN.search(answer.typed):
                    raise ValueError("it has a no-break space or a sign that does not show; type it instead of pasting")
                values.append(check(answer.typed))
            except ValueError as error:
                problems.append(f"{answer.where}: {key}: {error}")
                break
        if given and len(values) == len(given):
            chosen[key] = tuple(values) if key == "ssh_key" else values[0]
    for key, other in ("wifi_name", "wifi_password"), ("wifi_password", "wifi_name"):
        if key in chosen and other not in chosen:
            del chosen[key]
            where = next(answer.where for answer in answers if answer.key == key)
            problems.append(f"{where}: {key}: it also needs a usable {other}")
    return Choices(**chosen), [answer for answer in answers if answer.key in chosen]


def _password(typed: str) -> str:
    if not MIN_PASSWORD <= len(typed) <= MAX_PASSWORD:
        raise ValueError(f"a password has from {MIN_PASSWORD} to {MAX_PASSWORD} characters")
    return typed


def _wifi_name(typed: str) -> bytes:
    name = typed.encode(errors="surrogateescape")
    if len(name) > 32:
        raise ValueError("a network's name has at most 32 characters, and fewer with accents")
    return name


def _wifi_password(typed: str) -> str:
    if typed.lower() == "none":
        return ""
    if not (8 <= len(typed.encode()) <= 63 or re.fullmatch("[0-9a-fA-F]{64}", typed)):
        raise ValueError("a Wi-Fi password has from 8 to 63 characters; for an open network, write: none")
    return typed


def _country(typed: str) -> str:
    table = (resources.files("tzdata.zoneinfo") / "iso3166.tab").read_text("utf-8")
    countries = dict(line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    for code, name in (countries | {"GB": "UK"}).items():
        if fold(typed) in (fold(code), fold(name)):
            return code
    raise ValueError("write the country's two letters, such as NL, GB or US")


def _timezone(typed: str) -> str:
    zones = zoneinfo.available_timezones() - {"localtime"}
    if same := [zone for zone in zones if zone == typed] or [zone for zone in zones if fold(zone) == fold(typed)]:
        return min(same)
    raise ValueError(f"unknown time zone{suggestion(typed, zones)}")


def _hostname(typed: str) -> str:
    name = typed.lower().removesuffix(".local")
    if not re.fullmatch("[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name) or name == "localhost":
        raise ValueError("use up to 63 plain letters, digits and hyphens, such as engine-attic")
    return name


def _ssh_key(typed: str) -> str:
    if "PRIVATE KEY" in typed:
        raise ValueError("this is a private key: take it off the card, and use the file that ends in .pub")
    if (match := _SSH_KEY.fullmatch(typed)) and len(match[2]) % 4 == 0:
        # A key is a run of fields, each after its length, of which the first is its type.
        blob = base64.b64decode(match[2])
        fields = []
        while len(blob) >= 4 + (size := int.from_bytes(blob[:4])):
            fields.append(blob[4 : 4 + size])
            blob = blob[4 + size :]
        if not blob and len(fields) > 1 and fields[0] == match[1].encode():
            return typed
    raise ValueError("paste the whole line of a .pub file, which starts with ssh-ed25519 or ssh-rsa")


_CHECKS: Mapping[str, Callable[[str], object]] = {
    "password": _password,
    "wifi_name": _wifi_name,
    "wifi_password": _wifi_password,
    "country": _country,
    "timezone": _timezone,
    "hostname": _hostname,
    "ssh_key": _ssh_key,
}


def wifi_network(name: bytes, password: str) -> str:
    """A block of wpa_supplicant.conf. Name and key are in hexadecimal, so no sign in them means anything."""
    if not password:
        security = "key_mgmt=NONE"
    elif len(password) == 64:
        security = f"psk={password}"
    else:
        security = f"psk={hashlib.pbkdf2_hmac('sha1', password.encode(), name, 4096, 32).hex()}"
    return f"network={{\n  ssid={name.hex()}\n  scan_ssid=1\n  {security}\n}}\n"
