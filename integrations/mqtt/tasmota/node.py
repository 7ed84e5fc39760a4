"""One device's config: its topics, its words and its options."""

import functools
from collections.abc import Mapping
from typing import Any

from integrations.mqtt.availability import AvailabilityRule, AvailabilitySource
from integrations.mqtt.config import is_topic
from integrations.mqtt.payload import Payload, Publish, UnreadableError, tidy
from integrations.mqtt.producers import AskableProducer
from integrations.mqtt.templates import MISSING, Path, Pick, follow

MAX_OUTPUTS = 32


class TasmotaNode:
    """What a device's config says of its topics, words and options."""

    def __init__(self, mac: str, config: Mapping[str, Any]) -> None:
        self.mac = mac
        self.config = config
        pattern = str(config.get("ft") or "%prefix%/%topic%/")
        for token, value in {"%topic%": config.get("t"), "%hostname%": config.get("hn"), "%id%": mac[-6:]}.items():
            if token in pattern and not isinstance(value, str):
                raise UnreadableError(f"it gives nothing for {token}")
            pattern = pattern.replace(token, str(value)[:255])
        prefixes = (self.entry("tp", place) or usual for place, usual in enumerate(("cmnd", "stat", "tele")))
        self.cmnd, self.stat, self.tele = (
            pattern[:1024].replace("%prefix%", tidy(str(prefix))).rstrip("/") + "/" for prefix in prefixes
        )
        if not all(is_topic(prefix + "ShutterPosition16") for prefix in (self.cmnd, self.stat, self.tele)):
            raise UnreadableError("its topics cannot be used")
        self.off = str(self.entry("state", 0) or "OFF")
        self.on = str(self.entry("state", 1) or "ON")
        # With SetOption4 an answer comes under the name of its command.
        self.result = self.stat + ("+" if self.option(4) else "RESULT")
        self.state_topics = (f"{self.tele}STATE", self.result)
        self.sensor_topics = (f"{self.tele}SENSOR", self.result if self.option(4) else f"{self.stat}STATUS10")
        self.asks_state = AskableProducer((self.order("STATE"),))
        self.asks_sensors = AskableProducer((self.order("STATUS", 10),))

    def entry(self, key: str, place: int) -> Any:
        found = follow(self.config, (key, place))
        return None if found is MISSING else found

    def option(self, number: int) -> bool:
        return follow(self.config, ("so", str(number))) in (1, "1")

    def order(self, command: str, value: object = "") -> Publish:
        return Publish(self.cmnd + command, str(value))

    @property
    def outputs(self) -> list[Any]:
        return [self.entry("rl", place) for place in range(MAX_OUTPUTS)]

    @property
    def rule(self) -> AvailabilityRule:
        if self.config.get("dslp"):
            return AvailabilityRule()  # one that sleeps is offline nearly always, and its readings hold
        words = str(self.config.get("onln", "Online")), str(self.config.get("ofln", "Offline"))
        return AvailabilityRule((AvailabilitySource(f"{self.tele}LWT", None, *words),))


def body(payload: Payload) -> Any:
    """A message's JSON, without the wrapping of an answer to `STATUS`. Bare words come on these topics too."""
    document = payload.json if payload.text.startswith("{") else {}
    return document.get("StatusSNS") or document.get("StatusSTS") or document


@functools.lru_cache(maxsize=4096)
def first(*paths: Path) -> Pick:
    """Picks the first of these that a message holds a plain value for."""

    def pick(payload: Payload) -> str | None:
        found = (follow(body(payload), path) for path in paths)
        return next((str(value) for value in found if value is not MISSING and not isinstance(value, dict)), None)

    return pick
