"""`[model]` in `engine.toml`, or the `ENGINE_MODEL_*` variables. No message quotes the key or the address."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, StrictBool, StrictInt, StringConstraints

from hub.brains.model.endpoint import Endpoint
from hub.errors import Cause, Refusal
from hub.settings import Settings
from hub.toml_file import Duration, Table, read_text

MAX_KEY_LENGTH = 4096
_LAN_NAME = re.compile(r"[a-z][a-z0-9-]*|.+\.(local|lan|internal|home\.arpa)")

_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]


class ModelSettings(Table):
    base_url: _Text = ""
    id: _Text = ""
    api_key_file: _Text = ""
    timeout: Annotated[Duration, Field(gt=0, le=600)] = 120
    executive: StrictBool = False
    """True lets the model decide how goals are reached. Otherwise it only drafts goals and changes."""
    calls_per_day: Annotated[StrictInt, Field(ge=0, le=100_000)] = 500
    """The executive's, for all goals together."""


def model_settings(settings: Settings) -> ModelSettings:
    return settings.file.validate(ModelSettings, dict(settings.model), ["model"])


def endpoint_of(settings: Settings, directory: Path) -> Endpoint:
    """A variable goes before the table's key."""
    if not settings.names_a_model:
        raise Refusal(Cause.NO_MODEL, f"no model is set; give base_url and id under [model] in {settings.file.name}")
    table = model_settings(settings)
    url, id = _variable("BASE_URL") or table.base_url, _variable("ID") or table.id
    try:
        if not (url and id):
            raise ValueError("give both base_url and id, or ENGINE_MODEL_BASE_URL and ENGINE_MODEL_ID")
        key = _key(table, directory)
        return Endpoint(_completions_url(url, has_key=key is not None), id, key, table.timeout)
    except ValueError as error:
        fault = settings.file.fault(["model"], str(error)) if settings.model else f"the model's variables: {error}"
        raise Refusal(Cause.INVALID_FILE, fault) from None


def _variable(name: str) -> str:
    return os.environ.get(f"ENGINE_MODEL_{name}", "").strip()


def _key(table: ModelSettings, directory: Path) -> str | None:
    if not (key := _variable("API_KEY")):
        if not table.api_key_file:
            return None
        try:
            key = read_text(directory / table.api_key_file).strip()
        except Refusal:  # which gives the path, and the key itself may have been put there
            raise ValueError("api_key_file must name a readable text file that holds the key") from None
    if not re.fullmatch(rf"[!-~]{{1,{MAX_KEY_LENGTH}}}", key):
        raise ValueError("the key must be one word and nothing else")
    return key


def _completions_url(base: str, *, has_key: bool) -> str:
    try:
        parts = urlsplit(base)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https") or re.search(r"[\s?#]", base):
        raise ValueError("base_url must be an address such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc:
        raise ValueError("base_url may not hold a login; put the key in api_key_file")
    try:
        address = ipaddress.ip_address(host)
        here, near = address.is_loopback, not address.is_global
    except ValueError:
        here, near = host == "localhost", bool(_LAN_NAME.fullmatch(host.removesuffix(".")))
    if not here and not has_key:
        raise ValueError(f"{host} is not this machine, so it needs a key: api_key_file or ENGINE_MODEL_API_KEY")
    if not near and parts.scheme == "http":
        raise ValueError(f"base_url must use https, since {host} is not on the local network")
    return f"{parts.geturl().rstrip('/').removesuffix('/chat/completions')}/chat/completions"
