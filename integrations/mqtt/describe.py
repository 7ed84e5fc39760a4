"""What lies behind an entity, for the owner: its config, its last messages, and what was wrong with either."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from engine_sdk.roles import names_a_secret
from integrations.mqtt.entity import Entity
from integrations.mqtt.payload import Payload, UnreadableError, compact_json, tidy
from integrations.mqtt.refusals import RefusedConfig
from integrations.mqtt.router import Router

MAX_SHOWN = 2000
MAX_NEIGHBOURS = 20
MAX_KEY = 100

_SECRET = re.compile(
    r"pass(?:w|phrase|$)|pwd|secret|token|credential|psk|(?:api|[_ -])key$|(?:^|[_ -]|pin|user)(?:pin|code)$", re.I
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/@\s]{1,256}@")


def entity(
    entity: Entity,
    router: Router,
    refusals: Iterable[RefusedConfig],
    now: float,
    carries_a_secret: Callable[[str], bool],
) -> dict[str, Any]:
    definition = entity.definition
    own, _, component = (definition.origin or "").partition("#")
    shown: dict[str, Any] = {
        "config": _narrowed(_config(definition.raw), tidy(component)) if definition.raw else None,
        "config_faults": list(definition.faults),
        "messages": [
            _message(last, now, carries_a_secret(last.topic))
            for topic in (*entity.topics, *definition.rule.topics)
            if (last := router.last(topic))
        ],
    }
    if entity.refused:
        at, topic, cause = entity.refused
        shown["refused_message"] = {"topic": tidy(topic), "seconds_ago": round(now - at, 1), "reason": cause}
    neighbours = [refusal for refusal in refusals if _node(refusal.topic) == _node(own)]
    return shown | refused(neighbours[:MAX_NEIGHBOURS]) if neighbours else shown


def refused(refusals: Iterable[RefusedConfig]) -> dict[str, Any]:
    return {
        "refused_configs": [
            {"topic": tidy(topic), "reason": cause, "config": _config(raw)} for topic, cause, raw in refusals
        ]
    }


@functools.lru_cache(maxsize=MAX_NEIGHBOURS + 1)
def _config(raw: bytes | None) -> Any:
    """A device's parts are described one by one, and up to a thousand of them share a config."""
    return _content(Payload("", raw, 0))


def _narrowed(config: Any, component: str) -> Any:
    """A whole device's config, without the other components."""
    for key in ("components", "cmps") if isinstance(config, dict) else ():
        if isinstance(listed := config.get(key), dict) and component in listed:
            return config | {key: {component: listed[component]}}
    return config


def _node(topic: str) -> str:
    """What the configs of one device have in common."""
    levels = topic.split("/")
    return levels[-3] if len(levels) > 4 else "".join(levels[-2:-1])


def _message(payload: Payload, now: float, feeds_a_secret: bool) -> dict[str, Any]:
    """A template may pick its secret from anywhere in a message, so none of such a message is shown."""
    content = "(hidden)" if feeds_a_secret else _content(payload)
    text = content if isinstance(content, str) else compact_json(content)
    return {
        "topic": tidy(payload.topic),
        "payload": text[:MAX_SHOWN],
        "seconds_ago": round(now - payload.at, 1),
        "retained": payload.retained,
    }


def _content(payload: Payload) -> Any:
    if payload.raw is None:
        return "(too large)"
    if _is_secret(payload.topic.rpartition("/")[2]):
        return "(hidden)"
    try:
        return _without_secrets(payload.json) if payload.text.startswith(("{", "[")) else _line(payload.text)
    except UnreadableError:
        # With no structure to go by, stop at the first thing that may be a secret's name.
        suspect = next((found for found in re.finditer(r"\w+", payload.text) if _SECRET.search(found[0])), None)
        return _line(f"{payload.text[: suspect.end()]} (hidden)" if suspect else payload.text)


def _is_secret(key: str) -> bool:
    return bool(_SECRET.search(key)) or names_a_secret(key[:MAX_KEY])


def _line(text: str) -> str:
    return _LOGIN_IN_URL.sub("", tidy(text, MAX_SHOWN))


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {tidy(key): "(hidden)" if _is_secret(key) else _without_secrets(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without_secrets(member) for member in value]
    if isinstance(value, float) and value - value != 0:
        return str(value)  # JSON has no word for it
    return _line(value) if isinstance(value, str) else value
