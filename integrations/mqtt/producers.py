"""The publishers that can be asked for their state with one fixed message, and how each is recognised."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from integrations.mqtt.availability import AvailabilityRule
from integrations.mqtt.config import Config
from integrations.mqtt.entity import TRUSTED, Entity, Producer
from integrations.mqtt.payload import Publish

_SHELLY_GEN1 = re.compile(r"shellies/[^/+#]+/")
_SHELLY_GEN2 = re.compile(r"([^+#]+)/status/[a-z0-9]+:\d+")


@dataclass(frozen=True)
class AskableProducer(Producer):
    """A producer that reports again when it is sent a fixed request."""

    requests: tuple[Publish, ...]
    answers = True

    def ask(self, entity: Entity, at: float) -> Sequence[Publish]:
        return self.requests


def recognise(config: Config, rule: AvailabilityRule, identifier: str) -> Producer:
    """Shelly and Z-Wave JS UI, by the shape of their topics."""
    state = config.topic("state_topic") or ""
    if found := _SHELLY_GEN1.match(state):
        return AskableProducer((Publish(f"{found[0]}command", "update"),))
    if found := _SHELLY_GEN2.fullmatch(state):
        return AskableProducer((Publish(f"{found[1]}/command", "status_update"),))
    # A refresh reads every value of the node over the radio, so only what is commanded is worth one.
    if "command_topic" in config and (node := re.fullmatch(r"zwavejs2mqtt_\w+_node(\d{1,4})", identifier)):
        for topic in rule.topics:
            if gateway := re.fullmatch(r"([^+#]+/_CLIENTS/ZWAVE_GATEWAY-[^/+#]*)/status", topic):
                return AskableProducer(
                    (Publish(f"{gateway[1]}/api/refreshValues/set", f'{{"args":[{int(node[1])}]}}'),)
                )
    return TRUSTED
