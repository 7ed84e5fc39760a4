"""Turning notifications on: the topic, the server and its token."""

import contextlib
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yarl import URL

from engine_sdk import ContractError
from engine_sdk.flows import (
    START,
    Button,
    Field,
    FieldKind,
    FlowRequest,
    Item,
    ItemKind,
    Setting,
    Situation,
    Step,
    Tone,
)
from integrations.ntfy.server import DEFAULT_URL, TOPIC, configured_topic

_INTRODUCTION = Item(
    "The hub sends alerts, and word of goals that fail or recover, to the ntfy app on your phone. "
    "It sends no readings but those that you write into an alert."
)


async def run_flow(request: FlowRequest) -> Step:
    if request.step == "save":
        notice = "Notifications are on. Subscribe to the topic in the ntfy app."
        return Step(settings=_settings(request.situation.settings, request.values), next=START, notice=notice)
    if request.step == "turn_off":
        return Step(settings=(Setting(("enabled",), False),), next=START, notice="Notifications are off.")
    if request.step == "test":
        raise ContractError("notifications are off")
    return _form(request.situation)


def for_the_form(text: str) -> str:
    """Reword a fault for the form, without the names of settings or of the method that failed."""
    text = re.sub(r"^the plugin \S+ failed in \w+: ", "", text)
    return text.replace("token_file", "the access token").replace("topic_file", "the topic")


def _form(situation: Situation) -> Step:
    table = situation.settings
    topic = None
    with contextlib.suppress(ContractError):
        topic = configured_topic(table, Path(situation.hub_dir))
    is_on = situation.running and bool(topic or table.get("people"))
    has_token = "token_file" in table
    items = [_INTRODUCTION]
    if situation.problem:
        items.append(Item(for_the_form(situation.problem), tone=Tone.BAD))
    elif is_on:
        items.append(Item("Notifications are on.", tone=Tone.GOOD))
    if is_on and topic:
        items.append(Item(topic, ItemKind.COPY, "Subscribe to this topic"))
    secrecy = "Anyone who knows it can read along, so keep it hard to guess."
    if_asked = "Only if the server asks for one."
    fields = [
        Field("topic", "Topic", default=topic or f"engine-{secrets.token_hex(12)}", required=True, hint=secrecy),
        Field("server", "Server", default=table.get("server"), hint="Leave it empty for ntfy.sh.", max_length=2000),
        Field("token", "Access token", FieldKind.SECRET, hint=if_asked, placeholder="Unchanged" * has_token),
    ]
    if has_token:
        fields.append(Field("no_token", "Send no token", FieldKind.CHECKBOX, hint="The saved one is deleted."))
    buttons = [Button("save", "Save" if is_on else "Turn on")]
    if is_on:
        buttons += Button("test", "Send a test", skips_fields=True), Button("turn_off", "Turn off", skips_fields=True)
    return Step(items=tuple(items), fields=tuple(fields), buttons=tuple(buttons))


def _settings(saved: Mapping[str, Any], values: Mapping[str, Any]) -> tuple[Setting, ...]:
    """The saved token stays with its server, and is deleted only when the owner says so."""
    topic = values["topic"]
    server = values["server"]
    token = values["token"].strip()
    if not TOPIC.fullmatch(topic):
        example = re.sub(r"[^a-z0-9_]+", "-", topic.rstrip("/").rpartition("/")[2].lower()).strip("-")[:64]
        raise ContractError(f"a topic has only letters, digits, - and _, at most 64, as in {example or 'my-home-4f7k'}")
    if server and "://" not in server:
        server = f"https://{server}"
    settings = [Setting(("server",), server or None), Setting(("topic",)), Setting(("topic_file",), topic, secret=True)]
    if token or values.get("no_token"):
        settings.append(Setting(("token_file",), token or None, secret=True))
    elif "token_file" in saved and _origin(server) != _origin(saved.get("server", "")):
        raise ContractError(
            "the saved token goes to no other server: type a token for this one, or tick “Send no token”"
        )
    return tuple(settings)


def _origin(server: str) -> object:
    """What is equal for all spellings of one server."""
    try:
        url = URL(server.strip() or DEFAULT_URL)
        return url.scheme, (url.host or "").removesuffix("."), url.port
    except ValueError:
        return server
