"""One message, decoded and parsed at most once however many entities read it."""

import json
import re
from typing import Any, NamedTuple

MAX_PAYLOAD_BYTES = 2**18
MAX_DEPTH = 32
MAX_TEXT = 255
UTF8 = "utf-8"

_PADDING = "\ufeff\0 \t\r\n"
_UNPARSED: Any = object()
_decode_json = json.JSONDecoder(strict=False).decode
_encode_json = json.JSONEncoder(separators=(",", ":")).encode
# C's printf writes these for a failed reading. They are not JSON, and would cost the whole message.
_STRING_OR_NON_NUMBER = re.compile(r'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(?:nan|inf)\b', re.IGNORECASE | re.DOTALL)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class UnreadableError(ValueError):
    """A message, or one field of it, makes no sense. The text says why, for the owner."""


class Publish(NamedTuple):
    """One message to send."""

    topic: str
    payload: str | bytes


class Payload:
    """One received message. Its text and JSON are worked out on first use, and shared by all who hear it."""

    __slots__ = ("_binary", "_json", "_text", "at", "cached", "filter", "own", "raw", "retained", "topic")

    def __init__(self, topic: str, raw: bytes | None, at: float, retained: bool = False) -> None:
        self.topic = topic
        self.at = at
        self.retained = retained
        self.raw = raw if raw is not None and len(raw) <= MAX_PAYLOAD_BYTES else None
        """None if it was too large."""
        self.cached = retained
        """Its age is unknown: the broker or a gateway kept it."""
        self.own = False
        """It is the hub's own command, come back."""
        self.filter = topic
        """The subscription that it came by."""
        self._text: str | None = None
        self._json = _UNPARSED
        self._binary = False

    def read_as(self, encoding: str) -> "Payload":
        """The same message for an entity that names another encoding. With none, its template gets the bytes."""
        other = Payload(self.topic, self.raw, self.at)
        other._binary = not encoding
        if encoding and self.raw is not None:
            other._text = self.raw.decode(encoding, errors="replace").strip(_PADDING)
        return other

    @property
    def value(self) -> str | bytes:
        """What a template gets."""
        return self.raw if self._binary and self.raw is not None else self.text

    @property
    def text(self) -> str:
        if self._text is None:
            if self.raw is None:
                raise UnreadableError(f"the message is larger than {MAX_PAYLOAD_BYTES // 1024} KiB")
            self._text = self.raw.decode(errors="replace").strip(_PADDING)
        return self._text

    @property
    def json(self) -> Any:
        if self._json is _UNPARSED:
            try:
                self._json = parse_json(self.text)
            except UnreadableError as error:
                self._json = error
        if isinstance(self._json, UnreadableError):
            raise type(self._json)(*self._json.args)
        return self._json

    @property
    def fields(self) -> dict[str, Any]:
        """The JSON object, or an empty one if the message is anything else."""
        try:
            return self.json if isinstance(self.json, dict) else {}
        except UnreadableError:
            return {}


def parse_json(text: str) -> Any:
    try:
        try:
            value = _decode_json(text)
        except json.JSONDecodeError:
            value = _decode_json(_STRING_OR_NON_NUMBER.sub(lambda found: found[1] or "null", text))
        if text.count("{") + text.count("[") > MAX_DEPTH:
            _check_depth(value)
    except RecursionError:
        raise UnreadableError(f"the JSON is nested more than {MAX_DEPTH} deep") from None
    except ValueError:
        raise UnreadableError("the message is not JSON") from None
    return value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [member for member in level if isinstance(member, dict | list)]
        if not containers:
            return
        level = [
            item
            for container in containers
            for item in (container.values() if isinstance(container, dict) else container)
        ]
    raise RecursionError


def compact_json(value: Any) -> str:
    return _encode_json(value)


def tidy(text: str, limit: int = MAX_TEXT) -> str:
    """A device's text as one short, printable line."""
    text = text[:limit]
    return (text if text.isprintable() else _UNPRINTABLE.sub(" ", text)).strip()
