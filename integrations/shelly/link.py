"""One Shelly: everything once, then the changes that it pushes."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import Announcement, Device, EntityV1, ObservationV1, colour
from integrations.shelly.components import (
    ACTIONS,
    MAX_COMPONENTS,
    MAX_FIELDS,
    RELEASE,
    TARGET,
    ShellyPart,
    call_for,
    fade_seconds,
    parts_of,
    status_call,
)
from integrations.shelly.rpc import Rpc
from integrations.wire import websocket
from integrations.wire.errors import LinkError, RequestRefused, text_of
from integrations.wire.http import fetch
from integrations.wire.link import Introduction, LanLink, LinkContext, SecretKind

POLL = 60.0
LEAST_BETWEEN_POLLS = 1.0
POWER_UP = "init"  # the `source` of an output that nothing has moved since the device booted


class ShellyLink(LanLink):
    """Mirrors one Shelly of generation 2 or later over its WebSocket, and commands its outputs."""

    product = "Shelly"
    secret_kind = SecretKind("password_file", "password", "It is the one of the Shelly's own page.", is_token=False)
    has_own_certificate = True
    _rpc: Rpc

    def __init__(self, name: str, keys: tuple[str, ...], settings: Mapping[str, Any], shared: LinkContext) -> None:
        super().__init__(name, keys, settings, shared)
        self._parts: dict[str, list[ShellyPart]] = {}
        """By component."""
        self._components: dict[str, str] = {}
        """By entity."""
        self._status: dict[str, dict[str, Any]] = {}
        self._config: Mapping[str, Any] = {}
        self._colours_asked: dict[str, str] = {}
        self._reconfigured = asyncio.Event()
        self._held: set[str] = set()
        """The buttons that are being held down."""

    @staticmethod
    def announced_identity(announcement: Announcement) -> str | None:
        return announcement.name

    @classmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        info = (await fetch(session, address / "shelly")).json()
        if "gen" not in info:
            old = "mac" in info and "type" in info
            raise LinkError(
                "is of the first generation, which needs MQTT" if old else "does not answer as a Shelly does"
            )
        identity = text_of(info["id"]).lower()
        return Introduction(identity, text_of(info.get("name")) or identity, info.get("auth_en") is True)

    @classmethod
    async def try_secret(cls, session: aiohttp.ClientSession, address: URL, secret: str) -> None:
        async with websocket.connect(session, address / "rpc") as socket:
            await websocket.together(Rpc(socket, secret).call("Shelly.GetStatus"), socket.listen(lambda _: None))

    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        self._status = {}
        async with websocket.connect(self.session, address / "rpc") as socket:
            self._rpc = Rpc(socket, self.secret)
            await websocket.together(socket.listen(self._notified), self._keep_reading(introduction.identity or ""))

    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> float:
        component = self._components[entity.id]
        if "color" in parameters:
            self._colours_asked[entity.id] = parameters["color"]
        method, arguments = call_for(component, parameters)
        await self._rpc.call(method, **arguments)
        method, arguments = status_call(component)  # it pushes nothing if it was so already
        with contextlib.suppress(LinkError):
            self._take(component, await self._rpc.call(method, **arguments), whole=True)
        return 0 if "transition" in parameters else fade_seconds(self._config.get(component) or {})

    def details(self, entity_id: str) -> Mapping[str, Any]:
        status = self._status.get(self._components[entity_id], {})
        return {"last_moved_by": text_of(status.get("source")), "errors": text_of(str(status.get("errors") or ""))}

    async def _keep_reading(self, identity: str) -> None:
        box = Device(f"{TARGET}:{identity}", self.name, model=identity.rpartition("-")[0] or None)
        while True:
            self._reconfigured.clear()
            config = await self._rpc.call("Shelly.GetConfig")
            while not self._reconfigured.is_set():
                added = await self._added_components()
                status = await self._rpc.call("Shelly.GetStatus")
                self._config = {key: component.get("config") for key, component in added.items()} | config
                self._take_all(
                    box, self._config, status | {key: added[key].get("status") for key in added if key not in status}
                )
                if self.connected_at is None:
                    self.mark_connected()
                await asyncio.sleep(LEAST_BETWEEN_POLLS)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._reconfigured.wait(), POLL)

    async def _added_components(self) -> dict[str, Mapping[str, Any]]:
        """Virtual components and Bluetooth sensors are not in its status, but in a list that comes in pages."""
        listed: list[Mapping[str, Any]] = []
        with contextlib.suppress(RequestRefused):  # older firmware has no such list
            while len(listed) < MAX_COMPONENTS:
                page = await self._rpc.call("Shelly.GetComponents", dynamic_only=True, offset=len(listed))
                listed += page["components"]
                if not page["components"] or len(listed) >= page["total"]:
                    break
        return {component["key"]: component for component in listed}

    def _take_all(self, box: Device, config: Mapping[str, Any], status: Mapping[str, Any]) -> None:
        parts = parts_of(box, config, status)
        self._parts = {}
        self._components = {part.entity.id: part.component for part in parts}
        self.remove(self.entity_ids - self._components.keys())
        for part in parts:
            self._parts.setdefault(part.component, []).append(part)
            self.put(part.entity)
        for component in self._parts:
            self._take(component, status[component], whole=True)
        for id in self.entity_ids:
            self.set_available(id, True)

    def _take(self, component: str, said: Mapping[str, Any], *, whole: bool = False) -> None:
        """Report only the fields in this message. A new wattage must not make the relay's state look newly reported."""
        status = self._status.setdefault(component, {})
        now = self.context.clock.now()
        booted = said.get("source") == POWER_UP and status.get("source") != POWER_UP
        kept = dict(list(status.items())[:MAX_FIELDS]) if len(status) > MAX_FIELDS else status
        status = self._status[component] = dict(said) if whole else kept | dict(said)
        for part in self._parts.get(component, ()):
            id = part.entity.id
            if booted and part.entity.families:
                self.mirror.restart(id)
            for name, reading in part.readings.items():
                if reading.field in said or reading.beside in said:
                    value = reading.of(status)
                    asked = self._colours_asked.get(id) if name == "color" else None
                    alike = asked and isinstance(value, str) and colour.resembles(value, asked, "rgb")
                    self.mirror.report(ObservationV1(id, name, asked if alike else value, now))

    def _notified(self, message: Mapping[str, Any]) -> None:
        method = message.get("method")
        said = message.get("params") or {}
        if self.connected_at is None:
            return
        if method in ("NotifyStatus", "NotifyFullStatus"):
            for component in (key for key in said if key in self._parts):
                self._take(component, said[component], whole=method == "NotifyFullStatus")
        elif method == "NotifyEvent":
            for event in said.get("events", ()):
                self._happened(text_of(event.get("component")), text_of(event.get("event")))

    def _happened(self, component: str, event: str) -> None:
        if event in ("config_changed", "component_added", "component_removed"):
            self._reconfigured.set()
        for part in self._parts.get(component, ()):
            if event in ACTIONS and part.entity.entity_type == "button":
                now = self.context.clock.now()
                self.mirror.happen(ObservationV1(part.entity.id, "pressed", True, now))
                self.mirror.happen(ObservationV1(part.entity.id, "action", ACTIONS[event], now))
            elif event == "btn_up" and component in self._held:  # the end of a hold, which is no press of its own
                self.mirror.happen(ObservationV1(part.entity.id, "action", RELEASE, self.context.clock.now()))
        if event == "long_push" and component in self._parts:
            self._held.add(component)
        elif event == "btn_up":
            self._held.discard(component)
