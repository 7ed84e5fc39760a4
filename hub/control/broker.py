"""The owner's choice of MQTT broker: the built-in one, opened to the network, or one that is already there."""

import asyncio
import contextlib
import secrets
import ssl
import time
from pathlib import Path

from hub.actors import Actor
from hub.control.hub import Hub, Json
from hub.control.settings_file import SECRETS, Secret, change_plugin, read_table
from hub.errors import Cause, Refusal
from hub.places import BROKER_SECRET, BROKER_USER
from hub.toml_file import read_text

TABLE = "mqtt"
TEST_SECONDS = 5.0
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_APPLIANCE = {"host": "127.0.0.1", "username": BROKER_USER, "password_file": f"{SECRETS}/{BROKER_SECRET}"}
"""The Mosquitto that the appliance runs in place of the built-in broker."""


def current(hub: Hub) -> Json:
    """`password` is there only for the hub's own broker, whose login the owner must give to devices."""
    table = read_table(hub.directory, TABLE)
    tls = table.get("tls", "ca_file" in table)
    own = "host" not in table or _APPLIANCE.items() <= table.items()
    return {
        "own": own,
        "on": table.get("enabled", True),
        "running": TABLE in hub.registry.plugins and not hub.host.problem(TABLE),
        "host": table.get("host"),
        "port": table.get("port", 8883 if tls else 1883),
        "tls": tls,
        "username": table.get("username"),
        "listens": "listen" in table and table["listen"] not in _LOOPBACK,
        "has_password": "password_file" in table,
        "password": _password(hub, table) if own else None,
        "problem": hub.host.problem(TABLE),
    }


async def turn_on(hub: Hub, port: int | None, actor: Actor) -> None:
    """With the settings that it has, and without opening it any further."""
    await change_plugin(hub, TABLE, {"enabled": None} | ({"port": port} if port else {}), actor=actor)


async def use_built_in(hub: Hub, port: int | None, actor: Actor) -> None:
    """Wherever the page can be reached, so can the broker; and on a page for this machine alone, everywhere."""
    table, page = read_table(hub.directory, TABLE), hub.settings.web.host
    changes: Json = {"enabled": None, "listen": "0.0.0.0" if page in _LOOPBACK or not page[0].isdigit() else page}
    if "host" in table:
        changes |= dict.fromkeys(("host", "port", "tls", "ca_file"))
    if "host" in table or "password_file" not in table:
        changes |= {"username": "engine", "password_file": Secret(secrets.token_hex(12))}
    await change_plugin(hub, TABLE, changes | ({"port": port} if port else {}), actor=actor)


async def use_appliances(hub: Hub, actor: Actor) -> None:
    """Go back to the appliance's Mosquitto, which holds the port that the built-in broker would take."""
    plain = dict.fromkeys(("enabled", "listen", "port", "tls", "ca_file"))
    await change_plugin(hub, TABLE, plain | _APPLIANCE, actor=actor)


async def use_other(hub: Hub, host: str, port: int, username: str, password: str, tls: bool, *, actor: Actor) -> None:
    """Only if it lets the hub in."""
    password = await try_out(hub, host, port, username, password, tls)
    changes: Json = {"enabled": None, "listen": None, "host": host, "port": port, "tls": tls or None}
    changes |= {"username": username or None} | ({} if tls else {"ca_file": None})
    await change_plugin(hub, TABLE, changes | {"password_file": Secret(password) if password else None}, actor=actor)


async def try_out(hub: Hub, host: str, port: int, username: str, password: str, tls: bool) -> str:
    """Returns the password that worked. An empty one is the saved one, which goes to no other broker."""
    if not host or "/" in host or "@" in host or " " in host or host.count(":") == 1:
        raise Refusal(Cause.INVALID_VALUE, "the address is a name or a number alone, such as 192.168.1.20")
    if password and not username:
        raise Refusal(Cause.INVALID_VALUE, "a password needs a user name")
    table, saved = read_table(hub.directory, TABLE), current(hub)
    same = (host.lower(), port, username) == (str(saved["host"]).lower(), saved["port"], saved["username"])
    if same and not password:
        password = _password(hub, table) or ""
    trusted = hub.directory / table["ca_file"] if "ca_file" in table else None
    try:
        why = await asyncio.to_thread(_knock, host.strip("[]"), port, username, password, tls, trusted)
    except ssl.SSLCertVerificationError as error:
        why = f"its certificate is not trusted ({error.verify_message})"
    except (OSError, ValueError) as error:
        why = str(getattr(error, "strerror", None) or error).lower()
    if why:
        if username and not password and saved["has_password"] and not saved["own"]:
            why += "; the saved password goes to no other broker, so type it again"
        raise Refusal(Cause.INVALID_VALUE, f"the broker at {host} port {port} cannot be used: {why}")
    return password


def _knock(host: str, port: int, username: str, password: str, tls: bool, trusted: Path | None) -> str | None:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    answers: list[str | None] = []
    client = Client(CallbackAPIVersion.VERSION2, f"engine{secrets.token_hex(8)}", reconnect_on_failure=False)
    client.connect_timeout = TEST_SECONDS
    client.on_connect = lambda _, __, ___, code, ____: answers.append(str(code).lower() if code.is_failure else None)
    client.username_pw_set(username or None, password or None)
    if tls:
        client.tls_set_context(ssl.create_default_context(cafile=trusted))
    client.connect(host, port, keepalive=int(TEST_SECONDS))  # which also bounds the TLS handshake
    give_up_at = time.monotonic() + TEST_SECONDS
    while not answers and time.monotonic() < give_up_at and not client.loop(0.2):
        pass
    client.disconnect()
    return answers[0] if answers else "it does not answer as an MQTT broker does"


def _password(hub: Hub, table: Json) -> str | None:
    with contextlib.suppress(Refusal, KeyError):
        return read_text(hub.directory / table["password_file"]).strip("\n")
    return None
