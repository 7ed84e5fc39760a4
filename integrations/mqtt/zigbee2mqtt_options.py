"""The owner's settings in Zigbee2MQTT that change how a device answers a command."""

import json
from typing import Any, NamedTuple

from integrations.mqtt.payload import Payload
from integrations.mqtt.saved_state import SavedState

LONGEST_FADE = 6553.5  # what a Zigbee command can hold
_SUBJECT = "zigbee2mqtt_options"


class Options(NamedTuple):
    transition: float = 0
    """The seconds over which a lamp fades, if its command names none."""
    optimistic: bool = True
    """The bridge echoes a command as the new state."""


def fade_seconds(value: Any) -> float:
    return min(value, LONGEST_FADE) if isinstance(value, int | float) and value > 0 else 0


class BridgeOptions:
    """Read from `bridge/info`, and saved, since a bridge does not repeat it to a broker that has lost it."""

    def __init__(self, base_topic: str, saved: SavedState) -> None:
        self._base_topic = base_topic
        self._saved = saved
        stored = json.loads(saved.get(_SUBJECT, base_topic) or "{}")
        self._unusual = {name: Options(*values) for name, values in stored.items()}

    def hear(self, payload: Payload) -> None:
        if not isinstance(config := payload.fields.get("config"), dict):
            return
        shared = _table(config.get("device_options"))
        tables = [shared | _table(own) for own in _table(config.get("devices")).values()]
        tables += map(_table, _table(config.get("groups")).values())
        found = {
            str(table.get("friendly_name")): Options(
                fade_seconds(table.get("transition")), table.get("optimistic") is not False
            )
            for table in tables
        }
        self._unusual = {name: options for name, options in found.items() if options != Options()}
        self._saved.set(_SUBJECT, self._base_topic, json.dumps(self._unusual) if self._unusual else None)

    def of(self, state_topic: str) -> Options:
        """One lamp of a device with several has its topic below the device's."""
        name = state_topic.removeprefix(f"{self._base_topic}/")
        return self._unusual.get(name) or self._unusual.get(name.rpartition("/")[0]) or Options()


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
