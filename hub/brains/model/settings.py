"""`[model]` in `engine.toml`, or the `ENGINE_MODEL_*` variables. No message quotes the key or the address."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt, StringConstraints

from engine_sdk.urls import check_url, is_this_machine, require_https_unless_local
from hub.brains.model.endpoint import ModelEndpoint
from hub.errors import Cause, Refusal
from hub.settings import Settings
from hub.toml_file import Duration, StrictTable, read_text

MAX_KEY_LENGTH = 4096


_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]


class ModelSettings(StrictTable):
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


def endpoint_of(settings: Settings, directory: Path) -> ModelEndpoint:
    """A variable goes before the table's key."""
    if not settings.names_a_model:
        raise Refusal(Cause.NO_MODEL, f"no model is set; give base_url and id under [model] in {settings.file.name}")
    table = model_settings(settings)
    url = _variable("BASE_URL") or table.base_url
    id = _variable("ID") or table.id
    try:
        if not (url and id):
            raise ValueError("give both base_url and id, or ENGINE_MODEL_BASE_URL and ENGINE_MODEL_ID")
        key = _key(table, directory)
        return ModelEndpoint(_completions_url(url, has_key=key is not None), id, key, table.timeout)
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
    url = check_url(base, "base_url", "http://127.0.0.1:8080/v1", path=True, login_goes_in="api_key_file")
    if not is_this_machine(url) and not has_key:
        raise ValueError(f"{url.hostname} is not this machine, so it needs a key: api_key_file or ENGINE_MODEL_API_KEY")
    require_https_unless_local(url, "base_url")
    return f"{url.geturl().rstrip('/').removesuffix('/chat/completions')}/chat/completions"
