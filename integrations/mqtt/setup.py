"""The owner's choice of broker: the built-in one, opened to the network, or one that is already there."""

import asyncio
import contextlib
import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine_sdk import ContractError
from engine_sdk.flows import (
    START,
    Button,
    Field,
    FieldKind,
    Finding,
    FlowRequest,
    Item,
    ItemKind,
    Setting,
    Situation,
    Step,
    Tone,
)
from integrations.wire.mqtt import Broker, MqttConnection
from integrations.wire.mqtt_settings import configured_broker
from integrations.wire.secret import read_secret

APPLIANCE_BROKER = {"host": "127.0.0.1", "username": "engine", "password_file": "secrets/mosquitto"}
"""The Mosquitto that the appliance runs in place of the built-in broker."""
ANSWER_SECONDS = 3.0
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_INTRODUCTION = Item("Zigbee2MQTT, Tasmota and other MQTT devices reach the hub through a broker.")
_BACK = Button(START, "Back", skips_fields=True)


async def run_flow(request: FlowRequest, *, connected: bool = False) -> Step:
    situation = request.situation
    values = request.values
    if request.step == "turn_on":
        port = {"port": values["port"]} if values.get("port") else {}
        return Step(settings=_settings(enabled=None, **port), next=START, notice="MQTT is on.")
    if request.step == "ask_port" and not situation.appliance:
        buttons = Button("open", "Use it, and open it"), _BACK
        return Step(title="The built-in broker", fields=(_port_field(1883),), buttons=buttons)
    if request.step in ("ask_port", "open"):
        return Step(settings=_opened(situation, values.get("port")), next="opened")
    if request.step == "opened":  # the appliance's Mosquitto may be down, and then the first step says so
        return Step(next=START, notice="The broker is open. Give your devices its login." if connected else "")
    if request.step == "ask_login":
        return _login_form(situation.settings)
    if request.step == "test":
        await _try_out(situation, values)
        return Step(stay=True, notice="The broker lets the hub in.")
    if request.step == "use":
        broker = await _try_out(situation, values)
        return Step(settings=_naming(broker), next=START, notice="The hub uses that broker now.")
    return _overview(request, connected)


async def checkup(situation: Situation) -> list[Finding]:
    table = situation.settings
    if table.get("enabled") is False:
        return [Finding("broker", "skipped", "MQTT is turned off.")]
    advice = "Check that the broker runs, and check [mqtt] in engine.toml."
    advice += " For the appliance's own: systemctl status mosquitto" * situation.appliance
    if situation.problem:
        return [Finding("broker", "failed", situation.problem, advice)]
    if situation.running:
        return [Finding("broker", "ok", "The hub is connected to it.")]
    if "host" not in table:
        return [Finding("broker", "skipped", "The built-in broker runs only with the hub.")]
    host = table["host"].strip(" []")
    port = _port(table)
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), ANSWER_SECONDS)
    except (OSError, UnicodeError) as error:
        return [Finding("broker", "failed", f"{host} port {port} does not answer. {error}".strip(), advice)]
    writer.close()
    return [Finding("broker", "ok", f"{host} port {port} answers. Only a running hub tries the password.")]


def _is_the_hubs(table: Mapping[str, Any]) -> bool:
    """Any other broker is the owner's, even on this machine, and its password is never shown."""
    return "host" not in table or APPLIANCE_BROKER.items() <= table.items()


def _port(table: Mapping[str, Any]) -> Any:
    return table.get("port", 8883 if table.get("tls", "ca_file" in table) else 1883)


def _password(situation: Situation) -> str | None:
    with contextlib.suppress(ContractError):
        return read_secret(Path(situation.hub_dir), situation.settings, "password_file", "mqtt")
    return None


def _overview(request: FlowRequest, connected: bool) -> Step:
    situation = request.situation
    table = request.situation.settings
    items = [_INTRODUCTION]
    if table.get("enabled") is False:
        items.append(Item("MQTT is turned off, so no device reaches the hub this way.", tone=Tone.WARN))
    elif situation.problem:
        items.append(Item(situation.problem.replace("password_file", "the password"), tone=Tone.BAD))
    status, tone = _state(situation, connected)
    turn_on = () if situation.running else (Button("turn_on", "Start it" if _is_the_hubs(table) else "Turn MQTT on"),)
    if not _is_the_hubs(table):
        where = f"{table['host']}, port {_port(table)}"
        items.append(Item(where, ItemKind.ROW, "Your own broker", status, tone))
        back = "Use the broker on this machine" if situation.appliance else "Use the built-in broker"
        others = Button("ask_login", "Change it", skips_fields=True), Button("ask_port", back, skips_fields=True)
        return Step(items=tuple(items), buttons=(*turn_on, *others))
    name = "The broker on this machine" if "host" in table else "The built-in broker"
    items.append(Item(name, ItemKind.HEADING, status=status, tone=tone))
    own = Button("ask_login", "I have a broker already", skips_fields=True)
    if turn_on:
        fields = () if "host" in table else (_port_field(_port(table)),)
        return Step(items=tuple(items), fields=fields, buttons=(*turn_on, own))
    if (password := _password(situation)) and ("host" in table or table.get("listen", _LOOPBACK[0]) not in _LOOPBACK):
        host = request.hub_address if table.get("listen", "0.0.0.0") in ("0.0.0.0", "::") else table["listen"]
        login = {"Host": host, "Port": _port(table), "Username": table.get("username")}
        items.append(Item("Give your devices this login."))
        items += (Item(str(text), ItemKind.COPY, label) for label, text in (login | {"Password": password}).items())
        return Step(items=tuple(items), buttons=(own,))
    items.append(Item("So far only programs on this machine can reach it. Once open, it has a login for your devices."))
    return Step(items=tuple(items), buttons=(Button("open", "Open it to my network"), own))


def _state(situation: Situation, connected: bool) -> tuple[str, Tone]:
    if connected:
        return "in use", Tone.GOOD
    if not situation.running:
        return "Not running", Tone.BAD
    return ("Not connected", Tone.BAD) if situation.problem else ("Connecting", Tone.BUSY)


def _port_field(default: int) -> Field:
    hint = "Choose another if a program on this machine has this one."
    return Field("port", "Port to listen on", FieldKind.INTEGER, default, hint=hint, minimum=1, maximum=65535)


def _opened(situation: Situation, port: int | None) -> tuple[Setting, ...]:
    """Wherever the page can be reached, so can the broker; and with a page for this machine alone, everywhere."""
    if situation.appliance:  # its Mosquitto holds the port that the built-in broker would take
        return _settings(listen=None, port=None, tls=None, ca_file=None, **APPLIANCE_BROKER)
    table = situation.settings
    page = situation.page_host
    settings = _settings(listen="0.0.0.0" if page in _LOOPBACK or not page[0].isdigit() else page)
    if "host" in table:
        settings += _settings(host=None, port=port, tls=None, ca_file=None)
    if "host" in table or "password_file" not in table:
        settings += Setting(("username",), "engine"), Setting(("password_file",), secrets.token_hex(12), secret=True)
    return settings


def _login_form(table: Mapping[str, Any]) -> Step:
    saved = {} if _is_the_hubs(table) else table
    kept = "Unchanged" if "password_file" in saved else ""
    fields = (
        Field("host", "Address", default=saved.get("host"), required=True, placeholder="192.168.1.20", max_length=255),
        Field("port", "Port", FieldKind.INTEGER, saved.get("port"), placeholder="1883", minimum=1, maximum=65535),
        Field("username", "User name", default=saved.get("username"), max_length=255),
        Field("password", "Password", FieldKind.SECRET, placeholder=kept),
        Field("tls", "Connect with TLS", FieldKind.CHECKBOX, saved.get("tls", "ca_file" in saved)),
    )
    buttons = Button("use", "Use this broker"), Button("test", "Test the connection"), _BACK
    return Step(title="Your own broker", fields=fields, buttons=buttons)


async def _try_out(situation: Situation, values: Mapping[str, Any]) -> Broker:
    """The broker, if it lets the hub in. An empty password is the saved one, which goes to no other broker."""
    host = values["host"]
    username = values["username"] or None
    table = situation.settings
    if any(sign in host for sign in "/@ ") or host.count(":") == 1:
        raise ContractError("the address is a name or a number alone, such as 192.168.1.20")
    if values["password"] and not username:
        raise ContractError("a password needs a user name")
    wanted = {"host": host, "tls": values["tls"]} | ({"port": values["port"]} if values["port"] else {})
    if values["tls"] and "ca_file" in table:
        wanted["ca_file"] = table["ca_file"]
    broker = configured_broker(wanted, Path(situation.hub_dir))
    saved = str(table.get("host", "")).strip(" []").lower(), _port(table), table.get("username")
    is_same = (broker.host.lower(), broker.port, username) == saved
    broker = replace(
        broker, username=username, password=values["password"] or (_password(situation) if is_same else None)
    )
    if why := await _refusal(broker):
        if username and not broker.password and "password_file" in table and not _is_the_hubs(table):
            why += "; the saved password goes to no other broker, so type it again"
        raise ContractError(f"the broker at {host} port {broker.port} cannot be used: {why}")
    return broker


async def _refusal(broker: Broker) -> str | None:
    outcomes: asyncio.Queue[str | None] = asyncio.Queue()
    connection = MqttConnection(
        broker, lambda _: None, on_up=lambda: outcomes.put_nowait(None), on_down=outcomes.put_nowait
    )
    connection.start()
    try:
        return await outcomes.get()
    finally:
        await connection.stop()


def _naming(broker: Broker) -> tuple[Setting, ...]:
    plain = {"listen": None, "host": broker.host, "port": broker.port, "username": broker.username}
    security = {"tls": True} if broker.tls else {"tls": None, "ca_file": None}
    return *_settings(**plain, **security), Setting(("password_file",), broker.password, secret=True)


def _settings(**values: object) -> tuple[Setting, ...]:
    return tuple(Setting((key,), value) for key, value in values.items())
