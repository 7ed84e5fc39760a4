"""One Matter Server: all its nodes once, then each change.

What the server lists is its cache, which counts as state and confirms no command. A change that it passes on, and the
answer to a read, are the device's own word.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import AVAILABLE, Announcement, ContractError, Device, EntityV1, ObservationV1, Role
from integrations.matter.client import MatterClient, connected
from integrations.matter.clusters import FIRMWARE, REACHABLE, REBOOT_COUNT, Cluster
from integrations.matter.kinds.key import MatterKey
from integrations.matter.kinds.kind import Order, Write
from integrations.matter.node import MatterNode
from integrations.matter.parts import MatterPart, parts_of
from integrations.wire import websocket
from integrations.wire.errors import (
    SHAPE_ERRORS,
    LimitExceeded,
    LinkError,
    RequestRefused,
    Unreachable,
    shape_errors_as_link_error,
)
from integrations.wire.link import Introduction, LanLink, LinkContext

MAX_NODES = 1000
MAX_NOTICES_PER_SECOND = 10_000
LIST_SECONDS = 30.0
DEVICE_SECONDS = 25.0  # a device on a battery may be asleep; the hub gives a command 30 s
TIMED_MILLISECONDS = 10_000
REPORT_SECONDS = 0.4  # a device that has not confirmed a command by then is asked
GATHER_SECONDS = 0.03  # the server splits a device's one report into a notice for each attribute, in any order
_DESCRIBING = frozenset({Cluster.DESCRIPTOR, Cluster.ACTIONS, Cluster.BASIC_INFORMATION, Cluster.BRIDGED_INFORMATION})


class MatterLink(LanLink):
    """The link to one Matter Server. It reads all nodes once, and then follows each change."""

    product = "Matter Server"
    default_port = 5580
    server: MatterClient

    def __init__(self, name: str, keys: tuple[str, ...], settings: Mapping[str, Any], shared: LinkContext) -> None:
        super().__init__(name, keys, settings, shared)
        self.nodes: dict[int, MatterNode] = {}
        self._parts: dict[str, MatterPart] = {}
        """By entity."""
        self._placed: dict[int, dict[int, list[MatterPart]]] = {}
        """By node and endpoint."""
        self._boots: dict[int, int] = {}
        """By node, how often it says that it has started."""
        self._gathered: set[str] = set()
        """The entities whose changes wait for the rest of their report."""
        self._rearranged: set[int] = set()
        """The nodes to describe anew once their report is whole."""
        self._gathering = asyncio.Event()
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._second = self._notices_this_second = 0

    @classmethod
    def parsed(cls, typed: str) -> URL:
        """Other programs show its address as `ws://host:5580/ws`."""
        typed = typed.strip().removesuffix("/").removesuffix("/ws")
        return super().parsed("http" + typed.removeprefix("ws") if typed.startswith(("ws://", "wss://")) else typed)

    @property
    def title(self) -> str:
        return f"The {self.product}"

    @staticmethod
    def announced_identity(announcement: Announcement) -> str | None:
        return None

    @classmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        async with connected(session, address) as server:
            return Introduction(server.identity, "Matter Server")

    async def recognise(self, address: URL) -> Introduction:
        """Return an empty introduction. The server is recognised later, on the connection that is kept."""
        return Introduction(None, "")

    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        async with connected(self.session, address) as self.server:
            if self.resolver.identity not in (None, self.server.identity):
                raise Unreachable(
                    "has another network of devices than before. Restore its data, or connect anew on the Matter "
                    "page, and add your devices again"
                )
            try:
                await websocket.together(self.server.socket.listen(self._notified), self._keep_reading())
            finally:
                for check in self._checks.values():
                    check.cancel()

    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> None:
        """Send a command, and check on it later.

        The server passes on only changes, so silence may mean that it was so already, or that the device did nothing.
        """
        part = self._parts[entity.id]
        sent_at = self.context.clock.now()
        if not part.available:
            raise RequestRefused("cannot reach the device")
        orders = list(part.kind.orders(parameters))
        part.kind.asked |= parameters
        for done, order in enumerate(orders):
            try:
                await self._send(part, order)
            except RequestRefused as refusal:
                raise LinkError(f"{refusal}, after a part of the command") if done else refusal from None
        if check := self._checks.pop(entity.id, None):
            check.cancel()
        if not part.kind.state:
            return
        if "stop" not in parameters and self._is_so(entity, parameters):  # the hub would wait for nothing more
            await self._check(entity, parameters, sent_at, 0)
        else:
            delay = parameters.get("transition", 0) + REPORT_SECONDS
            self._checks[entity.id] = asyncio.create_task(self._check(entity, parameters, sent_at, delay))

    def details(self, entity_id: str) -> Mapping[str, Any]:
        part = self._parts[entity_id]
        about = (
            (part.bridged, Cluster.BRIDGED_INFORMATION) if part.bridged else (part.node.root, Cluster.BASIC_INFORMATION)
        )
        return {"node": part.node.id, "firmware": about[0].text((about[1], FIRMWARE))}

    def require_connection(self) -> None:
        if self.connected_at is None:
            raise ContractError(self.problem or f"{self.title} is not connected yet. Try again in a moment.")

    def devices_of(self, node_id: int) -> dict[Device, str]:
        """Return a node's devices, each with the id of an entity that stands for it.

        That is its first entity that is no setting or diagnostic, or else its first.
        """
        devices: dict[Device, str] = {}
        for part in sorted(self._parts_of(node_id), key=lambda part: part.kind.role in (Role.SETTING, Role.DIAGNOSTIC)):
            if part.entity.device:
                devices.setdefault(part.entity.device, part.entity.id)
        return devices

    def _parts_of(self, node_id: int) -> list[MatterPart]:
        return [part for parts in self._placed.get(node_id, {}).values() for part in parts]

    # Commands.

    async def _send(self, part: MatterPart, order: Order) -> None:
        ask = self.server.ask
        node_id = part.node.id
        endpoint_id = part.kind.endpoint.id
        if isinstance(order, Write):
            path = _path(endpoint_id, *order.attribute)
            results = await ask(
                "write_attribute", DEVICE_SECONDS, node_id=node_id, attribute_path=path, value=order.value
            )
            if any(result.get("Status") for result in results or ()):
                raise RequestRefused("says that the device refuses that value")
            return
        await ask(
            "device_command",
            DEVICE_SECONDS,
            node_id=node_id,
            endpoint_id=endpoint_id,
            cluster_id=order.cluster,
            command_name=order.name,
            payload=order.payload,
            **({"timed_request_timeout_ms": TIMED_MILLISECONDS} if order.timed else {}),
        )

    async def _check(self, entity: EntityV1, parameters: Mapping[str, Any], sent_at: float, delay: float) -> None:
        """Ask the device what came of a command, unless it says so by itself."""
        await asyncio.sleep(delay)
        part = self._parts.get(entity.id)
        said = (self.mirror.latest(entity.id, name) for name in parameters)
        has_spoken = any(reading and not reading.replayed and reading.observed_at > sent_at for reading in said)
        if part is None or not part.available or (has_spoken and self._is_so(entity, parameters)):
            return
        endpoint = part.kind.endpoint
        paths = [_path(endpoint.id, *attribute) for attribute in part.kind.state if attribute in endpoint.values]
        with contextlib.suppress(LinkError), shape_errors_as_link_error():
            answer = await self.server.ask("read_attribute", DEVICE_SECONDS, node_id=part.node.id, attribute_path=paths)
            if (part := self._parts.get(entity.id)) and all(path in answer for path in paths):
                for path in paths:
                    part.node.store(path, answer[path])
                self._report(part, only_changes=False)

    def _is_so(self, entity: EntityV1, parameters: Mapping[str, Any]) -> bool:
        latest = ((name, self.mirror.latest(entity.id, name)) for name in parameters.keys() & entity.properties.keys())
        return all(seen and entity.properties[name].same(seen.value, parameters[name]) for name, seen in latest)

    # What the server says.

    async def _keep_reading(self) -> None:
        listed = await self.server.ask("start_listening", LIST_SECONDS)
        if len(listed) > MAX_NODES:
            raise LimitExceeded(f"has more than {MAX_NODES} nodes")
        for id in self.nodes.keys() - {node["node_id"] for node in listed}:
            self._forget(id)
        for data in listed:
            with contextlib.suppress(*SHAPE_ERRORS):  # one odd node must not cost the others
                self._describe(MatterNode(data))
        self.mark_connected(self.server.identity)
        while True:
            await self._gathering.wait()
            await asyncio.sleep(GATHER_SECONDS)
            self._gathering.clear()
            while self._gathered:
                if part := self._parts.get(self._gathered.pop()):
                    self._report(part)
            while self._rearranged:
                if node := self.nodes.get(self._rearranged.pop()):
                    self._describe(node)

    def _notified(self, message: Mapping[str, Any]) -> None:
        second = int(self.context.clock.now())
        self._notices_this_second = self._notices_this_second + 1 if second == self._second else 1
        self._second = second
        if self._notices_this_second > MAX_NOTICES_PER_SECOND:
            raise LimitExceeded(f"sent more than {MAX_NOTICES_PER_SECOND} changes in a second")
        if self.connected_at is None:
            return  # the list of nodes that is still to come has it
        data: Any = message.get("data")
        with contextlib.suppress(*SHAPE_ERRORS):
            match message.get("event"), data:
                case "attribute_updated", [node_id, path, value]:
                    self._changed(self.nodes[node_id], path, value)
                case "node_event", {"cluster_id": Cluster.SWITCH}:
                    self._pressed(data)
                case "node_added" | "node_updated", {"node_id": _}:
                    self._describe(MatterNode(data))
                case "node_removed", int():
                    self._forget(data)
                case "endpoint_removed", {"node_id": node_id, "endpoint_id": endpoint_id} if endpoint_id:
                    del self.nodes[node_id].endpoints[endpoint_id]
                    self._describe(self.nodes[node_id])

    def _changed(self, node: MatterNode, path: str, value: Any) -> None:
        if not (stored := node.store(path, value)):
            return
        endpoint, attribute, is_new = stored
        if attribute == REBOOT_COUNT:
            self._notice_boot(node)
        if attribute == REACHABLE and not is_new:
            self._replay(part for part in self._parts_of(node.id) if part.bridged is endpoint)
        elif is_new or attribute[0] in _DESCRIBING:
            self._rearranged.add(node.id)
            self._gathering.set()
        for part in self._placed[node.id].get(endpoint.id, ()):
            if part.entity.families:
                self._gathered.add(part.entity.id)
                self._gathering.set()
            else:
                self._report(part)

    def _pressed(self, event: Mapping[str, Any]) -> None:
        """A device that returns hands in the presses that it saved up, before it counts as available."""
        now = self.context.clock.now()
        for part in self._placed[event["node_id"]][event["endpoint_id"]]:
            kind = part.kind
            if (
                isinstance(kind, MatterKey)
                and part.available
                and (action := kind.action(event["event_id"], event["data"] or {}))
            ):
                if action != "release":
                    self.mirror.happen(ObservationV1(part.entity.id, "pressed", True, now))
                self.mirror.happen(ObservationV1(part.entity.id, "action", action, now))

    def _describe(self, node: MatterNode) -> None:
        if node.id not in self.nodes and len(self.nodes) >= MAX_NODES:
            raise LimitExceeded(f"has more than {MAX_NODES} nodes")
        parts = {part.entity.id: part for part in parts_of(self.server.identity, node)}
        before = {part.entity.id: part.kind.asked for part in self._parts_of(node.id)}
        self._drop(before.keys() - parts.keys())
        self.nodes[node.id] = node
        self._parts |= parts
        placed = defaultdict(list)
        for id, part in parts.items():
            part.kind.asked = before.get(id, {})
            placed[part.kind.endpoint.id].append(part)
            self.put(part.entity)
        self._placed[node.id] = dict(placed)
        self._notice_boot(node)
        self._replay(parts.values())

    def _forget(self, node_id: int) -> None:
        self._drop([part.entity.id for part in self._parts_of(node_id)])
        for kept in self.nodes, self._placed, self._boots:
            kept.pop(node_id, None)

    def _drop(self, entity_ids: Iterable[str]) -> None:
        for id in entity_ids:
            del self._parts[id]
            self.remove([id])

    def _notice_boot(self, node: MatterNode) -> None:
        """What is behind a bridge does not start anew when the bridge does."""
        count = node.root.integer(REBOOT_COUNT)
        if count is None or not node.available:
            return
        if self._boots.get(node.id, count) != count:
            for part in self._parts_of(node.id):
                if part.entity.families and not part.bridged:
                    self.mirror.restart(part.entity.id)
        self._boots[node.id] = count

    def _replay(self, parts: Iterable[MatterPart]) -> None:
        for part in parts:
            was_there = self.mirror.latest(part.entity.id, AVAILABLE)
            self._report(part, only_changes=bool(was_there and was_there.value), replayed=True)
            self.set_available(part.entity.id, part.available)

    def _report(self, part: MatterPart, *, only_changes: bool = True, replayed: bool = False) -> None:
        if not part.available:
            return
        id = part.entity.id
        now = self.context.clock.now()
        for name, value in part.kind.values().items():
            last = self.mirror.latest(id, name)
            if not (only_changes and last and last.value == value):
                self.mirror.report(ObservationV1(id, name, value, now, replayed=replayed))


def _path(endpoint: int, cluster: int, attribute: int) -> str:
    return f"{endpoint}/{cluster:d}/{attribute}"
