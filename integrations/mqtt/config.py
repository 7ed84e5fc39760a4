"""A discovery config, read key by key. A bad value gives that key its default, and is noted as a fault."""

import math
import re
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

from integrations.mqtt import templates
from integrations.mqtt.abbreviations import expand
from integrations.mqtt.payload import UTF8, compact_json, tidy

MAX_TOPIC = 1024
MAX_OPTIONS = 1024
MAX_NUMBER = 1e18

# A broker hangs up on a client that names a topic with a control character or a non-character in it.
_NONCHARACTERS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_LEVEL = f"[^/+#\0-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_NONCHARACTERS}]*+"
_TOPIC = re.compile(rf"(?:{_LEVEL}/){{0,63}}+{_LEVEL}")
_FILTER = re.compile(rf"(?:(?:\+|{_LEVEL})/){{0,63}}+(?:[+#]|{_LEVEL})")
_ENCODING = re.compile(r"|utf-?(?:16|32)(?:-[lb]e)?|latin-?1|iso-?8859-(?:[1-9]|1[3-6])|(?:cp|windows-)125[0-8]")
_Default = TypeVar("_Default")


def is_topic(text: str, *, wildcards: bool = False) -> bool:
    if not 0 < len(text) <= MAX_TOPIC or text.startswith("$share"):
        return False
    return bool((_FILTER if wildcards else _TOPIC).fullmatch(text))


class Config:
    """One discovery config, with its abbreviated keys spelled out. Each getter checks the value's type."""

    __slots__ = ("faults", "values")

    def __init__(self, values: Mapping[str, Any], faults: list[str] | None = None) -> None:
        self.values = {expand(key): value for key, value in values.items() if len(key) < 64}
        self.faults = [] if faults is None else faults

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def fault(self, key: str, problem: str) -> None:
        if (fault := f"{key} {problem}") not in self.faults:
            self.faults.append(fault)

    def block(self, value: Any) -> "Config":
        """A nested object, which shares this one's `~` and faults."""
        return Config({"~": self.values.get("~"), **value} if isinstance(value, dict) else {}, self.faults)

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key)
        if value is None:
            return default
        if isinstance(value, dict | list):
            self.fault(key, "is not text")
            return default
        return tidy(str(value))

    def payload(self, key: str, default: str | None = None) -> str | None:
        """Exact text to send or to match. An explicit null says that there is none."""
        value = self.values.get(key, default)
        if isinstance(value, dict | list):
            return compact_json(value)
        return None if value is None else str(value)

    def number(self, key: str, default: _Default) -> float | _Default:
        if key not in self:
            return default
        try:
            if math.isfinite(number := float(self.values[key])):
                return round(min(max(number, -MAX_NUMBER), MAX_NUMBER), 9)  # so that no sum or ratio overflows
        except (TypeError, ValueError, OverflowError):
            pass
        self.fault(key, "is not a number")
        return default

    def positive(self, key: str, default: _Default) -> float | _Default:
        number = self.number(key, 0)
        return number if number > 0 else default

    def span(self, low_key: str, high_key: str, low: float, high: float) -> tuple[float, float]:
        """The two ends of a scale, which may run downward but must differ."""
        ends = self.number(low_key, low), self.number(high_key, high)
        if ends[0] == ends[1]:
            self.fault(high_key, f"equals {low_key}")
            return low, high
        return ends

    def flag(self, key: str) -> bool:
        return str(self.values.get(key)).lower() in ("true", "1", "yes", "on", "enable")

    def words(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        value = self.values.get(key)
        if value is None:
            return default
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_OPTIONS:
            self.fault(key, f"has more than {MAX_OPTIONS} entries")
        return tuple(str(item) for item in items[:MAX_OPTIONS] if isinstance(item, str | int | float))

    def topic(self, key: str, *, wildcards: bool = True) -> str | None:
        topic = self.values.get(key)
        if topic is None or topic == "":
            return None
        if isinstance(topic, str) and isinstance(base := self.values.get("~"), str):
            if topic.startswith("~"):
                topic = base + topic[1:]
            elif topic.endswith("~"):
                topic = topic[:-1] + base
        if isinstance(topic, str) and is_topic(topic, wildcards=wildcards):
            return sys.intern(topic)
        self.fault(key, "is not a topic that can be used")
        return None

    def encoding(self) -> str:
        """Return the encoding of the messages, which is empty if they are not text."""
        name = self.text("encoding", UTF8).lower()
        if _ENCODING.fullmatch(name):
            return name
        if name not in (UTF8, "utf8", "ascii"):
            self.fault("encoding", "is not one that the hub knows")
        return UTF8

    def template(self, *keys: str) -> str | None:
        """The first of these templates that the config has."""
        for key in keys:
            if source := self.payload(key):
                return sys.intern(source)
        return None

    def pick(self, *keys: str, **variables: Any) -> templates.Pick:
        """How to get a value out of a message, by the first of these templates that the config has."""
        source = self.template(*keys)
        if source and "name" in source:
            variables["name"] = self.text("name")
        return templates.picker(source, variables)
