"""What is particular to whoever publishes an entity: how far its messages are news, and how it can be asked."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine_sdk import Value
from integrations.mqtt.availability import Rule
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Payload, Publish

if TYPE_CHECKING:
    from integrations.mqtt.entity import Entity


class Producer:
    """One whose every live message is news, and that cannot be asked."""

    answers = False

    def repeats(self, entity: "Entity", payload: Payload, readings: Mapping[str, Value]) -> Collection[str]:
        """Those of the readings that the device itself did not just say."""
        return ()

    def commanded(
        self, entity: "Entity", messages: Sequence[Publish], outcome: Mapping[str, Value], at: float
    ) -> float:
        """Returns the seconds that the device will take over it, if that is known."""
        return 0

    def has_gaps(self, entity: "Entity") -> bool:
        """Whether the entity has reported, but left out something that it can be asked for."""
        return False

    def ask(self, entity: "Entity", at: float) -> Sequence[Publish]:
        """The messages that make the device report. They change nothing."""
        return ()


TRUSTED = Producer()


@dataclass(frozen=True)
class Answering(Producer):
    """One that reports again on a fixed request."""

    requests: tuple[Publish, ...]
    answers = True

    def ask(self, entity: "Entity", at: float) -> Sequence[Publish]:
        return self.requests


def recognise(config: Config, rule: Rule, identifier: str) -> Producer:
    """Shelly and Z-Wave JS UI, by the shape of their topics."""
    state = config.topic("state_topic") or ""
    if found := re.match(r"shellies/[^/+#]+/", state):
        return Answering((Publish(f"{found[0]}command", "update"),))
    if found := re.fullmatch(r"([^+#]+)/status/[a-z0-9]+:\d+", state):
        return Answering((Publish(f"{found[1]}/command", "status_update"),))
    # A refresh reads every value of the node over the radio, so only what is commanded is worth one.
    if "command_topic" in config and (node := re.fullmatch(r"zwavejs2mqtt_\w+_node(\d{1,4})", identifier)):
        for topic in rule.topics:
            if gateway := re.fullmatch(r"([^+#]+/_CLIENTS/ZWAVE_GATEWAY-[^/+#]*)/status", topic):
                return Answering((Publish(f"{gateway[1]}/api/refreshValues/set", f'{{"args":[{int(node[1])}]}}'),))
    return TRUSTED
