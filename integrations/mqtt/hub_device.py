"""The hub as a device of its own, announced by discovery, so that an existing dashboard shows its goals.

It has a connection of its own. A connection can have only one last will, and the main one uses that for the hub's
birth topic.
"""

import asyncio
import contextlib
import hashlib
import re
import secrets
from collections.abc import Mapping
from typing import Any

from engine_sdk import HubStatus
from integrations.mqtt.payload import compact_json
from integrations.mqtt.saved_state import SavedState
from integrations.wire.mqtt import Broker, MqttConnection
from integrations.wire.mqtt_packets import Message

NODE_PREFIX = "engine_hub_"


class HubDevice:
    """Announces a sensor for each goal and a pause switch, as far as the settings ask, and keeps them current."""

    def __init__(
        self, broker: Broker, prefix: str, hub: HubStatus, saved: SavedState, *, goals: bool, pause: bool
    ) -> None:
        self._prefix = prefix
        self._hub = hub
        self._shows_goals = goals
        self._offers_pause = pause
        self._node = saved.get("hub", "node") or NODE_PREFIX + secrets.token_hex(4)
        saved.set("hub", "node", self._node)
        saved.flush()
        self._announced: set[str] = set()
        self._pausing: asyncio.Task[None] | None = None
        self._wanted_pause: bool | None = None
        will = Message(f"{self._node}/status", b"offline", retained=True)
        self._connection = MqttConnection(broker, self._hear, on_up=self._announce, will=will)

    def start(self) -> None:
        self._unsubscribe = self._hub.subscribe(self._changed)
        self._connection.subscribe(f"{self._prefix}/+/{self._node}/+/config")
        if self._offers_pause:
            self._connection.subscribe(f"{self._node}/pause/set")
        self._connection.start()

    async def stop(self) -> None:
        self._unsubscribe()
        await self._connection.stop()

    def _announce(self) -> None:
        self._announced.clear()
        for goal_id, status in self._hub.goals().items() if self._shows_goals else ():
            self._show_goal(goal_id, status)
        if self._offers_pause:
            topics = {"state_topic": f"{self._node}/pause", "command_topic": f"{self._node}/pause/set"}
            self._configure("switch", "pause", {"name": "Pause", **topics})
            self._changed(None)
        self._publish(f"{self._node}/status", "online")

    def _changed(self, goal_id: str | None) -> None:
        if goal_id is None and self._offers_pause:
            self._publish(f"{self._node}/pause", "ON" if self._hub.paused() else "OFF")
        elif goal_id is not None and self._shows_goals:
            self._show_goal(goal_id, self._hub.goals().get(goal_id))

    def _show_goal(self, goal_id: str, status: tuple[str, str] | None) -> None:
        name = _object_id(goal_id)
        if status is None:
            self._withdraw("sensor", name)
            return
        topic = f"{self._node}/{name}"
        if name not in self._announced:
            config = {"state_topic": topic, "value_template": "{{ value_json.status }}", "json_attributes_topic": topic}
            self._configure("sensor", name, {"name": goal_id, **config})
        self._publish(topic, compact_json({"status": status[0], "reason": status[1]}))

    def _configure(self, kind: str, name: str, config: Mapping[str, Any]) -> None:
        self._announced.add(name)
        common = {
            "unique_id": f"{self._node}_{name}",
            "availability_topic": f"{self._node}/status",
            "device": {"identifiers": [self._node], "name": "Engine Hub"},
        }
        self._publish(f"{self._prefix}/{kind}/{self._node}/{name}/config", compact_json({**config, **common}))

    def _withdraw(self, kind: str, name: str) -> None:
        self._announced.discard(name)
        self._publish(f"{self._prefix}/{kind}/{self._node}/{name}/config", "")
        self._publish(f"{self._node}/{name}", "")

    def _hear(self, message: Message) -> None:
        if message.topic.endswith("/config"):
            kind, _, name, _ = message.topic.split("/")[-4:]
            if message.retained and name not in self._announced:  # it went while the hub was away
                self._withdraw(kind, name)
        elif not message.retained and message.payload in (b"ON", b"OFF"):
            self._wanted_pause = message.payload == b"ON"
            if not self._pausing or self._pausing.done():
                self._pausing = asyncio.create_task(self._pause())

    async def _pause(self) -> None:
        while (paused := self._wanted_pause) is not None:
            self._wanted_pause = None
            await self._hub.set_paused(paused)
        self._changed(None)  # also when the hub declined, so that the dashboard's switch springs back

    def _publish(self, topic: str, payload: str) -> None:
        with contextlib.suppress(ConnectionError):  # all is announced anew with the next connection
            self._connection.publish(topic, payload, retain=True)


def _object_id(goal_id: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", goal_id)
    return f"goal_{plain}" if plain == goal_id else f"goal_{plain}_{hashlib.sha256(goal_id.encode()).hexdigest()[:6]}"
