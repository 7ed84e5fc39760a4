"""From a table of `engine.toml` to the broker that it names."""

import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine_sdk import ContractError
from integrations.wire.mqtt import Broker
from integrations.wire.secret import read_secret

LOOPBACK = "127.0.0.1"


def configured_broker(settings: Mapping[str, Any], hub_dir: Path, table: str = "mqtt") -> Broker:
    """The owner's broker or, with no `host`, the embedded one as the hub reaches it."""
    username = settings.get("username")
    tls = settings.get("tls", "ca_file" in settings)
    password = read_secret(hub_dir, settings, "password_file", table)
    if password is not None and username is None:
        raise ContractError(f"[{table}] password_file needs a username")
    if "ca_file" in settings and not tls:
        raise ContractError(f"[{table}] ca_file is of no use with tls = false")
    port = settings.get("port", 8883 if tls else 1883)
    if "host" not in settings:
        if tls:
            raise ContractError(f"[{table}] tls needs a host: the embedded broker does not speak TLS")
        if username is not None and password is None:
            raise ContractError(f"[{table}] username needs a password_file for the embedded broker")
        return Broker(LOOPBACK, port, username, password)
    if "listen" in settings:
        raise ContractError(f"[{table}] listen is for the embedded broker; leave out either host or listen")
    host = settings["host"].strip()
    if "/" in host or "@" in host or host.count(":") == 1:
        raise ContractError(
            f"[{table}] host is a name or an address alone; port, tls and username have keys of their own"
        )
    trust = _trust(hub_dir / settings["ca_file"] if "ca_file" in settings else None, table) if tls else None
    return Broker(host.strip("[]"), port, username, password, trust)


def _trust(ca_file: Path | None, table: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ContractError(f"[{table}] ca_file {ca_file} cannot be used: {error.strerror}") from None
