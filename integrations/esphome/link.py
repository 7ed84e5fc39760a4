"""One ESPHome node: its entities once, then the states that it pushes."""

import asyncio
import base64
import contextlib
import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from aioesphomeapi import DeviceInfo, EntityState, Event
from yarl import URL

from engine_sdk import Announcement, ContractError, EntityV1, EvidenceGrade, ObservationV1
from integrations.esphome.client import Client, KeyNeeded, WrongKey, as_link_error, connected, identity_of
from integrations.esphome.kinds import EsphomeKind
from integrations.esphome.parts import StateKey, parts_of, state_key
from integrations.esphome.uptime import Uptime, counts_uptime
from integrations.wire.errors import LimitExceeded, LinkError, Unreachable, text_of
from integrations.wire.link import Introduction, LanLink, LinkContext, SecretKind

KEY_BYTES = 32
REPORT_SECONDS = 0.3  # a node gathers its states for 0.1 s; one that is silent this long after a command is asked
REREAD_SECONDS = 3.0  # how long it may take to say all its states again
MAX_STATES_PER_SECOND = 5000
_CLOCK_SLACK = 5.0


@dataclass(frozen=True, slots=True)
class _Key(SecretKind):
    def checked(self, secret: str) -> str:
        """Return the encryption key, which may be pasted as it stands in the node's YAML."""
        key = secret.strip().removeprefix("key:").strip().strip("\"'")
        with contextlib.suppress(ValueError):
            if len(base64.b64decode(key, validate=True)) == KEY_BYTES:
                return key
        raise ContractError(f"the {self.noun} has 44 characters, and ends in =")


KEY = _Key("key_file", "encryption key", "It is in the node's YAML, under api: encryption: key.", is_sent=False)


class EsphomeLink(LanLink):
    """The link to one ESPHome node. It reads the node's entities once, and then follows the states that it pushes."""

    product = "ESPHome node"
    default_port = 6053
    has_web_address = False
    secret_kind = KEY
    _client: Client

    def __init__(self, name: str, keys: tuple[str, ...], settings: Mapping[str, Any], shared: LinkContext) -> None:
        settings = {**settings, "id": settings.get("id", "").replace(":", "")}
        super().__init__(name, keys, settings, shared)
        self._node = DeviceInfo()
        self._parts: dict[StateKey, tuple[EntityV1, EsphomeKind]] = {}
        self._kinds: dict[str, EsphomeKind] = {}
        """By entity."""
        self._reported: dict[str, asyncio.Event] = {}
        """By entity that has not spoken since it was sent a command."""
        self._reread_at = -math.inf
        self._returning: set[str] = set()
        self._uptime: tuple[str, Uptime] | None = None
        """With the id of the entity that counts it."""
        self._has_said_uptime = False
        self._asleep = False
        self._second = 0
        self._states_this_second = 0
        self._end: asyncio.Future[LinkError | None] = asyncio.get_running_loop().create_future()

    @staticmethod
    def announced_identity(announcement: Announcement) -> str | None:
        return identity_of(announcement.properties.get("mac"))

    @classmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        with contextlib.suppress(KeyNeeded):
            return await cls._meet(address, None)
        try:
            return await cls._meet(address, base64.b64encode(os.urandom(KEY_BYTES)).decode())
        except WrongKey as refusal:
            return Introduction(refusal.identity, refusal.name, needs_secret=True)

    @classmethod
    async def try_secret(cls, session: aiohttp.ClientSession, address: URL, secret: str) -> Introduction:
        return await cls._meet(address, secret)

    @staticmethod
    async def _meet(address: URL, key: str | None) -> Introduction:
        async with connected(address, key) as client:
            node = await client.device_info()
        return Introduction(_identity(node), text_of(node.friendly_name or node.name), needs_secret=key is not None)

    async def recognise(self, address: URL) -> Introduction:
        """A node has few connections to spare, so it is recognised in the one that is kept."""
        return Introduction(None, "")

    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        self._returning = set(self.entity_ids)
        unsubscribe = self.context.clock.subscribe(lambda: self._finish(None))  # to tell it the time, or no longer
        try:
            while True:
                await self._stay_connected(address)
        except WrongKey as refusal:
            self.check_identity(refusal.identity)
            raise
        finally:
            unsubscribe()

    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> None:
        """A node pushes only changes, so silence may mean that it was so already, or that it did nothing."""
        kind = self._kinds[entity.id]
        loop = asyncio.get_running_loop()
        with as_link_error():
            kind.command(self._client, parameters)
        if not kind.has_state:
            return
        reported = self._reported.setdefault(entity.id, asyncio.Event())
        if "stop" in parameters or not self._is_so(entity, parameters):
            loop.call_later(REPORT_SECONDS, self._ask_unless, reported, self.context.clock.now())
            return
        self._ask_unless(reported, math.inf)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(reported.wait(), REREAD_SECONDS)

    def details(self, entity_id: str) -> Mapping[str, Any]:
        node = self._node
        encrypted = "yes" if self.secret else "no"
        return {"node": text_of(node.name), "firmware": text_of(node.esphome_version), "encrypted": encrypted}

    def is_expected(self, error: LinkError) -> bool:
        return self._asleep and isinstance(error, Unreachable)

    def set_available(self, entity_id: str, available: bool) -> None:
        """What a node measured before it went to sleep still holds, but it takes no commands."""
        if available or not self._asleep or self.mirror.entities[entity_id].families:
            super().set_available(entity_id, available)

    async def _stay_connected(self, address: URL) -> None:
        """Follow the node's states, and return when the link should connect again."""
        clock = self.context.clock
        knows_time = clock.trusted() and abs(clock.wall() - time.time()) < _CLOCK_SLACK  # the library tells that one
        self._end = asyncio.get_running_loop().create_future()
        async with connected(address, self.secret, self.context.place.timezone if knows_time else None) as client:
            node, infos = await client.inventory()
            self.check_identity(identity := _identity(node))
            self._client = client
            self._node = node
            self._asleep = False
            self._take_parts(parts_of(self.name, identity, node, infos, client.api_version))
            if counter := next((entity.id for entity, _ in self._parts.values() if counts_uptime(entity)), None):
                self._uptime = counter, Uptime(self.context.data_dir / f"uptime-{identity}.json")
            client.subscribe_states(self._on_state)
            self.mark_connected(identity)
            ends: list[asyncio.Future[Any]] = [client.closed, self._end]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if client.closed.done():
                self._asleep = node.has_deep_sleep and client.closed.result().expected_disconnect
                raise Unreachable("is no longer connected")
            if error := self._end.result():
                raise error

    def _finish(self, error: LinkError | None) -> None:
        if not self._end.done():
            self._end.set_result(error)

    def _take_parts(self, parts: list[tuple[EntityV1, EsphomeKind]]) -> None:
        for entity, _ in parts:
            if (other := self._shared.owners.get(entity.id, self)) is not self:
                raise LinkError(f"is the same node as {other.name}. Forget one of the two")
        self._parts = {state_key(kind): (entity, kind) for entity, kind in parts}
        self._kinds = {entity.id: kind for entity, kind in parts}
        self.remove(self.entity_ids - self._kinds.keys())
        for entity, kind in parts:
            self.put(entity)
            if not kind.has_state:  # the others are available once their state has come
                self.set_available(entity.id, True)

    def _on_state(self, state: EntityState) -> None:
        now = self.context.clock.now()
        self._states_this_second = self._states_this_second + 1 if int(now) == self._second else 1
        self._second = int(now)
        if self._states_this_second > MAX_STATES_PER_SECOND:
            self._finish(LimitExceeded(f"sent more than {MAX_STATES_PER_SECOND} states in a second"))
        elif part := self._parts.get((type(state), state.device_id, state.key)):
            self._take(*part, state, now)

    def _take(self, entity: EntityV1, kind: EsphomeKind, state: EntityState, now: float) -> None:
        if isinstance(state, Event):
            self.mirror.happen(ObservationV1(entity.id, "pressed", True, now))
            self.mirror.happen(ObservationV1(entity.id, "action", text_of(state.event_type), now))
            return
        if now < self._reread_at + REREAD_SECONDS and not entity.families and state == kind.state:
            return  # its last measurement, said again
        if reported := self._reported.pop(entity.id, None):
            reported.set()
        if entity.id in self._returning:
            self._returning.remove(entity.id)
            if entity.families:  # a node does not say that it has booted, but that is why it is usually away
                self.mirror.restart(entity.id)
        grade = EvidenceGrade.INFERRED if kind.is_assumed else EvidenceGrade.OBSERVED
        for name, value in kind.take(state).items():
            self.mirror.report(ObservationV1(entity.id, name, value, now, grade))
            if self._uptime and entity.id == self._uptime[0] and isinstance(value, int | float):
                self._take_uptime(self._uptime[1], value)
        self.set_available(entity.id, True)

    def _take_uptime(self, uptime: Uptime, seconds: float) -> None:
        """Note an uptime. Only the first of a connection can tell of a restart that the hub has not seen."""
        if uptime.went_back_to(seconds) and not self._has_said_uptime:
            for entity, _ in self._parts.values():
                if entity.families:
                    self.mirror.restart(entity.id)
        self._has_said_uptime = True

    def _is_so(self, entity: EntityV1, parameters: Mapping[str, Any]) -> bool:
        latest = ((name, self.mirror.latest(entity.id, name)) for name in parameters.keys() & entity.properties.keys())
        return all(seen and entity.properties[name].same(seen.value, parameters[name]) for name, seen in latest)

    def _ask_unless(self, reported: asyncio.Event, sent_at: float) -> None:
        """One question after they were sent serves all the commands of a scene."""
        if not reported.is_set() and self._reread_at <= sent_at:
            self._reread_at = self.context.clock.now()
            with contextlib.suppress(LinkError), as_link_error():
                self._client.ask_states_again()


def _identity(node: DeviceInfo) -> str:
    if identity := identity_of(node.mac_address):
        return identity
    raise LinkError("does not say who it is")
